"""Quantiles and tests, at the 5% level. SciPy's slower modules are imported only on use."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy import special

ALPHA = 0.05
NORMAL_QUANTILE = float(special.ndtri(1 - ALPHA / 2))
EXACT_WILCOXON = 50  # data sets
DIGITS = 12  # figures that differ only beyond these are ties
NORMAL_NODES, CHI_NODES = 40, 400


@cache
def dunnett_quantile(n_rivals: int, degrees: float, level: float = ALPHA) -> float:
    """By how many standard errors a method trails one of so many equals, with a chance of `level`.

    It is never below the quantile of a two-sided 95% interval, which it is for a single rival.
    Source: Dunnett, "A multiple comparison procedure for comparing several treatments with a
    control" (1955).
    """
    from scipy.optimize import brentq

    own, chances = special.roots_hermitenorm(NORMAL_NODES)
    spreads = np.ones(1)
    if math.isfinite(degrees):
        shares = (np.arange(CHI_NODES) + 0.5) / CHI_NODES
        spreads = np.sqrt(special.chdtri(degrees, shares) / degrees)

    def excess(quantile: float) -> float:
        trails_none = special.ndtr(own + math.sqrt(2) * quantile * spreads[:, None]) ** n_rivals
        return 1 - float(trails_none.mean(axis=0) @ chances / chances.sum()) - level

    least = float(special.stdtrit(degrees, 1 - ALPHA / 2))
    return least if n_rivals == 1 or excess(least) <= 0 else brentq(excess, least, 1e4)


def wilson_interval(rate: float, n: float) -> tuple[float, float]:
    """scipy.stats has it for whole counts only, and an effective sample size is seldom whole."""
    z = NORMAL_QUANTILE
    centre, half = rate + z**2 / (2 * n), z * math.sqrt(rate * (1 - rate) / n + z**2 / (4 * n**2))
    return max(0.0, (centre - half) / (1 + z**2 / n)), min(1.0, (centre + half) / (1 + z**2 / n))


def ranks(values: np.ndarray) -> np.ndarray:
    """From 1 along the last axis; ties share their mean rank."""
    rounded = np.round(values, DIGITS)
    own, others = rounded[..., :, None], rounded[..., None, :]
    return (own > others).sum(axis=-1) + ((own == others).sum(axis=-1) + 1) / 2


def wilcoxon(leads: np.ndarray) -> float:
    """The one-sided p-value of the signed-rank test that these leads are positive. Zeros are dropped.

    SciPy's is exact with ties only by listing every permutation, which takes too long for all pairs.
    """
    leads = leads[np.round(leads, DIGITS) != 0]
    if len(leads) > EXACT_WILCOXON:
        from scipy import stats

        return float(stats.wilcoxon(leads.round(DIGITS), alternative="greater").pvalue)
    doubled = np.rint(2 * ranks(np.abs(leads))).astype(int)
    chances = np.eye(1, doubled.sum() + 1)[0]  # of each sum of the ranks that lead
    for rank in doubled:
        chances = (chances + np.roll(chances, rank)) / 2
    return float(chances[doubled[leads > 0].sum() :].sum())


def datasets_needed(level: float) -> int:
    """The fewest on which a clean sweep has a one-sided p-value below this level."""
    return math.floor(-math.log2(level)) + 1


def friedman(losses: np.ndarray) -> float:
    """The p-value for losses shaped (data sets, three or more methods)."""
    from scipy import stats

    ranked = ranks(losses)
    return float(stats.friedmanchisquare(*ranked.T).pvalue) if np.ptp(ranked) else 1.0


def holm(p_values: Sequence[float]) -> np.ndarray:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)
