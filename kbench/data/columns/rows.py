"""Which rows are data: a test part matched to the training part, without closing totals."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from kbench.data.readers.datafile import DataFile, Declared, Kind
from kbench.data.readers.fields import parse_text
from kbench.support.errors import InputError

TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt):?", re.IGNORECASE)
TOTAL_COLUMNS = 50  # at each end of a row


def parts_of(train: DataFile, test: DataFile | None, unneeded: Collection[int]) -> list[DataFile]:
    """The training rows, and the test rows if there are any, with the same columns."""
    if n_test := train.declared.n_test:
        if test is not None:
            raise InputError(f"{train.path} has its own test rows, so it takes no test file")
        is_train = np.arange(len(train)) < len(train) - n_test
        return [train.take(is_train), train.take(~is_train)]
    return [train] if test is None else _aligned(train, test, unneeded)


def _aligned(train: DataFile, test: DataFile, unneeded: Collection[int]) -> list[DataFile]:
    """Both data files with the training file's columns: matched by name, or in order without names."""
    train, test = train.widened(len(test.columns)), test.widened(len(train.columns))
    if not (any(train.names) and any(test.names)):
        if len(test.columns) != len(train.columns):
            counts = f"{len(test.columns)} columns, but {train.path} has {len(train.columns)}"
            raise InputError(f"{test.path} has {counts}")
        return [train, replace(test, names=train.names)]
    columns, kinds = [], dict[int, Kind]()
    for j, name in enumerate(train.names):
        if (at := test.index(name)) is not None:
            columns.append(test.columns[at])
            kinds |= {j: test.declared.kinds[at]} if at in test.declared.kinds else {}
        elif j in unneeded or not name:
            columns.append(np.full(len(test), np.nan))
        else:
            raise InputError(f"{test.path} lacks the column {name}, which {train.path} has")
    return [train, replace(test, names=train.names, columns=columns, declared=Declared(kinds))]


def without_totals(datafile: DataFile, notes: list[str]) -> DataFile:
    """A word such as Total near the end, and nowhere else in its column, ends the data."""
    for row in range(max(0, len(datafile) - 3), len(datafile)):
        for fields in datafile.columns[:TOTAL_COLUMNS] + datafile.columns[-TOTAL_COLUMNS:]:
            if TOTAL.fullmatch(word := str(fields[row]).strip()):
                spellings, codes = parse_text(fields)
                if np.count_nonzero(np.array(spellings)[codes] == word) == 1:
                    notes.append(f"{datafile.place(row)}: '{word}' ends the data, and is left out")
                    return datafile.take(np.arange(len(datafile)) < row)
    return datafile
