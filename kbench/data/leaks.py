"""Columns that would let a model cheat: counters, IDs and copies of the label."""

import re
from enum import Enum

import numpy as np

from kbench.data.columns import Values

ID_WORDS = re.compile(
    r"(^| )(id|uuid|guid|identifier)( |$)|^(index|idx|row|rownames|unnamed)( 0)?$"
)
OWNER_WORDS = re.compile(
    r"^(patient|subject|participant|person|user|customer|client|account|student|device|sensor|"
    r"session|speaker|writer|sample|case|record|row|serial|specimen|name|mrn|[psu]id)"
    r" ?(id|no|nr|num|number|code|code number|name|key)?$"
)
DATE = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{1,2}:\d\d")
CODE = re.compile(r"[^\W\d]+[-_ ]?\d+")


class Role(Enum):
    """The value says what the column looks like."""

    FEATURE = "a feature"
    ID = "an ID"
    DATES = "dates or times"
    FREE_TEXT = "free text"


def find_role(name: str, values: Values, n_train: int, is_first: bool) -> Role:
    words = " ".join(re.findall(r"[a-z]+|\d+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()))
    train, names = values.numbers[:n_train], values.categories
    if names is None and np.any(np.nan_to_num(train[:1000]) % 1):
        return Role.FEATURE
    if ID_WORDS.search(words) or (OWNER_WORDS.match(words) and len(np.unique(train)) > 4):
        return Role.ID
    if names is None:
        return Role.ID if _is_serial(train, is_first, not name) else Role.FEATURE
    if len(names) > 10 and all(map(DATE.match, names[:: 1 + len(names) // 20])):
        return Role.DATES
    if _comes_in_runs(train) or (len(names) >= 15 and all(map(CODE.fullmatch, names))):
        return Role.ID
    if len(names) <= max(10, len(values.numbers) / 2):
        return Role.FEATURE
    return Role.FREE_TEXT if any(" " in name or "/" in name for name in names) else Role.ID


def _comes_in_runs(values: np.ndarray) -> bool:
    """Many values, each on a few adjacent rows and nowhere else: one person's visits."""
    runs = 1 + np.count_nonzero(np.diff(values))
    return bool(15 <= runs <= len(values) / 2 and runs == len(np.unique(values)))


def _is_serial(values: np.ndarray, is_first: bool, is_unnamed: bool) -> bool:
    """For whole numbers. A sheet may be sorted by any column, so rising alone is not enough."""
    head = values[:1000]
    is_long = bool(np.median(head) >= 1e4)
    if len(values) < 10 or len(np.unique(head)) < 0.8 * len(head):
        counts_up = is_first and np.isin(np.diff(values), (0, 1)).all()
        return bool(is_long or counts_up) and _comes_in_runs(values)
    gaps, rising = np.diff(np.sort(values)), np.mean(np.diff(values) >= 0)
    if gaps.min() > 0 and (np.mean(gaps == 1) > 0.8 or (is_first and (is_unnamed or rising == 1))):
        return True
    return bool(rising > 0.8 and ((is_first and is_long) or np.median(head) >= 1e8))


def copies_label(values: np.ndarray, y: np.ndarray, n_classes: int) -> bool:
    """Whether the values match the classes one to one, or are filled in for one of two only."""
    present = ~np.isnan(values)
    marks_one_class = np.array_equal(present, y) or np.array_equal(~present, y)
    if n_classes == 2 and len(y) >= 20 and marks_one_class:
        return True
    is_scant = present.sum() < max(len(y) / 2, 3 * n_classes)
    if is_scant or len(np.unique(values[:1000])) > n_classes + 1:
        return False
    value_of = np.full(n_classes, np.nan)
    value_of[y[present]] = values[present]
    seen = value_of[~np.isnan(value_of)]
    is_one_to_one = len(np.unique(seen)) == len(seen) > 1
    return is_one_to_one and np.array_equal(value_of[y[present]], values[present])
