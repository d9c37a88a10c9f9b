"""Which column is the label, and each row's class."""

import re
from collections.abc import Sequence

import numpy as np

from kbench.data.columns.values import read_labels
from kbench.data.readers.datafile import DataFile, Decision, Kind
from kbench.data.readers.fields import is_number, parse_text, split_unit
from kbench.support.errors import InputError
from kbench.support.text import counted, some

LABEL_NAMES = ("label", "class", "target")
MOST_CLASSES, MOST_FRACTIONAL_CLASSES = 5000, 20
OPTION = "--label names another"
ONLY_CLASSIFIES = "kbench only classifies, and does no regression"


def choose_label(datafile: DataFile, asked: str | None, notes: list[str]) -> tuple[int, Decision]:
    def decided(column: int, why: str, is_guess: bool = False) -> tuple[int, Decision]:
        return column, Decision("label", f"column {datafile.name(column)}", why, OPTION, is_guess)

    if asked is not None:
        return decided(datafile.find(asked), "asked")
    if len(declared := datafile.declared.labels) > 1:
        names = some([datafile.name(j) for j in declared])
        raise InputError(
            f"{datafile.path} declares several targets; name one with --label: {names}"
        )
    if declared:
        return decided(declared[0], "the file says so")
    usable = [j for j in range(len(datafile.names)) if j not in datafile.declared.ignored]
    if len(named := [j for j in usable if datafile.names[j].lower() in LABEL_NAMES]) == 1:
        notes.append(str((by_name := decided(named[0], "its name suggests it"))[1]))
        return by_name
    others = _candidates(datafile, usable[:-1])
    why = "a guess: it is the last" + (
        f", but {some(others)} could be classes too" if others else ""
    )
    return decided(usable[-1], why, is_guess=True)


def _candidates(datafile: DataFile, columns: Sequence[int]) -> list[str]:
    """Columns of few values, among those near either end."""
    ends = dict.fromkeys([*columns[:50], *columns[-50:]])
    counts = {j: len(parse_text(datafile.columns[j][:2000])[0]) for j in ends}
    return [
        datafile.name(j) for j, count in counts.items() if 2 <= count <= min(30, len(datafile) / 5)
    ]


def read_classes(
    datafiles: list[DataFile], target: int, kind: Kind | None, notes: list[str]
) -> tuple[list[DataFile], np.ndarray, list[str]]:
    """The data files without their unlabelled rows, each row's class, and the names of the classes."""
    path, name = datafiles[0].path, datafiles[0].name(target)
    codes, classes, *_ = read_labels(datafiles, target, kind, notes)
    known = ~np.isnan(codes)
    if not known.all():
        notes.append(
            f"dropped {counted(np.sum(~known), 'row')} without a label{hint_at_merges(known)}"
        )
    masks = np.split(known, [len(datafiles[0])])
    datafiles = [datafile.take(mask) for datafile, mask in zip(datafiles, masks, strict=False)]
    for datafile in datafiles:
        if not len(datafile):
            raise InputError(f"{datafile.path} has no rows with a label in column {name}")
    assert classes is not None
    y, n_train = codes[known].astype(int), len(datafiles[0])
    trained = np.flatnonzero(np.bincount(y[:n_train]))
    if len(trained) < 2:
        raise InputError(
            f"{path}: the label column {name} has only the class {classes[trained[0]]}; "
            "at least 2 are needed (--label names another column)"
        )
    _require_classes(datafiles[0], target, [classes[c] for c in trained], notes)
    if unseen := [classes[c] for c in np.setdiff1d(y[n_train:], trained)]:
        if not np.isin(y[n_train:], trained).any():
            raise InputError(
                f"{datafiles[1].path} shares no class with {path}: it has {some(unseen)}"
            )
        notes.append(f"only the test file has class {some(unseen)}; its rows count as errors")
    return datafiles, y, classes


def hint_at_merges(is_filled: np.ndarray) -> str:
    """For the end of a note. Saved as CSV, a merged cell keeps its value in its first row only."""
    is_likely = is_filled[0] and np.mean(is_filled[1:] & is_filled[:-1]) < 0.1 < np.mean(~is_filled)
    return "; if they were merged cells, unmerge them and fill every row" if is_likely else ""


def _require_classes(datafile: DataFile, target: int, classes: list[str], notes: list[str]) -> None:
    name, is_numeric = (
        datafile.name(target),
        all(is_number(split_unit(c)[0]) for c in classes[:1000]),
    )
    is_fractional = is_numeric and any(re.search(r"[.,]\d*[1-9]", each) for each in classes)
    most = MOST_FRACTIONAL_CLASSES if is_fractional else MOST_CLASSES
    if len(classes) <= min(most, max(5, len(datafile) / 2)):
        if is_numeric and len(classes) > MOST_FRACTIONAL_CLASSES:
            notes.append(f"each of {name}'s {len(classes)} numbers is a class: {ONLY_CLASSIFIES}")
        return
    others = _candidates(datafile, [j for j in range(len(datafile.names)) if j != target])
    another = "name another with --label (label: in a config)"
    another += f", such as {some(others)}" if others else ""
    problem = f"{datafile.path}: the label column {name} has {len(classes):,} distinct values"
    if is_numeric:
        advice = f"cut it into a few ranges, or {another}"
        raise InputError(f"{problem} and looks continuous, but {ONLY_CLASSIFIES}; {advice}")
    raise InputError(f"{problem} and looks like an ID; {another}")
