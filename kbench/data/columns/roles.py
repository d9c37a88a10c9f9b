"""Each column's role. Where the evidence is not decisive, the probe measures; failing that, we ask."""

from collections.abc import Collection, Iterator, Mapping
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from kbench.data import splits
from kbench.data.columns import evidence
from kbench.data.columns.dates import Timeline, read_timeline
from kbench.data.columns.probe import Gap, Probe
from kbench.data.columns.values import Values
from kbench.data.readers.datafile import DataFile, Kind
from kbench.support.text import quoted

FEWEST_GROUPS, MANY_GROUPS = 10, 20
MOST_NEIGHBOURS, NEARLY_ALL_NEIGHBOURS = 0.5, 0.8  # of rows, whose nearest is in their own group
HARD_TO_PREDICT = 0.1  # the probe's error without a column, from which that one knows too much
MOST_CATEGORIES = 1000
MOST_MEASURED = 12  # columns
CONSTANT = "it is constant or empty, so it can have no effect"
HOLDS_DATES = "it holds dates or times"
FEWEST_TIMED_ROWS = 50
NEARLY_PERFECT = 0.05  # of the changes of class that chance would give


class Role(StrEnum):
    LABEL = "label"
    FEATURE = "feature"
    GROUP = "group"
    TIME = "time"
    WEIGHT = "weight"
    LEFT_OUT = "left out"
    UNCLEAR = "unclear"


class RoleChoice(NamedTuple):
    role: Role
    why: str
    is_notable: bool = True  # a run prints it; `inspect` prints all
    advice: str | None = None  # in place of the usual options that override this role


class GroupCandidate(NamedTuple):
    """A column that may say which rows belong together."""

    column: int
    groups: np.ndarray  # of the training rows
    seems_id: bool


class TimeCandidate(NamedTuple):
    """A column whose order matters."""

    column: int
    timeline: Timeline
    gap: Gap


