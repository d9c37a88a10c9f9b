"""The document that `kbench inspect` prints."""

from typing import NamedTuple

import numpy as np

from kbench.data.columns.reading import Reading
from kbench.data.columns.roles import Role, overriding_option
from kbench.data.columns.values import Values, read_categories
from kbench.data.readers.datafile import Kind
from kbench.report.document import Document, Entry, Passage, Table

SHOWN_CATEGORIES = 3


class ColumnReport(NamedTuple):
    name: str
    type: str
    role: str
    missing: float
    range: list[float] | None
    categories: list[str] | None
    why: str
    option: str


def build_inspection(name: str, reading: Reading, notes: list[str]) -> Document:
    columns = [_report(reading, j) for j in sorted(reading.choices)]
    rows = [
        [
            *map(Entry, (column.name, column.type, column.role)),
            Entry(f"{column.missing:.0%}" if column.missing else "", column.missing),
            *map(Entry, (_contents(column), column.why)),
        ]
        for column in columns
    ]
    header = ["column", "type", "role", "missing", "values", "why"]
    options = "--drop, --keep, --group, --time and --weight set a role, and --type a type"
    decisions = [str(decision) for decision in reading.decisions]
    title = "A run would stop to ask" if reading.having(Role.UNCLEAR) else "A run would say"
    parts: list[Table | Passage] = [
        Table(f"Columns of {name}", header, rows, [options], is_whole=True),
        Passage("Decisions", decisions),
        Passage(title, [note for note in notes if note not in decisions]),
    ]
    data = {
        "name": name,
        "n_rows": len(reading.y),
        "label": reading.train.name(reading.target),
        "classes": reading.classes,
        "columns": [column._asdict() for column in columns],
        "decisions": [decision._asdict() for decision in reading.decisions],
        "questions": list(reading.questions()),
        "notes": notes,
    }
    return Document(name, parts, data)


def _report(reading: Reading, j: int) -> ColumnReport:
    name, (role, why, *_) = reading.train.name(j), reading.choices[j]
    if role == Role.LABEL:
        values, option = Values(reading.y, reading.classes, Kind.CATEGORY), "--label names another"
    else:
        values = reading.values.get(j) or read_categories(
            reading.datafiles, j, reading.kinds.get(j)
        )
        option = overriding_option(name, reading.choices[j])
    missing = float(np.isnan(values.numbers).mean())
    has_range = values.categories is None and missing < 1
    span = (
        [float(np.nanmin(values.numbers)), float(np.nanmax(values.numbers))] if has_range else None
    )
    why = why or ("its type is given" if j in reading.kinds else "")
    categories = values.categories and values.categories[:1000]
    return ColumnReport(name, values.kind, role, missing, span, categories, why, option)


def _contents(column: ColumnReport) -> str:
    if column.range:
        return " to ".join(f"{end:.6g}" for end in column.range)
    names = column.categories or []
    shown = ", ".join(name[:20] for name in names[:SHOWN_CATEGORIES])
    return f"{shown}, ..." if len(names) > SHOWN_CATEGORIES else shown
