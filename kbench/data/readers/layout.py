"""Where the data is among a sheet's or a text file's first rows: title, header, data."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kbench.data.readers.datafile import (
    DataFile,
    Decision,
    Declared,
    Expected,
    Fields,
    require_distinct,
)
from kbench.data.readers.fields import MISSING, decimal_mark, is_number, split_unit
from kbench.data.readers.orange import orange_header
from kbench.support.errors import InputError

type Row = Sequence[str]
SAMPLE_ROWS = 200
MOST_SUBHEADERS = 3
SURVEY_WORDS = {"Response", "Open-Ended Response"}  # that SurveyMonkey writes under its questions
PROBED_COLUMNS = 30  # at each end of a row
HEADER_OPTION = "--header LINE names another, and --header 0 says that there is none"


class Layout(NamedTuple):
    names: list[str]
    first: int  # the number of rows before the data
    decimal: str
    declared: Declared
    decisions: list[Decision]
    notes: list[str]

    def datafile(self, path: Path, columns: list[Fields], lines: np.ndarray) -> DataFile:
        names, _, decimal, declared, decisions, notes = self
        return DataFile(
            path, names, columns, lines, "line", decimal, declared, decisions=decisions, notes=notes
        )


class Start(NamedTuple):
    row: int
    is_header: bool
    why: str
    is_sure: bool = True


def extent(row: Row) -> int:
    """The length of a row without its empty end."""
    length = len(row)
    while length and not row[length - 1].strip():
        length -= 1
    return length


def filled(row: Row) -> int:
    return sum(bool(field.strip()) for field in row)


def find_layout(
    path: Path, records: Sequence[tuple[int, Row]], known: Expected, comma_first: bool
) -> Layout:
    """From the first rows and their lines. `comma_first` settles what 1,234 means if nothing does."""
    rows = [row for _, row in records]
    if not (used := [at for at, row in enumerate(rows) if extent(row)]):
        raise InputError(f"{path} has no data rows")
    if known.header is None and (orange := orange_header(rows, used)):
        names, first, declared = orange
        decision = Decision("header", "Orange's", "it declares types and roles", HEADER_OPTION)
        return Layout(names, first, ".", declared, [decision], [])
    # Rows well below any title show the data's width, and which columns hold numbers.
    body = [rows[at] for at in used[min(10, len(used) // 2) :]]
    length = Counter(map(len, body)).most_common(1)[0][0]
    body = [row for row in body if len(row) == length]
    width = length if length <= known.width else max(map(extent, body))
    probed = [j for j in range(width) if min(j, width - 1 - j) < PROBED_COLUMNS]
    numeric = [j for j in probed if _mostly_numbers([row[j] for row in body[:30]])]

    rows = [_uncommented(row, length) for row in rows]
    start = _find_start(rows, used[:20], body, numeric, known)
    if known.header is not None:
        start = _as_asked(path, known.header, start, [line for line, _ in records], used)
    names = _names(path, rows[start.row], body, width) if start.is_header else [""] * width
    notes = [
        f"{path}: skipped '{' '.join(rows[at]).strip()[:40]}' above the table"
        for at in used
        if at < start.row
    ]
    first, may_skip = start.row + start.is_header, start.is_header and known.header is None
    for at in [at for at in used if at >= first][:MOST_SUBHEADERS] if may_skip else ():
        if not _is_subheader(rows[at], [rows[i] for i in used if i > at], numeric):
            break
        why = "which describes the columns (--header LINE skips none)"
        notes.append(f"{path}: skipped line {records[at][0]}, {why}")
        first = at + 1
    choice = f"line {records[start.row][0]}" if start.is_header else "none"
    decision = Decision("header", choice, start.why, HEADER_OPTION, not start.is_sure)
    bare = ([split_unit(row[j].strip())[0] for row in body] for j in probed)
    numbers = [column for column in bare if _mostly_numbers(column[:30])]
    decimal = _decimal(path, numbers, comma_first, known.decimal)
    return Layout(names, first, decimal, Declared(), [decision], notes)


def _uncommented(row: Row, length: int) -> Row:
    """numpy.savetxt writes "# " before its header."""
    if row and row[0] == "#" and len(row) == length + 1:
        return row[1:]
    return [row[0].removeprefix("# "), *row[1:]] if len(row) == length > 1 else row


def _as_asked(
    path: Path, header: int | bool, found: Start, lines: list[int], used: list[int]
) -> Start:
    if header is True or not header:
        return Start(found.row, bool(header), "asked")
    if header not in lines or lines.index(header) not in used:
        raise InputError(f"{path}: line {header} is empty or too far down to be the header")
    return Start(lines.index(header), True, "asked")


def _names(path: Path, header: Row, body: list[Row], width: int) -> list[str]:
    names = [field.strip() for field in header[: extent(header)]]
    if len(header) == width - 1 and max(map(extent, body)) == width:
        names.insert(0, "")  # R leaves the column of row names unnamed
    require_distinct(path, names)
    return names + [""] * (width - len(names))


def _decimal(path: Path, columns: list[list[str]], comma_first: bool, usual: str) -> str:
    fields = [field for column in columns for field in column]
    # Nobody who writes 1.200 for six fifths also writes a bare 950.
    has_bare = any(any(map(str.isdecimal, c)) and "." in "".join(c) for c in columns)
    usual = usual or ("," if comma_first and has_bare else ".")
    if (mark := decimal_mark(fields, usual)) is None and not comma_first:
        example = next(field for field in fields if "," in field)
        raise InputError(
            f"{path}: the comma in '{example}' could mark decimals or thousands; "
            "save the file with decimal points and no thousands separators"
        )
    return mark or ","


def _find_start(
    rows: Sequence[Row], top: list[int], body: list[Row], numeric: list[int], known: Expected
) -> Start:
    """The data's first row, and whether it is a header."""
    length, wanted = len(body[0]), {name.lower() for name in known.names}
    occupied = sum(any(field.strip() for field in column) for column in zip(*body, strict=True))

    def is_data(row: Row) -> bool:
        fields = [row[j].strip() for j in numeric if j < len(row)]
        numbers = sum(map(is_number, fields))
        words = sum(field.lower() not in MISSING for field in fields) - numbers
        has_blanks = len(row) == length and numbers > 0 and not words
        return has_blanks or (2 * words < len(fields) and 2 * filled(row) > occupied)

    for at in top if wanted else ():
        if 2 * len(wanted & {field.strip().lower() for field in rows[at]}) > len(wanted):
            return Start(at, True, "it holds the training file's names")
    # Words over numbers: the fullest row above the data.
    leading = list(takewhile(lambda at: not is_data(rows[at]), top))
    fullest = max(leading, key=lambda at: min(filled(rows[at]), occupied), default=None)
    if numeric and fullest is not None and 2 * filled(rows[fullest]) > occupied:
        return Start(fullest, True, "it has words above columns of numbers")
    start = next((at for at in top if is_data(rows[at]) or 2 * filled(rows[at]) > occupied), top[0])
    below = [row for row in rows[start + 1 :] if len(row) == length]
    return Start(start, *_judge_row([field.strip() for field in rows[start]], below, known))


