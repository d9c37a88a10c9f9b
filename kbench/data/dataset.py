"""A data set as every later stage sees it."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import sha256
from typing import Literal, NamedTuple

import numpy as np

from kbench.support.errors import InputError, unknown

SKEWED = 4  # the commonest class over the rarest


class Column(NamedTuple):
    name: str
    position: int  # in the user's file, from 0
    categories: list[str] | None = None  # a text column holds positions in this list
    percent: float = 1.0  # what 1% is worth in a numeric column
    span: list[float] | None = None  # its least and greatest value, in an exported model
    quantity: Literal["number", "date", "duration"] = "number"  # the last two are in seconds
    unit: str = ""  # that its numbers were written with
    date_format: str = ""

    @property
    def meaning(self) -> str:
        """What a number in this column stands for."""
        of_time = {"date": "seconds since 1970-01-01 UTC", "duration": "seconds"}
        return of_time.get(self.quantity, self.unit)


def typed(classes: list[str]) -> np.ndarray:
    """Class names as Python users hold them: whole numbers or booleans if they all spell such."""
    if all(re.fullmatch(r"0|-?[1-9]\d{0,17}", name) for name in classes):
        return np.array(list(map(int, classes)))
    if {name.lower() for name in classes} == {"true", "false"}:
        return np.array([name.lower() == "true" for name in classes])
    return np.array(classes)


def find_class(name: object, classes: Sequence[str]) -> int:
    """Its position. YAML and Python lose spellings, so TRUE also names true, and 1 names 1.0."""

    def meaning(text: str) -> str | float:
        try:
            return float({"true": "1", "false": "0"}.get(text.casefold(), text))
        except ValueError:
            return text.casefold()

    if (text := str(name)) in classes:
        return classes.index(text)
    if meaning(text) in (meanings := list(map(meaning, classes))):
        return meanings.index(meaning(text))
    raise InputError(unknown("class", name, classes))


@dataclass(frozen=True)
class Dataset:
    """Unscaled rows, the official test rows last. A missing value is NaN."""

    name: str
    X: np.ndarray
    y: np.ndarray  # positions in `classes`
    classes: list[str]
    columns: list[Column]
    n_test: int = 0
    scale: str = "robust"
    groups: np.ndarray | None = None
    label: Column | None = None
    file_width: int = 0  # columns in the user's file, used or not
    decimal: str = "."  # that file's decimal mark
    notes: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)  # the notes that a user should check
    weights: np.ndarray | None = None  # all above 0
    times: np.ndarray | None = None  # if rows are to be tested only after those trained on
    positive: int | None = None  # the class of interest
    lines: np.ndarray | None = None  # where each row is in its file
    files: tuple[str, ...] = ()  # how to cite a line of the training file, and of the test file
    first_test_row: int = 0  # of that second file, even once its rows are pooled

    @classmethod
    def of_arrays(cls, name: str, X: np.ndarray, y: np.ndarray, n_test: int, scale: str) -> Dataset:
        classes, codes = np.unique(y, return_inverse=True)
        columns = [Column(str(place + 1), place) for place in range(X.shape[1])]
        label = Column("label", len(columns))
        names = list(map(str, classes))
        return cls(name, X, codes, names, columns, n_test, scale, None, label, len(columns) + 1)

    @property
    def n_train(self) -> int:
        return len(self.y) - self.n_test

    @property
    def X_train(self) -> np.ndarray:
        return self.X[: self.n_train].astype(float)

    @property
    def y_train(self) -> np.ndarray:
        return typed(self.classes)[self.y[: self.n_train]]

    @property
    def X_test(self) -> np.ndarray | None:
        return self.X[self.n_train :].astype(float) if self.n_test else None

    @property
    def y_test(self) -> np.ndarray | None:
        return typed(self.classes)[self.y[self.n_train :]] if self.n_test else None

    def place(self, row: int) -> str:
        """Where the user finds this row."""
        if self.lines is None:
            return f"row {row + 1}"
        return f"{self.files[0 if row < self.first_test_row else -1]} {self.lines[row]}"

    def without_test_rows(self) -> Dataset:
        rows = slice(self.n_train)
        groups, weights, times = (
            None if each is None else each[rows] for each in (self.groups, self.weights, self.times)
        )
        return replace(
            self,
            X=self.X[rows],
            y=self.y[rows],
            groups=groups,
            weights=weights,
            times=times,
            n_test=0,
        )

    @property
    def training_totals(self) -> np.ndarray:
        """Each class's training rows, or the sum of their weights."""
        weights = None if self.weights is None else self.weights[: self.n_train]
        return np.bincount(self.y[: self.n_train], weights, len(self.classes))

    @cached_property
    def checksum(self) -> str:
        """The data's identity, for the cache, the workers, the splits and `export`.

        It covers all of the data that can change a result. Names and notes cannot.
        """
        levels = [column.categories for column in self.columns]
        digest = sha256(json.dumps([self.X.shape, self.n_test, self.classes, levels]).encode())
        for array in self.X, self.y:
            digest.update(np.ascontiguousarray(array).data)
        is_usual = self.positive == rarer_class(self.training_totals)  # so the rows imply it
        optional = {
            "groups": self.groups,
            "weights": self.weights,
            "times": self.times,
            "positive": None if is_usual else self.positive,
        }
        for name, values in optional.items():
            if values is not None:
                digest.update(name.encode() + np.asarray(values).tobytes())
        return digest.hexdigest()


def rarer_class(totals: np.ndarray) -> int | None:
    """The class of interest where none is named: of two the rarer, or else the second."""
    if len(totals) != 2:
        return None
    return 0 if totals[0] < totals[1] else 1


def is_skewed(totals: np.ndarray) -> bool:
    return bool(totals.max() >= SKEWED * totals[totals > 0].min())
