"""How often the statistics find a real gap, claim a false one, and cover the truth, by simulation.

The tests run the same cases with fewer draws.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from scipy.signal import lfilter
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from benchmarks.common import row
from kbench import load_dataset
from kbench.data.dataset import Dataset
from kbench.data.protocols import SplitOptions, resolve_protocol
from kbench.report.statistics.gaps import gaps_to_best
from kbench.report.statistics.significance import wilson_interval
from kbench.report.statistics.uncertainty import interval
from kbench.runs.store.manifest import ResultInfo
from kbench.runs.store.records import CellResult, SplitResult, Timing
from kbench.runs.store.summary import Result
from kbench.tuning.metrics import ERROR, METRICS
from kbench.tuning.pipeline import fit_pipeline
from kbench.tuning.recipe import Recipe, TuningSpec, find_method
from kbench.tuning.records import FitInfo
from kbench.tuning.sample import Sample

type Learner = Callable[[Sample, np.ndarray], np.ndarray]
"""From training rows and some test rows to the test rows' probabilities."""


class Design(NamedTuple):
    protocol: str
    options: dict[str, Any]
    group_size: int = 1
    in_time_order: bool = False
    share: float = 0.5  # of the second class


CV = Design("cv", {})
DESIGNS = {
    "cv": CV,
    "two folds": Design("cv", {"folds": 2}),
    "repeated cv": Design("cv", {"repeats": 3}),
    "best-cv": Design("best-cv", {}),
    "holdout": Design("holdout", {}),
    "small training set": Design("holdout", {"train_size": 0.1}),
    "repeated holdout": Design("holdout", {"repeats": 4}),
    "per-class": Design("per-class", {"per_class": [10], "repeats": 3}),
    "cv, groups": Design("cv", {}, group_size=5),
    "holdout, groups": Design("holdout", {}, group_size=5),
    "cv, rare class": Design("cv", {}, share=0.06),
    "forward": Design("forward", {}, in_time_order=True),
}


def results_of(data: Dataset, design: Design, learners: Sequence[Learner]) -> list[Result]:
    """As a run would store them."""
    protocol, sample = (
        resolve_protocol(design.protocol, SplitOptions(**design.options), data),
        Sample.of(data),
    )
    splits = [each for place in protocol.places() for each in protocol.outer(data, place, 0)]
    fit, timing = FitInfo(1, 1, True, True), Timing(1, 1)
    records = [
        SplitResult(str(hash(test.tobytes())), len(train), len(test), {}, 0.5, fit, timing)
        for train, test in splits
    ]
    about = SimpleNamespace(
        problem=None,
        classes=data.classes,
        positive=data.positive,
        in_time_order=design.in_time_order,
        is_optimistic=False,
    )

    def result(name: int, learner: Learner) -> Result:
        scores = [learner(sample.take(train), data.X[test]) for train, test in splits]
        parts = [
            replace(sample.truth(test), predicted=own.argmax(axis=1), scores=own)
            for own, (_, test) in zip(scores, splits, strict=True)
        ]
        return Result(
            **vars(ResultInfo("data", str(name), 0, {}, None, cells=[""])),
            outcomes=[CellResult({}, 0, None, records)],
            data=about,
            spec=None,
            store=SimpleNamespace(predictions=lambda *_: parts),
            metric=ERROR,
        )

    return [result(*each) for each in enumerate(learners)]


def reads(column: int) -> Learner:
    """Its column holds its label."""
    return lambda train, X: np.eye(2)[X[:, column].astype(int)]


def nearest_mean(columns: list[int]) -> Learner:
    def learn(train: Sample, X: np.ndarray) -> np.ndarray:
        own, mean = train.X[:, columns], train.X[:, columns].mean(axis=0)
        low, high = (own[train.y == c].mean(axis=0) if c in train.y else mean for c in (0, 1))
        p = 1 / (1 + np.exp((X[:, columns] - (low + high) / 2) @ (low - high)))
        return np.c_[1 - p, p]

    return learn


def tuned(method: str, columns: Sequence[int]) -> Learner:
    recipe = Recipe(
        find_method(method, {}, None, {}, Path()), {}, "standard", (), TuningSpec(), 0, "method"
    )._replace(wants_probabilities=False)

    def learn(train: Sample, X: np.ndarray) -> np.ndarray:
        own = replace(train, X=train.X[:, columns], columns=train.columns[: len(columns)])
        return np.eye(len(train.classes))[fit_pipeline(recipe, own).labels(X[:, columns])]

    return learn


def untuned(estimator: Any) -> Learner:
    return lambda train, X: np.eye(len(train.classes))[estimator.fit(train.X, train.y).predict(X)]


def is_worse(results: list[Result], metric: str = "error") -> list[bool]:
    return [gap.is_worse for gap in gaps_to_best(results, METRICS[metric]).values()]


