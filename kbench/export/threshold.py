"""A decision rule in words, with what it gives on held-out rows."""

from collections.abc import Iterator

import numpy as np

from kbench.metrics import Predictions
from kbench.models.rules import Rule, Threshold
from kbench.results.significance import wilson_interval
from kbench.text import some


def describe_rule(
    rule: Rule | None, held_out: Predictions | None, classes: list[str]
) -> Iterator[str]:
    """Nothing is said if the label is simply the likeliest class."""
    if rule is None or not rule.constants:
        return
    if not isinstance(rule, Threshold):
        assert rule.factors is not None
        if len(classes) > 2:
            pairs = zip(classes, np.divide(rule.factors, min(rule.factors)), strict=True)
            factors = some([f"{factor:.3g} for {name}" for name, factor in pairs])
            yield f"a row gets the class whose probability is largest once multiplied by {factors}"
            return
        rarer = int(np.argmax(rule.factors))
        rule = Threshold(rarer, min(rule.factors) / sum(rule.factors))
    sentence = f"a row is {classes[rule.positive]} from a probability of {rule.probability:.3g}"
    if held_out is None:
        yield sentence
        return
    yield f"{sentence}; out of fold, on {len(held_out.rows):,} rows, that gives"
    is_own = held_out.labels == rule.positive
    is_flagged = held_out.scores_of(rule.positive) >= rule.probability
    for name, among, hits in ("recall", is_own, is_flagged), ("precision", is_flagged, is_own):
        if among.any():
            share, low, high = _share(hits[among], held_out.weights[among], held_out.groups[among])
            yield f"  {name} {share:.1%} (95% interval {low:.1%} to {high:.1%})"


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