def _is_subheader(row: Row, below: list[Row], numeric: list[int]) -> bool:
    """It has questions, or several different words where numbers belong."""
    fields = {j: each for j, each in enumerate(row) if each.strip().lower() not in MISSING}
    new = {
        j: each
        for j, each in fields.items()
        if all(each not in other[j : j + 1] for other in below)
    }
    words = {j: each for j, each in new.items() if not is_number(split_unit(each)[0])}
    if SURVEY_WORDS & set(words.values()):
        return True
    misplaced = {each for j, each in words.items() if j in numeric}
    questions = {each for each in words.values() if each.endswith(("?", "}"))}
    if words == fields:
        return len(misplaced | questions) > 1
    return len(misplaced & questions) > 1  # beside a column that was added and filled down


def _mostly_numbers(fields: Row) -> bool:
    present = [field for field in fields if field.strip().lower() not in MISSING]
    return 2 * sum(map(is_number, present)) > len(present)


def _judge_row(fields: Row, below: Sequence[Row], known: Expected) -> tuple[bool, str, bool]:
    """For a row that could be data: whether it is a header, why, and whether that is sure."""
    columns = [{other[j].strip() for other in below if j < len(other)} for j in range(len(fields))]
    words = [j for j, field in enumerate(fields) if field and not is_number(field)]
    recurring = [j for j in words if fields[j] in columns[j] or fields[j].lower() in known.words]
    categorical = [j for j in words if j in recurring or len(columns[j]) < len(below) / 2]
    if recurring and 2 * len(recurring) >= len(categorical):
        return False, "the first row's words recur below", True
    if len(words) == filled(fields):
        return True, "it holds only words that do not recur", True
    numbers = [float(field) for field in fields if field.replace(".", "", 1).isdecimal()]
    if len(numbers) + len(words) == filled(fields) and len(numbers) > 1 and len(below) >= 5:
        unseen = sum(bool(c) and c not in column for c, column in zip(fields, columns, strict=True))
        counts_up = numbers == [numbers[0] + at for at in range(len(numbers))] and numbers[0] <= 1
        is_unlike_data = len(numbers) > 5 or 2 * unseen >= len(numbers)
        if counts_up and is_unlike_data and "." not in "".join(fields):
            return True, "its values count the columns", False
        in_order = numbers in (sorted(set(numbers)), sorted(set(numbers), reverse=True))
        if in_order and categorical and (len(numbers) > 5 or _stands_apart(fields, columns)):
            return True, "it holds numbers in order, such as wavelengths, and a new word", False
    return False, "the first row is like the others", not categorical


def _stands_apart(fields: Row, columns: list[set[str]]) -> bool:
    """Whether each number lies far outside all those below it."""
    for field, column in zip(fields, columns, strict=True):
        with suppress(ValueError):
            others = np.array(list(column), float)
            if abs(float(field) - others.mean()) <= 2 * np.ptp(others):
                return False
    return True
