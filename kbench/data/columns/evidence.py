"""What a column's name and values suggest, before anything is fitted. All of it is of training rows."""

import re
from typing import NamedTuple

import numpy as np

from kbench.data.columns import dates
from kbench.data.columns.values import Values
from kbench.data.readers.datafile import Kind

ID_NAME = re.compile(
    r"(^| )(id|uuid|guid|identifier)( |$)|^(nr|index|idx|row|rownames|unnamed)( 0)?$|"
    r"^(patient|subject|participant|person|user|customer|client|account|student|device|sensor|"
    r"session|speaker|writer|sample|case|record|row|serial|specimen|name|e ?mail|phone|mrn|[psu]id)"
    r" ?(id|no|nr|num|number|code|code number|name|key|address)?$"
)
DATE_NAME = re.compile(r"(^| )(date|datetime|timestamp|time stamp|epoch|datum|fecha)( |$)")
TIME_NAME = re.compile(r"(^| )(time|ts|hour|day|week|month|quarter|year|period)( |$)| (at|on)$")
SERIAL_CODE = re.compile(r"[^\W\d]+[-_ ]?\d+|\S+@\S+")
SAMPLE_ROWS = 5000
FEWEST_PERIODS = 3
LARGEST_GROUP = 0.3  # of the rows
SMALL_GROUP = 20  # rows; an ID's groups stay small as a data file grows, and a category's do not
SELDOM = 0.15  # of the changes of class that chance would give


class Profiles(NamedTuple):
    """Of many columns at once, on a sample of the rows."""

    varies: np.ndarray
    is_whole: np.ndarray
    distinct: np.ndarray
    # How often rows that are neighbours in the column's order differ in class, as a share of chance:
    changes: np.ndarray
    changes_within: np.ndarray  # among rows of the same value
    changes_between: np.ndarray  # from one value to the next
    repeats: np.ndarray  # the pairs that `changes_within` rests on, times that chance

    @classmethod
    def of(cls, columns: list[np.ndarray], y: np.ndarray) -> "Profiles":
        # In random order, or a file sorted by class would seem to be explained by every column.
        rows = np.random.default_rng(0).choice(len(y), min(len(y), SAMPLE_ROWS), replace=False)
        sample = np.array([column[rows] for column in columns]).reshape(len(columns), len(rows))
        order = np.argsort(sample, axis=1, kind="stable")
        steps = np.diff(
            np.take_along_axis(sample, order, axis=1), axis=1
        )  # NaN among missing fields
        changes = np.diff(y[rows][order], axis=1) != 0
        chance = 1 - np.square(np.bincount(y) / len(y)).sum()

        def rate(pairs: np.ndarray) -> np.ndarray:
            return ((changes & pairs).sum(axis=1) + 0.5) / (chance * pairs.sum(axis=1) + 0.5)

        return cls(
            varies=(steps > 0).sum(axis=1) > 0,
            is_whole=~(sample % 1 > 0).any(axis=1),
            distinct=1 + (steps > 0).sum(axis=1),
            changes=(changes.sum(axis=1) - y.max()) / (chance * len(rows)),
            changes_within=rate(steps == 0),
            changes_between=rate(steps > 0),
            repeats=chance * (steps == 0).sum(axis=1),
        )


class GroupSigns(NamedTuple):
    """Of the groups of rows that share a value in one column."""

    n_groups: int
    are_small: bool
    is_telling: bool  # a group's rows share a class more often than by chance
    fixes_label: bool  # they nearly always do, and there are far more groups than classes
    may_be_id: bool

    @classmethod
    def of(
        cls, groups: np.ndarray, y: np.ndarray, profiles: Profiles, at: int, values: Values
    ) -> "GroupSigns":
        sizes, within = np.bincount(groups), profiles.changes_within[at]
        is_telling = 1 - within > 3 / np.sqrt(profiles.repeats[at] + 1e-9)  # three standard errors
        are_many = len(sizes) >= max(15, 3 * (y.max() + 1))
        has_huge_one = sizes.max() > LARGEST_GROUP * len(groups)
        return cls(
            n_groups=len(sizes),
            are_small=sizes.mean() < max(SMALL_GROUP, len(sizes)),
            is_telling=is_telling,
            fixes_label=is_telling and within < SELDOM and are_many and not has_huge_one,
            # A measurement has common and rare values, while people give about equally many rows.
            may_be_id=values.categories is not None or sizes.std() < sizes.mean() / 2,
        )


def is_named_as(pattern: re.Pattern[str], name: str) -> bool:
    words = re.findall(r"[a-z]+|\d+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return bool(pattern.search(" ".join(words)))


def holds_dates(values: Values, name: str) -> bool:
    """As text, or as numbers that can hardly be anything else."""
    if values.categories is not None or not np.fmax.reduce(values.numbers[:100]) > 1e5:
        return values.kind == Kind.DATE
    if dates.are_calendar_numbers(values.numbers):
        return True
    is_named = is_named_as(DATE_NAME, name) or is_named_as(TIME_NAME, name)
    known = values.numbers[values.numbers > 0]  # zero often stands for no date
    return dates.are_epoch_numbers(known) and (is_named or dates.is_in_order(known))


def may_be_time(values: Values, name: str, is_feature: bool) -> bool:
    """A feature that is named like a time may be a duration, unless the file is sorted by it."""
    if is_named_as(DATE_NAME, name) or dates.look_like_dates(
        values.categories or [], FEWEST_PERIODS
    ):
        return True
    if not (name.lower() == "t" or is_named_as(TIME_NAME, name)):
        return False
    present = values.numbers[~np.isnan(values.numbers)]
    is_sorted = dates.is_in_order(present)
    if values.categories:
        is_sorted = int(np.count_nonzero(np.diff(present))) < len(values.categories)
    return is_sorted or not is_feature


def has_serial_codes(values: Values) -> bool:
    names = values.categories or []
    is_long = any(re.search(r"\d\d|@", name) for name in names)  # unlike the grades A1 to G5
    return len(names) >= 15 and is_long and all(map(SERIAL_CODE.fullmatch, names))


def counts_rows(distinct: np.ndarray, n_rows: int) -> bool:
    """Whether no whole number repeats, and they follow each other as no measurements would."""
    return len(distinct) == n_rows >= 10 and bool(np.mean(np.diff(distinct) == 1) > 0.8)


def is_constant(values: Values, n_train: int) -> bool:
    train = values.numbers[:n_train]
    if values.categories is not None:
        train = np.nan_to_num(train, nan=-1)
    return not np.fmin.reduce(train) < np.fmax.reduce(train)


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
