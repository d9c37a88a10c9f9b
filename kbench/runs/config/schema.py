"""The keys of a config, their defaults and their ranges."""

import math
import re
from collections.abc import Collection
from itertools import chain
from pathlib import PureWindowsPath
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ByteSize,
    Field,
    PrivateAttr,
    TypeAdapter,
    field_validator,
    model_validator,
)

from kbench.data.preprocess import SCALINGS
from kbench.data.protocols import PROTOCOLS
from kbench.methods import DISKS, MAIN
from kbench.runs.config.ranges import MAX_SETTINGS, expand
from kbench.runs.config.source import Strict
from kbench.support.errors import InputError, unknown
from kbench.tuning.metrics import METRICS

FILE_KEYS = ("test", "label", "group", "time", "weight", "drop", "keep", "types", "header", "sheet")


FORMAT_SUFFIXES = re.compile(
    r"(\.(csv|tsv|tab|txt|data?|arff|(lib)?svm|svmlight|xls[xm]?|ods|npz|mat"
    r"|parquet|pq|feather|arrow|orc|dta|jsonl?|ndjson))?"
    r"(\.(gz|bz2|xz|zst|zip))?$",
    re.IGNORECASE,
)


def name_of_file(path: str) -> str:
    return FORMAT_SUFFIXES.sub("", PureWindowsPath(path).name).strip(". ") or "data"


def _single(value: Any) -> Any:
    if isinstance(value, dict):  # as a YAML file gives them
        return {str(key): each for key, each in value.items()}
    if not isinstance(value, str):
        return value
    if len(values := expand(value)) > 1:
        raise ValueError(f"'{value}' is a range: put it under grid or sweep, not params")
    return values[0]


def _choices(value: Any) -> list[Any]:
    if isinstance(value, range | tuple) or hasattr(value, "tolist"):  # from Python, not from YAML
        value = list(value) if isinstance(value, range | tuple) else value.tolist()
    distinct = {repr(each): each for each in expand(value)}
    if not distinct:
        raise ValueError("a list of values must not be empty")
    return list(distinct.values())


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [] if value is None else [value]


def _class_name(value: Any) -> Any:
    return str(value) if isinstance(value, bool) else value


def _whole(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"expected a number, not {str(value).lower()}")
    return value


def parse_bytes(size: Any) -> Any:
    """Text such as 8kB or 16 KiB as a number."""
    if not isinstance(size, str):
        return size
    try:
        return int(TypeAdapter(ByteSize).validate_python(size.replace("_", "")))
    except ValueError:
        raise InputError(f"'{size}' is not a size; write one as 8000, 8kB or 8KiB") from None


def _folder_name(name: str) -> str:
    if re.search(r"[/\\\0]", name) or not name.strip(". "):
        raise ValueError(f"the name '{name}' must do as a folder's name")
    return name


def _one_of(kind: str, *registries: Collection[str]) -> AfterValidator:
    def check(name: str) -> str:
        if name not in (names := list(chain(*registries))):
            raise ValueError(unknown(kind, name, names))
        return name

    return AfterValidator(check)


Whole = Annotated[int, BeforeValidator(_whole)]
Count = Annotated[Whole, Field(ge=1)]
Folds = Annotated[Whole, Field(ge=2, le=10_000)]
Positive = Annotated[float, Field(gt=0)]
Names = Annotated[list[str], BeforeValidator(_listed)]
Choices = Annotated[list[Any], BeforeValidator(_choices)]
GeometryName = Literal["plain", "learned"]
Decision = Literal["method", "probabilities"]
Scale = Annotated[str, _one_of("scale", SCALINGS)]


