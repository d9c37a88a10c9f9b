"""A user's tables as a data set: the label, the features, the groups, and what was left out."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kbench.data.columns import Values, read_categories, read_feature, read_labels
from kbench.data.copies import merge_groups
from kbench.data.dataset import Column, Dataset
from kbench.data.leaks import Role, copies_label, find_role
from kbench.data.readers.cells import is_number
from kbench.data.readers.table import Table, check_size
from kbench.errors import InputError
from kbench.parallel import blocks, pmap

Reference = str | int
LABEL_NAMES = ("label", "class", "target")


def build_dataset(
    name: str,
    train: Table,
    test: Table | None = None,
    label: Reference | None = None,
    group: Reference | None = None,
    drop: Sequence[Reference] = (),
    keep: Sequence[Reference] = (),
) -> Dataset:
    notes = [*train.notes, *(test.notes if test else ())]
    target = _default_label(train) if label is None else train.find(label)
    grouping = None if group is None else train.find(group)
    dropped, kept = ({train.find(column) for column in columns} for columns in (drop, keep))
    if target in dropped or target == grouping:
        raise InputError(f"{train.path}: column {train.name(target)} is the label; see --label")
    tables = [train] if test is None else _aligned(train, test, dropped)
    tables, y, classes = _labelled(tables, target, notes)
    train = tables[0]

    wanted = [j for j in range(len(train.columns)) if j not in {target, grouping, *dropped}]
    features = dict(pmap(lambda j: (j, read_feature(tables, j)), wanted, len(y) > 10_000))
    identifiers = _screen(train, features, kept, y, len(classes), target, notes)
    if dropped:
        notes.append(f"columns dropped as asked: {_some([train.name(j) for j in sorted(dropped)])}")
    if all(_is_constant(values, len(train)) for values in features.values()):
        raise InputError(f"{train.path} has no usable feature column. {'; '.join(notes)}".strip())
    if grouping is not None:
        identifiers = {grouping: read_categories(tables, grouping).numbers}
    groups = _choose_groups(tables, identifiers, notes)

    columns = [Column(train.name(j), j, values.categories) for j, values in features.items()]
    check_size(train.path, len(y), sum(len(column.categories or "x") for column in columns))
    X = _stack([values.numbers for values in features.values()])
    if text := [column.name for column in columns if column.categories]:
        notes.append(f"text columns, encoded as indicators: {_some(text)}")
    if np.isnan(X.sum()):
        missing = np.isnan(X)
        notes.append(
            f"{missing.sum()} missing cells in {missing.any(axis=1).sum()} rows: numbers get the "
            "training median, text its own category"
        )
    return Dataset(
        name,
        X,
        y,
        classes,
        columns,
        n_test=len(y) - len(train),
        groups=groups,
        label=Column(train.name(target), target),
        file_width=len(train.columns),
        notes=notes,
    )


def _screen(
    train: Table,
    features: dict[int, Values],
    kept: set[int],
    y: np.ndarray,
    n_classes: int,
    target: int,
    notes: list[str],
) -> dict[int, np.ndarray]:
    """Remove from `features` what is not one, and return the IDs that repeat."""
    identifiers, idle = {}, []
    for j, values in list(features.items()):
        name = train.name(j)
        if j not in kept and copies_label(values.numbers, y, n_classes):
            raise InputError(
                f"{train.path}: column {name} alone determines the label {train.name(target)}; "
                f"leave it out with --drop {name} (drop: in a config), or allow it with --keep"
            )
        if _is_constant(values, len(train)):
            is_blank = np.isnan(values.numbers[: len(train)]).all()
            # Sparse files count from 0 or from 1.
            if is_blank or (train.sparse and name == "0"):
                del features[j]
            if not train.sparse and (train.names[j] or not is_blank):
                idle.append(name)
            continue
        role = find_role(train.names[j], values, len(train), j == 0 or (j, target) == (1, 0))
        if j not in kept and role is not Role.FEATURE:
            own = features.pop(j).numbers[: len(train)]
            if role is Role.ID and len(np.unique(own, equal_nan=False)) < len(own):
                identifiers[j] = values.numbers
            notes.append(
                f"column {name} looks like {role.value}, so it is left out (--keep {name} uses it)"
            )
    if idle:
        notes.append(f"constant or empty columns, which can have no effect: {_some(idle)}")
    return identifiers


def _choose_groups(
    tables: list[Table], identifiers: dict[int, np.ndarray], notes: list[str]
) -> np.ndarray | None:
    """By all the IDs at once; where they cross and chain the rows together, by the finest."""
    if not identifiers:
        return None
    counts = {j: len(np.unique(values)) for j, values in identifiers.items()}
    groups = merge_groups(
        *(np.unique(v, return_inverse=True, equal_nan=False)[1] for v in identifiers.values())
    )
    assert groups is not None
    if len(counts) > 1 and groups.max() + 1 < min(5, *counts.values()):
        finest = max(counts, key=counts.__getitem__)
        return _choose_groups(tables, {finest: identifiers[finest]}, notes)
    names = " and ".join(map(tables[0].name, identifiers))
    train, test = np.split(groups, [len(tables[0])])
    if len(shared := np.flatnonzero(np.isin(test, train))):
        raise InputError(
            f"{tables[1].place(shared[0])}: this {names} is also in {tables[0].path}, so the test "
            f"would not be on new groups; split the files by {names}, or allow it with --drop"
        )
    if not groups.any():
        raise InputError(
            f"{tables[0].path}: all rows have the same {names}, so they cannot be split"
        )
    notes.append(f"rows that share {names} stay together in every split: {groups.max() + 1} groups")
    return groups


def _stack(columns: list[np.ndarray]) -> np.ndarray:
    """In blocks that stay in the cache, which is several times faster than column_stack."""
    X = np.empty((len(columns[0]), len(columns)))

    def fill(rows: slice) -> None:
        X[rows] = np.array([column[rows] for column in columns]).T

    pmap(fill, blocks(len(X), 4096))
    return X


def _some(names: list[str]) -> str:
    return ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")


def _default_label(table: Table) -> int:
    if table.label is not None:
        return table.label
    named = [j for j, name in enumerate(table.names) if name.lower() in LABEL_NAMES]
    return named[0] if len(named) == 1 else len(table.names) - 1


def _is_constant(values: Values, n_train: int) -> bool:
    train = values.numbers[:n_train]
    if values.categories is not None:
        train = np.nan_to_num(train, nan=-1)
    return not any(np.fmin.reduce(part) < np.fmax.reduce(part) for part in (train[:100], train))


def _aligned(train: Table, test: Table, dropped: set[int]) -> list[Table]:
    """Both tables with the training file's columns: matched by name, or in order without names."""
    train, test = train.widened(len(test.columns)), test.widened(len(train.columns))
    if not (any(train.names) and any(test.names)):
        if len(test.columns) != len(train.columns):
            counts = f"{len(test.columns)} columns, but {train.path} has {len(train.columns)}"
            raise InputError(f"{test.path} has {counts}")
        return [train, replace(test, names=train.names)]
    columns = []
    for j, name in enumerate(train.names):
        if (at := test.index(name)) is not None:
            columns.append(test.columns[at])
        elif j in dropped or not name:
            columns.append(np.full(len(test), np.nan))
        else:
            raise InputError(f"{test.path} lacks the column {name}, which {train.path} has")
    return [train, replace(test, names=train.names, columns=columns)]


