"""Each column's type and values. The training and test files decide together.

Two spellings are one value only where that cannot merge two real ones.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from kbench.data.columns.dates import look_like_dates, look_like_durations
from kbench.data.columns.quantities import TRUTH, checked, read_quantities
from kbench.data.dataset import Column
from kbench.data.readers.datafile import DataFile, Kind
from kbench.data.readers.fields import (
    MISSING,
    NO_CATEGORY,
    NO_LABEL,
    Numbers,
    is_number,
    parse_numbers,
    parse_text,
    plain_columns,
    split_unit,
)
from kbench.support.parallel import blocks, pmap
from kbench.support.text import quoted

DECLARED_MISSING = ("", "?")
BLOCK_FIELDS = 50_000  # short columns are parsed together, so that the cost follows the fields
FEW_CODES = 12
MOST_UNITS = 4
SAMPLED_SPELLINGS = 500
SHORT_WORDS = ("no", "ok", "on", "up", "ja")
WHOLE = re.compile(r"\+?(-?\d+)([.,]0*)?")
SCIENTIFIC = re.compile(r"[-+]?\d\.\d+[eE][-+]\d\d")
PLAIN = Column("", 0)


class Values(NamedTuple):
    numbers: np.ndarray  # positions in `categories` if there are any; NaN where missing
    categories: list[str] | None
    kind: Kind
    record: Column = PLAIN  # how its numbers are written


def read_columns(
    datafiles: Sequence[DataFile], wanted: list[int], kinds: Mapping[int, Kind]
) -> dict[int, Values]:
    def read(some: list[int]) -> Iterator[Values]:
        numeric = [j for j in some if kinds.get(j, Kind.NUMBER) == Kind.NUMBER]
        parts = [
            plain_columns([datafile.columns[j] for j in numeric], datafile.decimal)
            for datafile in datafiles
        ]
        plain = {}
        if len(some) > 1 and all(part is not None for part in parts):
            plain = dict(zip(numeric, np.hstack([p for p in parts if p is not None]), strict=True))
        for j in some:
            if j in plain:
                yield Values(plain[j], None, Kind.NUMBER)
            else:
                yield _read(datafiles, j, kinds.get(j))

    n_rows = sum(map(len, datafiles))
    parts = [wanted[part] for part in blocks(len(wanted), 1 + BLOCK_FIELDS // n_rows)]
    values = pmap(lambda some: list(read(some)), parts, n_rows > 10_000)
    return dict(zip(wanted, (each for some in values for each in some), strict=True))


def _read(datafiles: Sequence[DataFile], column: int, kind: Kind | None) -> Values:
    if kind in (Kind.CATEGORY, Kind.VERBATIM, Kind.DATE):
        return read_categories(datafiles, column, kind)
    option = f", or give --type {quoted(datafiles[0].name(column) + '=category')}"
    parsed = [parse_numbers(datafile.columns[column], datafile.decimal) for datafile in datafiles]
    spellings = _some_spellings(datafiles[0], column) if len(parsed[0].words) else []
    if kind == Kind.DURATION or (kind != Kind.NUMBER and look_like_durations(spellings)):
        record = PLAIN._replace(quantity="duration")
        parts = [read_quantities(datafile, column, record, option) for datafile in datafiles]
        return Values(np.hstack(parts), None, Kind.DURATION, record)
    if unit := "" if look_like_dates(spellings, fewest=1) else _shared_unit(spellings):
        parsed = [parse_numbers(each.columns[column], each.decimal, unit) for each in datafiles]
    elif (kind != Kind.NUMBER and _holds_codes(datafiles, column, parsed)) or (
        kind == Kind.TEXT and not _spell_numbers(parse_text(datafiles[0].columns[column])[0])
    ):
        return read_categories(datafiles, column, kind)
    record = PLAIN._replace(percent=_worth_of_percent(parsed[0]), unit=unit)
    parts = [
        checked(f, column, part, record, option) for f, part in zip(datafiles, parsed, strict=True)
    ]
    return Values(parts[0] if len(parts) == 1 else np.hstack(parts), None, Kind.NUMBER, record)


def _some_spellings(datafile: DataFile, column: int) -> list[str]:
    spellings, _ = parse_text(datafile.columns[column][: 20 * SAMPLED_SPELLINGS])
    return [each for each in spellings[:SAMPLED_SPELLINGS] if each.lower() not in MISSING]


def _shared_unit(spellings: list[str]) -> str:
    """Among many measurements another unit is a slip. A few, such as 10+ years, are categories."""
    measured = [each for each in spellings if split_unit(each)[1] and not is_number(each)]
    units = Counter(split_unit(each)[1] for each in measured)
    may_be_codes = all(map(str.isalnum, measured))  # such as 4G, or the seat 12A
    if len(units) == 1 and len(measured) == len(spellings):
        is_shared = len(measured) > (FEW_CODES if may_be_codes else 2)
    else:
        are_many = len(measured) > max(2 * FEW_CODES, len(spellings) / 2)
        is_shared = are_many and len(units) <= MOST_UNITS and not may_be_codes
    return units.most_common(1)[0][0] if is_shared else ""


def _spell_numbers(spellings: list[str]) -> bool:
    """For a column that is declared as text, where bare digits are codes.

    But a mark for a missing value is enough to make pandas read a column of numbers as text.
    """
    sample = [each for each in spellings[:SAMPLED_SPELLINGS] if each]
    numbers, others = list(filter(is_number, sample)), [e for e in sample if not is_number(e)]
    if not numbers or any(re.match(r"0\d", each) for each in numbers):
        return False
    is_marked = bool(others) and all(each.lower() in MISSING for each in others)
    return is_marked or (len(numbers) > FEW_CODES and not all(map(str.isdecimal, numbers)))


def _holds_codes(datafiles: Sequence[DataFile], column: int, parsed: list[Numbers]) -> bool:
    """Codes such as 2, 3, 5more are categories. A word among measurements is a slip."""
    if not (n_words := sum(len(part.words) for part in parsed)):
        return False
    numbers = np.hstack([part.values for part in parsed])
    present = numbers[~np.isnan(numbers)]
    if n_words >= len(present):
        return True
    if n_words <= max(2, len(numbers) // 100):
        return False
    words = {str(datafiles[0].columns[column][int(row)]) for row in parsed[0].words[:100]}
    are_many_codes = len(words) > 5 and not (present % 1).any()
    return are_many_codes or len(np.unique(present)) <= FEW_CODES


def _worth_of_percent(column: Numbers) -> float:
    """27% is 0.27, as in a spreadsheet, unless the column's bare numbers are more like 27."""
    sizes = np.abs(column.values[:1000])
    is_marked = np.isin(np.arange(len(sizes)), column.percents)
    bare, marked = sizes[~is_marked & (sizes > 0)], sizes[is_marked & (sizes > 0)]
    between = np.median(marked) / 10 if len(marked) else 1.0
    return 1.0 if len(bare) and np.median(bare) > between else 0.01


