"""What a cell yields, as it passes from the worker through the store to the reports.

A cell is one method on one split of one data set.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from kbench.solvers.search import SearchLog
from kbench.tuning.metrics import Predictions
from kbench.tuning.records import FitInfo, Geometry, SearchResult


@dataclass(frozen=True)
class Conditions:
    """Where and how a time was taken."""

    host: str = ""
    processor: str = ""
    threads: int = 1
    beside: int = 0  # the most other cells that ran at the same time

    @property
    def machine(self) -> tuple[str, str]:
        return self.host, self.processor


@dataclass(frozen=True)
class Timing:
    fit_seconds: float
    predict_seconds: float


@dataclass(frozen=True)
class SplitResult:
    id: str  # equal for splits of the same data into the same rows
    n_train: int
    n_test: int
    scores: dict[str, float | None]  # by metric; None where these rows do not define it
    majority_error: float
    fit: FitInfo
    timing: Timing
    calibrate_seconds: float | None = None


@dataclass(frozen=True)
class CellResult:
    params: dict[str, Any]  # fixed and chosen
    seed: int
    search: SearchResult | None
    splits: list[SplitResult]  # several only under best-cv
    conditions: Conditions = Conditions()  # of tuning and calibration
    timing_conditions: Conditions = Conditions()  # of fitting and predicting, which can be retimed
    imports: dict[str, str | None] = field(default_factory=dict)  # checksums that no key covers
    geometry: Geometry | None = None  # if it was learnt
    geometry_seconds: float | None = None
    members_tune_seconds: float | None = None  # of a blend, which has no search of its own


@dataclass(frozen=True)
class Failure:
    status: Literal["failed", "timeout", "out-of-memory", "pending"]
    message: str
    limit: float | None = None  # the seconds or gigabytes that were passed


class DecisionMap(NamedTuple):
    """For two features: predictions over the plane, some rows, and the vectors, in the data's units."""

    classes: np.ndarray
    corners: np.ndarray
    points: np.ndarray
    labels: np.ndarray
    vectors: np.ndarray


class Finished(NamedTuple):
    """A cell's result, with the arrays that are stored beside it."""

    result: CellResult
    predictions: list[Predictions]
    search_log: SearchLog | None = None
    decision_map: DecisionMap | None = None
    held_out: Sequence[Predictions | None] = ()  # of each split, if a blend's rule would need them


Outcome = Finished | Failure
