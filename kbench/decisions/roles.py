"""What is done about columns that are not features: left out, made groups, or refused."""

from shlex import quote

import numpy as np

from kbench.data.copies import merge_groups
from kbench.decisions.evidence import Role, copies_label, find_role
from kbench.decisions.values import Values
from kbench.errors import InputError
from kbench.readers.table import Table
from kbench.text import some


def screen(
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
                f"leave it out with --drop {quote(name)} (drop: in a config), or allow it with --keep"
            )
        if is_constant(values, len(train)):
            is_blank = np.isnan(values.numbers[: len(train)]).all()
            # Sparse files count from 0 or from 1.
            if is_blank or (train.sparse and name == "0"):
                del features[j]
            if not train.sparse and (train.names[j] or not is_blank):
                idle.append(name)
            continue
        role = find_role(train.names[j], values, y[: len(train)], j == 0 or (j, target) == (1, 0))
        if j not in kept and role is not Role.FEATURE:
            own = features.pop(j).numbers[: len(train)]
            if role is Role.ID and len(np.unique(own, equal_nan=False)) < len(own):
                identifiers[j] = values.numbers
            notes.append(
                f"column {name} looks like {role.value}, so it is left out "
                f"(--keep {quote(name)} uses it)"
            )
    if idle:
        notes.append(f"constant or empty columns, which can have no effect: {some(idle)}")
    return identifiers


def choose_groups(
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
        return choose_groups(tables, {finest: identifiers[finest]}, notes)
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


def is_constant(values: Values, n_train: int) -> bool:
    train = values.numbers[:n_train]
    if values.categories is not None:
        train = np.nan_to_num(train, nan=-1)
    return not any(np.fmin.reduce(part) < np.fmax.reduce(part) for part in (train[:100], train))
