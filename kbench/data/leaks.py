"""Columns that would let a model cheat: counters, IDs and copies of the label."""

import re

import numpy as np

from kbench.data.columns import Values

ID_WORDS = re.compile(
    r"(^| )(id|uuid|guid|identifier)( |$)|^(index|idx|row|rownames|unnamed)( 0)?$"
)
OWNER_WORDS = re.compile(
    r"^(patient|subject|participant|person|user|customer|device|sensor|session|speaker|writer|"
    r"sample|case|record|row|serial|specimen) ?(id|no|nr|num|number|code|code number|name|key)?$"
)


def is_identifier(name: str, values: Values, n_train: int) -> bool:
    words = " ".join(re.findall(r"[a-z]+|\d+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()))
    head, n = values.numbers[:1000], len(values.numbers)
    if values.categories is None and np.any(np.nan_to_num(head) % 1):
        return False
    if ID_WORDS.search(words) or (OWNER_WORDS.match(words) and len(np.unique(values.numbers)) > 4):
        return True
    if values.categories is not None:
        names = values.categories
        serial = len(names) >= 15 and len({re.sub(r"\d+", "0", name) for name in names}) == 1
        return serial or len(names) > max(10, n / 2)
    train = values.numbers[:n_train]
    if n_train < 10 or len(np.unique(train[:1000])) < 0.8 * len(train[:1000]):
        return False
    steps, gaps = np.diff(train), np.diff(np.sort(train))
    is_counter = gaps.min() > 0 and (np.mean(gaps == 1) > 0.8 or steps.min() > 0 or steps.max() < 0)
    # Serial numbers are long, and mostly rise down the file even where some repeat.
    return bool(is_counter or (np.median(train) >= 1e4 and np.mean(steps >= 0) > 0.8))


def copies_label(values: np.ndarray, y: np.ndarray, n_classes: int) -> bool:
    """Whether the values and the classes match one to one, wherever there is a value."""
    if len(np.unique(values[:1000])) > n_classes + 1:
        return False
    present = ~np.isnan(values)
    if present.sum() < max(len(y) / 2, 3 * n_classes):
        return False
    value_of = np.full(n_classes, np.nan)
    value_of[y[present]] = values[present]
    seen = value_of[~np.isnan(value_of)]
    return len(np.unique(seen)) == len(seen) > 1 and np.array_equal(
        value_of[y[present]], values[present]
    )
