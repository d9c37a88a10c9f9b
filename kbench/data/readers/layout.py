"""Where the table is among a sheet's or a text file's first rows: title, header, data."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from kbench.data.readers.cells import MISSING, decimal_mark, is_number
from kbench.errors import InputError

Row = Sequence[str]
SAMPLE_ROWS = 200


class Layout(NamedTuple):
    names: list[str]
    first: int  # the number of rows before the data
    decimal: str


def extent(row: Row) -> int:
    """The length of a row without its empty end."""
    length = len(row)
    while length and not row[length - 1].strip():
        length -= 1
    return length


def filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def find_layout(
    path: Path, rows: Sequence[Row], known: Collection[str], comma_first: bool
) -> Layout:
    """`known` are names that mark a header; `comma_first` settles what 1,234 means."""
    used = [at for at, row in enumerate(rows) if extent(row)]
    if not used:
        raise InputError(f"{path} has no data rows")
    body = [rows[at] for at in used[min(10, len(used) // 2) :]]
    length = Counter(map(len, body)).most_common(1)[0][0]
    body = [row for row in body if len(row) == length]
    width = max(map(extent, body))
    probed = sorted({*range(min(width, 30)), *range(max(0, width - 30), width)})
    numeric = [j for j in probed if _mostly_numbers([row[j] for row in body[:30]])]
    occupied = sum(any(row[j].strip() for row in body) for j in range(width))

    def is_data(row: Row) -> bool:
        cells = [row[j].strip() for j in numeric if j < len(row)]
        words = sum(not is_number(cell) and cell.lower() not in MISSING for cell in cells)
        return 2 * words < len(cells) and 2 * filled(row) > occupied

    top = used[:20]
    named = [
        at
        for at in top
        if known and 2 * len(set(known) & {c.strip() for c in rows[at]}) > len(known)
    ]
    leading = top[: next((k for k, at in enumerate(top) if is_data(rows[at])), len(top))]
    fullest = max(leading, key=lambda at: min(filled(rows[at]), occupied), default=None)
    if named:
        start, is_header = named[0], True
    elif numeric and fullest is not None and 2 * filled(rows[fullest]) > occupied:
        start, is_header = fullest, True
    else:
        start = next((at for at in top if 2 * filled(rows[at]) > occupied), top[0])
        is_header = _looks_like_names(
            rows[start], [r for r in rows[start + 1 :] if len(r) == length]
        )

    names = [cell.strip() for cell in rows[start][: extent(rows[start])]] if is_header else []
    if is_header and len(rows[start]) == width - 1:  # R leaves the column of row names unnamed
        names.insert(0, "")
    names += [""] * (width - len(names))
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InputError(f"{path}: two columns are named '{repeated[0]}'; rename one")

    cells = [row[j] for row in body for j in numeric]
    if (decimal := decimal_mark(cells)) is None and not comma_first:
        example = next(cell for cell in cells if "," in cell)
        raise InputError(
            f"{path}: the comma in '{example}' could mark decimals or thousands; "
            "save the file with decimal points and no thousands separators"
        )
    return Layout(names, start + is_header, decimal or ",")


def _mostly_numbers(cells: Row) -> bool:
    present = [cell for cell in cells if cell.strip().lower() not in MISSING]
    return 2 * sum(map(is_number, present)) > len(present)


def _looks_like_names(row: Row, below: Sequence[Row]) -> bool:
    """For a row that could be data: a header of words over words, or of 0, 1, 2 or wavelengths."""
    cells = [cell.strip() for cell in row[: extent(row)]]
    numbers = [float(cell) for cell in cells if cell.replace(".", "", 1).isdecimal()]
    columns = [{other[j].strip() for other in below if j < len(other)} for j in range(len(cells))]
    words = [j for j, cell in enumerate(cells) if cell and not is_number(cell)]
    if any(cells[j] in columns[j] for j in words):
        return False
    if len(words) == filled(cells):
        return True
    if len(numbers) + len(words) < filled(cells) or len(numbers) < 2:
        return False
    if numbers[0] in (0, 1) and all(b == a + 1 for a, b in pairwise(numbers)):
        strangers = [
            cell and cell not in column for cell, column in zip(cells, columns, strict=True)
        ]
        if 2 * sum(map(bool, strangers)) >= len(numbers) and "." not in "".join(cells):
            return True
    in_order = numbers in (sorted(set(numbers)), sorted(set(numbers), reverse=True))
    return len(numbers) > 5 and in_order and any(len(columns[j]) < len(below) / 2 for j in words)
