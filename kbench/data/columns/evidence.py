"""What the rules go by: each column's signs, and what a probe finds of groups and of time orders."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from kbench.data import splits
from kbench.data.columns.dates import Timeline, read_timeline
from kbench.data.columns.probe import Finding, Probe
from kbench.data.columns.signs import Signs, Tallies
from kbench.data.columns.values import Values
from kbench.data.readers.datafile import DataFile, Kind

FEWEST_GROUPS, MANY_GROUPS = 10, 20
LARGEST_GROUP = 0.3  # of the rows
SMALL_GROUP = 20  # rows; an ID's groups stay small as a data file grows, and a category's do not
SELDOM, OFTEN = 0.15, 0.5  # of the changes of class that chance would give
MOST_NEIGHBOURS, NEARLY_ALL_NEIGHBOURS = 0.5, 0.8  # of rows, whose nearest is in their own group
HARD_TO_PREDICT = 0.1  # the probe's error without a column, from which that one knows too much
MOST_MEASURED = 12  # columns
FEWEST_TIMED_ROWS = 50


@dataclass(frozen=True)
class Grouping:
    """The training rows that share a value in one column."""

    column: Signs
    groups: np.ndarray
    gap: Finding

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.groups)

    @property
    def why(self) -> str:
        if not self.gap.matters:
            return (
                f"its {len(self.sizes):,} values each go with a class, as one person's rows would"
            )
        errors = f"{self.gap.random:.0%} of rows from known values, and on {self.gap.strict:.0%}"
        return f"its rows are alike: a probe errs on {errors} from new ones"

    @property
    def is_telling(self) -> bool:
        """A group's rows share a class more often than by chance, by three standard errors."""
        tallies = self.column.tallies
        return 1 - tallies.changes_within > 3 / np.sqrt(tallies.repeats + 1e-9)

    @property
    def fixes_label(self) -> bool:
        """They nearly always do, in far more groups than classes, and not by the values' order."""
        column, tallies = self.column, self.column.tallies
        are_many = len(self.sizes) >= max(15, 3 * (column.y.max() + 1)) and not self._has_huge_one
        is_panel = self.sizes.var() < self.sizes.mean() / 4  # far more even than chance makes them
        is_unordered = column.values.categories or tallies.changes_between > OFTEN
        is_code = is_unordered or column.seems_id or is_panel
        return bool(self.is_telling and tallies.changes_within < SELDOM and are_many and is_code)

    @property
    def is_group(self) -> bool:
        """Of a kind to be the group, and fit to split on."""
        if self.gap.matters:
            is_id = self.column.seems_id or (
                len(self.sizes) >= MANY_GROUPS and self._holds(MOST_NEIGHBOURS)
            )
        else:
            is_person = self.column.is_named_as_id and self.is_telling and self._are_small
            is_id = is_person or (self.column.seems_id and self.fixes_label)
        return is_id and self._can_split_on

    @property
    def is_in_test_file(self) -> bool:
        numbers, n_train = self.column.values.numbers, len(self.groups)
        return bool(np.isin(numbers[n_train:], numbers[:n_train]).any())

    @property
    def leaks_into_test(self) -> bool:
        return self.is_group and self.is_in_test_file and (self.gap.matters or self.fixes_label)

    @property
    def could_be_chosen(self) -> bool:
        """By a user who knows it for an ID."""
        return len(self.sizes) >= FEWEST_GROUPS or self.column.seems_id

    @property
    def is_doubtful(self) -> bool:
        knows_too_much = self.fixes_label and self.gap.strict > HARD_TO_PREDICT
        holds_copies = self.gap.matters and self._holds(NEARLY_ALL_NEIGHBOURS)
        is_open = self.could_be_chosen and not self.column.is_declared_category
        return is_open and (knows_too_much or holds_copies)

    @property
    def is_idle(self) -> bool:
        """For one that seems an ID: neither a grouping that matters nor a category worth having."""
        is_category = self.is_telling and not (self.column.is_named_as_id and self._are_small)
        return len(self.sizes) >= FEWEST_GROUPS and not self.gap.matters and not is_category

    def _holds(self, share_of_neighbours: float) -> bool:
        """A measurement has common and rare values, while people give about equally many rows."""
        may_be_id = self.column.values.categories or self.sizes.std() < self.sizes.mean() / 2
        return bool(may_be_id and self.gap.closeness >= share_of_neighbours)

    @property
    def _are_small(self) -> bool:
        return bool(self.sizes.mean() < max(SMALL_GROUP, len(self.sizes)))

    @property
    def _has_huge_one(self) -> bool:
        return self.sizes.max() > LARGEST_GROUP * len(self.groups)

    @cached_property
    def _can_split_on(self) -> bool:
        """There are enough, none is huge, and no class of any size lies in only one or two."""
        y, k = self.column.y, self.column.y.max() + 1
        spread = np.bincount(np.unique(self.groups * k + y) % k)
        is_spread = all(spread >= np.minimum(3, np.bincount(y) // FEWEST_GROUPS))
        return len(self.sizes) >= FEWEST_GROUPS and not self._has_huge_one and is_spread


class Order(NamedTuple):
    """The rows by the times in one column."""

    timeline: Timeline
    gap: Finding | None  # None if there is too little past to tell

    @property
    def matters(self) -> bool:
        return self.gap is not None and self.gap.matters


class Evidence:
    """On the columns of `values`. The user has `kept` some, and may have named groups or a time."""

    def __init__(
        self,
        datafile: DataFile,
        values: Mapping[int, Values],
        y: np.ndarray,
        kept: Collection[int],
        named_groups: np.ndarray | None,
        has_named_time: bool,
    ) -> None:
        self.y = y = y[: len(datafile)]
        all_tallies = Tallies.of_each([own.numbers for own in values.values()], y)
        self.columns = {
            j: Signs(
                datafile.name(j),
                values[j],
                tallies,
                y,
                is_ignored=j in datafile.declared.ignored,
                is_index=j == 0 and not datafile.names[0] and any(datafile.names),
                is_declared_category=datafile.declared.kinds.get(j) == Kind.VERBATIM,
                is_padding=datafile.is_padding(j),
            )
            for j, tallies in zip(values, all_tallies, strict=True)
        }
        self.open = {j: column for j, column in self.columns.items() if j not in kept}
        candidates = self._group_candidates()
        unused = {j for j in candidates if self.columns[j].seems_id} | {
            j
            for j, column in self.open.items()
            if column.is_ignored or column.holds_dates or column.why_unique or column.copies_label
        }
        self.probe = Probe({j: own for j, own in values.items() if j not in unused}, y)
        self.groupings = {
            j: Grouping(self.columns[j], groups, self.probe.of_groups(j, groups))
            for j, groups in candidates.items()
        }
        is_settled = named_groups is not None or has_named_time
        self.group = None if is_settled else self._best_group()
        self.may_ask = not is_settled and self.group is None
        self.groups = named_groups if self.group is None else candidates[self.group]
        timed = [] if has_named_time else [j for j in self.open if self._may_be_time(j)]
        self.orders = {j: self._order(j, self.groups) for j in timed}
        self.time = self._best_time()

    def _group_candidates(self) -> dict[int, np.ndarray]:
        def priority(j: int) -> tuple[bool, float]:
            return not self.open[j].seems_id, self.open[j].tallies.changes_within

        possible = sorted(
            (j for j, column in self.open.items() if column.may_be_group), key=priority
        )
        grouped = ((j, as_groups(self.open[j].values.numbers[: len(self.y)])) for j in possible)
        repeating = ((j, groups) for j, groups in grouped if groups.max() + 1 < 0.95 * len(groups))
        return dict(islice(repeating, MOST_MEASURED))

    def _best_group(self) -> int | None:
        found = [
            j for j, each in self.groupings.items() if each.is_group and not each.is_in_test_file
        ]
        # Weeks whose order matters are a time, although each week's rows are alike too.
        found = [
            j for j in found if not (self.open[j].may_be_time and self._order(j, None).matters)
        ]
        return max(found, key=lambda j: self.groupings[j].gap.size, default=None)

    def _may_be_time(self, j: int) -> bool:
        column = self.open[j]
        return (
            j != self.group
            and column.may_be_time
            and not (column.is_constant or column.copies_label)
        )

    def _order(self, j: int, groups: np.ndarray | None) -> Order:
        timeline = read_timeline(*self.open[j].values[:2])
        trained = [each[: len(self.y)] for each in timeline.readings]
        gaps = [self.probe.of_time(j, each, groups) for each in trained if self._has_past(each)]
        return Order(timeline, max(gaps, key=lambda gap: gap.size, default=None))

    def _has_past(self, times: np.ndarray) -> bool:
        """Classes that were collected one after the other have none to learn from."""
        if np.count_nonzero(~np.isnan(times)) < FEWEST_TIMED_ROWS:
            return False
        return bool(np.isin(self.y, self.y[times <= np.nanmedian(times)]).mean() > 0.9)

    def _best_time(self) -> int | None:
        merits = {
            j: (timeline.problem is None, gap.size)
            for j, (timeline, gap) in self.orders.items()
            if gap and gap.matters
        }
        return max(merits, key=merits.__getitem__, default=None)

    def groups_outlast(self, j: int) -> bool:
        times = self.orders[j].timeline.readings[0][: len(self.y)]
        return self.groups is not None and splits.groups_last(times, self.groups)


def as_groups(numbers: np.ndarray) -> np.ndarray:
    """A row without a value is its own group."""
    return np.unique(numbers, return_inverse=True, equal_nan=False)[1]
