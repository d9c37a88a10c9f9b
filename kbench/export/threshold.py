"""Choosing the probability from which a row gets the class of interest."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kbench.errors import InputError
from kbench.metrics import Predictions, hits_by_threshold
from kbench.results.significance import wilson_interval


class Threshold(NamedTuple):
    positive: int
    probability: float

    def labels(self, probabilities: np.ndarray) -> np.ndarray:
        """The class of interest from this probability up, and otherwise the likeliest other."""
        others = probabilities.copy()
        others[:, self.positive] = -1
        is_positive = probabilities[:, self.positive] >= self.probability
        return np.where(is_positive, self.positive, others.argmax(axis=1))


class Goal(NamedTuple):
    measure: str  # recall or precision
    least: float


def choose_threshold(held_out: Predictions, goal: Goal) -> Threshold:
    """One more miss is imagined, so that the goal is met on average on new rows, not just on these."""
    assert held_out.positive is not None
    levels, own, others = hits_by_threshold(held_out, held_out.positive)
    one_row = own[-1] / max(1, np.sum(held_out.labels == held_out.positive))
    reached = own / ((own[-1] if goal.measure == "recall" else own + others) + (one_row or 1.0))
    if not len(enough := np.flatnonzero(reached >= goal.least)):
        raise InputError(
            f"held-out rows cannot vouch for a {goal.measure} of {goal.least:.4g}; "
            f"the most that they can is {np.floor(1000 * reached.max()) / 1000:g}"
        )
    at = enough[0] if goal.measure == "recall" else enough[-1]
    next_level = levels[at + 1] if at + 1 < len(levels) else 0.0
    return Threshold(held_out.positive, float(levels[at] + next_level) / 2)


def describe_threshold(held_out: Predictions, threshold: Threshold) -> Iterator[str]:
    is_own = held_out.labels == threshold.positive
    is_flagged = held_out.scores_of(threshold.positive) >= threshold.probability
    for name, among, hits in ("recall", is_own, is_flagged), ("precision", is_flagged, is_own):
        share, low, high = _share(hits[among], held_out.weights[among], held_out.groups[among])
        yield f"{name} {share:.1%} (95% interval {low:.1%} to {high:.1%})"


def _share(hits: np.ndarray, weights: np.ndarray, groups: np.ndarray) -> tuple[float, float, float]:
    """With Wilson's interval, at the number of independent rows that these are worth."""
    weights = weights / weights.sum()
    share, member = float(hits @ weights), np.unique(groups, return_inverse=True)[1]
    if hits.all() or not hits.any():
        size = 1 / np.square(np.bincount(member, weights)).sum()
    else:
        variance = np.square(np.bincount(member, weights * (hits - share))).sum()
        size = 1 / max(weights @ weights, variance / (share * (1 - share)))
    return share, *wilson_interval(min(share, 1.0), size)
