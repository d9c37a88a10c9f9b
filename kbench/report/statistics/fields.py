"""A result under the public names of the JSON report and of the Python results."""

from typing import Any

from kbench.runs.store.measures import MEASURES, ScoredSplit
from kbench.runs.store.summary import Result
from kbench.tuning.metrics import ERROR


def fields(result: Result) -> dict[str, Any]:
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