def read_categories(datafiles: Sequence[DataFile], column: int, kind: Kind | None) -> Values:
    parts = [parse_text(datafile.columns[column]) for datafile in datafiles]
    if kind in (None, Kind.TEXT):
        otherwise = Kind.VERBATIM if kind else Kind.CATEGORY
        kind = Kind.DATE if look_like_dates(parts[0][0]) else otherwise
    return _encode(parts, kind, NO_CATEGORY)


def read_labels(
    datafiles: Sequence[DataFile], column: int, kind: Kind | None, notes: list[str]
) -> Values:
    parts = [parse_text(datafile.columns[column]) for datafile in datafiles]
    if kind in (Kind.VERBATIM, Kind.TEXT):
        return _encode(parts, Kind.VERBATIM, NO_LABEL)
    spellings = {name for names, _ in parts for name in names if name.lower() not in NO_LABEL}
    named = {name for name in spellings if name.lower() not in MISSING}
    if len(named) > 1 and all(map(is_number, named)):
        return _encode(parts, Kind.CATEGORY, MISSING)
    if doubtful := sorted(spellings - named):
        notes.append(f"{', '.join(doubtful)} is read as a class; leave a missing label empty")
    if len(set(keys_of(named).values())) < len(named):
        option = f"--type {quoted(datafiles[0].name(column) + '=verbatim')} keeps them apart"
        notes.append(f"labels that differ only in case or in final dots are one class ({option})")
    return _encode(parts, Kind.CATEGORY, NO_LABEL)


