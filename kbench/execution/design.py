"""How a data set is split and tuned on, once every default is settled."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kbench.config.schema import Config, DatasetSpec, Evaluation
from kbench.data import splits
from kbench.data.dataset import Dataset
from kbench.data.given import given_splits
from kbench.data.splits import Split
from kbench.errors import InputError

LARGE = 20_000  # rows, beyond which `auto` makes one split
LARGE_TUNING, ENOUGH_VALIDATION = 10_000, 6000


class Design(NamedTuple):
    protocol: str
    origin: str  # of a holdout's test rows: official, given or random
    folds: int
    repeats: int
    train_share: float | None
    per_class: list[int] | None
    classes: int | None
    given: list[Split]
    scale: str
    seed: int
    metric: str
    tuning_folds: int | None  # None: five, of which the default search on large data scores fewer
    probabilities: bool

    @property
    def scores_all_folds(self) -> bool:
        return self.protocol == "best-cv" or self.tuning_folds is not None

    def cells(self) -> list[tuple[int, int, int | None]]:
        """(repeat, fold, rows per class) for each cell. A best-cv cell holds all its folds."""
        folds = self.folds if self.protocol == "cv" else len(self.given) or 1
        sizes: list[Any] = self.per_class or [None]
        return [(r, f, size) for size in sizes for r in range(self.repeats) for f in range(folds)]

    def splits(self, data: Dataset, repeat: int, fold: int, size: int | None) -> list[Split]:
        seed = [self.seed, repeat]
        if self.protocol in ("cv", "best-cv"):
            folds = splits.folds(data.y, data.groups, self.folds, seed)
            return folds if self.protocol == "best-cv" else [folds[fold]]
        if size:
            return [splits.per_class(data.y, data.groups, size, self.classes, seed)]
        if self.train_share:
            return [splits.holdout(data.y, data.groups, self.train_share, seed)]
        if self.given:
            return [self.given[fold]]
        return [Split.of_mask(np.arange(len(data.y)) < data.n_train)]

    def n_train(self, data: Dataset) -> int:
        if self.per_class:
            return max(self.per_class) * (self.classes or len(data.classes))
        if self.given:
            return len(self.given[0].train)
        share = self.train_share or (1 - 1 / self.folds if "cv" in self.protocol else None)
        return round(share * len(data.y)) if share else data.n_train

    def describe(self) -> str:
        repeated = f", repeated {self.repeats} times" if self.repeats > 1 else ""
        match self.protocol, self.origin:
            case "cv", _:
                return f"nested {self.folds}-fold cross-validation{repeated}"
            case "best-cv", _:
                return f"the best {self.folds}-fold cross-validation score (optimistic){repeated}"
            case "per-class", _:
                among = f" of {self.classes} random classes" if self.classes else " class"
                return f"a few random training rows from each{among}{repeated}"
            case _, "random":
                share = f"{self.train_share:.0%} of the rows"
                return f"a random split with {share} for training{repeated}"
            case _, "given":
                return f"{len(self.given)} given splits{repeated}"
        return f"its own test set{repeated}"


def settle(config: Config, spec: DatasetSpec, data: Dataset, folder: Path) -> Design:
    asked = config.evaluation.model_copy(update=spec.evaluation.model_dump(exclude_unset=True))
    protocol, n = asked.protocol, len(data.y)
    if protocol == "auto":
        one_split = data.n_test or asked.train_size or asked.splits or n > LARGE
        protocol = "per-class" if asked.per_class else ("holdout" if one_split else "cv")
    share, origin, given = None, "", []
    if protocol == "holdout":
        if asked.splits:
            origin, given = "given", given_splits(folder / asked.splits, data, asked.train_size)
        elif data.n_test and not asked.train_size:
            origin = "official"
        else:
            origin = "random"
            size = asked.train_size or 0.8
            share = size if size < 1 else size / n
            if not 2 <= share * n <= n - 1:
                raise InputError(f"train_size {size:g} must leave rows on both sides of {n}")
    if protocol == "per-class":
        _check_per_class(asked, data)
    if (groups := splits.count_groups(data.y, data.groups)) < 2:
        raise InputError("all rows are in one group, so they cannot be split")
    return Design(
        protocol=protocol,
        origin=origin,
        folds=min(asked.folds, groups) if "cv" in protocol else 0,
        repeats=asked.repeats,
        train_share=share,
        per_class=asked.per_class if protocol == "per-class" else None,
        classes=asked.classes if protocol == "per-class" else None,
        given=given,
        scale=spec.scale or config.scale or data.scale,
        seed=config.seed,
        metric=config.tuning.metric,
        tuning_folds=config.tuning.folds,
        probabilities=config.probabilities,
    )


def _check_per_class(asked: Evaluation, data: Dataset) -> None:
    counts = np.bincount(data.y)
    if not asked.per_class:
        raise InputError("the per-class protocol needs per_class, such as [2, 4, 8]")
    if max(asked.per_class) >= counts.min():
        scarce = f"class {data.classes[counts.argmin()]} has {counts.min()} rows"
        raise InputError(f"per_class {max(asked.per_class)} leaves nothing to test: {scarce}")
    if (asked.classes or 0) > len(counts):
        raise InputError(f"classes is {asked.classes}, but there are only {len(counts)}")
