"""Where the table is among a sheet's or a text file's first rows: title, header, data."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, takewhile
from pathlib import Path
from typing import NamedTuple

from kbench.errors import InputError
from kbench.readers.cells import MISSING, decimal_mark, is_number
from kbench.readers.table import Expected

Row = Sequence[str]
SAMPLE_ROWS = 200


class Layout(NamedTuple):
    names: list[str]
    first: int  # the number of rows before the data
    decimal: str
    notes: list[str]


def extent(row: Row) -> int:
    """The length of a row without its empty end."""
    length = len(row)
    while length and not row[length - 1].strip():
        length -= 1
    return length


def filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def find_layout(path: Path, rows: Sequence[Row], known: Expected, comma_first: bool) -> Layout:
    """`comma_first` settles what 1,234 means where nothing else does."""
    used = [at for at, row in enumerate(rows) if extent(row)]
    if not used:
        raise InputError(f"{path} has no data rows")
    # Rows well below any title show the table's width, and which columns hold numbers.
    body = [rows[at] for at in used[min(10, len(used) // 2) :]]
    length = Counter(map(len, body)).most_common(1)[0][0]
    body = [row for row in body if len(row) == length]
    width = length if length <= known.width else max(map(extent, body))
    probed = sorted({*range(min(width, 30)), *range(max(0, width - 30), width)})
    numeric = [j for j in probed if _mostly_numbers([row[j] for row in body[:30]])]

    start, is_header = _find_start(rows, used[:20], body, numeric, known)
    names = _names(path, rows[start], body, width) if is_header else [""] * width
    notes = [
        f"{path}: skipped '{' '.join(rows[at]).strip()[:40]}' above the table"
        for at in used
        if at < start
    ]
    if is_header and sum(map(is_number, names)) > 1:
        notes.append(f"{path}: its first row, {', '.join(names[:4])}..., is read as a header")
    numbers = [[row[j].strip() for row in body] for j in numeric]
    decimal = _decimal(path, numbers, comma_first, known.decimal)
    return Layout(names, start + is_header, decimal, notes)


def _names(path: Path, header: Row, body: list[Row], width: int) -> list[str]:
    names = [cell.strip() for cell in header[: extent(header)]]
    if len(header) == width - 1 and max(map(extent, body)) == width:
        names.insert(0, "")  # R leaves the column of row names unnamed
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InputError(f"{path}: two columns are named '{repeated[0]}'; rename one")
    return names + [""] * (width - len(names))


def _decimal(path: Path, columns: list[list[str]], comma_first: bool, usual: str) -> str:
    cells = [cell for column in columns for cell in column]
    # Nobody who writes 1.200 for six fifths also writes a bare 950.
    has_bare = any(any(map(str.isdecimal, c)) and "." in "".join(c) for c in columns)
    usual = usual or ("," if comma_first and has_bare else ".")
    if (mark := decimal_mark(cells, usual)) is None and not comma_first:
        example = next(cell for cell in cells if "," in cell)
        raise InputError(
            f"{path}: the comma in '{example}' could mark decimals or thousands; "
            "save the file with decimal points and no thousands separators"
        )
    return mark or ","


def _find_start(
    rows: Sequence[Row], top: list[int], body: list[Row], numeric: list[int], known: Expected
) -> tuple[int, bool]:
    """The table's first row, and whether it is a header."""
    length, wanted = len(body[0]), {name.lower() for name in known.names}
    occupied = sum(any(cell.strip() for cell in column) for column in zip(*body, strict=True))

    def is_data(row: Row) -> bool:
        cells = [row[j].strip() for j in numeric if j < len(row)]
        numbers = sum(map(is_number, cells))
        words = sum(cell.lower() not in MISSING for cell in cells) - numbers
        is_gappy = len(row) == length and numbers > 0 and not words
        return is_gappy or (2 * words < len(cells) and 2 * filled(row) > occupied)

    for at in top:  # the training file's names
        if 2 * len(wanted & {cell.strip().lower() for cell in rows[at]}) > len(wanted):
            return at, True
    # Words over numbers: the fullest row above the data.
    leading = list(takewhile(lambda at: not is_data(rows[at]), top))
    fullest = max(leading, key=lambda at: min(filled(rows[at]), occupied), default=None)
    if numeric and fullest is not None and 2 * filled(rows[fullest]) > occupied:
        return fullest, True
    start = next((at for at in top if is_data(rows[at]) or 2 * filled(rows[at]) > occupied), top[0])
    below = [row for row in rows[start + 1 :] if len(row) == length]
    return start, _looks_like_names([cell.strip() for cell in rows[start]], below, known)


def _mostly_numbers(cells: Row) -> bool:
    present = [cell for cell in cells if cell.strip().lower() not in MISSING]
    return 2 * sum(map(is_number, present)) > len(present)


def _looks_like_names(cells: Row, below: Sequence[Row], known: Expected) -> bool:
    """For a row that could be data: a header of words over words, or of 0, 1, 2 or wavelengths."""
    columns = [{other[j].strip() for other in below if j < len(other)} for j in range(len(cells))]
    words = [j for j, cell in enumerate(cells) if cell and not is_number(cell)]
    recurring = [j for j in words if cells[j] in columns[j] or cells[j].lower() in known.words]
    categorical = [j for j in words if j in recurring or len(columns[j]) < len(below) / 2]
    if recurring and 2 * len(recurring) >= len(categorical):
        return False
    if len(words) == filled(cells):
        return True
    numbers = [float(cell) for cell in cells if cell.replace(".", "", 1).isdecimal()]
    if len(numbers) + len(words) < filled(cells) or len(numbers) < 2 or len(below) < 5:
        return False
    counts_up = numbers[0] in (0, 1) and all(b == a + 1 for a, b in pairwise(numbers))
    strangers = sum(bool(c) and c not in column for c, column in zip(cells, columns, strict=True))
    if counts_up and 2 * strangers >= len(numbers) and "." not in "".join(cells):
        return True
    in_order = numbers in (sorted(set(numbers)), sorted(set(numbers), reverse=True))
    return len(numbers) > 5 and in_order and bool(categorical)
