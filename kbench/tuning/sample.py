"""Some rows of a data set, and nothing of the others. All fitting starts from one of these."""

from dataclasses import dataclass, replace

import numpy as np

from kbench.data import splits
from kbench.data.dataset import Column, Dataset
from kbench.data.splits import Split
from kbench.support import thresholds
from kbench.tuning.metrics import Predictions


@dataclass(frozen=True)
class Sample:
    """The fields are those of `Dataset`. A split of a sample holds positions in the sample."""

    rows: np.ndarray  # their places in the data set
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None
    groups: np.ndarray | None
    times: np.ndarray | None
    columns: list[Column]
    classes: list[str]
    positive: int | None

    @classmethod
    def of(cls, data: Dataset) -> Sample:
        """All of its rows."""
        by_row = np.arange(len(data.y)), data.X, data.y, data.weights, data.groups, data.times
        return cls(*by_row, data.columns, data.classes, data.positive)

    def take(self, positions: np.ndarray) -> Sample:
        def taken(values: np.ndarray | None) -> np.ndarray | None:
            return None if values is None else values[positions]

        return replace(
            self,
            rows=self.rows[positions],
            X=self.X[positions],
            y=self.y[positions],
            weights=taken(self.weights),
            groups=taken(self.groups),
            times=taken(self.times),
        )

    def trained_on_for(self, test: np.ndarray) -> Sample:
        """The rows that a split with these test rows may train on."""
        groups = self.rows if self.groups is None else self.groups
        may_train = ~np.isin(groups, groups[test])
        if self.times is not None:
            may_train &= self.times < self.times[test].min()
        return self.take(np.flatnonzero(may_train))

    def folds(self, count: int, seed: list[int]) -> list[Split]:
        """No fold divides a group or trains on the future. The latest period comes first."""
        if self.times is None:
            return splits.folds(self.y, self.groups, count, seed)
        return splits.forward_folds(self.times, self.y, self.groups, count)

    def parts(self, count: int) -> list[Split]:
        """Folds that test each row once. They keep groups whole, and neighbours in time together."""
        together = self.groups
        if self.times is not None:
            periods = count * np.searchsorted(np.sort(self.times), self.times) // len(self.times)
            together = periods if together is None else _of_first_rows(periods, together)
        return splits.folds(self.y, together, count, [0])

    def held_out(self) -> np.ndarray | None:
        """Marks the latest rows, or random whole groups. None if random rows would do as well."""
        if self.times is None and self.groups is None:
            return None
        groups = self.rows if self.groups is None else self.groups
        member = np.unique(groups, return_inverse=True)[1]
        order = self.times
        if order is None:
            order = np.random.default_rng(0).permutation(len(member))[member]
        share = thresholds.held_out_share(len(member))
        is_late = order >= np.quantile(order, 1 - share, method="higher")
        is_held_out = np.isin(member, member[is_late])
        return is_held_out & np.isin(self.y, self.y[~is_held_out])  # each class must be learnt

    def truth(self, positions: np.ndarray | slice = slice(None)) -> Predictions:
        """What these rows are, with nothing predicted yet."""
        rows = self.rows[positions]
        return Predictions(
            rows=rows,
            labels=self.y[positions],
            weights=np.ones(len(rows)) if self.weights is None else self.weights[positions],
            groups=rows if self.groups is None else self.groups[positions],
            n_classes=len(self.classes),
            positive=self.positive,
            predicted=np.empty(0, int),
            times=None if self.times is None else self.times[positions],
        )


def _of_first_rows(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    _, first, member = np.unique(groups, return_index=True, return_inverse=True)
    return values[first][member]
