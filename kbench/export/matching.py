"""New rows as a model's columns."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal

import numpy as np

from kbench.data.columns.quantities import TRUTH, read_quantities
from kbench.data.columns.values import is_ordinary_word, plain_spelling
from kbench.data.dataset import Column
from kbench.data.readers.datafile import DataFile, Fields, Kind
from kbench.data.readers.fields import NO_CATEGORY, is_number, parse_numbers, parse_text
from kbench.data.shares import has_many_levels
from kbench.support.errors import InputError

UNSEEN = -2.0  # matches no indicator, not even that of a missing field
AMBIGUOUS = -3.0
BLANKED_BY_PANDAS = {"None", "NA", "N/A", "n/a", "null", "NULL", "NaN", "nan"}
FEWEST_JUDGED = 10  # rows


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
            row[:] = read_quantities(datafile, at, column)
        else:
            row[:] = _categories(datafile, at, column.categories)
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


def _categories(datafile: DataFile, at: int, categories: list[str]) -> np.ndarray:
    """An unseen category is ordinary, but another kind of value is refused."""
    place, fields = f"{datafile.path}: column {datafile.name(at)}", datafile.columns[at]
    positions = _positions(fields, categories)
    if (is_unclear := positions == AMBIGUOUS).any():
        raise InputError(
            f"{place} holds '{fields[int(is_unclear.argmax())]}', which could be either of two "
            "categories of training; give it as text, spelt as it was there"
        )
    if (positions == UNSEEN).any() and not any(map(is_number, categories)):
        is_typed = datafile.declared.kinds.get(at) in (Kind.CATEGORY, Kind.DURATION)
        if is_typed or not len(parse_numbers(fields, datafile.decimal).words):
            raise InputError(
                f"{place} holds numbers or flags, but held text such as '{categories[0]}' in training"
            )
    return positions


def _positions(fields: Fields, categories: list[str]) -> np.ndarray:
    """The exact spelling first: the model may hold two that only it can tell apart."""
    names, codes = parse_text(fields)
    known = {name: float(code) for code, name in enumerate(categories)}
    if others := [name for name in names if name not in known and name.lower() not in NO_CATEGORY]:
        are_flags = all(plain_spelling(name).lower() in TRUTH for name in categories)
        alike: dict[str | Decimal, float] = {}
        for name, code in known.items():
            meaning = _meaning(name, are_flags)
            # Where training told Ash from ash, ASH is a third. But 1 may have lost the zeros of 01.
            if_shared = AMBIGUOUS if isinstance(meaning, Decimal) else UNSEEN
            alike[meaning] = if_shared if meaning in alike else code
        known |= {name: alike.get(_meaning(name, are_flags), UNSEEN) for name in others}
    return np.array([known.get(name, np.nan) for name in names], float)[codes]


def _meaning(spelling: str, is_flag: bool) -> str | Decimal:
    """What 01 shares with 1, False with 0 and Ash with ash, as other programs respell them."""
    text = plain_spelling(spelling)
    text = TRUTH.get(text.lower(), text) if is_flag else text
    if re.fullmatch(r"[-+]?\d*\.?\d+", text):
        return Decimal(text)
    return text.casefold() if is_ordinary_word(text) else text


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


def doubts(X: np.ndarray, columns: Sequence[Column]) -> Iterator[str]:
    """The gross changes that a caller in Python must hear of. `predict` has a finer guard."""
    for values, column in zip(X.T, columns, strict=True):
        known, name = values[~np.isnan(values)], f"column {column.name}"
        if column.categories is None:
            low, high = column.span or (-np.inf, np.inf)
            if len(known) >= FEWEST_JUDGED and np.mean((known < low) | (known > high)) > 0.9:
                yield f"{name} lies outside its training range, {low:g} to {high:g}"
            continue
        if len(known) and (known == UNSEEN).all() and not has_many_levels(column):
            yield f"{name} holds only categories that training never saw"
        for lost in BLANKED_BY_PANDAS.intersection(column.categories):
            if len(known) < len(values) and column.categories.index(lost) not in known:
                yield (
                    f"{name} has blanks, but not its category '{lost}'. If pandas read that as "
                    "missing, read the file with keep_default_na=False"
                )
