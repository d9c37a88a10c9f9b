"""What a pipeline is tuned for, and where its probabilities and its labels come from."""

from typing import NamedTuple

from kbench.methods.models.calibrator import Calibrator
from kbench.tuning.method import Method
from kbench.tuning.metrics import BRIER, LOG_LOSS, METRICS, Metric
from kbench.tuning.recipe import Recipe

PROPER_SCORES = (LOG_LOSS, BRIER)


class Aim(NamedTuple):
    metric: Metric  # that the pipeline will be judged by
    objective: Metric  # that the search minimises
    calibrates: bool  # otherwise the method's own probabilities stand, if it has any
    has_rule: bool  # the labels come from the probabilities; otherwise they are the method's own
    n_constants: int  # that the calibrator and the rule may store


def aim_of(recipe: Recipe, method: Method) -> Aim:
    """A method with class weights has been told how to decide, and one with no scores has no choice."""
    metric, by_probabilities = METRICS[recipe.tuning.metric], recipe.decision == "probabilities"
    may_be_ruled = method.contract.has_scores and not method.weighs_classes
    # A search that never looked at the method's labels cannot vouch for them.
    has_rule = may_be_ruled and (by_probabilities or metric.needs != "labels")
    objective = metric
    if may_be_ruled and by_probabilities and metric not in PROPER_SCORES:
        objective = LOG_LOSS

    is_distorted = method.weighs_classes or (method.is_tuned and objective not in PROPER_SCORES)
    has_sound_probabilities = bool(method.contract.predict_proba) and not is_distorted
    calibrates = method.contract.has_scores and (by_probabilities or not has_sound_probabilities)
    if recipe.goal:
        calibrates = has_rule = True

    n_classes = len(method.classes)
    n_constants = Calibrator.n_constants(n_classes) if calibrates else 0
    if recipe.goal or (has_rule and metric.needs_a_rule):
        n_constants += n_classes
    return Aim(metric, objective, calibrates, has_rule, n_constants)
