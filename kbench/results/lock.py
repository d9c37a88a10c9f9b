"""Keeping a second run out of a folder."""

import errno
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from kbench.errors import InputError
from kbench.progress import note

UNSUPPORTED = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)


@contextmanager
def exclusive(path: Path) -> Iterator[None]:
    """Cells are written whole, so a run is safe enough without a lock where there are none."""
    from filelock import FileLock, Timeout

    with ExitStack() as held:
        if not _supports_locks(path):
            note(f"{path.parent} cannot be locked on this file system; start only one run in it")
        else:
            try:
                held.enter_context(FileLock(path).acquire(blocking=False))
            except Timeout:
                advice = f"wait, or use --out (the lock is {path})"
                raise InputError(f"another run is writing to {path.parent}; {advice}") from None
        yield


def _supports_locks(path: Path) -> bool:
    """Asked directly: filelock would fall back on a marker file, which outlives a killed job."""
    if os.name != "posix":
        return True
    import fcntl

    with path.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return error.errno not in UNSUPPORTED
    return True
