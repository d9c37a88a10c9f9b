"""A text file, perhaps compressed, as chunks of whole lines."""

import bz2
import gzip
import io
import lzma
from collections.abc import Iterator
from compression import zstd
from pathlib import Path
from typing import IO, Any, NamedTuple
from zipfile import ZipFile

import numpy as np

from kbench.data.readers.datafile import check_bytes
from kbench.support.errors import InputError
from kbench.support.text import decode

CHUNK = 2**22
LONGEST_LINE = 2**26


class Chunk(NamedTuple):
    text: str
    first_line: int
    file_lines: int = 0  # so that a file past the limits is refused before it is parsed

    def numbered(self) -> Iterator[tuple[int, str]]:
        return enumerate(self.text.split("\n"), self.first_line)


def _only_member(path: Path) -> IO[bytes]:
    archive = ZipFile(path)
    files = [f for f in archive.infolist() if not f.is_dir() and "__MACOSX" not in f.filename]
    if len(files) != 1:
        raise InputError(f"{path} holds {len(files)} files; unpack it and name the one to read")
    check_bytes(path, files[0].file_size)
    return archive.open(files[0])


OPENERS: dict[str, Any] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
    ".zip": _only_member,
}


def _open(path: Path) -> IO[bytes]:
    return OPENERS.get(path.suffix.lower(), lambda plain: plain.open("rb"))(path)


def _survey(path: Path) -> tuple[bytes, int]:
    """The first stretch that is not plain ASCII, and the number of lines."""
    telling, n_lines = b"", 0
    with _open(path) as stream:
        while block := stream.read(2**18) + stream.readline(2**18):
            check_bytes(path, stream.tell())
            n_lines += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
            if not telling and b"\0" in block[:2048] and block.isascii():
                raise InputError(f"{path} is not a text file, nor in a format that kbench reads")
            if not telling and not block.isascii():  # cut where neither UTF-8 nor UTF-16 minds
                telling = (block + b"\n")[: (len(block) + 1) // 2 * 2]
    return telling or b"\n", n_lines


def read_chunks(path: Path) -> Iterator[Chunk]:
    telling, n_lines = _survey(path)
    with io.TextIOWrapper(_open(path), decode(telling)[1]) as stream:
        line = 1
        while text := stream.read(CHUNK) + (end := stream.readline(LONGEST_LINE)):
            if len(end) == LONGEST_LINE:
                raise InputError(
                    f"{path} has a line longer than the limit of {LONGEST_LINE:,} bytes"
                )
            # A quoted field may hold line breaks.
            for _ in range(100 if '"' in text and text.count('"') % 2 else 0):
                text += (end := stream.readline(LONGEST_LINE))
                if end.count('"') % 2:
                    break
            yield Chunk(text.replace("\ufeff", "").rstrip("\x1a"), line, n_lines)
            # Several times faster than str.count.
            line += int(np.count_nonzero(np.frombuffer(text.encode(), np.uint8) == ord("\n")))
