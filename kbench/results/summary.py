"""A stored run as one result per data set and method. Nothing but the store is read."""

import math
import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from kbench.errors import InputError, unknown
from kbench.results.store import Store

Item = TypeVar("Item")

# Lower is better for all of them.
METRICS = {
    "error": "test error",
    "balanced_error": "balanced error",
    "log_loss": "log loss",
    "brier": "Brier score",
    "calibration_error": "calibration error",
    "vectors": "vectors",
    "model_bytes": "model size",
    "tune_seconds": "tuning time",
    "fit_seconds": "fit time",
    "predict_seconds": "predict time",
    "calibrate_seconds": "calibration time",
}
RATES = ("error", "balanced_error")
SPLIT_FIELDS = (
    *("id", "n_train", "n_test", *METRICS, "validation_error"),
    *("converged", "facts", "tried", "host", "threads", "beside"),
)
SCORES = (*RATES, "log_loss", "brier", "calibration_error")
PENDING = {"status": "pending", "message": "not run yet"}


def distinct(items: Iterable[Item]) -> list[Item]:
    return list(dict.fromkeys(items))


@dataclass(frozen=True)
class Result:
    dataset: str
    method: str
    entry: int  # among the config's methods
    sweep: dict[str, Any]
    per_class: int | None
    cells: list[str]
    records: list[dict[str, Any]]
    data: dict[str, Any]  # the data set's summary
    store: Store
    prefix: str = ""  # the run's name, where runs stand side by side

    @property
    def row(self) -> str:
        size = f", {self.per_class} per class" if self.per_class else ""
        return self.dataset + size + " (best-cv)" * (self.data["protocol"] == "best-cv")

    @property
    def column(self) -> str:
        swept = "".join(f" ({name}={show_value(value)})" for name, value in self.sweep.items())
        return self.prefix + self.method + swept

    @cached_property
    def _gap(self) -> dict[str, Any] | None:
        gaps = [record for record in self.records if record["status"] != "ok"]
        return min(gaps, key=lambda record: record["status"] == "pending", default=None)

    @property
    def status(self) -> str:
        return self._gap["status"] if self._gap else "ok"

    @property
    def message(self) -> str | None:
        return self._gap["message"] if self._gap else None

    @cached_property
    def splits(self) -> list[dict[str, Any]]:
        """Empty unless all finished: a mean over some of the splits compares with nothing."""
        if self._gap:
            return []
        return [{**record, **split} for record in self.records for split in record["splits"]]

    @property
    def split_ids(self) -> list[str]:
        return [split["id"] for split in self.splits]

    @property
    def has_one_test_set(self) -> bool:
        return len(set(self.split_ids)) == 1

    @property
    def rows_tested(self) -> int:
        """A row that several splits test counts once."""
        return min(self.data["n_rows"], sum(split["n_test"] for split in self.splits))

    @property
    def test_share(self) -> float:
        """Test rows per training row."""
        return sum(s["n_test"] for s in self.splits) / sum(s["n_train"] for s in self.splits)

    def scores(self, metric: str) -> list[float]:
        values = [split.get(metric) for split in self.splits]
        return [] if None in values else [value for value in values if value is not None]

    def mean(self, metric: str) -> float | None:
        return statistics.fmean(scores) if (scores := self.scores(metric)) else None

    def __getitem__(self, metric: str) -> float:
        """The mean of a metric that this result is known to have."""
        return statistics.fmean(self.scores(metric))

    def deviation(self, metric: str) -> float | None:
        return statistics.stdev(scores) if len(scores := self.scores(metric)) > 1 else None

    def standard_error(self, metric: str) -> float | None:
        """From the rows of one test set; over splits, with Nadeau and Bengio's correction."""
        if not self.scores(metric):
            return None
        if not self.has_one_test_set:
            correction = 1 / len(self.splits) + self.test_share
            return (self.deviation(metric) or 0.0) * math.sqrt(correction)
        first = self.splits[0]
        match metric:
            case "error":
                return math.sqrt(first["error"] * (1 - first["error"]) / first["n_test"])
            case "balanced_error":
                counts = zip(first["class_correct"], first["class_rows"], strict=True)
                variances = [right / n * (1 - right / n) / n for right, n in counts if n]
                return math.sqrt(sum(variances)) / len(variances)
            case "log_loss":
                return first["log_loss_spread"] / math.sqrt(first["n_test"])
        return None

    @property
    def conditions(self) -> set[tuple[str, int]]:
        """The processors and thread counts that its times were taken with."""
        return {(f"{s['processor']} on {s['host']}", s["threads"]) for s in self.splits}

    def fields(self) -> dict[str, Any]:
        return {
            "dataset": self.dataset,
            "method": self.method,
            "sweep": self.sweep or None,
            "per_class": self.per_class,
            "protocol": self.data["protocol"],
            "status": self.status,
            "message": self.message,
            "n_rows": self.data["n_rows"],
            "n_features": self.data["n_features"],
            "n_classes": len(self.data["classes"]),
            "error": self.mean("error"),
            "error_std": self.deviation("error"),
            "validation_error": self.mean("validation_error"),
            **{metric: self.mean(metric) for metric in METRICS},
            "converged": all(split["converged"] for split in self.splits) if self.splits else None,
            "params": [split["params"] for split in self.splits] or None,
            "splits": [{name: split.get(name) for name in SPLIT_FIELDS} for split in self.splits],
        }


