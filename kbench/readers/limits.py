"""How large a file may be, checked before it is unpacked or made dense."""

from pathlib import Path
from zipfile import ZipFile, is_zipfile

from kbench.errors import InputError

MAX_CELLS = 500_000_000
MAX_COLUMNS = 1_000_000
MAX_BYTES = 2**32


def check_size(path: Path, rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS or columns > MAX_COLUMNS:
        raise InputError(
            f"{path}: {rows:,} rows of {columns:,} columns pass the limit of {MAX_CELLS:,} cells "
            f"or {MAX_COLUMNS:,} columns; use fewer rows, or drop columns"
        )


def check_bytes(path: Path, unpacked: int) -> None:
    if unpacked > MAX_BYTES:
        raise InputError(f"{path} unpacks to more than the limit of {MAX_BYTES // 2**30} GB")


def check_unpacked(path: Path) -> None:
    if is_zipfile(path):
        with ZipFile(path) as archive:
            check_bytes(path, sum(member.file_size for member in archive.infolist()))