class Evaluation(Strict):
    protocol: Annotated[str, _one_of("protocol", ["auto"], PROTOCOLS)] = "auto"
    folds: Folds = 5
    repeats: Annotated[Count, Field(le=10_000)] = 1
    train_size: Annotated[list[Positive], BeforeValidator(_choices)] | None = None
    splits: str | None = None
    per_class: Annotated[list[Count], BeforeValidator(_choices)] | None = None
    classes: Annotated[Whole, Field(ge=2)] | None = None

    @model_validator(mode="after")
    def _keys_suit_one_protocol(self) -> Self:
        possible = self._protocols_with(set())
        for key in sorted(self.protocol_keys - {"folds"}):  # templates spell out the usual folds
            if not (narrowed := [name for name in possible if key in PROTOCOLS[name].keys]):
                owner = next(name for name in PROTOCOLS if key in PROTOCOLS[name].keys)
                raise ValueError(f"{key} belongs to the {owner} protocol, not to {possible[0]}")
            possible = narrowed
        return self

    @property
    def protocol_keys(self) -> set[str]:
        """Those given that only some protocols use."""
        given = {key for key in self.model_fields_set if getattr(self, key)}
        return given - {"protocol", "repeats"}

    def _protocols_with(self, keys: set[str]) -> list[str]:
        named = PROTOCOLS if self.protocol == "auto" else [self.protocol]
        return [name for name in named if keys <= set(PROTOCOLS[name].keys)]

    def over(self, general: Evaluation) -> Evaluation:
        """A data set's keys over the top level's. They win, even if that changes the protocol."""
        own, inherited = (each.model_dump(exclude_unset=True) for each in (self, general))
        possible = self._protocols_with(self.protocol_keys)
        if not possible:  # a template's `folds` stands beside a protocol that has none
            possible = self._protocols_with(self.protocol_keys - {"folds"})
        leaves_protocol_open = len(possible) == len(PROTOCOLS)
        if leaves_protocol_open:
            return Evaluation(**inherited | own)
        protocol = general.protocol if general.protocol in possible else possible[0]
        usable_keys = ("repeats", *PROTOCOLS[protocol].keys)
        usable = {key: value for key, value in inherited.items() if key in usable_keys}
        return Evaluation.model_validate(usable | own | {"protocol": protocol})


class Tuning(Strict):
    folds: Folds | None = None
    metric: Annotated[str, _one_of("metric", METRICS)] = "error"


class Limits(Strict):
    seconds: Positive | None = None
    memory_gb: Positive | None = None


class DatasetSpec(Strict):
    name: str = ""
    path: str | None = None
    openml: Count | None = None
    test: str | None = None
    label: str | None = None
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    drop: Names = Field(default_factory=list)
    keep: Names = Field(default_factory=list)
    types: dict[str, Literal["number", "category", "verbatim", "date", "duration"]] = Field(
        default_factory=dict
    )
    header: bool | Annotated[int, Field(ge=0)] | None = None
    sheet: str | None = None
    as_is: bool = False
    positive: Annotated[str, BeforeValidator(_class_name)] | None = None
    rows: Literal["train", "all"] | None = None
    scale: Scale | None = None
    geometry: GeometryName | None = None
    evaluation: Evaluation = Field(default_factory=Evaluation)

    _is_in_suite: bool = PrivateAttr(False)

    @property
    def is_in_suite(self) -> bool:
        return self._is_in_suite

    @is_in_suite.setter
    def is_in_suite(self, value: bool) -> None:
        self._is_in_suite = value

    def member(self, path: str, name: str) -> Self:
        """One file of the suite that this entry is."""
        test = self.test and self.test.replace("{name}", name)
        spec = self.model_copy(update={"path": path, "name": name, "test": test})
        spec.is_in_suite = True
        return spec

    def settings_under(self, general: Settings) -> Settings:
        own = {"scale": self.scale, "geometry": self.geometry}
        return general.model_copy(update={key: value for key, value in own.items() if value})

    def splits_under(self, general: Evaluation) -> str | None:
        splits = self.evaluation_under(general).splits
        return splits and splits.replace("{name}", self.name)

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        if not isinstance(given, str):
            return given
        return {"path" if re.search(r"[./\\*]", given) else "name": given}

    def evaluation_under(self, general: Evaluation) -> Evaluation:
        """A time column overrules the top level's protocol, and leaves the choice to `auto`."""
        own = self.evaluation
        if self.time and own.protocol == "auto" and general.protocol != "forward":
            shared = general.model_dump(
                include={"folds", "repeats", "train_size"}, exclude_unset=True
            )
            return Evaluation(**shared | own.model_dump(exclude_unset=True))
        return own.over(general)

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if self.path and self.openml:
            raise ValueError("give either path or openml, not both")
        if self.path:
            self.name = self.name or name_of_file(self.path)
        elif self.openml:
            self.name = self.name or f"openml-{self.openml}"
        elif not self.name:
            raise ValueError("a data set needs a name, a path or an openml number")
        elif stray := [key for key in FILE_KEYS if getattr(self, key)]:
            raise ValueError(f"{stray[0]} applies only to a data set with a path")
        return self