@dataclass(frozen=True)
class Run:
    folder: Path
    manifest: dict[str, Any]
    results: list[Result]
    damaged: list[Path] = field(default_factory=list)

    @classmethod
    def read(cls, folder: Path) -> "Run":
        store = Store(folder)
        manifest = store.manifest()
        datasets = {data["name"]: data for data in manifest["datasets"]}
        results = [
            Result(
                **row,
                records=[store.record(key) or PENDING for key in row["cells"]],
                data=datasets[row["dataset"]],
                store=store,
            )
            for row in manifest["results"]
        ]
        places = {name: at for at, name in enumerate(datasets)}
        results.sort(key=lambda result: (places[result.dataset], result.per_class or 0))
        return cls(folder, manifest, results, store.damaged)

    @property
    def name(self) -> str:
        return self.manifest["config"]["name"]

    @property
    def metric(self) -> str:
        return self.manifest["config"]["tuning"]["metric"]

    def select(self, methods: Sequence[str] | None, datasets: Sequence[str] | None) -> "Run":
        results = self.results
        for kind, wanted, name in ("method", methods, "method"), ("data set", datasets, "dataset"):
            known = distinct(getattr(result, name) for result in self.results)
            if unknown_names := [each for each in wanted or () if each not in known]:
                raise InputError(unknown(kind, unknown_names[0], known))
            results = [r for r in results if not wanted or getattr(r, name) in wanted]
        if not results:
            raise InputError("none of those methods ran on those data sets")
        return replace(self, results=results)


def grouped(items: Iterable[Item], key: Callable[[Item], str]) -> dict[str, list[Item]]:
    groups: dict[str, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def by_row(results: Iterable[Result]) -> dict[str, list[Result]]:
    return grouped(results, lambda result: result.row)


def having(results: Iterable[Result], metric: str) -> list[Result]:
    return [result for result in results if result.scores(metric)]


def show_value(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def best_of(results: Iterable[Result], metric: str) -> Result | None:
    return min(having(results, metric), key=lambda result: round(result[metric], 12), default=None)


def smallest_good_enough(results: Sequence[Result], metric: str) -> Result | None:
    """The fewest vectors, then bytes, within one standard error of the best score."""
    if (best := best_of(results, metric)) is None:
        return None
    limit = best[metric] + (best.standard_error(metric) or 0) + 1e-12
    close = [result for result in having(results, metric) if result[metric] <= limit]
    return min(
        close, key=lambda r: [r.mean(size) or math.inf for size in ("vectors", "model_bytes")]
    )
