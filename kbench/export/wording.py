"""A model's rule and its promises in words, for `export` and `predict`."""

from collections.abc import Iterator

import numpy as np

from kbench.export.file import PROMISED, Promise
from kbench.methods.models.rules import Rule, Threshold
from kbench.support.text import some
from kbench.tuning.metrics import PRECISION, RECALL


def as_threshold(rule: Rule | None) -> Threshold | None:
    """Factors on two classes amount to one."""
    if rule is None or isinstance(rule, Threshold):
        return rule
    if rule.factors is None or len(rule.factors) > 2:
        return None
    return Threshold(int(np.argmax(rule.factors)), min(rule.factors) / sum(rule.factors))


def describe_rule(rule: Rule | None, classes: list[str]) -> Iterator[str]:
    """Nothing is said if the label is simply the likeliest class."""
    if threshold := as_threshold(rule):
        name = classes[threshold.positive]
        yield f"a row is {name} from a probability of {threshold.probability:.3g}"
    elif rule and rule.constants:
        pairs = zip(classes, np.divide(rule.constants, min(rule.constants)), strict=True)
        factors = some([f"{factor:.3g} for {name}" for name, factor in pairs])
        yield f"a row gets the class whose probability is largest once multiplied by {factors}"


def figure(metric: str, score: float) -> str:
    is_rate = PROMISED[metric].unit == "percent" or PROMISED[metric] in (RECALL, PRECISION)
    return f"{score:.1%}" if is_rate else f"{score:.3f}"


def worded(promise: Promise) -> str:
    metric, score, interval, _ = promise
    if interval is None:
        return figure(metric, score)
    low, high = (figure(metric, end) for end in interval)
    return f"{figure(metric, score)} (95% interval {low} to {high})"