def _labelled(
    tables: list[Table], target: int, notes: list[str]
) -> tuple[list[Table], np.ndarray, list[str]]:
    """The tables without their unlabelled rows, each row's class, and the names of the classes."""
    path, name = tables[0].path, tables[0].name(target)
    codes, classes = read_labels(tables, target, notes)
    known = ~np.isnan(codes)
    if not known.all():
        notes.append(f"{np.count_nonzero(~known)} rows without a label were dropped")
    masks = np.split(known, [len(tables[0])])
    tables = [table.take(mask) for table, mask in zip(tables, masks, strict=False)]
    for table in tables:
        if not len(table):
            raise InputError(f"{table.path} has no rows with a label in column {name}")
    assert classes is not None
    y, n_train = codes[known].astype(int), len(tables[0])
    trained = np.flatnonzero(np.bincount(y[:n_train]))
    if len(trained) < 2:
        raise InputError(
            f"{path}: the label column {name} has only the class {classes[trained[0]]}; "
            "at least 2 are needed (--label names another column)"
        )
    numeric = all(map(is_number, classes[:1000]))
    fractional = numeric and any(re.search(r"[.,]\d*[1-9]", category) for category in classes)
    if len(trained) > max(5, n_train / 2) or len(trained) > (20 if fractional else 5000):
        raise InputError(
            f"{path}: column {name} was taken as the label, but with {len(trained)} distinct values "
            f"it looks {'continuous' if numeric else 'like an ID'}; name another with --label "
            "(label: in a config)"
        )
    if unseen := [classes[c] for c in np.setdiff1d(y[n_train:], trained)]:
        if not np.isin(y[n_train:], trained).any():
            raise InputError(
                f"{tables[1].path} shares no class with {path}: it has {_some(unseen)}"
            )
        notes.append(f"only the test file has class {_some(unseen)}; its rows count as errors")
    return tables, y, classes
