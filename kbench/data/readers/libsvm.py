"""LIBSVM's sparse text. The label is column 1, and index i is the column named i."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kbench.data.readers.datafile import CHUNK_FIELDS, DataFile, Declared, Fields, check_size
from kbench.data.readers.text import Chunk
from kbench.support.errors import InputError
from kbench.support.parallel import blocks

ENTRY = r"(?i)^\d{1,18}:[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf|infinity)$"


class Entries(NamedTuple):
    lines: np.ndarray  # ascending
    indices: np.ndarray
    values: np.ndarray


def read_libsvm(path: Path, chunks: Iterator[Chunk]) -> Iterator[DataFile]:
    """scikit-learn's reader would do, but it names no line and takes no text labels."""
    for chunk in chunks:
        bare = [line.partition("#")[0].strip() for line in chunk.text.split("\n")]
        lines = chunk.first_line + np.flatnonzero(list(map(bool, bare)))
        rows = pc.utf8_split_whitespace(pa.array(filter(None, bare), pa.string()))
        first = pc.list_element(rows, 0)
        labels = pc.if_else(pc.match_substring(first, ":"), "", first)
        entries = _entries(path, rows, labels, lines)
        width = 1 + int(entries.indices.max(initial=0))
        check_size(path, len(lines), width)
        places = np.searchsorted(lines, entries.lines)
        for part in blocks(len(lines), max(1000, CHUNK_FIELDS // width)):
            own = slice(*np.searchsorted(places, [part.start, part.stop]))
            X = np.zeros((width, part.stop - part.start))
            at, values = (entries.indices[own], places[own] - part.start), entries.values[own]
            X[at] = values
            if (lost := (X[at] != values) & ~np.isnan(values)).any():
                line, index, _ = (array[own][lost.argmax()] for array in entries)
                fault = f"index {index} occurs twice, with different values"
                raise InputError(f"{path}, line {line}: {fault}")
            columns: list[Fields] = [pa.chunked_array([labels[part]]), *X]
            names = ["label", *map(str, range(width))]
            yield DataFile(
                path, names, columns, lines[part], declared=Declared(labels=[0]), sparse=True
            )


def _entries(path: Path, rows: pa.ListArray, labels: pa.Array, lines: np.ndarray) -> Entries:
    tokens, row = rows.flatten(), pc.list_parent_indices(rows).to_numpy()
    wanted = ~pc.starts_with(tokens, "qid:").to_numpy(zero_copy_only=False)
    wanted[rows.offsets.to_numpy()[:-1]] &= pc.binary_length(labels).to_numpy() == 0
    tokens, lines = tokens.filter(wanted), lines[row[wanted]]
    if (bad := pc.index(pc.match_substring_regex(tokens, ENTRY), False).as_py()) >= 0:
        raise InputError(f"{path}, line {lines[bad]}: '{tokens[bad]}' is not index:value")
    numbers = pc.split_pattern(tokens, ":").flatten().cast(pa.float64()).to_numpy()
    return Entries(lines, numbers[::2].astype(int), numbers[1::2])
