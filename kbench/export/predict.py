"""Labelling a file, chunk by chunk."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TextIO

import numpy as np

from kbench.data.readers import stream_datafile
from kbench.data.readers.datafile import DataFile, Expected
from kbench.data.readers.fields import parse_text
from kbench.export.file import ExportedModel
from kbench.export.guard import ColumnGuard, ScoreGuard
from kbench.export.matching import encode, has_names, labels_in
from kbench.export.wording import describe_rule
from kbench.support import thresholds
from kbench.support.parallel import blocks
from kbench.support.progress import note
from kbench.support.text import inert

type Output = tuple[str, Iterable]  # a column's name and fields


def predict_file(
    model: ExportedModel, path: Path, out: TextIO, proba: bool, keep: Sequence[str], asked: Expected
) -> int:
    """Write one CSV row per input row, and return their number."""
    writer, count = csv.writer(out, lineterminator="\n"), 0
    columns_guard, score_guard = ColumnGuard(model), ScoreGuard(model)
    expected = _expectations(model)._replace(header=asked.header, sheet=asked.sheet)
    for datafile in stream_datafile(path, expected):
        X = encode(datafile, model.columns, model.label, model.file_width)
        labels = labels_in(datafile, model.columns, model.label, model.file_width)
        needs_scores = proba or (labels is not None and score_guard.needs_scores)
        predicted, scores = _answers(model, X, needs_scores)
        outputs = _outputs(model.classes, predicted, scores if proba else None)
        names, columns = zip(*_copied(datafile, keep), *outputs, strict=True)
        if not count:
            for line in [
                *datafile.notes,
                *(str(each) for each in datafile.decisions if each.is_notable),
                *describe_rule(model.rule, model.classes),
            ]:
                note(line)
            writer.writerow(map(inert, names))
        writer.writerows(zip(*columns, strict=True))
        columns_guard.add(X)
        if labels is not None:
            score_guard.add(datafile, labels, predicted, scores)
        count += len(datafile)
    for line in [*columns_guard.warnings(), *score_guard.findings()]:
        note(line)
    return count


def _expectations(model: ExportedModel) -> Expected:
    columns = model.columns
    names = [column.name for column in columns] if has_names(columns) else []
    words = {word.lower() for column in [*columns, model.label] for word in column.categories or ()}
    return Expected(
        names, words, model.file_width, model.decimal, empty_rows=True, is_streamed=True
    )


def _copied(datafile: DataFile, keep: Sequence[str]) -> Iterator[Output]:
    if datafile.files:
        yield "file", _inert(datafile.files)
    for column in map(datafile.find, keep):
        spellings, codes = parse_text(datafile.columns[column])
        yield datafile.name(column), _inert(spellings)[codes]


def _answers(
    model: ExportedModel, X: np.ndarray, needs_scores: bool
) -> tuple[np.ndarray, np.ndarray | None]:
    """The labels, and the probabilities if they are needed. A rule needs them anyway."""
    widest = max(len(member.preprocessor.source) for member in model.members)
    parts = [X[part] for part in blocks(len(X), 1 + 2 * thresholds.BLOCK_ENTRIES // widest)]
    if model.rule:
        scores = np.concatenate(list(map(model.probabilities, parts)))
        return model.rule.labels(scores), scores
    predicted = np.concatenate(list(map(model.choose, parts)))
    return predicted, np.concatenate(
        list(map(model.probabilities, parts))
    ) if needs_scores else None


def _outputs(
    classes: list[str], predicted: np.ndarray, scores: np.ndarray | None
) -> Iterator[Output]:
    yield "prediction", _inert(classes)[predicted]
    if scores is not None:
        for name, column in zip(classes, scores.round(8).T.tolist(), strict=True):
            yield f"probability_{name}", column


def _inert(fields: Sequence[str]) -> np.ndarray:
    return np.array(list(map(inert, fields)), object)
