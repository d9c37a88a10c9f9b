"""What every reader yields: columns of numbers or of raw text, not yet interpreted, within limits."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from zipfile import ZipFile, is_zipfile

import numpy as np
import pyarrow as pa

from kbench.support.errors import InputError, unknown

IN_MEMORY = Path("the input")
CHUNK_FIELDS = 2_000_000
MAX_FIELDS = 500_000_000
MAX_COLUMNS = 1_000_000
MAX_BYTES = 2**32
UNUSABLE = "holds lists or other objects, and kbench uses only numbers, text, dates and durations"


type Fields = np.ndarray | pa.ChunkedArray


class Kind(StrEnum):
    """A column's type."""

    NUMBER = "number"
    CATEGORY = "category"  # of which Ash and ash may be two spellings
    VERBATIM = "verbatim"  # categories exactly as spelt; only an empty field or ? is missing
    DATE = "date"
    DURATION = "duration"
    TEXT = "text"  # as a file declares it: verbatim, unless it spells dates or measurements
    UNUSABLE = "unusable"  # lists, records and other objects


class Decision(NamedTuple):
    """What was decided about a whole file, on what evidence, and how to decide otherwise."""

    subject: str
    choice: str
    why: str
    option: str
    is_notable: bool = False  # a run prints it; `inspect` prints all

    def __str__(self) -> str:
        return f"{self.subject}: {self.choice}, as {self.why} ({self.option})"


class Expected(NamedTuple):
    """What is known of a file before it is read: from the user, or from the training file."""

    names: Collection[str] = ()  # a row that holds these is the header
    words: Collection[str] = ()  # in lower case; a row of only these and numbers is data
    width: int = 0
    decimal: str = ""  # the mark to assume where the numbers could have either
    empty_rows: bool = False  # whether a row of empty fields between others counts
    header: int | bool | None = None  # its line; or whether there is one
    sheet: str | None = None
    is_streamed: bool = False  # so any number of rows fits in memory


class Declared(NamedTuple):
    """What a file says of itself. None of it is guessed again."""

    kinds: Mapping[int, Kind] = {}
    labels: Sequence[int] = ()
    ignored: Collection[int] = ()  # never features, as an index is not
    weight: int | None = None
    n_test: int = 0  # the last rows are its test part


@dataclass(frozen=True)
class DataFile:
    path: Path
    names: list[str]  # empty text where a column has no name
    columns: list[Fields]
    lines: np.ndarray  # where each row is in the file
    unit: str = "line"
    decimal: str = "."
    declared: Declared = Declared()
    sparse: bool = False  # columns beyond the last are zero
    is_sheet: bool = False  # columns beyond the last may be there, but empty
    files: Sequence[str] = ()  # where each row is a file
    decisions: Sequence[Decision] = ()
    notes: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.lines)

    def name(self, column: int) -> str:
        return self.names[column] or str(column + 1)

    def is_padding(self, column: int) -> bool:
        """Whether it is index 0 of a sparse file, most of which count from 1."""
        return self.sparse and self.names[column] == "0"

    def place(self, row: int) -> str:
        return f"{self.path}, {self.unit} {self.lines[row]}"

    @cached_property
    def _places(self) -> dict[str, int]:
        places = {name: j for j, name in enumerate(self.names) if name}
        return {name.lower(): j for name, j in places.items()} | places

    def index(self, name: str) -> int | None:
        """The column of this name, in another case if need be."""
        return self._places.get(name, self._places.get(name.lower()))

    def find(self, column: str | int) -> int:
        """By header, else by number from 1."""
        wanted = str(column).strip()
        if (named := self.index(wanted)) is not None:
            return named
        if wanted.isdecimal() and 1 <= int(wanted) <= len(self.names):
            return int(wanted) - 1
        problem = unknown("column", column, filter(None, self.names))
        raise InputError(f"{self.path}: {problem} (or give a number from 1 to {len(self.names)})")

    def require_usable(self, column: int) -> None:
        if self.declared.kinds.get(column) == Kind.UNUSABLE:
            raise InputError(f"{self.path}: column {self.name(column)} {UNUSABLE}")

    def take(self, keep: np.ndarray) -> DataFile:
        if keep.all():
            return self
        columns = [c[keep] if isinstance(c, np.ndarray) else c.filter(keep) for c in self.columns]
        return replace(self, columns=columns, lines=self.lines[keep])

    def widened(self, width: int) -> DataFile:
        """A sparse data file with the zero columns that it left out."""
        extra = width - len(self.columns)
        if not self.sparse or extra <= 0:
            return self
        check_size(self.path, len(self), width)
        zeros: list[Fields] = [np.zeros(len(self))] * extra
        numbers = [str(index) for index in range(len(self.columns) - 1, width - 1)]
        return replace(self, names=self.names + numbers, columns=self.columns + zeros)


def text_fields(values: Sequence[str]) -> pa.ChunkedArray:
    return pa.chunked_array([pa.array(values, pa.string())])


def columns_of(rows: Sequence[Sequence[str]], width: int) -> list[Fields]:
    fields = pa.array([field for row in rows for field in row[:width]], pa.string())
    return split_columns(fields, width)


def split_columns(fields: pa.Array, width: int) -> list[Fields]:
    """From all the fields, row after row. One transposition costs the same however wide they are."""
    n_rows = len(fields) // width
    turned = pa.chunked_array([fields.take(np.arange(len(fields)).reshape(-1, width).T.ravel())])
    return [turned.slice(j * n_rows, n_rows) for j in range(width)]


def join(chunks: Sequence[DataFile]) -> DataFile:
    """The chunks of one file, end to end."""
    width = max(len(chunk.columns) for chunk in chunks)
    check_size(chunks[0].path, sum(map(len, chunks)), width)
    chunks = [chunk.widened(width) for chunk in chunks]
    if len(chunks) == 1:
        return chunks[0]
    columns = list(map(_joined, zip(*(chunk.columns for chunk in chunks), strict=True)))
    return replace(chunks[0], columns=columns, lines=np.concatenate([c.lines for c in chunks]))


def _joined(parts: Sequence[Fields]) -> Fields:
    if all(isinstance(part, np.ndarray) for part in parts):
        return np.concatenate(parts)
    texts = (
        text_fields(part.astype(str).tolist()) if isinstance(part, np.ndarray) else part
        for part in parts
    )
    return pa.chunked_array([piece for text in texts for piece in text.chunks], pa.string())


def require_distinct(path: Path, names: Sequence[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InputError(f"{path}: two columns are named '{repeated[0]}'; rename one")


def check_size(path: Path, rows: int, columns: int) -> None:
    if rows * columns > MAX_FIELDS or columns > MAX_COLUMNS:
        raise InputError(
            f"{path}: {rows:,} rows of {columns:,} columns pass the limit of {MAX_FIELDS:,} values "
            f"or {MAX_COLUMNS:,} columns; use fewer rows, or drop columns"
        )


def check_bytes(path: Path, unpacked: int) -> None:
    if unpacked > MAX_BYTES:
        raise InputError(f"{path} unpacks to more than the limit of {MAX_BYTES // 2**30} GB")


def check_unpacked(path: Path) -> None:
    if is_zipfile(path):
        with ZipFile(path) as archive:
            check_bytes(path, sum(member.file_size for member in archive.infolist()))
