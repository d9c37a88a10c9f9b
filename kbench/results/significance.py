"""Two-sided significance tests. They use scipy.special only: scipy.stats takes too long to import."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import special

ALPHA = 0.05


def ranks(values: np.ndarray) -> np.ndarray:
    """From 1 along the last axis; ties share their mean rank."""
    values = np.round(values, 12)
    mine, theirs = values[..., :, None], values[..., None, :]
    return (theirs < mine).sum(axis=-1) + ((theirs == mine).sum(axis=-1) + 1) / 2


def friedman(scores: np.ndarray) -> float:
    """The p-value for scores shaped (data sets, methods), corrected for ties."""
    centred = ranks(scores) - (scores.shape[1] + 1) / 2
    if not centred.any():
        return 1.0
    freedom = scores.shape[1] - 1
    statistic = freedom * (centred.sum(axis=0) ** 2).sum() / (centred**2).sum()
    return float(special.chdtrc(freedom, statistic))


def wilcoxon(differences: np.ndarray) -> float:
    """The exact signed-rank p-value; zero differences are dropped."""
    differences = differences[np.round(differences, 12) != 0]
    doubled = (2 * ranks(np.abs(differences))).astype(int)
    chances = np.zeros(doubled.sum() + 1)
    chances[0] = 1
    for rank in doubled:
        chances = (chances + np.roll(chances, rank)) / 2
    smaller = min(doubled[differences > 0].sum(), doubled[differences < 0].sum())
    return min(1.0, 2 * float(chances[: smaller + 1].sum()))


def datasets_needed(comparisons: int) -> int:
    """The fewest with which a Wilcoxon test can be significant after Holm's correction."""
    return math.floor(math.log2(2 * comparisons / ALPHA)) + 1


def holm(p_values: Sequence[float]) -> np.ndarray:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def critical_difference(n_methods: int, n_datasets: int) -> float:
    """Nemenyi's: the gap in mean rank that is significant at ALPHA."""
    z, spans = np.linspace(-8, 8, 321), np.linspace(2, 8, 601)
    inside = special.ndtr(z + spans[:, None]) - special.ndtr(z)
    density = np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi)
    cdf = n_methods * np.trapezoid(density * inside ** (n_methods - 1), z)
    studentised_range = float(np.interp(1 - ALPHA, cdf, spans))
    return studentised_range * math.sqrt(n_methods * (n_methods + 1) / (12 * n_datasets))


def mcnemar(wrong_a: np.ndarray, wrong_b: np.ndarray) -> float:
    """The exact p-value, from which test rows each classifier got wrong."""
    only_a, only_b = int((wrong_a & ~wrong_b).sum()), int((wrong_b & ~wrong_a).sum())
    if only_a == only_b:
        return 1.0
    return min(1.0, 2 * float(special.bdtr(min(only_a, only_b), only_a + only_b, 0.5)))


def paired_t(differences: np.ndarray, test_share: float = 0.0) -> float:
    """With `test_share`, test rows per training row, it is the corrected resampled t-test."""
    n, mean = len(differences), float(differences.mean())
    variance = float(differences.var(ddof=1)) * (1 / n + test_share)
    if variance < 1e-24:
        return float(abs(mean) < 1e-12)
    return float(2 * special.stdtr(n - 1, -abs(mean) / math.sqrt(variance)))


def wilson_interval(rate: float, n: int) -> tuple[float, float]:
    z = float(special.ndtri(1 - ALPHA / 2))
    centre, half = rate + z**2 / (2 * n), z * math.sqrt(rate * (1 - rate) / n + z**2 / (4 * n**2))
    return max(0.0, (centre - half) / (1 + z**2 / n)), (centre + half) / (1 + z**2 / n)


def t_interval(mean: float, standard_error: float, n: int) -> tuple[float, float]:
    half = float(special.stdtrit(n - 1, 1 - ALPHA / 2)) * standard_error
    return max(0.0, mean - half), mean + half
