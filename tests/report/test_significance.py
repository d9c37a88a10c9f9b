import numpy as np
import pytest
import scikit_posthocs
from scipy import stats

from kbench.results import significance
from kbench.results.comparison import Ranking


def scores(seed, n=11, k=4):
    rng = np.random.default_rng(seed)
    return (rng.normal(size=(n, k)) + 0.6 * np.arange(k)).round(1 + seed % 2 * 5)


@pytest.mark.parametrize("seed", range(4))
def test_friedman_and_wilcoxon_match_scipy(seed):
    table = scores(seed)
    assert significance.friedman(table) == pytest.approx(stats.friedmanchisquare(*table.T).pvalue)
    gaps = (table[:, 0] - table[:, 2]).round(9)
    assert significance.wilcoxon(gaps) == pytest.approx(stats.wilcoxon(gaps).pvalue)


def test_holm_and_nemenyi_match_scikit_posthocs():
    table = scores(1, 20, 5)
    ranking = Ranking(list("abcde"), [str(row) for row in range(20)], table)
    holm = scikit_posthocs.posthoc_wilcoxon(table.T.tolist(), p_adjust="holm").to_numpy()
    nemenyi = scikit_posthocs.posthoc_nemenyi_friedman(table).to_numpy()
    for (a, b), p in ranking.pairwise().items():
        assert p == pytest.approx(holm[a, b])
        gap = abs(ranking.mean_ranks[a] - ranking.mean_ranks[b])
        assert (gap > ranking.critical_difference) == (nemenyi[a, b] < 0.05)
    expected = stats.studentized_range.ppf(0.95, 5, np.inf) * np.sqrt(5 * 6 / (12 * 20))
    assert ranking.critical_difference == pytest.approx(expected, rel=1e-4)


def test_tests_within_a_data_set_match_scipy():
    rows = np.arange(100)
    assert significance.mcnemar(rows < 20, (rows > 14) & (rows < 24)) == pytest.approx(
        stats.binomtest(4, 19).pvalue
    )
    gaps = scores(1)[:, 1]
    corrected = stats.ttest_1samp(gaps, 0).statistic / np.sqrt(1 + len(gaps) / 4)
    assert significance.paired_t(gaps, 1 / 4) == pytest.approx(
        2 * stats.t.sf(abs(corrected), len(gaps) - 1)
    )
    wilson = stats.binomtest(7, 90).proportion_ci(method="wilson")
    assert significance.wilson_interval(7 / 90, 90) == pytest.approx(tuple(wilson))


@pytest.mark.parametrize("pairs", [1, 3, 10])
def test_the_number_of_data_sets_needed_is_the_least(pairs):
    needed = significance.datasets_needed(pairs)
    best = [pairs * significance.wilcoxon(np.arange(1.0, n + 1)) for n in (needed - 1, needed)]
    assert best[1] < 0.05 <= best[0]
