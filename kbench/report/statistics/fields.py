"""A result under the public names of the JSON report and of the Python results."""

from collections.abc import Sequence
from typing import Any

from kbench.report.statistics.gaps import gaps_to_best
from kbench.report.statistics.recommendation import usable_metric
from kbench.report.statistics.uncertainty import interval
from kbench.runs.store.measures import MEASURES, ScoredSplit
from kbench.runs.store.summary import Result, by_row
from kbench.tuning.metrics import ERROR, Measure


def all_fields(
    results: Sequence[Result], picks: Sequence[Result], measure: Measure | None = None
) -> list[dict[str, Any]]:
    """With each result's standing on its data set, by the run's metric unless another is given.

    `picks` are the recommended results, from before any were selected.
    """
    measure = measure or usable_metric(results)
    gaps = {name: gaps_to_best(row, measure) for name, row in by_row(results).items()}
    recommended = {(each.row, each.column) for each in picks}

    def standing(result: Result) -> dict[str, Any]:
        gap = gaps[result.row].get(result.column)
        ends = interval(result, measure) if result.has(measure) else None
        return {
            "interval": ends and list(ends),
            "gap": gap and gap.size,
            "gap_interval": gap and gap.interval and list(gap.interval),
            "worse_than_best": bool(gap and gap.is_worse) if result.has(measure) else None,
            "recommended": (result.row, result.column) in recommended,
        }

    return [_fields(result, standing(result)) for result in results]


def _fields(result: Result, standing: dict[str, Any]) -> dict[str, Any]:
    data, searches = result.data, result.searches
    values = {name: result.split_values(measure) for name, measure in MEASURES.items()}
    validation_errors = [search.validation_error for search in searches]
    geometry = "learned" if result.has_learnt_geometry else "plain"
    return {
        "dataset": result.dataset,
        "method": result.method,
        "sweep": result.sweep or None,
        "per_class": result.per_class,
        "train_size": result.train_size,
        "protocol": data.protocol or None,
        "geometry": geometry if result.splits else None,
        "status": result.status,
        "message": result.message,
        "n_rows": data.n_rows or None,
        "n_features": data.n_features or None,
        "n_classes": len(data.classes) or None,
        "error": result.mean(ERROR),
        "error_std": result.deviation(ERROR),
        "validation_error": sum(validation_errors) / len(searches) if searches else None,
        **{name: result.mean(measure) for name, measure in MEASURES.items()},
        **standing,
        "size_basis": result.size_basis if result.splits else None,
        "tried": result.settings_tried if result.splits else None,
        "converged": result.converged if result.splits else None,
        "params": [cell.params for cell, _ in result.splits] or None,
        "splits": [
            _split_fields(scored) | {name: own[at] for name, own in values.items()}
            for at, scored in enumerate(result.splits)
        ],
    }


def _split_fields(scored: ScoredSplit) -> dict[str, Any]:
    cell, split = scored
    return {
        "id": split.id,
        "n_train": split.n_train,
        "n_test": split.n_test,
        "validation_error": cell.search.validation_error if cell.search else None,
        "tried": cell.search.tried if cell.search else 0,
        "converged": split.fit.converged,
        "geometry": vars(cell.geometry) if cell.geometry else None,
        "route": split.fit.route,
        "facts": split.fit.diagnostics,
        "host": cell.timing_conditions.host,
        "threads": cell.timing_conditions.threads,
        "beside": cell.timing_conditions.beside,
    }
