"""Splits that a user lists in a file."""

import re
from pathlib import Path

import numpy as np

from kbench.data.dataset import Dataset
from kbench.data.splits import Split
from kbench.errors import InputError
from kbench.text import decode


def given_splits(path: Path, data: Dataset, size: float | None) -> list[Split]:
    """Each split lists the numbers, from 0, of its training rows; `size` takes the first so many."""
    given, n = [], len(data.y)
    for place, listed in _listed_rows(path):
        rows = listed[: round(size if size >= 1 else size * n)] if size else listed
        if not all(0 <= row < n for row in rows) or not len(rows) == len(set(rows)) < n:
            raise InputError(
                f"{path}, {place}: expected the distinct numbers, from 0 to {n - 1}, of one "
                "split's training rows, leaving some to test (train_size takes the first so many)"
            )
        given.append(split := Split.of_mask(np.isin(np.arange(n), rows)))
        if data.groups is not None and set(data.groups[split.test]) & set(data.groups[split.train]):
            raise InputError(f"{path}, {place}: a group has rows on both sides of this split")
    if not given:
        raise InputError(f"{path} holds no splits")
    return given


def _listed_rows(path: Path) -> list[tuple[str, list[int]]]:
    """From the lines of a text file, or the rows of an npz file's array `splits`."""
    try:
        if path.suffix == ".npz":
            with np.load(path) as file:
                rows = enumerate(file["splits"], 1)
                return [(f"row {at}", list(map(int, row))) for at, row in rows]
        lines = decode(path.read_bytes())[0].splitlines()
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} cannot be read as a file of splits: {error}") from error
    words = [re.findall(r"[^\s,;]+", line.partition("#")[0]) for line in lines]
    return [
        (f"line {at}", [int(word) if word.isdecimal() else -1 for word in line])
        for at, line in enumerate(words, 1)
        if line
    ]
