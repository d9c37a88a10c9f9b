"""Labelling a file, chunk by chunk."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TextIO

import numpy as np

from kbench.data.readers import stream_table
from kbench.data.readers.cells import parse_text
from kbench.data.readers.table import Table
from kbench.export.file import ExportedModel
from kbench.export.matching import UNSEEN, encode, expectations
from kbench.parallel import blocks
from kbench.progress import note
from kbench.text import inert

Output = tuple[str, Iterable]  # a column's name and cells


def predict_file(
    model: ExportedModel, path: Path, out: TextIO, proba: bool, keep: Sequence[str]
) -> int:
    """Write one CSV row per input row, and return their number."""
    writer, count = csv.writer(out, lineterminator="\n"), 0
    unseen = np.zeros(len(model.columns), int)
    for table in stream_table(path, expectations(model.columns, model.label, model.file_width)):
        X = encode(table, model.columns, model.label, model.file_width)
        names, columns = zip(*_copied(table, keep), *_predicted(model, X, proba), strict=True)
        if not count:
            for line in table.notes:
                note(line)
            writer.writerow(map(inert, names))
        writer.writerows(zip(*columns, strict=True))
        unseen += (X == UNSEEN).sum(axis=0)
        count += len(table)
    for column, rows in zip(model.columns, unseen, strict=True):
        if rows and column.categories:
            note(f"column {column.name}: {rows} rows hold a category that training never saw")
    return count


def _copied(table: Table, keep: Sequence[str]) -> Iterator[Output]:
    if table.files:
        yield "file", _inert(table.files)
    for column in map(table.find, keep):
        spellings, codes = parse_text(table.columns[column])
        yield table.name(column), _inert(spellings)[codes]


def _predicted(model: ExportedModel, X: np.ndarray, proba: bool) -> Iterator[Output]:
    parts = blocks(len(X), 1 + 2_000_000 // len(model.preprocessor.source))
    classes = _inert(model.classes)
    if not proba:
        yield "prediction", classes[np.concatenate([model.choose(X[part]) for part in parts])]
        return
    probabilities = np.concatenate([model.probabilities(X[part]) for part in parts])
    yield "prediction", classes[probabilities.argmax(axis=1)]
    for name, column in zip(model.classes, probabilities.round(8).T.tolist(), strict=True):
        yield f"probability_{name}", column


def _inert(cells: Sequence[str]) -> np.ndarray:
    return np.array(list(map(inert, cells)), object)
