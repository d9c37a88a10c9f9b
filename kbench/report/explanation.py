"""The document that `kbench explain` prints."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from kbench.data.dataset import Dataset
from kbench.report.document import Document, Entry, Table, heading, show
from kbench.tuning.metrics import Metric

if TYPE_CHECKING:
    from kbench.tuning.importance import Explanation


SURE_OF_ANOTHER = 0.1  # the label's probability


class ColumnImportance(NamedTuple):
    column: str
    importance: float
    std: float


class WrongRow(NamedTuple):
    place: str
    line: int
    label: str
    prediction: str
    probability: float  # of the prediction
    label_probability: float


def build_explanation(
    name: str, data: Dataset, found: Explanation, metric: Metric, most: int | None
) -> Document:
    """With no `most`, the tables are whole and unrounded, for other programs."""
    columns, rows = _importances(data, found), _wrong_rows(data, found)
    content = {
        "metric": metric.name,
        "columns": [c._asdict() for c in columns],
        "rows": [r._asdict() for r in rows],
    }
    if most is None:
        tables = [
            _raw("Columns", ColumnImportance._fields, columns),
            _raw("Rows", WrongRow._fields, rows),
        ]
        return Document(name, tables, content)
    return Document(
        name, [_column_table(name, columns, metric, most), _row_table(rows, most)], content
    )


def _raw(title: str, header: Sequence[str], records: Sequence[tuple]) -> Table:
    return Table(title, list(header), [[Entry(str(field)) for field in each] for each in records])


def _importances(data: Dataset, found: Explanation) -> list[ColumnImportance]:
    losses = found.losses[~np.isnan(found.losses).any(axis=1)]  # a fold may not define the metric
    means, spreads = losses.mean(axis=0), losses.std(axis=0, ddof=int(len(losses) > 1))
    order = np.argsort(-means, kind="stable")
    return [
        ColumnImportance(data.columns[j].name, float(means[j]), float(spreads[j])) for j in order
    ]


def _wrong_rows(data: Dataset, found: Explanation) -> list[WrongRow]:
    wrong, can_be_learnt = [], np.bincount(data.y) > 1
    for part in (part for part in found.held_out if part.scores is not None):
        given, own = part.scores_of(part.predicted).tolist(), part.scores_of(part.labels).tolist()
        for at in np.flatnonzero((part.predicted != part.labels) & can_be_learnt[part.labels]):
            row = int(part.rows[at])
            line = row + 1 if data.lines is None else int(data.lines[row])
            label, prediction = data.classes[part.labels[at]], data.classes[part.predicted[at]]
            wrong.append(
                WrongRow(Path(data.place(row)).name, line, label, prediction, given[at], own[at])
            )
    return sorted(wrong, key=lambda row: row.label_probability)


def _column_table(name: str, columns: list[ColumnImportance], metric: Metric, most: int) -> Table:
    rows = [
        [
            Entry(each.column),
            *(Entry(show(metric, x, 1e-3), x) for x in (each.importance, each.std)),
        ]
        for each in columns[:most]
    ]
    notes = [
        f"Importance is how much worse the {heading(metric, capital=False)} gets when the column is "
        "shuffled among held-out rows, and spread is its deviation over the folds.",
        "Columns that say the same share their importance, so each may look small.",
        *_more(len(columns) - most),
    ]
    return Table(
        f"The columns that matter to {name}", ["column", "importance", "spread"], rows, notes
    )


def _row_table(wrong: list[WrongRow], most: int) -> Table:
    wrong = [row for row in wrong if row.label_probability < SURE_OF_ANOTHER]
    rows = [
        [
            Entry(each.place),
            Entry(each.label),
            Entry(each.prediction),
            Entry(f"{each.label_probability:.2g}", each.label_probability),
        ]
        for each in wrong[:most]
    ]
    notes = [
        f"The model gives these rows' labels less than {SURE_OF_ANOTHER:.0%}. That is worth a check, "
        "though a right label can be unlikely too."
        if wrong
        else f"It gives no wrong row's label less than {SURE_OF_ANOTHER:.0%}, or has no probabilities."
    ]
    header = ["where", "label", "prediction", "label's probability"]
    return Table(
        "The rows most confidently wrong", header, rows, [*notes, *_more(len(wrong) - most)]
    )


def _more(count: int) -> list[str]:
    return [f"{count:,} more are in --format json, or raise --top."] if count > 0 else []