def power(errors: Sequence[float], n_rows: int, draws: int) -> float:
    """How often the last of some methods that err independently is found worse than the best."""
    rng, found = np.random.default_rng(0), []
    for _ in range(draws):
        y = np.arange(n_rows) % 2
        X = (y[:, None] ^ (rng.random((n_rows, len(errors))) < errors)).astype(float)
        learners = list(map(reads, range(len(errors))))
        found.append(is_worse(results_of(Dataset.of_arrays("", X, y, 0, "none"), CV, learners))[-1])
    return float(np.mean(found))


def equal_columns(rng: np.random.Generator, design: Design, n_rows: int, n_columns: int) -> Dataset:
    """Each column says as much as any other. A group's rows, or neighbours in time, are alike."""
    n_units = n_rows // design.group_size
    y, noise = (
        rng.permutation(n_units) < design.share * n_units,
        rng.normal(size=(n_units, n_columns)),
    )
    if design.in_time_order:  # both the class and the noise last for about ten rows
        y = lfilter([1], [1, -0.9], rng.normal(size=n_units)) > 0
        noise = lfilter([np.sqrt(1 - 0.9**2)], [1, -0.9], noise, axis=0)
    groups = np.repeat(np.arange(n_units), design.group_size)
    X = (noise + 0.8 * y[:, None])[groups] + 0.01 * rng.normal(size=(n_rows, n_columns))
    return replace(
        Dataset.of_arrays("", X, y[groups] * 1, 0, "none"),
        groups=groups if design.group_size > 1 else None,
        times=np.arange(float(n_rows)) if design.in_time_order else None,
        positive=1,
    )


def equal_methods(
    design: Design, learner: Callable[[list[int]], Learner], count: int, draws: int, seed: int = 0
) -> Iterator[list[Result]]:
    """They share two columns, and each has two of its own."""
    rng, learners = (
        np.random.default_rng(seed),
        [learner([0, 1, 2 * at + 2, 2 * at + 3]) for at in range(count)],
    )
    for _ in range(draws):
        yield results_of(equal_columns(rng, design, 300, 2 * count + 2), design, learners)


class Coverage(NamedTuple):
    share: float
    widths: np.ndarray  # over Wilson's


def coverage(population: Dataset, learner: Learner, n_rows: int, draws: int) -> Coverage:
    """Of the error that a model of all drawn rows makes on the rest of the population."""
    rng, covers, widths = np.random.default_rng(0), [], []
    for _ in range(draws):
        drawn, rest = np.split(rng.permutation(len(population.y))[: n_rows + 5000], [n_rows])
        data = replace(population, X=population.X[drawn], y=population.y[drawn], n_test=0)
        (result,) = results_of(data, CV, [learner])
        final = learner(Sample.of(data), population.X[rest]).argmax(axis=1)
        low, high = interval(result, ERROR)
        covers.append(low <= np.mean(final != population.y[rest]) <= high)
        widths.append((high - low) / np.ptp(wilson_interval(result[ERROR], n_rows)))
    return Coverage(float(np.mean(covers)), np.array(widths))


def _false_marks(name: str) -> list[str]:
    design, rates = DESIGNS[name], []
    for count in 2, 9:
        rows = list(equal_methods(design, nearest_mean, count, 1800 // count))
        rates += [
            np.mean([is_worse(each, m) for each in rows])
            for m in ("error", "balanced_error", "log_loss")
        ]
    rows = equal_methods(design, lambda columns: tuned("svm", columns), 3, 60)
    rates.append(np.mean(list(map(is_worse, rows))))
    return [name, *(f"{100 * rate:.1f}" for rate in rates)]


def _covered(name: str, kind: str, n_rows: int) -> list[Any]:
    population = load_dataset(name)
    learner = {
        "tuned svm": tuned("svm", range(population.X.shape[1])),
        "1-nn": untuned(KNeighborsClassifier(1)),
        "tree": untuned(DecisionTreeClassifier(random_state=0)),
    }[kind]
    share, widths = coverage(population, learner, n_rows, 200)
    return [name, kind, n_rows, f"{100 * share:.1f}", f"{widths.min():.2f} to {widths.max():.2f}"]


def main() -> None:
    row("rows", "errors", "found, % of 1,000 draws: one good method of nine", "eight", header=True)
    for n_rows, good, bad in (300, 0.1, 0.2), (1000, 0.1, 0.15):
        rates = (power([good] * count + [bad] * (9 - count), n_rows, 1000) for count in (1, 8))
        row(n_rows, f"{bad} against {good}", *(f"{100 * rate:.0f}" for rate in rates))
    columns = [f"{count}: {name}" for count in (2, 9) for name in ("error", "balanced", "log loss")]
    row("equal methods marked worse, %", *columns, "3 tuned SVMs", header=True)
    for found in Parallel(-1)(delayed(_false_marks)(name) for name in DESIGNS):
        row(*found)
    row("population", "learner", "rows", "covered, % of 200", "width over Wilson's", header=True)
    cases = product(("satimage", "banana"), ("tuned svm", "1-nn", "tree"), (100, 300))
    for found in Parallel(-1)(delayed(_covered)(*case) for case in cases):
        row(*found)
