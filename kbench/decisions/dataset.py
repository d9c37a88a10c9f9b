"""A user's tables as a data set: the label, the features, the groups, and what was left out."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kbench.data.dataset import Column, Dataset
from kbench.decisions.roles import choose_groups, is_constant, screen
from kbench.decisions.values import read_categories, read_feature, read_labels
from kbench.errors import InputError
from kbench.parallel import blocks, pmap
from kbench.readers.cells import is_number, parse_text
from kbench.readers.limits import check_size
from kbench.readers.table import Table
from kbench.text import some

Reference = str | int
LABEL_NAMES = ("label", "class", "target")
TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt):?", re.IGNORECASE)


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
    tables, y, classes = _labelled([_without_totals(t, notes) for t in tables], target, notes)
    train = tables[0]

    wanted = [j for j in range(len(train.columns)) if j not in {target, grouping, *dropped}]
    features = dict(pmap(lambda j: (j, read_feature(tables, j)), wanted, len(y) > 10_000))
    identifiers = screen(train, features, kept, y, len(classes), target, notes)
    if dropped:
        notes.append(f"columns dropped as asked: {some([train.name(j) for j in sorted(dropped)])}")
    if all(is_constant(values, len(train)) for values in features.values()):
        raise InputError(f"{train.path} has no usable feature column. {'; '.join(notes)}".strip())
    if grouping is not None:
        identifiers = {grouping: read_categories(tables, grouping).numbers}
    groups = choose_groups(tables, identifiers, notes)

    columns = [Column(train.name(j), j, v.categories, v.percent) for j, v in features.items()]
    check_size(train.path, len(y), sum(len(column.categories or "x") for column in columns))
    X = _stack([values.numbers for values in features.values()])
    if text := [column.name for column in columns if column.categories]:
        notes.append(f"text columns, encoded as indicators: {some(text)}")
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
        decimal=train.decimal,
        notes=notes,
        lines=np.concatenate([table.lines for table in tables]),
        files=tuple(f"{table.path}, {table.unit}" for table in tables),
        first_test_row=len(train),
    )


def _stack(columns: list[np.ndarray]) -> np.ndarray:
    """In blocks that stay in the cache, which is several times faster than column_stack."""
    X = np.empty((len(columns[0]), len(columns)))

    def fill(rows: slice) -> None:
        X[rows] = np.array([column[rows] for column in columns]).T

    pmap(fill, blocks(len(X), 4096))
    return X


def _default_label(table: Table) -> int:
    if table.label is not None:
        return table.label
    named = [j for j, name in enumerate(table.names) if name.lower() in LABEL_NAMES]
    return named[0] if len(named) == 1 else len(table.names) - 1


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


def _without_totals(table: Table, notes: list[str]) -> Table:
    """A word such as Total near the end, and nowhere else in its column, ends the data."""
    for row in range(max(0, len(table) - 3), len(table)):
        for cells in table.columns:
            if TOTAL.fullmatch(word := str(cells[row]).strip()):
                spellings, codes = parse_text(cells)
                if np.count_nonzero(np.array(spellings)[codes] == word) == 1:
                    notes.append(f"{table.place(row)}: '{word}' ends the data, and is left out")
                    return table.take(np.arange(len(table)) < row)
    return table


def _labelled(
    tables: list[Table], target: int, notes: list[str]
) -> tuple[list[Table], np.ndarray, list[str]]:
    """The tables without their unlabelled rows, each row's class, and the names of the classes."""
    path, name = tables[0].path, tables[0].name(target)
    codes, classes, _ = read_labels(tables, target, notes)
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
            raise InputError(f"{tables[1].path} shares no class with {path}: it has {some(unseen)}")
        notes.append(f"only the test file has class {some(unseen)}; its rows count as errors")
    return tables, y, classes
