"""Columns that would let a model cheat: counters, IDs and copies of the label."""

import re
from enum import Enum

import numpy as np

from kbench.decisions.values import Values

ID_WORDS = re.compile(
    r"(^| )(id|uuid|guid|identifier)( |$)|^(index|idx|row|rownames|unnamed)( 0)?$"
)
OWNER_WORDS = re.compile(
    r"^(patient|subject|participant|person|user|customer|client|account|student|device|sensor|"
    r"session|speaker|writer|sample|case|record|row|serial|specimen|name|e ?mail|phone|mrn|[psu]id)"
    r" ?(id|no|nr|num|number|code|code number|name|key|address)?$"
)
DATE = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{1,2}:\d\d")
CODE = re.compile(r"[^\W\d]+[-_ ]?\d+|\S+@\S+")


class Role(Enum):
    """The value says what the column looks like."""

    FEATURE = "a feature"
    ID = "an ID"
    DATES = "dates or times"
    FREE_TEXT = "free text"


def find_role(name: str, values: Values, y: np.ndarray, is_first: bool) -> Role:
    """`y` holds the classes of the training rows."""
    words = " ".join(re.findall(r"[a-z]+|\d+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()))
    train, names = values.numbers[: len(y)], values.categories
    if names is None and np.any(np.nan_to_num(train[:1000]) % 1):
        return Role.FEATURE
    if ID_WORDS.search(words) or (OWNER_WORDS.match(words) and len(np.unique(train)) > 4):
        return Role.ID
    if names is None:
        is_id = _is_serial(train, is_first, not name) or _fixes_label(train, y, is_ordered=True)
        return Role.ID if is_id else Role.FEATURE
    if len(names) > 10 and all(map(DATE.match, names[:: 1 + len(names) // 20])):
        return Role.DATES
    if _comes_in_runs(train) or (len(names) >= 15 and all(map(CODE.fullmatch, names))):
        return Role.ID
    if _fixes_label(train, y, is_ordered=False):
        return Role.ID
    if len(names) <= max(10, len(values.numbers) / 2):
        return Role.FEATURE
    return Role.FREE_TEXT if any(" " in name or "/" in name for name in names) else Role.ID


def _fixes_label(values: np.ndarray, y: np.ndarray, is_ordered: bool) -> bool:
    """Whether many values each nearly fix the class, as one person's rows do.

    A measurement may too, but then its neighbouring values mostly share that class.
    """
    # In random order, or a file sorted by class would make every column look like this.
    rows = np.random.default_rng(0).choice(len(y), min(len(y), 5000), replace=False)
    rows = rows[np.argsort(values[rows], kind="stable")]
    steps, changes = np.diff(values[rows]), np.diff(y[rows]) != 0
    repeats = steps == 0
    first_repeats = repeats & ~np.append(False, repeats[:-1])
    chance = 1 - ((np.bincount(y) / len(y)) ** 2).sum()
    is_common = repeats.mean() >= 0.2 * len(rows) / len(y) and repeats.sum() * chance >= 10
    if not is_common or first_repeats.sum() < max(15, 3 * (y.max() + 1)):
        return False
    is_pure = max(changes[repeats].mean(), changes[first_repeats].mean() / 2) <= 0.1 * chance
    return is_pure and not (is_ordered and changes[steps > 0].mean() < 0.6 * chance)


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
    """Whether, but for a few slips, each class has its own value, or just one of two has any."""
    present = ~np.isnan(values)
    if n_classes == 2 and len(y) >= 20:
        differing = np.count_nonzero(present != y)
        if min(differing, len(y) - differing) <= 0.05 * np.bincount(y, minlength=2).min():
            return True
    is_scant = present.sum() < max(len(y) / 2, 3 * n_classes)
    if is_scant or len(np.unique(values[:1000])) > n_classes + 1:
        return False
    by_class = [own for c in range(n_classes) if len(own := values[present & (y == c)])]
    usual = [np.sort(own)[len(own) // 2] for own in by_class]
    slips = [np.mean(own != value) for own, value in zip(by_class, usual, strict=True)]
    return len(set(usual)) == len(usual) > 1 and max(slips) <= 0.02
