"""Users' files as data files. Text formats are told apart by content, the others by suffix."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from kbench.data.readers.arff import read_arff
from kbench.data.readers.arrays import read_mat, read_npz
from kbench.data.readers.arrow import FORMATS, read_arrow
from kbench.data.readers.datafile import DataFile, Expected, check_size, join
from kbench.data.readers.delimited import read_delimited
from kbench.data.readers.images import IMAGES, read_images
from kbench.data.readers.libsvm import read_libsvm
from kbench.data.readers.sheets import SHEETS, read_sheet
from kbench.data.readers.text import OPENERS, read_chunks
from kbench.support.errors import InputError

NOTHING = Expected()
JSON = re.compile(r'\s*(\[\s*)?\{\s*"')
JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
SPARSE_LINE = re.compile(r"[^\s,;]+\s+(qid|\d+):[-+.\de]+(\s+\d+:|\s*#|$)", re.IGNORECASE)


def read_datafile(path: Path, known: Expected = NOTHING) -> DataFile:
    chunks, rows = [], 0
    for chunk in stream_datafile(path, known):
        chunks.append(chunk)
        check_size(path, rows := rows + len(chunk), len(chunk.columns))
    return join(chunks)


def stream_datafile(path: Path, known: Expected = NOTHING) -> Iterator[DataFile]:
    """The file in chunks of bounded size."""
    if not path.exists():
        raise InputError(f"{path}: no such file")
    is_empty = True
    try:
        for chunk in filter(len, _reader(path, known)):
            is_empty = False
            yield chunk
    except InputError:
        raise
    except Exception as error:  # each library has its own errors for a damaged file
        raise InputError(f"{path} cannot be read: {error}") from error
    if is_empty:
        raise InputError(f"{path} has no data rows")


def _reader(path: Path, known: Expected) -> Iterator[DataFile]:
    suffix = path.suffix.lower()
    if suffix in SHEETS:
        return read_sheet(path, known)
    if known.sheet:
        raise InputError(f"{path} is not a spreadsheet, so it has no sheet {known.sheet}")
    if suffix in FORMATS or any(path.rglob("*.parquet")):
        return read_arrow(path, FORMATS.get(suffix, "parquet"), known)
    if path.is_dir() or suffix in IMAGES:
        return read_images(path)
    match suffix:
        case ".dta":
            from kbench.data.readers.frames import read_stata  # pandas is slow to import

            return read_stata(path)
        case ".npz":
            return read_npz(path)
        case ".mat":
            return read_mat(path)
        case ".pkl" | ".pickle" | ".joblib":
            raise InputError(f"{path}: kbench never unpickles; save the table as CSV or Parquet")
    return _text_reader(path, known)


def _text_reader(path: Path, known: Expected) -> Iterator[DataFile]:
    rest = read_chunks(path)
    if (head := next(rest, None)) is None:
        return iter(())
    chunks = chain([head], rest)
    start = head.text[:100_000].split("\n")
    lines = [line for line in map(str.strip, start) if line and line[0] not in "#%"][:20]
    unpacked = path.with_suffix("") if path.suffix.lower() in OPENERS else path
    if JSON.match(head.text) or unpacked.suffix.lower() in JSON_SUFFIXES:
        from kbench.data.readers.frames import read_json

        return read_json(path, "".join(chunk.text for chunk in chunks))
    if lines and re.match("@(relation|attribute)", lines[0], re.IGNORECASE):
        return read_arff(path, chunks, known)
    if lines and 2 * len(list(filter(SPARSE_LINE.match, lines))) >= len(lines):
        return read_libsvm(path, chunks)
    return read_delimited(path, chunks, known)