class RoleFinder:
    """Decides the roles of `values`' columns, apart from those that the user has `kept`."""

    def __init__(
        self, datafile: DataFile, values: Mapping[int, Values], y: np.ndarray, kept: Collection[int]
    ) -> None:
        self.datafile, self.values, self.y, self.n = datafile, values, y, len(datafile)
        self.profiles = evidence.Profiles.of([v.numbers for v in values.values()], y[: self.n])
        self.dates = {
            j for j, own in values.items() if evidence.holds_dates(own, datafile.names[j])
        }
        self.kept, self.at = kept, {j: at for at, j in enumerate(values)}
        self.choices = {j: self._without_probe(j) for j in values if j not in kept}
        self.choices |= {j: RoleChoice(Role.FEATURE, "asked", False) for j in values if j in kept}
        self.candidates = sorted(self._group_candidates(kept), key=self._priority)[:MOST_MEASURED]
        ids = {candidate.column for candidate in self.candidates if candidate.seems_id}
        features = [j for j in values if self.choices[j].role == Role.FEATURE and j not in ids]
        self.probe = Probe({j: values[j] for j in features}, y[: self.n])

    def _without_probe(self, j: int) -> RoleChoice:
        values, at, profiles = self.values[j], self.at[j], self.profiles
        if j in self.datafile.declared.ignored:
            return RoleChoice(Role.LEFT_OUT, "the file says that it is no feature")
        has_few_values = profiles.distinct[at] <= self.y.max() + 2
        may_copy = has_few_values or np.isnan(values.numbers.sum())
        if may_copy and evidence.copies_label(values.numbers, self.y, int(self.y.max()) + 1):
            return RoleChoice(Role.UNCLEAR, "alone determines the label")
        if not profiles.varies[at] and evidence.is_constant(values, self.n):
            is_blank = np.isnan(values.numbers[: self.n]).all()
            role = Role.LEFT_OUT if is_blank or self.datafile.is_padding(j) else Role.FEATURE
            return RoleChoice(role, CONSTANT, False)
        if j in self.dates:
            return RoleChoice(Role.LEFT_OUT, HOLDS_DATES)
        if profiles.is_whole[at] and profiles.distinct[at] > FEWEST_GROUPS:
            present = values.numbers[: self.n][~np.isnan(values.numbers[: self.n])]
            if why := self._why_unique(j, np.unique(present), len(present)):
                return RoleChoice(Role.LEFT_OUT, why)
        if profiles.changes[at] < NEARLY_PERFECT and self.n >= 30:
            return RoleChoice(
                Role.FEATURE, "it alone predicts the label almost perfectly; is it a leak?"
            )
        return RoleChoice(Role.FEATURE, "", False)

    def _why_unique(self, j: int, distinct: np.ndarray, n_present: int) -> str | None:
        if self.values[j].categories is not None:
            is_unique = len(distinct) > min(n_present / 2, MOST_CATEGORIES)
            return f"it has {len(distinct):,} different texts, like an ID" if is_unique else None
        if evidence.counts_rows(distinct, n_present):
            return "it numbers the rows, like an ID"
        name = self.datafile.names[j]
        is_index = j == 0 and not name and any(self.datafile.names)  # as pandas and R write it
        is_named = is_index or evidence.is_named_as(evidence.ID_NAME, name)
        if is_named and len(distinct) > n_present / 2:
            return "it is named like an ID, and its numbers seldom repeat"
        return None

    def _group_candidates(self, kept: Collection[int]) -> Iterator[GroupCandidate]:
        profiles = self.profiles
        for j, values in self.values.items():
            at, choice = self.at[j], self.choices[j]
            is_code = profiles.is_whole[at] and profiles.distinct[at] >= 5 and j not in self.dates
            if j in kept or not is_code or choice.role == Role.UNCLEAR:
                continue
            seems_id = (
                choice.role == Role.LEFT_OUT
                or evidence.is_named_as(evidence.ID_NAME, self.datafile.names[j])
                or evidence.has_serial_codes(values)
            )
            # A measurement's neighbouring values share a class about as often as its equal ones do.
            is_unordered = profiles.changes_within[at] < 0.6 * profiles.changes_between[at]
            if seems_id or values.categories or is_unordered:
                groups = as_groups(values.numbers[: self.n])
                if groups.max() + 1 < 0.95 * self.n:
                    yield GroupCandidate(j, groups, seems_id)

    def _priority(self, candidate: GroupCandidate) -> tuple[bool, float]:
        return not candidate.seems_id, self.profiles.changes_within[self.at[candidate.column]]

    def find_groups(self, is_settled: bool) -> None:
        """Makes at most one column the group, unless that `is_settled`."""
        gaps = {}
        for candidate in self.candidates:
            gap = gaps[candidate.column] = self.probe.of_groups(candidate.column, candidate.groups)
            self.choices[candidate.column] = self._with_probe(candidate, gap)
        found = [j for j in gaps if self.choices[j].role == Role.GROUP]
        if not (found or is_settled):
            return
        best = None if is_settled else max(found, key=lambda j: gaps[j].size)
        for j, _, seems_id in self.candidates:
            if j != best and self.choices[j].role in (Role.GROUP, Role.UNCLEAR):
                role = Role.LEFT_OUT if seems_id else Role.FEATURE
                self.choices[j] = RoleChoice(role, "another column gives the groups", seems_id)

    def _with_probe(self, candidate: GroupCandidate, gap: Gap) -> RoleChoice:
        j, groups, seems_id = candidate
        signs = evidence.GroupSigns.of(groups, self.y, self.profiles, self.at[j], self.values[j])
        is_feature, has_many = self.choices[j].role == Role.FEATURE, signs.n_groups >= FEWEST_GROUPS
        is_doubtful = signs.fixes_label and gap.strict > HARD_TO_PREDICT
        if gap.matters:
            errors = f"{gap.random:.0%} of rows from known values, and on {gap.strict:.0%} from new"
            why = f"its rows are alike: a probe errs on {errors} ones"
            holds_neighbours = signs.n_groups >= MANY_GROUPS and gap.closeness >= MOST_NEIGHBOURS
            is_group = seems_id or (signs.may_be_id and holds_neighbours)
            is_doubtful |= signs.may_be_id and gap.closeness >= NEARLY_ALL_NEIGHBOURS
        else:
            why = f"its {signs.n_groups:,} values each go with a class, as one person's rows would"
            is_group = seems_id and (signs.fixes_label or (signs.is_telling and signs.are_small))

        if is_group and self._can_split_on(groups):
            numbers = self.values[j].numbers
            if not np.isin(numbers[self.n :], numbers[: self.n]).any():
                return RoleChoice(Role.GROUP, why)
            if gap.matters or signs.fixes_label:
                return RoleChoice(Role.UNCLEAR, f"shares values with the test file, and {why}")
        elif is_feature and (has_many or seems_id):
            if is_doubtful and self.datafile.declared.kinds.get(j) != Kind.VERBATIM:
                return RoleChoice(Role.UNCLEAR, f"may be an ID or a category: {why}")
            if gap.matters:
                return RoleChoice(Role.FEATURE, f"{why}; --group would test on new values")
        if is_feature and seems_id and has_many and (signs.are_small or not signs.is_telling):
            why = "it looks like an ID, and grouping by it changes nothing"
            return RoleChoice(Role.LEFT_OUT, why)
        return self.choices[j]

    def _can_split_on(self, groups: np.ndarray) -> bool:
        """There are enough, none is huge, and no class of any size lies in only one or two."""
        y, sizes = self.y[: self.n], np.bincount(groups)
        spread = np.bincount(np.unique(groups * (y.max() + 1) + y) % (y.max() + 1))
        is_spread = all(spread >= np.minimum(3, np.bincount(y) // FEWEST_GROUPS))
        return (
            len(sizes) >= FEWEST_GROUPS
            and sizes.max() <= evidence.LARGEST_GROUP * self.n
            and is_spread
        )

    def find_time(self, groups: np.ndarray | None) -> np.ndarray | None:
        """The rows' times, if a column shows that random splits would flatter the result."""
        found = []
        for j in filter(self._may_be_time, self.values):
            timeline = read_timeline(*self.values[j][:2])
            trained = [each[: self.n] for each in timeline.readings]
            gaps = [self.probe.of_time(j, each, groups) for each in trained if self._has_past(each)]
            gap = max(gaps, key=lambda gap: gap.size, default=None)
            if gap and gap.matters:
                found.append(TimeCandidate(j, timeline, gap))
            elif j in self.dates:
                why = (
                    "whose order makes no difference to a probe" if gap else "with too little past"
                )
                column = quoted(self.datafile.name(j))
                advice = f"--time {column} tests on later rows, and --keep {column} uses it"
                self.choices[j] = RoleChoice(Role.LEFT_OUT, f"{HOLDS_DATES}, {why}", advice=advice)
        if not found:
            return None
        best = max(found, key=lambda each: (each.timeline.problem is None, each.gap.size))
        self.choices[best.column] = self._as_time(best, groups)
        return best.timeline.readings[0] if self.choices[best.column].role == Role.TIME else None

    def _may_be_time(self, j: int) -> bool:
        role, why, *_ = self.choices[j]
        is_open = j not in self.kept and j not in self.datafile.declared.ignored and why != CONSTANT
        if not is_open or role == Role.UNCLEAR:
            return False
        is_feature = role == Role.FEATURE
        return j in self.dates or evidence.may_be_time(
            self.values[j], self.datafile.names[j], is_feature
        )

    def _has_past(self, times: np.ndarray) -> bool:
        """Classes that were collected one after the other have none to learn from."""
        if np.count_nonzero(~np.isnan(times)) < FEWEST_TIMED_ROWS:
            return False
        y = self.y[: self.n]
        return bool(np.isin(y, y[times <= np.nanmedian(times)]).mean() > 0.9)

    def _as_time(self, candidate: TimeCandidate, groups: np.ndarray | None) -> RoleChoice:
        """Where the order matters but cannot be kept, the user must decide."""
        j, (readings, problem, _), gap = candidate
        column = quoted(self.datafile.name(j))
        why = f"a probe errs on {gap.random:.0%} in random folds, but on {gap.strict:.0%} of later rows"
        advice = f"--drop {column} (drop: in a config) ignores the order"
        if not problem and groups is not None and splits.groups_last(readings[0][: self.n], groups):
            problem = "has the same groups in its past and its future"
            advice += f", and --time {column} without --group tests on later rows of known groups"
        if problem:
            why = f"gives a time order that matters ({why}), but {problem}"
            return RoleChoice(Role.UNCLEAR, why, advice=advice)
        return RoleChoice(Role.TIME, why)


def as_groups(numbers: np.ndarray) -> np.ndarray:
    """A row without a value is its own group."""
    return np.unique(numbers, return_inverse=True, equal_nan=False)[1]


def overriding_option(name: str, choice: RoleChoice) -> str:
    column, role = quoted(name), choice.role
    if choice.advice:
        return choice.advice
    if role == Role.UNCLEAR:
        return (
            f"leave it out with --drop {column} (drop: in a config), use it with --keep {column}, "
            f"or test on new values of it with --group {column}"
        )
    if role == Role.LEFT_OUT:
        return f"--keep {column} uses it"
    if role == Role.GROUP:
        return f"--keep {column} makes it a feature, and --drop {column} ignores it"
    return f"--drop {column} ignores it"