class MethodSpec(Strict):
    method: str
    name: str = ""
    params: dict[str, Annotated[Any, BeforeValidator(_single)]] = Field(default_factory=dict)
    grid: dict[str, Choices] | None = None
    sweep: dict[str, Choices] = Field(default_factory=dict)
    geometry: GeometryName | None = None
    decision: Decision | None = None
    datasets: Names = Field(default_factory=list)

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        return {"method": given} if isinstance(given, str) else given

    def _departure(self) -> str:
        """What follows the name of a method that is no longer the paper's."""
        if self.params.get("refine") is True:
            return "-refined"
        ridges = [
            self.params.get("ridge"),
            *(self.grid or {}).get("ridge", ()),
            *self.sweep.get("ridge", ()),
        ]
        return "-ridge" if self.method in DISKS and any(ridges) else ""

    @model_validator(mode="after")
    def _each_parameter_once(self) -> Self:
        self.name = self.name or self.method.rpartition(":")[2] + self._departure()
        if "max_bytes" in self.params:
            self.params["max_bytes"] = parse_bytes(self.params["max_bytes"])
        if "max_bytes" in self.sweep:
            self.sweep["max_bytes"] = list(map(parse_bytes, self.sweep["max_bytes"]))
        named = [*self.params, *(self.grid or {}), *self.sweep]
        if twice := [name for name in named if named.count(name) > 1]:
            raise ValueError(f"{twice[0]} may be in only one of params, grid and sweep")
        if len(self.sweep) > 1:
            raise ValueError("a sweep takes one parameter")
        size = math.prod(map(len, [*(self.grid or {}).values(), *self.sweep.values()]))
        if size > MAX_SETTINGS:
            raise ValueError(f"this grid has {size:,} settings; the limit is {MAX_SETTINGS:,}")
        return self


class TableSpec(Strict):
    title: str = Field(min_length=1)
    measures: Names = Field(["error"], min_length=1)
    methods: Names = Field(default_factory=list)
    datasets: Names = Field(default_factory=list)
    accuracy: bool = False
    against: str | None = None


class Settings(Strict):
    """The keys that say how any method is fitted, in a run and in `Tuned` alike."""

    seed: Annotated[Whole, Field(ge=0)] = 0
    scale: Scale | None = None
    geometry: GeometryName = "plain"
    decision: Decision = "method"
    tuning: Tuning = Field(default_factory=Tuning)
    probabilities: bool = True

    @model_validator(mode="before")
    @classmethod
    def _empty_is_default(cls, given: Any) -> Any:
        """Commenting out a section's lines leaves its key with no value."""
        if not isinstance(given, dict):
            return given
        return {key: value for key, value in given.items() if value is not None}


class Config(Settings):
    name: Annotated[str, AfterValidator(_folder_name)] = "run"
    datasets: list[DatasetSpec] = Field(min_length=1)
    evaluation: Evaluation = Field(default_factory=Evaluation)
    limits: Limits = Field(default_factory=Limits)
    methods: list[MethodSpec] = Field([MethodSpec(method=name) for name in MAIN], min_length=1)
    max_bytes: Annotated[Count, BeforeValidator(parse_bytes)] | None = None
    published: Names = Field(default_factory=list)
    tables: list[TableSpec] = Field(default_factory=list)

    _lists = field_validator("datasets", "methods", "tables", mode="before")(_listed)
