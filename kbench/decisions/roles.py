"""Each column's role. Where the evidence is not decisive, the probe measures; failing that, we ask."""

from collections.abc import Collection, Iterator, Mapping
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from kbench.decisions import evidence
from kbench.decisions.dates import read_times
from kbench.decisions.probe import Gap, Probe
from kbench.decisions.values import Values
from kbench.readers.table import Kind, Table
from kbench.text import quoted

FEWEST_GROUPS, MANY_GROUPS = 10, 20
MOST_NEIGHBOURS, NEARLY_ALL_NEIGHBOURS = 0.5, 0.8  # of rows, whose nearest is in their own group
HARD_TO_PREDICT = 0.1  # the probe's error without a column, from which that one knows too much
MOST_CATEGORIES = 1000
MOST_MEASURED = 12  # columns
CONSTANT = "it is constant or empty, so it can have no effect"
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


class GroupCandidate(NamedTuple):
    """A column that may say which rows belong together."""

    column: int
    groups: np.ndarray  # of the training rows
    seems_id: bool


class RoleFinder:
    """Decides the roles of `values`' columns, apart from those that the user has `kept`."""

    def __init__(
        self, table: Table, values: Mapping[int, Values], y: np.ndarray, kept: Collection[int]
    ) -> None:
        self.table, self.values, self.y, self.n = table, values, y, len(table)
        self.profiles = evidence.Profiles.of([v.numbers for v in values.values()], y[: self.n])
        self.at = {j: at for at, j in enumerate(values)}
        self.choices = {j: self._without_probe(j) for j in values if j not in kept}
        self.choices |= {j: RoleChoice(Role.FEATURE, "asked", False) for j in values if j in kept}
        self.candidates = sorted(self._group_candidates(kept), key=self._priority)[:MOST_MEASURED]
        ids = {candidate.column for candidate in self.candidates if candidate.seems_id}
        features = [j for j in values if self.choices[j].role == Role.FEATURE and j not in ids]
        self.probe = Probe({j: values[j] for j in features}, y[: self.n])

    def _without_probe(self, j: int) -> RoleChoice:
        values, at, profiles = self.values[j], self.at[j], self.profiles
        if j in self.table.declared.ignored:
            return RoleChoice(Role.LEFT_OUT, "the file says that it is no feature")
        has_few_values = profiles.distinct[at] <= self.y.max() + 2
        may_copy = has_few_values or np.isnan(values.numbers.sum())
        if may_copy and evidence.copies_label(values.numbers, self.y, int(self.y.max()) + 1):
            return RoleChoice(Role.UNCLEAR, "alone determines the label")
        if not profiles.varies[at] and evidence.is_constant(values, self.n):
            is_blank = np.isnan(values.numbers[: self.n]).all()
            role = Role.LEFT_OUT if is_blank or self.table.is_padding(j) else Role.FEATURE
            return RoleChoice(role, CONSTANT, False)
        if values.kind == Kind.DATE:
            return RoleChoice(Role.LEFT_OUT, "it holds dates or times")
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
        name = self.table.names[j]
        is_index = j == 0 and not name and any(self.table.names)  # as pandas and R write it
        if (is_index or evidence.is_named_as_id(name)) and len(distinct) > n_present / 2:
            return "it is named like an ID, and its numbers seldom repeat"
        return None

    def _group_candidates(self, kept: Collection[int]) -> Iterator[GroupCandidate]:
        profiles = self.profiles
        for j, values in self.values.items():
            at, choice = self.at[j], self.choices[j]
            is_code = (
                profiles.is_whole[at] and profiles.distinct[at] >= 5 and values.kind != Kind.DATE
            )
            if j in kept or not is_code or choice.role == Role.UNCLEAR:
                continue
            seems_id = (
                choice.role == Role.LEFT_OUT
                or evidence.is_named_as_id(self.table.names[j])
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

    def find_groups(self, is_settled: bool) -> float:
        """Makes at most one column the group, unless that `is_settled`. Returns what that costs."""
        gaps = {}
        for candidate in self.candidates:
            gap = gaps[candidate.column] = self.probe.of_groups(candidate.column, candidate.groups)
            self.choices[candidate.column] = self._with_probe(candidate, gap)
        found = [j for j in gaps if self.choices[j].role == Role.GROUP]
        if not (found or is_settled):
            return 0.0
        best = None if is_settled else max(found, key=lambda j: gaps[j].size)
        for j, _, seems_id in self.candidates:
            if j != best and self.choices[j].role in (Role.GROUP, Role.UNCLEAR):
                role = Role.LEFT_OUT if seems_id else Role.FEATURE
                self.choices[j] = RoleChoice(role, "another column gives the groups", seems_id)
        return 0.0 if best is None else gaps[best].size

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
            if is_doubtful and self.table.declared.kinds.get(j) != Kind.VERBATIM:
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

    def find_time(self, least_gap: float) -> np.ndarray | None:
        """The rows' times, if a date column shows that random splits would flatter the result."""
        found = None
        for j, values in self.values.items():
            if values.kind != Kind.DATE or self.choices[j].role != Role.LEFT_OUT:
                continue
            try:
                times = read_times(values.numbers, values.categories or [""])
            except ValueError as error:
                self.choices[j] = RoleChoice(Role.LEFT_OUT, f"it holds dates or times, and {error}")
                continue
            train, y = times[: self.n], self.y[: self.n]
            # Classes that were collected one after the other have no past to learn from.
            is_known = np.isin(y, y[train <= np.median(train)]).mean() > 0.9
            if np.isnan(times).any() or not is_known or self.n < 50:
                continue
            if (gap := self.probe.of_time(j, train)).size > least_gap:
                found, least_gap = (j, times, gap), gap.size
        if found is None:
            return None
        j, times, gap = found
        why = f"a probe errs on {gap.random:.0%} in random folds, but on {gap.strict:.0%} of later rows"
        for other in [k for k, choice in self.choices.items() if choice.role == Role.GROUP]:
            self.choices[other] = RoleChoice(
                Role.LEFT_OUT, "it looks like an ID, and time matters more"
            )
        self.choices[j] = RoleChoice(Role.TIME, why)
        return times


def as_groups(numbers: np.ndarray) -> np.ndarray:
    """A row without a value is its own group."""
    return np.unique(numbers, return_inverse=True, equal_nan=False)[1]


def overriding_option(name: str, role: Role) -> str:
    column = quoted(name)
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
