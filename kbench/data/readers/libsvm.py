"""LIBSVM's sparse text. The label is column 1, and index i is the column named i."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from kbench.data.readers.table import CHUNK_CELLS, Cells, Table, check_size, text_cells
from kbench.data.readers.text import Chunk
from kbench.errors import InputError


def read_libsvm(path: Path, chunks: Iterator[Chunk]) -> Iterator[Table]:
    """scikit-learn's reader would do, but it names no line and takes no text labels."""
    for chunk in chunks:
        labels, lines, rows = [], [], []
        for number, line in chunk.numbered():
            if tokens := line.partition("#")[0].split():
                has_label = ":" not in tokens[0]
                labels.append(tokens[0] if has_label else "")
                lines.append(number)
                rows.append(_entries(tokens[has_label:], f"{path}, line {number}"))
        width = 1 + max((max(row, default=0) for row in rows), default=0)
        check_size(path, len(rows), width)
        step = max(1000, CHUNK_CELLS // width)
        for first in range(0, len(rows), step):
            part = slice(first, first + step)
            X = np.zeros((width, len(lines[part])))
            for at, row in enumerate(rows[part]):
                X[list(row), at] = list(row.values())
            columns: list[Cells] = [text_cells(labels[part]), *X]
            names = ["label", *map(str, range(width))]
            yield Table(path, names, columns, np.array(lines[part]), label=0, sparse=True)


def _entries(tokens: list[str], place: str) -> dict[int, float]:
    entries: dict[int, float] = {}
    for token in tokens:
        key, _, value = token.partition(":")
        if key == "qid":
            continue
        try:
            index, number = int(key), float(value)
        except ValueError:
            index = -1
        if index < 0:
            raise InputError(f"{place}: '{token}' is not index:value")
        if entries.setdefault(index, number) is not number and entries[index] != number:
            raise InputError(f"{place}: index {index} occurs twice, with different values")
    return entries
