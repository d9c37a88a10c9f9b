"""What a column holds: numbers, categories or class names. Training and test files decide together."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kbench.errors import InputError
from kbench.readers.cells import (
    MISSING,
    NO_CATEGORY,
    NO_LABEL,
    Numbers,
    is_number,
    parse_numbers,
    parse_text,
)
from kbench.readers.table import Table

SHORT_WORDS = ("no", "ok", "on", "up", "ja")


class Values(NamedTuple):
    numbers: np.ndarray  # positions in `categories` if there are any; NaN where missing
    categories: list[str] | None
    percent: float = 1.0  # what 1% is worth among these numbers


def read_feature(tables: Sequence[Table], column: int) -> Values:
    if column in tables[0].nominal:
        return read_categories(tables, column)
    parsed = [parse_numbers(table.columns[column], table.decimal) for table in tables]
    numbers = parsed[0].values if len(parsed) == 1 else np.hstack([p.values for p in parsed])
    if words := sum(len(part.words) for part in parsed):
        present = numbers[~np.isnan(numbers)]
        # Codes such as 2, 3, 4, 5more are categories; a word among measurements is a slip.
        is_slip = words <= max(2, len(numbers) // 100) or len(np.unique(present)) > 12
        if words >= len(present) or not is_slip:
            return read_categories(tables, column)
    for table, part in zip(tables, parsed, strict=True):
        require_numbers(table, column, part)
    percent = _worth_of_percent(parsed[0])
    if any(len(part.percents) for part in parsed):
        numbers = np.hstack([part.in_units(percent) for part in parsed])
    return Values(numbers, None, percent)


def _worth_of_percent(column: Numbers) -> float:
    """27% is 0.27, as in a spreadsheet, unless the column's bare numbers are more like 27."""
    sizes = np.abs(column.values[:1000])
    is_marked = np.isin(np.arange(len(sizes)), column.percents)
    bare, marked = sizes[~is_marked & (sizes > 0)], sizes[is_marked & (sizes > 0)]
    between = np.median(marked) / 10 if len(marked) else 1.0
    return 1.0 if len(bare) and np.median(bare) > between else 0.01


def require_numbers(table: Table, column: int, numbers: Numbers) -> None:
    values, words, _ = numbers
    huge = np.flatnonzero((values > 1e100) | (values < -1e100))
    for rows, fault in (words, "is not a number"), (huge, "is infinite or beyond 1e100"):
        if len(rows):
            raise InputError(
                f"{table.place(rows[0])}, column {table.name(column)}: "
                f"'{table.columns[column][int(rows[0])]}' {fault}; correct it or leave the cell empty"
            )


def category_key(spelling: str) -> str:
    """What two spellings of one category share. Case counts in short codes, such as a and A."""
    spelling = unicodedata.normalize("NFKC", spelling)
    if whole := re.fullmatch(r"\+?(-?\d+)([.,]0*)?", spelling):
        return whole[1]
    bare = spelling.removesuffix(".") or spelling
    return bare.casefold() if len(bare) > 2 or bare.lower() in SHORT_WORDS else bare


def read_categories(tables: Sequence[Table], column: int) -> Values:
    return _merge([parse_text(table.columns[column]) for table in tables], NO_CATEGORY)


def read_labels(tables: Sequence[Table], column: int, notes: list[str]) -> Values:
    parts = [parse_text(table.columns[column]) for table in tables]
    spellings = {name for names, _ in parts for name in names if name.lower() not in NO_LABEL}
    named = {name for name in spellings if name.lower() not in MISSING}
    if len(named) > 1 and all(map(is_number, named)):
        return _merge(parts, MISSING)
    if doubtful := sorted(spellings - named):
        notes.append(f"{', '.join(doubtful)} is read as a class; leave a missing label empty")
    if len(set(map(category_key, named))) < len(named):
        notes.append("labels that differ only in case or in final dots are read as one class")
    return _merge(parts, NO_LABEL)


def _merge(parts: Sequence[tuple[list[str], np.ndarray]], missing: list[str]) -> Values:
    """Sorted categories, each under its shortest spelling, and of those the commonest."""
    counts: Counter[str] = Counter()
    for names, codes in parts:
        uses = np.bincount(codes, minlength=len(names)).tolist()
        for name, count in zip(names, uses, strict=True):
            counts[name] += count
    keys = {
        name: category_key(name)
        for name, count in counts.items()
        if count and name.lower() not in missing
    }
    shown: dict[str, str] = {}
    for name in sorted(keys, key=lambda name: (len(name), -counts[name], name)):
        shown.setdefault(keys[name], name)
    try:
        order = sorted(shown, key=float)
    except ValueError:
        order = sorted(shown)
    place = {key: at for at, key in enumerate(order)}
    numbers = [
        np.array([place[keys[name]] if name in keys else np.nan for name in names], float)[codes]
        for names, codes in parts
    ]
    return Values(np.concatenate(numbers), [shown[key] for key in order])
