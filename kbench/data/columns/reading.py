"""From data files and the user's options to a data set, with a record of every decision."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from kbench.data.columns.dates import read_dates, read_timeline
from kbench.data.columns.evidence import Evidence, as_groups
from kbench.data.columns.label import choose_label, hint_at_merges, read_classes
from kbench.data.columns.roles import CONSTANT, Role, RoleChoice, choose_roles, overriding_option
from kbench.data.columns.rows import parts_of, without_totals
from kbench.data.columns.signs import is_constant
from kbench.data.columns.values import Values, read_categories, read_columns
from kbench.data.dataset import Column, Dataset
from kbench.data.readers.datafile import UNUSABLE, DataFile, Decision, Kind, check_size
from kbench.data.readers.fields import parse_numbers
from kbench.data.shares import has_many_levels
from kbench.support import thresholds
from kbench.support.errors import InputError
from kbench.support.parallel import blocks, pmap
from kbench.support.text import counted, some

MOST_NOTES = 12
SPREAD = "give each of its parts a column to use them"


class Options(NamedTuple):
    """What the user has decided. A column goes by its name, or by its number from 1."""

    label: str | None = None
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    types: Mapping[str, str] = {}
    as_is: bool = False


class Reading:
    """All that is decided about a data file and its test part. `kbench inspect` shows it."""

    def __init__(self, train: DataFile, test: DataFile | None, options: Options) -> None:
        self.notes = [*train.notes, *(test.notes if test else ())]
        self.target, chosen = choose_label(train, options.label, self.notes)
        self.decisions: list[Decision] = [*train.decisions, chosen]
        self.choices = _asked_roles(train, self.target, chosen.why, options)
        self.kinds = dict(train.declared.kinds)
        self.kinds |= {train.find(name): Kind(kind) for name, kind in options.types.items()}
        datafiles = parts_of(train, test, [*self.having(Role.LEFT_OUT), *train.declared.ignored])
        if not options.as_is:
            datafiles = [without_totals(datafile, self.notes) for datafile in datafiles]
        datafiles = self._with_weight(datafiles)
        self.datafiles, self.y, self.classes = read_classes(
            datafiles, self.target, self.kinds.get(self.target), self.notes
        )
        self.train = self.datafiles[0]
        undecided = [j for j in range(len(self.train.columns)) if j not in self.choices]
        self.values = read_columns(self.datafiles, undecided + self.having(Role.TIME), self.kinds)
        self.times = next(map(self._asked_times, self.having(Role.TIME)), None)
        self._decide_roles({j: self.values[j] for j in undecided}, options)

    def having(self, role: Role) -> list[int]:
        return sorted(j for j, choice in self.choices.items() if choice.role == role)

    def _decide_roles(self, values: Mapping[int, Values], options: Options) -> None:
        if options.as_is:
            for j, own in values.items():
                is_unused = self.train.is_padding(j) and is_constant(own, len(self.train))
                is_left_out = is_unused or j in self.train.declared.ignored
                role = Role.LEFT_OUT if is_left_out else Role.FEATURE
                self.choices[j] = RoleChoice(role, "as it is", False)
            return
        kept, n_train = set(map(self.train.find, options.keep)), len(self.train)
        named = (as_groups(self._codes(j)[:n_train]) for j in self.having(Role.GROUP))
        table = Evidence(self.train, values, self.y, kept, next(named, None), bool(options.time))
        self.choices |= {j: RoleChoice(Role.FEATURE, "asked", False) for j in values if j in kept}
        self.choices |= choose_roles(table)
        if table.time in self.having(Role.TIME):
            self.times = table.orders[table.time].timeline.readings[0]

    def _weights(self, datafile: DataFile, column: int) -> np.ndarray:
        weights = parse_numbers(datafile.columns[column], datafile.decimal).values
        if len(bad := np.flatnonzero(~((weights >= 0) & (weights < np.inf)))):
            place = f"{datafile.place(bad[0])}, column {datafile.name(column)}"
            raise InputError(f"{place}: a weight must be a number, 0 or more")
        return weights

    def _with_weight(self, datafiles: list[DataFile]) -> list[DataFile]:
        for column in self.having(Role.WEIGHT):
            before = sum(map(len, datafiles))
            datafiles = [
                datafile.take(self._weights(datafile, column) > 0) for datafile in datafiles
            ]
            if dropped := before - sum(map(len, datafiles)):
                self.notes.append(f"dropped {counted(dropped, 'row')} of weight 0")
        return datafiles

    def _asked_times(self, column: int) -> np.ndarray:
        readings, problem, _ = read_timeline(*self.values[column][:2])
        if problem:
            name = self.train.name(column)
            raise InputError(f"{self.train.path}: the time column {name} {problem}")
        return readings[0]

    def _codes(self, column: int) -> np.ndarray:
        return read_categories(self.datafiles, column, self.kinds.get(column)).numbers

    def _groups(self, column: int) -> np.ndarray:
        name, train, codes = self.train.name(column), self.train, self._codes(column)
        groups = as_groups(codes)
        if len(shared := np.flatnonzero(np.isin(groups[len(train) :], groups[: len(train)]))):
            raise InputError(
                f"{self.datafiles[1].place(shared[0])}: this {name} is also in {train.path}, so the "
                f"test would not be on new groups; split the files by {name}, or allow it with --drop"
            )
        if not (is_filled := ~np.isnan(codes)).all():
            rows = f"{counted(np.sum(~is_filled), 'row')} without a {name}"
            self.notes.append(f"{rows}: each is a group of its own{hint_at_merges(is_filled)}")
        if not groups.any():
            raise InputError(
                f"{train.path}: all rows have the same {name}, so they cannot be split"
            )
        return groups

    def questions(self) -> Iterator[str]:
        for j in self.having(Role.UNCLEAR):
            name = self.train.name(j)
            yield f"column {name} {self.choices[j].why}; {overriding_option(name, self.choices[j])}"

    def _feature(self, column: int) -> Values:
        """Dates become numbers only now, as most are left out and need not be read."""
        positions, spellings, kind, record = values = self.values[column]
        if kind != Kind.DATE or not spellings:
            return values
        (seconds, *_), problem, format = read_dates(positions, spellings, only_order=False)
        if problem:
            raise InputError(f"{self.train.path}: column {self.train.name(column)} {problem}")
        return Values(seconds, None, kind, record._replace(quantity="date", date_format=format))

    def dataset(self, name: str) -> Dataset:
        train = self.train
        if question := next(self.questions(), None):
            raise InputError(f"{train.path}: {question}")
        features = {j: self._feature(j) for j in self.having(Role.FEATURE)}
        if all(is_constant(values, len(train)) for values in features.values()):
            reasons = "; ".join(self._notes_on_columns())
            raise InputError(f"{train.path} has no usable feature column. {reasons}".strip())
        columns = [
            values.record._replace(name=train.name(j), position=j, categories=values.categories)
            for j, values in features.items()
        ]
        check_size(
            train.path,
            len(self.y),
            sum(min(thresholds.MOST_INDICATORS, len(c.categories or [0])) for c in columns),
        )
        X = _stack([values.numbers for values in features.values()])
        groups = next(map(self._groups, self.having(Role.GROUP)), None)
        weights = [self._weights(t, j) for j in self.having(Role.WEIGHT) for t in self.datafiles]
        cautions = [str(decision) for decision in self.decisions if decision.is_notable]
        notes = [*cautions, *self.notes, *self._notes_on_columns(), *_notes_on_fields(X, columns)]
        if groups is not None:
            by = train.name(self.having(Role.GROUP)[0])
            notes.append(
                f"rows that share {by} stay together in every split: {groups.max() + 1} groups"
            )
        return Dataset(
            name,
            X,
            self.y,
            self.classes,
            columns,
            n_test=len(self.y) - len(train),
            groups=groups,
            times=self.times,
            weights=np.concatenate(weights) if weights else None,
            label=Column(train.name(self.target), self.target),
            file_width=len(train.columns),
            decimal=train.decimal,
            notes=notes,
            cautions=[*cautions, *self._notable_columns()],
            lines=np.concatenate([datafile.lines for datafile in self.datafiles]),
            files=tuple(f"{datafile.path}, {datafile.unit}" for datafile in self.datafiles),
            first_test_row=len(train),
        )

    def _notable_columns(self) -> Iterator[str]:
        train = self.train
        notable = [(j, choice) for j, choice in sorted(self.choices.items()) if choice.is_notable]
        for j, choice in notable[:MOST_NOTES]:
            name, role = train.name(j), choice.role
            state = {Role.LEFT_OUT: "left out", Role.FEATURE: "a feature"}.get(role, f"the {role}")
            yield f"column {name} is {state}: {choice.why} ({overriding_option(name, choice)})"
        if len(notable) > MOST_NOTES:
            yield f"kbench inspect shows the decisions on {len(notable) - MOST_NOTES} more columns"

    def _notes_on_columns(self) -> Iterator[str]:
        train = self.train
        yield from self._notable_columns()
        if dropped := [j for j in self.having(Role.LEFT_OUT) if self.choices[j].why == "asked"]:
            yield f"columns dropped as asked: {some(list(map(train.name, dropped)))}"
        constant = [j for j, choice in sorted(self.choices.items()) if choice.why == CONSTANT]
        if idle := [train.names[j] for j in constant if train.names[j] and not train.sparse]:
            yield f"constant or empty columns, which can have no effect: {some(idle)}"


def _asked_roles(train: DataFile, target: int, why: str, options: Options) -> dict[int, RoleChoice]:
    choices = {target: RoleChoice(Role.LABEL, why, False)}
    named = [(options.group, Role.GROUP), (options.time, Role.TIME), (options.weight, Role.WEIGHT)]
    for name, role in [*named, *((name, Role.LEFT_OUT) for name in options.drop)]:
        if name is None:
            continue
        if (column := train.find(name)) == target:
            raise InputError(f"{train.path}: column {train.name(target)} is the label; see --label")
        choice = choices.setdefault(column, RoleChoice(role, "asked", False))
        if role not in (choice.role, Role.LEFT_OUT):
            raise InputError(f"{train.path}: column {name} cannot be both {choice.role} and {role}")
    for column in train.declared.labels:
        choices.setdefault(column, RoleChoice(Role.LEFT_OUT, "the file says that it is a target"))
    if train.declared.weight is not None and options.weight is None:
        choices.setdefault(train.declared.weight, RoleChoice(Role.WEIGHT, "the file says so"))
    kept = set(map(train.find, options.keep))
    for column in kept | {j for j, choice in choices.items() if choice.role != Role.LEFT_OUT}:
        train.require_usable(column)
    for column, kind in train.declared.kinds.items():
        if kind == Kind.UNUSABLE:
            choices.setdefault(column, RoleChoice(Role.LEFT_OUT, f"it {UNUSABLE}", advice=SPREAD))
    return {j: choice for j, choice in choices.items() if not (j in kept and choice.is_notable)}


def _notes_on_fields(X: np.ndarray, columns: list[Column]) -> Iterator[str]:
    if text := [
        column.name for column in columns if column.categories and not has_many_levels(column)
    ]:
        yield f"text columns, encoded as indicators: {some(text)}"
    if text := [column.name for column in columns if has_many_levels(column)]:
        yield f"text columns of many levels, encoded by their classes' shares: {some(text)}"
    if measured := [f"{column.name} in {column.meaning}" for column in columns if column.meaning]:
        yield f"read as numbers: {some(measured)}"
    if np.isnan(X.sum()):
        missing = np.isnan(X)
        fields = counted(missing.sum(), "missing value")
        rows = counted(int(missing.any(axis=1).sum()), "row")
        yield f"{fields} in {rows}: numbers get the training median, text its own category"


def _stack(columns: list[np.ndarray]) -> np.ndarray:
    """In blocks that stay in the cache, which is several times faster than column_stack."""
    X = np.empty((len(columns[0]), len(columns)))

    def fill(rows: slice) -> None:
        X[rows] = np.array([column[rows] for column in columns]).T

    pmap(fill, blocks(len(X), 4096))
    return X
