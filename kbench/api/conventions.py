"""scikit-learn's names, signs and shapes, for `Tuned`."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.stats import rankdata

from kbench.solvers.search import TriedSetting, ValidationLoss
from kbench.tuning.blend import Blend
from kbench.tuning.deciding import ruled_score
from kbench.tuning.metrics import BALANCED_ERROR, ERROR, Metric

METRIC_NAMES = {
    "accuracy": "error",
    "f1_micro": "error",
    "balanced_accuracy": "balanced_error",
    "neg_log_loss": "log_loss",
    "neg_brier_score": "brier",
    "roc_auc": "auc",
    "roc_auc_ovr": "auc",
    "f1_macro": "f1",  # with no class of interest
    "matthews_corrcoef": "mcc",
}


def cv_results(model: Blend, metric: Metric, chosen: Mapping[str, Any]) -> dict[str, Any]:
    """A row for each setting that was tried. A model with no search has one, from its held-out rows."""
    first, *others = model.members
    if others or not first.choice.trials:
        score = ruled_score(metric, model.held_out) if model.held_out else math.nan
        return _table([TriedSetting(dict(chosen), ValidationLoss(0, 0, 0), 0)], [score], metric)

    def score_of(loss: ValidationLoss) -> float:
        if metric is first.aim.objective:
            return metric.as_loss(loss.mean)  # which undoes itself
        return loss.error if metric is ERROR else loss.score

    trials = first.choice.trials
    return _table(trials, [score_of(trial.loss) for trial in trials], metric, chosen)


def _table(
    trials: Sequence[TriedSetting],
    scores: list[float],
    metric: Metric,
    chosen: Mapping[str, Any] = {},
) -> dict[str, Any]:
    """The chosen setting ranks first, and the rest by how far they got and by what tuning minimised."""
    keys = [
        (not _is_part_of(setting, chosen), -n_folds, np.nan_to_num(loss.mean, nan=np.inf))
        for setting, loss, n_folds in trials
    ]
    places = {key: at for at, key in enumerate(sorted(set(keys)))}
    names = dict.fromkeys(name for trial in trials for name in trial.setting)
    return {
        "params": [trial.setting for trial in trials],
        **{f"param_{name}": [trial.setting.get(name) for trial in trials] for name in names},
        "mean_test_score": _higher_is_better(np.array(scores), metric),
        "rank_test_score": rankdata([places[key] for key in keys], "min"),
    }


def _is_part_of(setting: Mapping[str, Any], chosen: Mapping[str, Any]) -> bool:
    return all(name in chosen and chosen[name] is value for name, value in setting.items())


def _higher_is_better(scores: np.ndarray, metric: Metric) -> np.ndarray:
    if metric in (ERROR, BALANCED_ERROR):
        return 1 - scores
    return scores if metric.greater_is_better else -scores
