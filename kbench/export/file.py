"""The model file: a NumPy archive with a JSON header, and no pickles."""

import json
import warnings
from collections import ChainMap
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import TypeAdapter

from kbench import __version__
from kbench.data.dataset import Column, typed
from kbench.data.storage import Arrays
from kbench.export import format_3
from kbench.export.member import Header, Member
from kbench.export.profile import LEVELS, Profile
from kbench.methods.models import count_distinct, is_array, require
from kbench.methods.models.rules import Likeliest, Rule, Threshold
from kbench.support.errors import InputError
from kbench.support.files import DAMAGE, write_archive
from kbench.tuning.metrics import METRICS, PRECISION, RECALL

FORMAT = 4
PROMISED = {**METRICS, RECALL.name: RECALL, PRECISION.name: PRECISION}


class Promise(NamedTuple):
    """What the run, or the folds that set a threshold, measured of this model."""

    metric: str
    score: float
    interval: tuple[float, float] | None
    positive: int | None  # the class of interest


@dataclass(frozen=True)
class ExportedModel:
    """Takes raw rows: an array with the feature columns in order, or a DataFrame with their names."""

    members: list[Member]
    columns: list[Column]
    classes: list[str]
    label: Column
    file_width: int
    decimal: str
    about: dict[str, Any]
    rule: Rule | None = None  # None where the label is the class that its one member scores highest
    profile: Profile | None = None  # a model before format 4 has none
    promises: list[Promise] = field(default_factory=list)

    @property
    def classes_(self) -> np.ndarray:
        """The labels, in the order of the probabilities."""
        return typed(self.classes)

    @property
    def n_vectors_(self) -> int:
        return sum(count_distinct(member.core.vectors) for member in self.members)

    def predict(self, X: Any) -> np.ndarray:
        """Each row's class, by the model's decision rule."""
        return self.classes_[self.choose(self._encode(X))]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Shaped (n_rows, n_classes)."""
        return self.probabilities(self._encode(X))

    def choose(self, encoded: np.ndarray) -> np.ndarray:
        if self.rule is None:
            return self.members[0].labels(encoded)
        return self.rule.labels(self.probabilities(encoded))

    def probabilities(self, encoded: np.ndarray) -> np.ndarray:
        return np.sum([each.weight * each.probabilities(encoded) for each in self.members], axis=0)

    def _encode(self, X: Any) -> np.ndarray:
        return encode_rows(X, self.columns, self.label, self.file_width, self.decimal)

    def check(self) -> None:
        """Raise `ValueError` unless all its parts fit together."""
        n_columns, k = len(self.columns), len(self.classes)
        require(
            k > 1,
            self.decimal in (".", ","),
            all(0 <= column.position < self.file_width for column in [*self.columns, self.label]),
            all(
                (column.span is None or len(column.span) == 2) and column.percent > 0
                for column in self.columns
            ),
            len(self.members) == 1 or (self.members and self.rule is not None),
            all(
                each.metric in PROMISED and each.positive in (None, *range(k))
                for each in self.promises
            ),
            self.profile is None or self.about["rows"] > 0,
        )
        for member in self.members:
            member.check(n_columns, k)
        if isinstance(self.rule, Threshold):
            require(self.rule.positive in range(k), 0 <= self.rule.probability <= 1)
        elif self.rule and self.rule.factors is not None:
            require(is_array(np.array(self.rule.factors), k))
        if self.profile:
            quantiles, shares, missing = self.profile
            require(
                quantiles.shape == shares.shape == (n_columns, LEVELS), is_array(missing, n_columns)
            )

    def save(self, path: Path) -> None:
        header, arrays = _stored(self.members)
        header = {
            "format": FORMAT,
            "kbench": __version__,
            **header,
            "rule": self.rule and self.rule._asdict(),
            "columns": [column._asdict() for column in self.columns],
            "classes": self.classes,
            "label": self.label._asdict(),
            "file_width": self.file_width,
            "decimal": self.decimal,
            "about": self.about,
            "promises": [promise._asdict() for promise in self.promises],
        }
        if self.profile:
            arrays |= _prefixed(self.profile._asdict(), "profile/")
        write_archive(path, header, arrays)


def encode_rows(
    X: Any, columns: list[Column], label: Column, file_width: int, decimal: str
) -> np.ndarray:
    """An array of numbers that a model can take as it is spares the import of the readers."""
    is_numeric = isinstance(X, np.ndarray) and X.dtype.kind in "biuf"
    is_plain = is_numeric and X.shape[1:] == (len(columns),) and not np.isinf(X).any()
    if is_plain and not any(column.categories for column in columns):
        return X
    from kbench.data.readers.frames import datafile_of
    from kbench.export.matching import doubts, encode

    encoded = encode(datafile_of(X, decimal=decimal), columns, label, file_width)
    for doubt in doubts(encoded, columns):
        warnings.warn(doubt, stacklevel=4)
    return encoded


def _stored(members: list[Member]) -> tuple[Header, Arrays]:
    """The arrays of a blend's members are named with their numbers first."""
    headers, arrays = zip(*(member.stored() for member in members), strict=True)
    if len(members) == 1:
        return headers[0], arrays[0]
    numbered = [_prefixed(own, f"{at}/") for at, own in enumerate(arrays)]
    return {"kind": "blend", "members": headers}, dict(ChainMap(*numbered))


