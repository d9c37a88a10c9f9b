"""Labelling a file, chunk by chunk."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

import numpy as np

from kbench.data.readers import stream_table
from kbench.data.readers.cells import parse_text
from kbench.export.file import ExportedModel
from kbench.export.matching import UNSEEN, encode, expectations
from kbench.parallel import blocks
from kbench.progress import note
from kbench.text import inert


def predict_file(
    model: ExportedModel, path: Path, out: TextIO, proba: bool, keep: Sequence[str]
) -> int:
    """Write one CSV row per input row, and return their number."""
    writer, count = csv.writer(out, lineterminator="\n"), 0
    classes = np.array([inert(name) for name in model.classes], object)
    unseen = np.zeros(len(model.columns), int)
    for table in stream_table(path, expectations(model.columns, model.label, model.file_width)):
        kept = [table.find(column) for column in keep]
        X = encode(table, model.columns, model.label, model.file_width)
        parts = blocks(len(X), 1 + 2_000_000 // len(model.preprocessor.source))
        unseen += (X == UNSEEN).sum(axis=0)
        if not count:
            for line in table.notes:
                note(line)
            extra = [f"probability_{name}" for name in model.classes] if proba else []
            writer.writerow(
                [
                    *["file"] * bool(table.files),
                    *(inert(table.name(j)) for j in kept),
                    "prediction",
                    *extra,
                ]
            )
        columns = [
            np.array([inert(name) for name in names], object)[codes]
            for names, codes in (parse_text(table.columns[j]) for j in kept)
        ]
        columns[:0] = [np.array(list(map(inert, table.files)))] * bool(table.files)
        if proba:
            probabilities = np.concatenate([model.probabilities(X[part]) for part in parts])
            columns += [classes[probabilities.argmax(axis=1)], *probabilities.round(8).T.tolist()]
        else:
            columns.append(classes[np.concatenate([model.choose(X[part]) for part in parts])])
        writer.writerows(zip(*columns, strict=True))
        count += len(table)
    for column, rows in zip(model.columns, unseen, strict=True):
        if rows and column.categories:
            note(f"column {column.name}: {rows} rows hold a category that training never saw")
    return count
