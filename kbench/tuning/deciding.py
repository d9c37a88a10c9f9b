"""Choosing the rule that turns probabilities into labels."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from kbench.methods.models.rules import Likeliest, Rule, Threshold
from kbench.support.errors import InputError
from kbench.tuning.metrics import BALANCED_ERROR, Metric, Predictions, hits_by_threshold
from kbench.tuning.recipe import Goal

# Powers of the classes' shares, from error's rule to balanced error's.
LEANINGS = np.linspace(0, 1, 9)
FEWEST_FAVOURED = 2.5  # rows of a class, as the probabilities imply them
THRESHOLDS = expit(np.linspace(-7, 3, 101))


def rule_for(metric: Metric, rows: Predictions) -> Rule:
    """The best one for this metric, if the probabilities are right.

    The rows are held out and have probabilities, or else tell only the classes' shares.
    """
    if not metric.needs_a_rule:
        return Likeliest()
    mean_weight = rows.weights.mean()
    if rows.scores is None:
        return _leaning(rows.class_totals / mean_weight, 1.0 if metric is BALANCED_ERROR else 0.5)
    # The shares that the probabilities imply, which a time order can move off the training rows'.
    probabilities, expected = rows.scores, rows.scores * rows.weights[:, None] / mean_weight
    totals = expected.sum(axis=0)
    if metric is BALANCED_ERROR:
        return _leaning(totals, 1.0)

    def expected_loss(rule: Rule) -> float:
        """Far steadier than the loss on the rows' own labels, where a class is rare."""
        confusion = expected.T @ np.eye(len(totals))[rule.labels(probabilities)]
        return metric.as_loss(metric.score(Predictions.of_confusion(confusion, rows.positive)))

    rules: list[Rule] = [_leaning(totals, power) for power in LEANINGS]
    if rows.positive is not None:
        rules = [Threshold(rows.positive, level) for level in THRESHOLDS.tolist()] + rules
    losses = np.nan_to_num(list(map(expected_loss, rules)), nan=np.inf)
    tied = np.flatnonzero(losses == losses.min())  # rules that label all these rows alike
    return rules[tied[len(tied) // 2]]


def ruled_score(metric: Metric, rows: Predictions) -> float:
    """Of held-out probabilities, and of the labels that the metric's rule gives them."""
    assert rows.scores is not None
    return metric.score(replace(rows, predicted=rule_for(metric, rows).labels(rows.scores)))


def _leaning(counts: np.ndarray, power: float) -> Likeliest:
    """A class whose probabilities rest on no rows, or on a stray one or two, gets no favour."""
    shares = np.where(counts >= FEWEST_FAVOURED, counts, counts.max()) / counts.sum()
    return Likeliest((shares**-power).tolist())


def threshold_for(goal: Goal, held_out: Predictions | None) -> Threshold:
    """One more miss is imagined, so that the goal is met on average on new rows, not just on these."""
    if held_out is None:
        raise InputError("there are too few rows to set a threshold on")
    assert held_out.positive is not None
    levels, own, others = hits_by_threshold(held_out, held_out.positive)
    one_row = own[-1] / max(1, np.sum(held_out.labels == held_out.positive))
    reached = own / ((own[-1] if goal.measure == "recall" else own + others) + (one_row or 1.0))
    reached[-1] = 0  # the lowest level flags every row, which takes no model
    if not len(enough := np.flatnonzero(reached >= goal.least)):
        raise InputError(
            f"held-out rows cannot vouch for a {goal.measure} of {goal.least:.4g}; the most that "
            f"they can, short of flagging every row, is {np.floor(1000 * reached.max()) / 1000:g}"
        )
    at = enough[0] if goal.measure == "recall" else enough[-1]
    return Threshold(held_out.positive, float(levels[at] + levels[at + 1]) / 2)
