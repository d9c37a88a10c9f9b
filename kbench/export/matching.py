"""New rows as a model's columns."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from kbench.data.columns.values import keys_of, require_numbers
from kbench.data.dataset import Column
from kbench.data.readers.cells import NO_CATEGORY, parse_numbers, parse_text
from kbench.data.readers.table import Cells, Table, text_cells
from kbench.support.errors import InputError

UNSEEN = -2.0  # matches no indicator, not even that of a missing cell


def has_names(columns: Sequence[Column]) -> bool:
    return not all(column.name.isdecimal() for column in columns)


def encode(table: Table, columns: Sequence[Column], label: Column, file_width: int) -> np.ndarray:
    table = table.widened(file_width)
    lacking = len(columns) - len(table.columns)
    if lacking > 0 and table.is_sheet and not any(table.names):
        empty: list[Cells] = [np.full(len(table), np.nan)] * lacking  # a sheet does not store them
        table = replace(table, names=table.names + [""] * lacking, columns=table.columns + empty)
    X = np.empty((len(columns), len(table)))
    for row, column, at in zip(X, columns, _places(table, columns, label, file_width), strict=True):
        if column.categories is None:
            numbers = parse_numbers(table.columns[at], table.decimal)
            require_numbers(table, at, numbers)
            row[:] = numbers.in_units(column.percent)
        else:
            row[:] = _positions(table.columns[at], column.categories)
    return X.T


def _positions(cells: Cells, categories: list[str]) -> np.ndarray:
    """The exact spelling first: the model may hold two that only it can tell apart."""
    names, codes = parse_text(cells)
    exact = {name: code for code, name in enumerate(categories)}
    others = [name for name in names if name not in exact and name.lower() not in NO_CATEGORY]
    keys = keys_of([*categories, *others])
    alike = {keys[name]: code for name, code in exact.items()}
    known = {name: alike.get(keys[name], UNSEEN) for name in others} | exact
    return np.array([known.get(name, np.nan) for name in names], float)[codes]


def _places(table: Table, columns: Sequence[Column], label: Column, file_width: int) -> list[int]:
    """By name; without names, by the training file's layout, with or without its label."""
    named = [table.index(column.name) for column in columns]
    if None not in named:
        return [at for at in named if at is not None]
    if any(table.names) and has_names(columns) and not all(map(str.isdecimal, table.names[:-1])):
        raise InputError(
            f"{table.path} lacks the column {columns[named.index(None)].name}, which the model needs"
        )
    width = len(table.columns)
    if width == file_width and _holds_labels(table.columns[label.position], label):
        return [column.position for column in columns]
    if width == file_width - 1:
        return [column.position - (column.position > label.position) for column in columns]
    if width == len(columns):
        return list(range(width))
    raise InputError(
        f"{table.path} has {width} columns, but the model takes {len(columns)} features"
    )


def _holds_labels(cells: Cells, label: Column) -> bool:
    """Guards against an extra column, such as an ID, being mistaken for the label's place."""
    return bool(np.mean(_positions(cells, label.categories or []) != UNSEEN) > 0.5)


def table_of(rows: Any) -> Table:
    """A DataFrame, an array or a list of rows."""
    import pandas as pd

    frame = pd.DataFrame(rows)
    if np.ndim(rows) != 2:
        raise InputError("expected rows of features: a DataFrame, or an array with two dimensions")
    columns: list[Cells] = [
        values.to_numpy(float, na_value=np.nan)
        if values.dtype.kind in "iuf"
        else text_cells(["" if pd.isna(value) else str(value) for value in values])
        for _, values in frame.items()
    ]
    names = [name.strip() if isinstance(name, str) else "" for name in frame.columns]
    return Table(Path("the input"), names, columns, 1 + np.arange(len(frame)), "row")