def _encode(
    parts: Sequence[tuple[list[str], np.ndarray]], kind: Kind, missing: Collection[str]
) -> Values:
    """Sorted categories. Each goes by its training file's shortest, then commonest, spelling."""
    counts: Counter[str] = Counter()
    for names, codes in parts:
        counts.update(
            dict(zip(names, np.bincount(codes, minlength=len(names)).tolist(), strict=True))
        )
    missing = DECLARED_MISSING if kind == Kind.VERBATIM else missing
    present = [name for name, count in counts.items() if count and name.lower() not in missing]
    keys = keys_of(present) if kind == Kind.CATEGORY else {name: name for name in present}
    shown: dict[str, str] = {}
    trained = set(parts[0][0])
    for name in sorted(
        keys, key=lambda name: (name not in trained, len(name), -counts[name], name)
    ):
        shown.setdefault(keys[name], as_number(name) if kind == Kind.CATEGORY else name)
    try:
        order = sorted(shown, key=lambda key: (float(key), key))
    except ValueError:
        order = sorted(shown, key=lambda key: (key.casefold() if len(key) > 2 else key, key))
    place = {key: at for at, key in enumerate(order)}
    numbers = [
        np.array([place[keys[name]] if name in keys else np.nan for name in names], float)[codes]
        for names, codes in parts
    ]
    return Values(np.concatenate(numbers), [shown[key] for key in order], kind)


def keys_of(spellings: Collection[str]) -> dict[str, str]:
    """For each spelling in a column, what it shares with the others of the same value."""
    plain = {spelling: plain_spelling(spelling) for spelling in spellings}
    if all(text.lower() in TRUTH for text in plain.values()):
        return {spelling: TRUTH[text.lower()] for spelling, text in plain.items()}
    families: dict[str, set[str]] = {}
    for text in plain.values():
        families.setdefault(text.casefold(), set()).add(text)
    # One pair such as CM7 and Cm7, or AaBb and aabb, shows that case counts in this column.
    contested = {text for family in families.values() if len(family) > 1 for text in family}
    if len(families) == 1 or not all(map(is_ordinary_word, contested)):
        return plain
    return {
        spelling: text.casefold() if text in contested else text for spelling, text in plain.items()
    }


def as_number(spelling: str) -> str:
    """numpy.savetxt writes 11 as 1.100000e+01."""
    return repr(float(spelling)).removesuffix(".0") if SCIENTIFIC.fullmatch(spelling) else spelling


def plain_spelling(spelling: str) -> str:
    spelling = as_number(unicodedata.normalize("NFKC", spelling))
    if whole := WHOLE.fullmatch(spelling):
        return whole[1]
    return spelling.removesuffix(".") or spelling  # UCI's test files end each row with a dot


def is_ordinary_word(text: str) -> bool:
    """In a case that a person or a spreadsheet might give it by accident."""
    is_word = not re.search(r"\d", text) or bool(re.search(r"[^\W\d]{4}", text))
    is_long = len(text) > 2 or text.lower() in SHORT_WORDS
    return (
        is_word
        and is_long
        and text in (text.lower(), text.upper(), text.title(), text.capitalize())
    )
