"""Choosing one of a run's models, and fitting it again on all rows."""

from pathlib import Path

import numpy as np

from kbench.analysis.results import METRICS, Result, Run, best_of, distinct, smallest_good_enough
from kbench.config.schema import DatasetSpec
from kbench.data.copies import find_copies, merge_groups
from kbench.data.dataset import Column, Dataset
from kbench.data.preprocess import Preprocessor
from kbench.data.splits import folds
from kbench.errors import InputError, unknown
from kbench.experiment.code import find_code
from kbench.experiment.folds import Folds
from kbench.experiment.method import Method
from kbench.experiment.subject import load
from kbench.export.file import ExportedModel
from kbench.methods import MAIN

WRITABLE = (*MAIN, "affine-hull", "rbf-network")


def candidates(run: Run, dataset: str | None, method: str | None) -> list[Result]:
    """The finished results on one data set whose models kbench can write."""
    names = distinct(result.dataset for result in run.results)
    if dataset is None and len(names) > 1:
        raise InputError(
            f"this run has several data sets; name one with --dataset: {', '.join(names)}"
        )
    results = run.select(None, [dataset or names[0]]).results
    results = [result for result in results if result.per_class == results[-1].per_class]
    if method is not None:
        if not (
            named := [result for result in results if method in (result.method, result.column)]
        ):
            raise InputError(
                unknown("method", method, distinct(result.method for result in results))
            )
        results = named
    specs = run.manifest["config"]["methods"]
    if not (results := [r for r in results if specs[r.entry]["method"] in WRITABLE]):
        raise InputError(f"kbench can write only its own models: {', '.join(WRITABLE)}")
    if not (finished := [result for result in results if result.splits]):
        raise InputError(
            f"there is no finished model to export ({results[0].status}: {results[0].message})"
        )
    return finished


def choose(results: list[Result], metric: str, max_vectors: int | None) -> tuple[Result, str]:
    """The result to export, and why."""
    metric = metric if any(result.scores(metric) for result in results) else "error"
    if max_vectors is None:
        chosen, best = smallest_good_enough(results, metric), best_of(results, metric)
        assert chosen is not None and best is not None
        why = f"the smallest model within one standard error of the best, {best.column}"
        why = (
            "the only candidate"
            if len(results) == 1
            else "the best, and nothing smaller comes close"
            if chosen is best
            else why
        )
    else:
        small = [result for result in results if (result.mean("vectors") or 0) <= max_vectors]
        if (chosen := best_of(small, metric)) is None:
            least = min(results, key=lambda result: result.mean("vectors") or 0)
            raise InputError(
                f"no model has {max_vectors} vectors or fewer: the smallest, {least.column}, has "
                f"{least.mean('vectors'):,.0f}; sweep max_vectors in a config to get smaller ones"
            )
        why = f"the best model with at most {max_vectors} vectors"
    figures = f"{METRICS[metric]} {chosen.mean(metric):.4f}, {chosen.mean('vectors'):,.0f} vectors"
    return chosen, f"{chosen.column} ({figures}): {why}"


def refit(run: Run, result: Result, max_vectors: int | None) -> ExportedModel:
    config, data = run.manifest["config"], _reload(run, result)
    # Among the splits' settings, the one that validated best: test rows play no part in it.
    record = min(result.records, key=lambda record: record.get("validation_loss", 0))
    name, params, scale = (
        config["methods"][result.entry]["method"],
        record["params"],
        result.data["scale"],
    )
    method = Method(find_code(name, Path()), params, data.classes, record["seed"])
    preprocessor = Preprocessor.fit(data.X, data.columns, scale)
    X = preprocessor.transform(data.X)
    setting: dict[str, int] = {}
    fitted = method.make(setting).fit(X, data.y)
    if max_vectors and fitted.n_vectors_ > max_vectors:  # more rows gave it more vectors
        if "max_vectors" not in method.parameters:
            raise InputError(
                f"on all rows {result.column} keeps {fitted.n_vectors_} vectors, over {max_vectors}"
            )
        setting = {"max_vectors": max_vectors}
        fitted = method.make(setting).fit(X, data.y)

    calibrator = None
    if not method.has_probabilities:
        splits = folds(
            data.y, merge_groups(data.groups, find_copies(data).groups), 5, [config["seed"]]
        )
        calibrator = Folds(data, splits, scale, "error").calibrator(method, setting)
    about = {
        "dataset": data.name,
        "method": name,
        "params": params | setting,
        "rows": len(data.y),
        "converged": fitted.converged_,
    }
    classes = np.array(data.classes)[fitted.classes_].tolist()
    label = (data.label or Column("label", len(data.columns)))._replace(categories=classes)
    return ExportedModel(
        fitted.model_,
        preprocessor,
        calibrator,
        data.columns,
        classes,
        label,
        data.file_width,
        about,
    )


def _reload(run: Run, result: Result) -> Dataset:
    stored = next(
        spec for spec in run.manifest["config"]["datasets"] if spec["name"] == result.dataset
    )
    data = load(DatasetSpec(**stored), Path(run.manifest["folder"]))
    if data.checksum != result.data["checksum"]:
        raise InputError(
            f"the data of {result.dataset} has changed since this run; run it again first"
        )
    return data
