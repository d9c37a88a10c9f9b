"""New rows as a model's columns."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kbench.data.columns.values import keys_of, require_numbers
from kbench.data.dataset import Column
from kbench.data.readers.datafile import DataFile, Fields
from kbench.data.readers.fields import NO_CATEGORY, parse_numbers, parse_text
from kbench.support.errors import InputError

UNSEEN = -2.0  # matches no indicator, not even that of a missing field


def has_names(columns: Sequence[Column]) -> bool:
    return not all(column.name.isdecimal() for column in columns)


def encode(
    datafile: DataFile, columns: Sequence[Column], label: Column, file_width: int
) -> np.ndarray:
    datafile = datafile.widened(file_width)
    lacking = len(columns) - len(datafile.columns)
    if lacking > 0 and datafile.is_sheet and not any(datafile.names):
        # A sheet does not store its empty last columns.
        empty: list[Fields] = [np.full(len(datafile), np.nan)] * lacking
        datafile = replace(
            datafile, names=datafile.names + [""] * lacking, columns=datafile.columns + empty
        )
    X = np.empty((len(columns), len(datafile)))
    for row, column, at in zip(
        X, columns, _places(datafile, columns, label, file_width), strict=True
    ):
        datafile.require_usable(at)
        if column.categories is None:
            numbers = parse_numbers(datafile.columns[at], datafile.decimal)
            require_numbers(datafile, at, numbers)
            row[:] = numbers.in_units(column.percent)
        else:
            row[:] = _positions(datafile.columns[at], column.categories)
    return X.T


def labels_in(
    datafile: DataFile, columns: Sequence[Column], label: Column, file_width: int
) -> np.ndarray | None:
    """The rows' own classes, coded as categories are, if the file has the label's column."""
    at = datafile.index(label.name) if has_names([label]) else None
    if at is None and not (any(datafile.names) and has_names(columns)):
        is_whole = len(datafile.columns) == file_width > len(columns)
        at = (
            label.position
            if is_whole and _holds_labels(datafile.columns[label.position], label)
            else None
        )
    return None if at is None else _positions(datafile.columns[at], label.categories or [])


def _positions(fields: Fields, categories: list[str]) -> np.ndarray:
    """The exact spelling first: the model may hold two that only it can tell apart."""
    names, codes = parse_text(fields)
    exact = {name: code for code, name in enumerate(categories)}
    others = [name for name in names if name not in exact and name.lower() not in NO_CATEGORY]
    keys = keys_of([*categories, *others])
    alike = {keys[name]: code for name, code in exact.items()}
    known = {name: alike.get(keys[name], UNSEEN) for name in others} | exact
    return np.array([known.get(name, np.nan) for name in names], float)[codes]


def _places(
    datafile: DataFile, columns: Sequence[Column], label: Column, file_width: int
) -> list[int]:
    """By name; without names, by the training file's layout, with or without its label."""
    named = [datafile.index(column.name) for column in columns]
    if None not in named:
        return [at for at in named if at is not None]
    if (
        any(datafile.names)
        and has_names(columns)
        and not all(map(str.isdecimal, datafile.names[:-1]))
    ):
        raise InputError(
            f"{datafile.path} lacks the column {columns[named.index(None)].name}, which the model needs"
        )
    width = len(datafile.columns)
    if width == file_width and _holds_labels(datafile.columns[label.position], label):
        return [column.position for column in columns]
    if width == file_width - 1:
        return [column.position - (column.position > label.position) for column in columns]
    if width == len(columns):
        return list(range(width))
    raise InputError(
        f"{datafile.path} has {width} columns, but the model takes {len(columns)} features"
    )


def _holds_labels(fields: Fields, label: Column) -> bool:
    """Guards against an extra column, such as an ID, being mistaken for the label's place."""
    return bool(np.mean(_positions(fields, label.categories or []) != UNSEEN) > 0.5)
