"""Spreadsheets."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from kbench.data.readers.datafile import DataFile, Decision, Expected, check_unpacked, columns_of
from kbench.data.readers.layout import SAMPLE_ROWS, extent, filled, find_layout
from kbench.support.errors import InputError, unknown
from kbench.support.text import some

SHEETS = (".xlsx", ".xlsm", ".xls", ".ods")


def read_sheet(path: Path, known: Expected) -> Iterator[DataFile]:
    """The sheet asked for, or else the first visible one that holds data."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    check_unpacked(path)
    book = CalamineWorkbook.from_path(path)
    if known.sheet and known.sheet not in book.sheet_names:
        raise InputError(f"{path}: {unknown('sheet', known.sheet, book.sheet_names)}")
    visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    rows: list[list[str]] = []
    has_merges = path.suffix.lower() != ".ods"  # that the library can tell of
    for name in [known.sheet] if known.sheet else visible:
        sheet = book.get_sheet_by_name(name, load_merged_cells=has_merges)
        rows = [
            [repr(v).removesuffix(".0") if isinstance(v, float) else str(v) for v in row]
            for row in sheet.to_python(skip_empty_area=False)
        ]
        # Only downwards: a title that spans the columns would otherwise pass for their names.
        # A row that only continues the one above stays empty.
        for (top, column), (bottom, _) in sheet.merged_cell_ranges if has_merges else ():
            for row in filter(filled, rows[top + 1 : bottom + 1]):
                row[column : column + 1] = rows[top][column : column + 1]
        if sum(filled(row) > 1 for row in rows[:SAMPLE_ROWS]) > 1:
            break
    others = [other for other in visible if other != name]
    path = Path(f"{path}, sheet {name}") if others else path
    known = known._replace(decimal=".")  # as numeric fields were just spelt
    layout = find_layout(path, list(enumerate(rows[:SAMPLE_ROWS], 1)), known, comma_first=False)
    why = "asked" if known.sheet else "it is the first with a table"
    option = f"--sheet reads {some(others) or 'another'}"
    layout.decisions.insert(
        0, Decision("sheet", name, why, option, bool(others) and not known.sheet)
    )
    used = [at for at in range(layout.first, len(rows)) if extent(rows[at])]
    if known.empty_rows and used:
        used = list(range(used[0], used[-1] + 1))
    columns = columns_of([rows[at] for at in used], len(layout.names))
    yield replace(
        layout.datafile(path, columns, np.array(used, int) + 1), unit="row", is_sheet=True
    )
