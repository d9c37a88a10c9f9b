"""A blend's predictions, rule and size, from its members'. A run needs no fit for these."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from kbench.data.storage import array_bytes
from kbench.methods.models.constants import closing_constants
from kbench.methods.models.rules import Rule
from kbench.tuning.metrics import Predictions
from kbench.tuning.records import FitInfo


def on_common_rows(parts: Sequence[Predictions]) -> list[Predictions]:
    """Members may have been calibrated on different numbers of folds."""
    common = reduce(np.intersect1d, [part.rows for part in parts])
    return [part.take(np.intersect1d(part.rows, common, return_indices=True)[1]) for part in parts]


def mean_held_out(
    parts: Sequence[Predictions | None], weights: Sequence[float]
) -> Predictions | None:
    """Of the members that have any held-out probabilities, on the rows that they all have."""
    known = [(part, weight) for part, weight in zip(parts, weights, strict=True) if part]
    if not known or not len((aligned := on_common_rows([part for part, _ in known]))[0].rows):
        return None
    scores = np.array([part.scores for part in aligned])
    return replace(aligned[0], scores=np.average(scores, 0, [weight for _, weight in known]))


def blended_info(infos: Sequence[FitInfo], weights: Sequence[float], rule: Rule) -> FitInfo:
    sizes = [info.model_bytes and info.model_bytes - info.rule_bytes for info in infos]
    closing_bytes = array_bytes(closing_constants(weights, rule))
    return FitInfo(
        vectors=sum(info.vectors or 0 for info in infos) or None,
        model_bytes=None if None in sizes else sum(filter(None, sizes)) + closing_bytes,
        converged=all(info.converged for info in infos),
        is_portable=all(info.is_portable for info in infos),
        ignored_weights=any(info.ignored_weights for info in infos),
        size_basis="pickle" if any(info.size_basis == "pickle" for info in infos) else "constants",
        learns_in_fit=True,
    )
