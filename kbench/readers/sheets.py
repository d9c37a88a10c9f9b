"""Spreadsheets."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from kbench.readers.layout import SAMPLE_ROWS, extent, filled, find_layout
from kbench.readers.limits import check_unpacked
from kbench.readers.table import Expected, Table, columns_of
from kbench.text import some


def read_sheet(path: Path, known: Expected) -> Iterator[Table]:
    """The first sheet that holds a table."""
    from python_calamine import CalamineWorkbook

    check_unpacked(path)
    book = CalamineWorkbook.from_path(path)
    rows: list[list[str]] = []
    for name in book.sheet_names:
        rows = [
            [repr(v).removesuffix(".0") if isinstance(v, float) else str(v) for v in row]
            for row in book.get_sheet_by_name(name).to_python(skip_empty_area=False)
        ]
        if sum(filled(row) > 1 for row in rows[:SAMPLE_ROWS]) > 1:
            break
    has_several = len(book.sheet_names) > 1
    path = Path(f"{path}, sheet {name}") if has_several else path
    known = known._replace(decimal=".")  # as numeric cells were just spelt
    names, first, decimal, notes = find_layout(path, rows[:SAMPLE_ROWS], known, comma_first=False)
    if has_several:
        others = some([other for other in book.sheet_names if other != name])
        notes.append(f"read {path}, the first with a table, and not {others}")
    used = [at for at in range(first, len(rows)) if extent(rows[at])]
    if known.empty_rows and used:
        used = list(range(used[0], used[-1] + 1))
    columns = columns_of([rows[at] for at in used], len(names))
    yield Table(path, names, columns, np.array(used, int) + 1, "row", decimal, notes=notes)
