"""What one column's name and training values suggest, before anything is fitted."""

import re
from dataclasses import dataclass
from functools import cached_property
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
FEWEST_IDS = 11
FEWEST_WORDS = 5  # of free text
NEARLY_PERFECT = 0.05  # of the changes of class that chance would give


class Tallies(NamedTuple):
    """Of a sample of the rows."""

    is_whole: bool
    distinct: int
    # How often rows that are neighbours in the column's order differ in class, as a share of chance:
    changes: float
    changes_within: float  # among rows of the same value
    changes_between: float  # from one value to the next
    repeats: float  # the pairs that `changes_within` rests on, times that chance

    @classmethod
    def of_each(cls, columns: list[np.ndarray], y: np.ndarray) -> list[Tallies]:
        # In random order, or a file sorted by class would seem to be explained by every column.
        rows = np.random.default_rng(0).choice(len(y), min(len(y), SAMPLE_ROWS), replace=False)
        sample = np.array([column[rows] for column in columns]).reshape(len(columns), len(rows))
        order = np.argsort(sample, axis=1, kind="stable")
        steps = np.diff(np.take_along_axis(sample, order, axis=1))  # NaN among missing fields
        changes = np.diff(y[rows][order], axis=1) != 0
        chance = 1 - np.square(np.bincount(y) / len(y)).sum()

        def rate(pairs: np.ndarray) -> np.ndarray:
            return ((changes & pairs).sum(axis=1) + 0.5) / (chance * pairs.sum(axis=1) + 0.5)

        by_field = (
            ~(sample % 1 > 0).any(axis=1),
            1 + (steps > 0).sum(axis=1),
            (changes.sum(axis=1) - y.max()) / (chance * len(rows)),
            rate(steps == 0),
            rate(steps > 0),
            chance * (steps == 0).sum(axis=1),
        )
        return list(map(cls, *(field.tolist() for field in by_field), strict=True))


@dataclass(frozen=True)
class Signs:
    name: str
    values: Values
    tallies: Tallies
    y: np.ndarray  # of the training rows, which come first
    is_ignored: bool  # the file says that it is no feature
    is_index: bool  # it has no name and comes first, as pandas and R write theirs
    is_declared_category: bool
    is_padding: bool

    @cached_property
    def present(self) -> np.ndarray:
        train = self.values.numbers[: len(self.y)]
        return train[~np.isnan(train)]

    @property
    def is_constant(self) -> bool:
        return self.tallies.distinct == 1 and is_constant(self.values, len(self.y))

    @property
    def is_blank(self) -> bool:
        return self.is_padding or not len(self.present)

    @property
    def nearly_fixes_label(self) -> bool:
        return self.tallies.changes < NEARLY_PERFECT and len(self.y) >= 30

    @cached_property
    def copies_label(self) -> bool:
        """Whether, but for a few slips, each class has its own value, or just one of two has any."""
        y, values = self.y, self.values.numbers[: len(self.y)]
        n_classes, present = y.max() + 1, ~np.isnan(values)
        if n_classes == 2 and len(y) >= 20 and not present.all():
            differing = np.count_nonzero(present != y)
            if min(differing, len(y) - differing) <= 0.05 * np.bincount(y).min():
                return True
        if self.tallies.distinct > n_classes + 1 or present.sum() < max(len(y) / 2, 3 * n_classes):
            return False
        by_class = [own for c in range(n_classes) if len(own := values[present & (y == c)])]
        usual = [np.sort(own)[len(own) // 2] for own in by_class]
        slips = [np.mean(own != value) for own, value in zip(by_class, usual, strict=True)]
        return len(set(usual)) == len(usual) > 1 and max(slips) <= 0.02

    @cached_property
    def holds_dates(self) -> bool:
        """As text, as a clock that the file is sorted by, or as numbers that can hardly be others."""
        numbers, categories, kind, _ = self.values
        if kind == Kind.DURATION:
            return dates.is_in_order(self.present) or is_named_as(DATE_NAME, self.name)
        if categories is not None or not np.fmax.reduce(numbers[:100]) > 1e5:
            return kind == Kind.DATE
        if dates.are_calendar_numbers(numbers):
            return True
        is_named = is_named_as(DATE_NAME, self.name) or is_named_as(TIME_NAME, self.name)
        known = numbers[numbers > 0]  # zero often stands for no date
        return dates.are_epoch_numbers(known) and (is_named or dates.is_in_order(known))

    @property
    def may_be_time(self) -> bool:
        """A feature that is named like a time may be a duration, unless the file is sorted by it."""
        name, categories = self.name, self.values.categories
        if self.holds_dates or is_named_as(DATE_NAME, name):
            return True
        if dates.look_like_dates(categories or [], FEWEST_PERIODS):
            return True
        if not (name.lower() == "t" or is_named_as(TIME_NAME, name)):
            return False
        if self.why_unique:
            return True
        if categories:
            return int(np.count_nonzero(np.diff(self.present))) < len(categories)
        return dates.is_in_order(self.present)

    @property
    def is_free_text(self) -> bool:
        texts = self.values.categories
        if not (texts and self.why_unique):
            return False
        return bool(
            np.median([len(text.split()) for text in texts[:: 1 + len(texts) // 100]])
            >= FEWEST_WORDS
        )

    @cached_property
    def why_unique(self) -> str | None:
        """If it has about one value for each row, which can say nothing of other rows."""
        if not self.tallies.is_whole or self.tallies.distinct < FEWEST_IDS or self.holds_dates:
            return None
        distinct, counts = np.unique(self.present, return_counts=True)
        if self.values.categories is not None:
            are_single = np.sum(counts == 1) > len(self.present) / 2
            return (
                f"most of its {len(distinct):,} texts occur once, like an ID's"
                if are_single
                else None
            )
        if len(distinct) == len(self.present) and np.mean(np.diff(distinct) == 1) > 0.8:
            return "it numbers the rows, like an ID"
        if self.is_named_as_id and len(distinct) > len(self.present) / 2:
            return "it is named like an ID, and its numbers seldom repeat"
        return None

    @property
    def is_named_as_id(self) -> bool:
        return self.is_ignored or self.is_index or is_named_as(ID_NAME, self.name)

    @cached_property
    def seems_id(self) -> bool:
        """By its name, or by codes such as P017, which the grades A1 to G5 are too short for."""
        names = self.values.categories or []
        are_long = len(names) >= 15 and any(re.search(r"\d\d|@", name) for name in names)
        return self.is_named_as_id or (are_long and all(map(SERIAL_CODE.fullmatch, names)))

    @property
    def may_be_group(self) -> bool:
        """A measurement's neighbouring values share a class about as often as its equal ones do."""
        tallies = self.tallies
        if not tallies.is_whole or tallies.distinct < 5 or self.holds_dates or self.copies_label:
            return False
        is_unordered = tallies.changes_within < 0.6 * tallies.changes_between
        return bool(self.values.categories) or is_unordered or self.seems_id


def is_named_as(pattern: re.Pattern[str], name: str) -> bool:
    words = re.findall(r"[a-z]+|\d+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return bool(pattern.search(" ".join(words)))


def is_constant(values: Values, n_train: int) -> bool:
    train = values.numbers[:n_train]
    if values.categories is not None:
        train = np.nan_to_num(train, nan=-1)
    return not np.fmin.reduce(train) < np.fmax.reduce(train)
