"""The ways to split a data set. To add one, subclass `SplitProtocol` and list it in `PROTOCOLS`."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np

from kbench.data import splits
from kbench.data.dataset import Dataset
from kbench.data.splits import Split, given_splits
from kbench.support import thresholds
from kbench.support.errors import InputError

USUAL_TRAIN_SHARE = 0.8
NO_PAST = "all rows have the same time, so none has a past to train on"
LASTING_GROUPS = (
    "the same groups are in the past and the future, which leaves nothing to train on. To test on "
    "later rows of known groups, give --time and --drop the group's column; to test on new groups, "
    "give --group and --drop the time's column (time, group and drop in a config)"
)


class SplitOptions(NamedTuple):
    """A config's `evaluation` keys for one data set."""

    folds: int = 5
    repeats: int = 1
    train_size: float | None = None
    splits: Path | None = None
    per_class: list[int] | None = None
    classes: int | None = None


class Place(NamedTuple):
    """Which of a protocol's splits a cell has."""

    repeat: int
    fold: int
    per_class: int | None = None


@dataclass(frozen=True, kw_only=True)
class SplitProtocol:
    """Its repr goes into each cell's key. So fields that only add further cells stay out of that."""

    name: ClassVar[str]
    keys: ClassVar[tuple[str, ...]] = ()  # of `SplitOptions`, beside `repeats`
    is_optimistic: ClassVar[bool] = False  # the rows that choose a setting also score it
    uses_test_set: ClassVar[bool] = False
    keeps_copies_together: ClassVar[bool] = True
    suits_time_order: ClassVar[bool] = False  # it does not shuffle the rows

    folds: int = 1
    repeats: int = field(default=1, repr=False)

    @classmethod
    def of(cls, options: SplitOptions, data: Dataset) -> SplitProtocol:
        raise NotImplementedError

    def places(self) -> list[Place]:
        return [Place(repeat, fold) for repeat in range(self.repeats) for fold in range(self.folds)]

    def outer(self, data: Dataset, place: Place, seed: int) -> list[Split]:
        """What a cell is scored on: one split, unless the protocol is optimistic."""
        raise NotImplementedError

    def n_train(self, data: Dataset) -> int:
        """The most rows that a split trains on, roughly."""
        raise NotImplementedError

    def describe(self) -> str:
        """Completes "scored on ..."."""
        raise NotImplementedError

    def describe_place(self, place: Place) -> list[str]:
        parts = []
        if place.per_class:
            parts.append(f"{place.per_class} per class")
        if self.repeats > 1:
            parts.append(f"repeat {place.repeat + 1}")
        if self.folds > 1 and not self.is_optimistic:
            parts.append(f"split {place.fold + 1}")
        return parts

    def notes(self, data: Dataset) -> Iterator[str]:
        if data.n_test and not self.uses_test_set:
            yield f"its {data.n_test} test rows are pooled with the rest (rows: train leaves them out)"


@dataclass(frozen=True, kw_only=True)
class Holdout(SplitProtocol):
    """Scores on the data set's own test rows, unless a size or a file of splits is given."""

    name = "holdout"
    keys = ("train_size", "splits")
    uses_test_set = suits_time_order = True

    @classmethod
    def of(cls, options: SplitOptions, data: Dataset) -> SplitProtocol:
        if options.splits:
            given = given_splits(options.splits, data, options.train_size)
            digest = sha256(b"|".join(split.train.tobytes() for split in given)).hexdigest()
            return GivenSplits(
                given=given, digest=digest, folds=len(given), repeats=options.repeats
            )
        if data.n_test and not options.train_size:
            return Holdout(repeats=options.repeats)
        return RandomHoldout(share=_train_share(options, data), repeats=options.repeats)

    def outer(self, data: Dataset, place: Place, seed: int) -> list[Split]:
        return [Split.of_mask(np.arange(len(data.y)) < data.n_train)]

    def n_train(self, data: Dataset) -> int:
        return data.n_train

    def describe(self) -> str:
        return "its own test set"


@dataclass(frozen=True, kw_only=True)
class RandomHoldout(Holdout):
    uses_test_set = suits_time_order = False

    share: float

    def outer(self, data: Dataset, place: Place, seed: int) -> list[Split]:
        return [splits.holdout(data.y, data.groups, self.share, [seed, place.repeat])]

    def n_train(self, data: Dataset) -> int:
        return round(self.share * len(data.y))

    def describe(self) -> str:
        return f"a random split with {self.share:.0%} of the rows for training"

    def notes(self, data: Dataset) -> Iterator[str]:
        yield from super().notes(data)
        if len(data.y) > thresholds.ONE_SPLIT_ROWS:
            yield f"large data, so it is scored on {self.describe()}"


@dataclass(frozen=True, kw_only=True)
class GivenSplits(Holdout):
    uses_test_set = False

    given: list[Split] = field(repr=False)
    digest: str

    def outer(self, data: Dataset, place: Place, seed: int) -> list[Split]:
        return [self.given[place.fold]]

    def n_train(self, data: Dataset) -> int:
        return max(len(split.train) for split in self.given)

    def describe(self) -> str:
        return f"{len(self.given)} given splits"


