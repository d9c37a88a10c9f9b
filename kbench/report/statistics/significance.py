"""Two-sided significance tests. scipy.stats is imported on use, since plain tables need none of it."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import special

ALPHA = 0.05
NORMAL_QUANTILE = float(special.ndtri(1 - ALPHA / 2))
EXACT_WILCOXON = 12  # data sets, up to which the test is one of sign flips
EXACT_SUMS = 2**18  # the most outcomes of a sign-flip test that are listed one by one
DRAWN_FLIPS, DRAWN_GAPS = 40_000, 64
PERMUTED_DATASETS, PERMUTATIONS = 10, 20_000
DIGITS = 12  # figures that differ only beyond these are ties


def ranks(values: np.ndarray) -> np.ndarray:
    """From 1 along the last axis; ties share their mean rank."""
    from scipy import stats

    return stats.rankdata(np.round(values, DIGITS), axis=-1)


def friedman(scores: np.ndarray) -> float:
    """The p-value for scores shaped (data sets, methods). Small tables are permuted."""
    from scipy import stats

    (n_datasets, n_methods), ranked = scores.shape, ranks(scores)
    if n_methods == 2:
        return sign_flip(ranked[:, 0] - ranked[:, 1])
    if (ranked == ranked[:, :1]).all():
        return 1.0
    if n_datasets > PERMUTED_DATASETS:
        return float(stats.friedmanchisquare(*ranked.T).pvalue)
    permuted = stats.permutation_test(
        tuple(ranked.T),
        lambda *methods, axis: sum(own.sum(axis) ** 2 for own in methods),
        permutation_type="samples",
        n_resamples=PERMUTATIONS,
        alternative="greater",
        rng=0,
    )
    return float(permuted.pvalue)


def wilcoxon(differences: np.ndarray) -> float:
    """The signed-rank p-value; zero differences are dropped."""
    from scipy import stats

    signed = signed_ranks(differences)
    if len(signed) <= EXACT_WILCOXON:
        return sign_flip(signed)
    return float(stats.wilcoxon(signed).pvalue)


def signed_ranks(differences: np.ndarray) -> np.ndarray:
    nonzero = differences[np.round(differences, DIGITS) != 0]
    return np.sign(nonzero) * ranks(np.abs(nonzero))


def datasets_needed(comparisons: int) -> int:
    """The fewest with which a Wilcoxon test can be significant after Holm's correction."""
    return math.floor(math.log2(2 * comparisons / ALPHA)) + 1


def holm(p_values: Sequence[float]) -> np.ndarray:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def are_of_one_size(gaps: np.ndarray) -> bool:
    """Apart from those that are zero."""
    sizes = np.abs(gaps[np.round(gaps, DIGITS) != 0])
    return not len(sizes) or math.isclose(sizes.min(), sizes.max())


def sign_flip(gaps: np.ndarray) -> float:
    """How often independent gaps would sum as far from zero if each were as likely to go either way.

    For gaps of one size this is the sign test, and so McNemar's exact test. It is exact wherever the
    gaps have few sizes, and is otherwise estimated from seeded flips.
    """
    gaps = gaps[np.round(gaps, DIGITS) != 0]
    if not len(gaps):
        return 1.0
    gaps = gaps / np.abs(gaps).max()
    sizes, counts = np.unique(np.abs(gaps).round(DIGITS), return_counts=True)
    least = abs(gaps.sum()) - 1e-7  # so that rounding breaks no tie
    if np.log(counts + 1).sum() <= math.log(EXACT_SUMS):
        sums, chances = _all_sums(sizes, counts)
        return min(1.0, float(chances[np.abs(sums) >= least].sum()))
    return (1 + np.count_nonzero(np.abs(_drawn_sums(np.abs(gaps))) >= least)) / (1 + DRAWN_FLIPS)


def _all_sums(sizes: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every outcome of flipping so many gaps of each size, and its chance."""
    from scipy import stats

    sums, chances = np.zeros(1), np.ones(1)
    for size, count in zip(sizes, counts, strict=True):
        heads = np.arange(count + 1)
        sums = np.add.outer(sums, size * (2 * heads - count)).ravel()
        chances = np.outer(chances, stats.binom.pmf(heads, count, 0.5)).ravel()
    return sums, chances


def _drawn_sums(sizes: np.ndarray) -> np.ndarray:
    """The largest gaps are flipped one by one. The rest dominate nothing, so their sum is normal."""
    rng, ordered = np.random.default_rng(0), np.sort(sizes)
    small, large = ordered[:-DRAWN_GAPS], ordered[-DRAWN_GAPS:]
    heads = rng.integers(2, size=(DRAWN_FLIPS, len(large)), dtype=bool)
    return 2 * (heads @ large) - large.sum() + rng.normal(0, np.linalg.norm(small), DRAWN_FLIPS)


def t_test(mean: float, standard_error: float, n: int) -> float:
    if round(standard_error, DIGITS) == 0:
        return float(round(mean, DIGITS) == 0)
    return float(2 * special.stdtr(n - 1, -abs(mean) / standard_error))


def resampled_error(scores: Sequence[float], test_share: float) -> float:
    """The standard error of a mean over splits that share training rows (Nadeau and Bengio)."""
    return float(np.std(scores, ddof=1)) * math.sqrt(1 / len(scores) + test_share)


def t_quantile(n: int) -> float:
    return float(special.stdtrit(n - 1, 1 - ALPHA / 2))


def wilson_interval(rate: float, n: float) -> tuple[float, float]:
    """scipy.stats has it for whole counts only, and an effective sample size is seldom whole."""
    z = NORMAL_QUANTILE
    centre, half = rate + z**2 / (2 * n), z * math.sqrt(rate * (1 - rate) / n + z**2 / (4 * n**2))
    return max(0.0, (centre - half) / (1 + z**2 / n)), min(1.0, (centre + half) / (1 + z**2 / n))
