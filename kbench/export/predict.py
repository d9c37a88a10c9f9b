"""Labelling a file, chunk by chunk."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np

from kbench.data.dataset import Column
from kbench.data.readers import stream_datafile
from kbench.data.readers.datafile import DataFile, Expected
from kbench.data.readers.fields import parse_text
from kbench.export.file import ExportedModel
from kbench.export.matching import encode, has_names
from kbench.support.parallel import blocks
from kbench.support.progress import note
from kbench.support.text import inert

Output = tuple[str, Iterable]  # a column's name and fields


def predict_file(
    model: ExportedModel, path: Path, out: TextIO, proba: bool, keep: Sequence[str], asked: Expected
) -> int:
    """Write one CSV row per input row, and return their number."""
    writer, count = csv.writer(out, lineterminator="\n"), 0
    strange = np.zeros(len(model.columns), int)
    low, high = np.array([_usual_values(column) for column in model.columns]).T
    expected = _expectations(model)._replace(header=asked.header, sheet=asked.sheet)
    for datafile in stream_datafile(path, expected):
        X = encode(datafile, model.columns, model.label, model.file_width)
        names, columns = zip(*_copied(datafile, keep), *_predicted(model, X, proba), strict=True)
        if not count:
            for line in [
                *datafile.notes,
                *(str(each) for each in datafile.decisions if each.is_notable),
            ]:
                note(line)
            writer.writerow(map(inert, names))
        writer.writerows(zip(*columns, strict=True))
        strange += ((low > X) | (high < X)).sum(axis=0)
        count += len(datafile)
    for line in islice(_surprises(model.columns, strange.tolist(), count), 10):
        note(line)
    return count


def _expectations(model: ExportedModel) -> Expected:
    columns = model.columns
    names = [column.name for column in columns] if has_names(columns) else []
    words = {word.lower() for column in [*columns, model.label] for word in column.categories or ()}
    return Expected(
        names, words, model.file_width, model.decimal, empty_rows=True, is_streamed=True
    )


def _usual_values(column: Column) -> list[float]:
    """An unseen category is coded below zero."""
    return [0, np.inf] if column.categories else column.span or [-np.inf, np.inf]


def _surprises(columns: Sequence[Column], strange: list[int], count: int) -> Iterator[str]:
    for column, rows in zip(columns, strange, strict=True):
        if rows and column.categories:
            yield f"column {column.name}: {rows} rows hold a category that training never saw"
        elif column.span and 2 * rows > count:
            span = " to ".join(f"{end:g}" for end in column.span)
            yield f"column {column.name}: {rows} of {count} rows are outside the training range, {span}"


def _copied(datafile: DataFile, keep: Sequence[str]) -> Iterator[Output]:
    if datafile.files:
        yield "file", _inert(datafile.files)
    for column in map(datafile.find, keep):
        spellings, codes = parse_text(datafile.columns[column])
        yield datafile.name(column), _inert(spellings)[codes]


def _predicted(model: ExportedModel, X: np.ndarray, proba: bool) -> Iterator[Output]:
    parts = blocks(len(X), 1 + 2_000_000 // len(model.members[0].preprocessor.source))
    classes = _inert(model.classes)
    yield "prediction", classes[np.concatenate([model.choose(X[part]) for part in parts])]
    if not proba:
        return
    probabilities = np.concatenate([model.probabilities(X[part]) for part in parts])
    for name, column in zip(model.classes, probabilities.round(8).T.tolist(), strict=True):
        yield f"probability_{name}", column


def _inert(fields: Sequence[str]) -> np.ndarray:
    return np.array(list(map(inert, fields)), object)