@dataclass(frozen=True, kw_only=True)
class CrossValidation(SplitProtocol):
    name = "cv"
    keys = ("folds",)

    @classmethod
    def of(cls, options: SplitOptions, data: Dataset) -> SplitProtocol:
        folds = min(options.folds, splits.count_groups(data.y, data.groups))
        return cls(folds=folds, repeats=options.repeats)

    def all_folds(self, data: Dataset, place: Place, seed: int) -> list[Split]:
        return splits.folds(data.y, data.groups, self.folds, [seed, place.repeat])

    def outer(self, data: Dataset, place: Place, seed: int) -> list[Split]:
        return [self.all_folds(data, place, seed)[place.fold]]

    def n_train(self, data: Dataset) -> int:
        return round((1 - 1 / self.folds) * len(data.y))

    def describe(self) -> str:
        return f"nested {self.folds}-fold cross-validation"


@dataclass(frozen=True, kw_only=True)
class BestCrossValidation(CrossValidation):
    """The papers' habit: one cell tunes on all the folds, and reports the best setting's score."""

    name = "best-cv"
    is_optimistic = True
    keeps_copies_together = False

    def places(self) -> list[Place]:
        return [Place(repeat, 0) for repeat in range(self.repeats)]

    def outer(self, data: Dataset, place: Place, seed: int) -> list[Split]:
        return self.all_folds(data, place, seed)

    def describe(self) -> str:
        return f"the best {self.folds}-fold cross-validation score (optimistic)"


@dataclass(frozen=True, kw_only=True)
class PerClass(SplitProtocol):
    name = "per-class"
    keys = ("per_class", "classes")
    keeps_copies_together = False

    sizes: list[int] = field(repr=False)
    classes: int | None

    @classmethod
    def of(cls, options: SplitOptions, data: Dataset) -> SplitProtocol:
        counts = np.bincount(data.y)
        if not options.per_class:
            raise InputError("the per-class protocol needs per_class, such as [2, 4, 8]")
        if max(options.per_class) >= counts.min():
            scarce = f"class {data.classes[counts.argmin()]} has {counts.min()} rows"
            raise InputError(f"per_class {max(options.per_class)} leaves nothing to test: {scarce}")
        if options.classes and options.classes > len(counts):
            raise InputError(f"classes is {options.classes}, but there are only {len(counts)}")
        return cls(sizes=options.per_class, classes=options.classes, repeats=options.repeats)

    def places(self) -> list[Place]:
        return [Place(repeat, 0, size) for size in self.sizes for repeat in range(self.repeats)]

    def outer(self, data: Dataset, place: Place, seed: int) -> list[Split]:
        assert place.per_class is not None
        seeds = [seed, place.repeat]
        return [splits.per_class(data.y, data.groups, place.per_class, self.classes, seeds)]

    def n_train(self, data: Dataset) -> int:
        return max(self.sizes) * (self.classes or len(data.classes))

    def describe(self) -> str:
        among = f"of {self.classes} random classes" if self.classes else "class"
        return f"a few random training rows from each {among}"


@dataclass(frozen=True, kw_only=True)
class Forward(SplitProtocol):
    """Trains on the past, and tests on what follows."""

    name = "forward"
    keys = ("folds", "train_size")
    suits_time_order = True

    share: float
    periods: int  # asked for; rows of one moment may leave fewer `folds`

    @classmethod
    def of(cls, options: SplitOptions, data: Dataset) -> SplitProtocol:
        if data.times is None:
            raise InputError("the forward protocol needs a time column: give time, or --time")
        share, count = splits.FIRST_PERIOD, options.folds
        if options.train_size or len(data.y) > thresholds.ONE_SPLIT_ROWS:
            share, count = _train_share(options, data), 1
        periods = splits.forward(data.times, data.groups, share, count)
        if not all(len(train) for train, _ in periods):
            raise InputError(NO_PAST if data.groups is None else LASTING_GROUPS)
        return cls(share=share, folds=len(periods), repeats=options.repeats, periods=count)

    def outer(self, data: Dataset, place: Place, seed: int) -> list[Split]:
        assert data.times is not None
        return [splits.forward(data.times, data.groups, self.share, self.periods)[place.fold]]

    def n_train(self, data: Dataset) -> int:
        return round((1 - (1 - self.share) / self.folds) * len(data.y))

    def describe(self) -> str:
        periods = f", in {self.folds} periods," if self.folds > 1 else ""
        return (
            f"the latest {1 - self.share:.0%} of the rows{periods} after training on earlier ones"
        )

    def notes(self, data: Dataset) -> Iterator[str]:
        yield from super().notes(data)
        yield f"it is scored forward in time, on {self.describe()}"


def _train_share(options: SplitOptions, data: Dataset) -> float:
    size, n_rows = options.train_size or USUAL_TRAIN_SHARE, len(data.y)
    share = size if size < 1 else size / n_rows
    if not 2 <= share * n_rows <= n_rows - 1:
        raise InputError(f"train_size {size:g} must leave rows on both sides of {n_rows}")
    return share


PROTOCOLS: dict[str, type[SplitProtocol]] = {
    protocol.name: protocol
    for protocol in (Holdout, CrossValidation, BestCrossValidation, PerClass, Forward)
}


def resolve_protocol(name: str, options: SplitOptions, data: Dataset) -> SplitProtocol:
    if splits.count_groups(data.y, data.groups) < 2:
        raise InputError("all rows are in one group, so they cannot be split")
    protocol = _automatic(options, data) if name == "auto" else PROTOCOLS[name]
    return protocol.of(options, data)


def _automatic(options: SplitOptions, data: Dataset) -> type[SplitProtocol]:
    if options.per_class or options.classes:
        return PerClass
    has_test_rows = options.splits or (data.n_test and not options.train_size)
    if data.times is not None and not has_test_rows:
        return Forward
    is_large = len(data.y) > thresholds.ONE_SPLIT_ROWS
    if data.n_test or options.train_size or options.splits or is_large:
        return Holdout
    return CrossValidation
