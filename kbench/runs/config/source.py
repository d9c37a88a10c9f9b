"""A YAML file that remembers its lines, so that every complaint can point at one."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError
from yamlcore import CoreLoader

from kbench.support.errors import InputError, unknown
from kbench.support.text import decode

MAX_DEPTH, MAX_VALUES, MAX_BYTES = 20, 200_000, 2**21

type Place = tuple[str | int, ...]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


@dataclass(frozen=True)
class Source:
    content: Any
    path: Path | None = None
    lines: dict[Place, int] = field(default_factory=dict)
    start: Path = Path()  # of its paths, if it is no file

    @classmethod
    def read(cls, path: Path) -> Source:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} passes the limit of {MAX_BYTES // 2**20} MB for a config")
        source = cls(None, path)
        try:
            loader = CoreLoader(decode(path.read_bytes())[0].replace("\u00a0", " "))
            root = loader.get_single_node()
            content = {} if root is None else source._convert(loader, root, ())
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            hint = "; indent with spaces, not tabs" if "'\\t'" in str(error.problem) else ""
            raise InputError(f"{path}, line {line}: {error.problem}{hint}") from error
        except yaml.YAMLError as error:
            raise InputError(f"{path} is not YAML: {error}") from error
        except RecursionError:
            raise InputError(f"{path} nests deeper than the limit of {MAX_DEPTH}") from None
        return cls(content, path, source.lines)

    @property
    def folder(self) -> Path:
        return self.path.parent if self.path else self.start

    def line(self, place: Sequence[str | int]) -> int:
        known = (tuple(place[:length]) for length in range(len(place), -1, -1))
        return next((self.lines[prefix] for prefix in known if prefix in self.lines), 1)

    def error(self, place: Sequence[str | int], message: str) -> InputError:
        if self.path is None:
            return InputError(message)
        return InputError(f"{self.path}, line {self.line(place)}: {message}")

    @contextmanager
    def pointing_at(self, *place: str | int) -> Iterator[None]:
        """Point any complaint from inside at this place's line."""
        try:
            yield
        except InputError as error:
            raise self.error(place, str(error)) from error

    def parse[Model: BaseModel](self, model: type[Model]) -> Model:
        try:
            return model.model_validate(self.content)
        except ValidationError as errors:
            # A misspelt key also makes the right one missing: name the cause.
            first = min(errors.errors(), key=lambda error: error["type"] != "extra_forbidden")
            raise self.error(first["loc"], _explain(model, first)) from None

    def _convert(self, loader: Any, node: yaml.Node, place: Place) -> Any:
        self.lines.setdefault(place, node.start_mark.line + 1)
        if len(place) > MAX_DEPTH or len(self.lines) > MAX_VALUES:
            raise self.error(
                place, f"over the limit of {MAX_DEPTH} levels or {MAX_VALUES:,} values"
            )
        if isinstance(node, yaml.SequenceNode):
            return [self._convert(loader, item, (*place, at)) for at, item in enumerate(node.value)]
        if not isinstance(node, yaml.MappingNode):
            return loader.construct_object(node)
        mapping = {}
        for key, value in node.value:
            name = str(key.value)
            self.lines[*place, name] = key.start_mark.line + 1
            if name in mapping:
                raise self.error((*place, name), f"the key '{name}' is repeated")
            mapping[name] = self._convert(loader, value, (*place, name))
        return mapping


def _keys_at(model: Any, place: Place) -> list[str]:
    def within(annotation: Any) -> Any:
        if isinstance(annotation, type) and issubclass(annotation, BaseModel):
            return annotation
        return next(filter(None, map(within, get_args(annotation))), None)

    for step in place:
        if isinstance(step, str):
            model = within(model.model_fields[step].annotation)
    return list(model.model_fields)


def _explain(model: type[BaseModel], error: Any) -> str:
    place, given = error["loc"], error["input"]
    key = next((step for step in reversed(place) if isinstance(step, str)), "the file")
    match error["type"]:
        case "extra_forbidden":
            return unknown("key", key, _keys_at(model, place[:-1]))
        case "missing":
            return f"the key '{key}' is required"
        case "literal_error":
            return unknown(key, given, error["ctx"]["expected"].split("'")[1::2])
        case "value_error":
            return str(error["ctx"]["error"])
        case "model_type" | "dict_type":
            return f"{key} must hold 'key: value' pairs, not {str(given)[:40]!r}"
    return f"{key}: {error['msg'][0].lower()}{error['msg'][1:]}, not {str(given)[:40]!r}"