def _prefixed(arrays: Arrays, prefix: str) -> Arrays:
    return {prefix + name: array for name, array in arrays.items()}


def _taken(arrays: Arrays, prefix: str) -> Arrays:
    """Removes those with this prefix, and gives them without it."""
    names = [name for name in arrays if name.startswith(prefix)]
    return {name.removeprefix(prefix): arrays.pop(name) for name in names}


def load_model(path: str | Path) -> ExportedModel:
    """Open a file that `kbench export` wrote.

    Parameters
    ----------
    path : str or Path

    Returns
    -------
    ExportedModel
        It has `predict`, `predict_proba` and `classes_`, and takes rows as the data file held them.

    Examples
    --------
    >>> import kbench
    >>> model = kbench.load_model("trees.npz")
    >>> model.predict([[0.1, 0.2, 0.3, 0.4]]).shape
    (1,)
    """
    if not Path(path).is_file():
        raise InputError(f"{path}: no such file")
    try:
        with np.load(path, allow_pickle=False) as archive:
            header = json.loads(archive["header.json"])
            arrays = {name: archive[name] for name in archive if name != "header.json"}
        if header["format"] > FORMAT:
            raise InputError(f"{path} was written by a newer kbench; upgrade to open it")
        model = _assemble(header, arrays)
        model.check()
        return model
    except InputError:
        raise
    except (*DAMAGE, TypeError, IndexError, AttributeError, MemoryError) as error:
        raise InputError(f"{path} is damaged, or is not a model that kbench exported") from error


def _assemble(header: Header, arrays: Arrays) -> ExportedModel:
    profile = _taken(arrays, "profile/")
    if header["format"] <= 3:
        members = [Member.of_stored(header, arrays, format_3.upgrade(header, arrays))]
    elif header["kind"] == "blend":
        numbered = enumerate(header["members"])
        members = [Member.of_stored(own, _taken(arrays, f"{at}/")) for at, own in numbered]
    else:
        members = [Member.of_stored(header, arrays)]
    if rule := header["rule"]:
        rule = TypeAdapter(Threshold if "positive" in rule else Likeliest).validate_python(rule)
    return ExportedModel(
        members,
        TypeAdapter(list[Column]).validate_python(header["columns"]),
        TypeAdapter(list[str]).validate_python(header["classes"]),
        TypeAdapter(Column).validate_python(header["label"]),
        header["file_width"],
        header["decimal"],
        header["about"],
        rule,
        Profile(**profile) if profile else None,
        TypeAdapter(list[Promise]).validate_python(header["promises"]),
    )
