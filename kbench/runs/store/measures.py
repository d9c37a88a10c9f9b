"""All that a table can show for a result: the metrics, and what a model costs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from kbench.runs.store.records import CellResult, Conditions, SplitResult
from kbench.support.errors import InputError, unknown
from kbench.tuning.metrics import METRICS, PRECISION, RECALL, Measure


class ScoredSplit(NamedTuple):
    cell: CellResult
    split: SplitResult


@dataclass(frozen=True, kw_only=True)
class Cost(Measure):
    of: Callable[[ScoredSplit], float | None]
    conditions: Callable[[CellResult], Conditions] | None = None  # of a time


VECTORS = Cost(name="vectors", title="vectors", unit="count", of=lambda s: s.split.fit.vectors)
VECTOR_SHARE = Cost(
    name="vector_share",
    title="vectors over training rows",
    unit="percent",
    of=lambda s: s.split.fit.vectors and s.split.fit.vectors / s.split.n_train,
)
MODEL_BYTES = Cost(
    name="model_bytes", title="model size", unit="bytes", of=lambda s: s.split.fit.model_bytes
)
TUNE_SECONDS = Cost(
    name="tune_seconds",
    title="tuning time",
    unit="seconds",
    of=lambda s: s.cell.search.seconds if s.cell.search else s.cell.members_tune_seconds,
    conditions=lambda cell: cell.conditions,
)
FIT_SECONDS = Cost(
    name="fit_seconds",
    title="fit time",
    unit="seconds",
    of=lambda s: s.split.timing.fit_seconds,
    conditions=lambda cell: cell.timing_conditions,
)
MAKE_SECONDS = Cost(
    name="make_seconds",
    title="time to tune and fit",
    unit="seconds",
    of=lambda s: (TUNE_SECONDS.of(s) or 0) + s.split.timing.fit_seconds,
    conditions=lambda cell: cell.conditions,
)
PREDICT_SECONDS = Cost(
    name="predict_seconds",
    title="predict time",
    unit="seconds",
    of=lambda s: s.split.timing.predict_seconds,
    conditions=lambda cell: cell.timing_conditions,
)
CALIBRATE_SECONDS = Cost(
    name="calibrate_seconds",
    title="calibration time",
    unit="seconds",
    of=lambda s: s.split.calibrate_seconds,
    conditions=lambda cell: cell.conditions,
)
GEOMETRY_SECONDS = Cost(
    name="geometry_seconds",
    title="time to learn the shared geometry",
    unit="seconds",
    of=lambda s: s.cell.geometry_seconds,
)
COSTS = [
    VECTORS,
    VECTOR_SHARE,
    MODEL_BYTES,
    TUNE_SECONDS,
    FIT_SECONDS,
    MAKE_SECONDS,
    PREDICT_SECONDS,
    CALIBRATE_SECONDS,
    GEOMETRY_SECONDS,
]
MEASURES: dict[str, Measure] = {
    measure.name: measure for measure in [*METRICS.values(), RECALL, PRECISION, *COSTS]
}


def find_measure(name: str) -> Measure:
    if name not in MEASURES:
        raise InputError(unknown("metric", name, MEASURES))
    return MEASURES[name]
