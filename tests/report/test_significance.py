import numpy as np
import pytest
import scikit_posthocs
from scipy import stats

from kbench.report.statistics import significance
from kbench.report.statistics.comparison import Ranking


def scores(seed, n=11, k=4):
    rng = np.random.default_rng(seed)
    return (rng.normal(size=(n, k)) + 0.6 * np.arange(k)).round(1 + seed % 2 * 5)


@pytest.mark.parametrize("seed", range(4))
def test_friedman_matches_its_formula_and_wilcoxon_matches_scipy(seed):
    table = scores(seed)
    (n, k), centred = table.shape, stats.rankdata(table, axis=1) - (table.shape[1] + 1) / 2
    statistic = (k - 1) * np.square(centred.sum(axis=0)).sum() / np.square(centred).sum()
    assert n > significance.PERMUTED_DATASETS
    assert significance.friedman(table) == pytest.approx(stats.chi2.sf(statistic, k - 1))
    gaps = (table[:, 0] - table[:, 2]).round(9)
    assert significance.wilcoxon(gaps) == pytest.approx(stats.wilcoxon(gaps).pvalue)


def test_holm_matches_scikit_posthocs():
    table = scores(1, 20, 5)
    ranking = Ranking(list("abcde"), [str(row) for row in range(20)], table)
    holm = scikit_posthocs.posthoc_wilcoxon(table.T.tolist(), p_adjust="holm").to_numpy()
    for (a, b), test in ranking.pairwise().items():
        assert test.p == pytest.approx(holm[a, b])


def test_tests_within_a_data_set_match_scipy():
    discordant = np.repeat([0.01, 0, -0.01], [15, 81, 4])
    assert significance.sign_flip(discordant) == pytest.approx(stats.binomtest(4, 19).pvalue)
    gaps = scores(1)[:, 1]
    flipped = stats.permutation_test([gaps], np.sum, permutation_type="samples")
    assert significance.sign_flip(gaps) == pytest.approx(flipped.pvalue)
    corrected = stats.ttest_1samp(gaps, 0).statistic / np.sqrt(1 + len(gaps) / 4)
    error = significance.resampled_error(gaps, 1 / 4)
    assert significance.t_test(gaps.mean(), error, len(gaps)) == pytest.approx(
        2 * stats.t.sf(abs(corrected), len(gaps) - 1)
    )
    wilson = stats.binomtest(7, 90).proportion_ci(method="wilson")
    assert significance.wilson_interval(7 / 90, 90) == pytest.approx(tuple(wilson))


@pytest.mark.parametrize("common", [(5, 5), (7, 3)])
def test_a_few_large_gaps_among_small_ones_get_the_exact_p_value(common):
    gaps = np.repeat([1 / 20, 1 / 1980, -1 / 1980], [4, *common])
    exact = stats.permutation_test([gaps], np.sum, permutation_type="samples", n_resamples=np.inf)
    assert significance.sign_flip(gaps) == pytest.approx(exact.pvalue)


@pytest.mark.parametrize("n_gaps", [30, 300])
def test_gaps_of_many_sizes_match_random_flips(n_gaps):
    gaps = np.append([50, 60, 70, 80], np.random.default_rng(0).normal(size=n_gaps))
    drawn = stats.permutation_test([gaps], np.sum, permutation_type="samples", rng=0)
    assert significance.sign_flip(gaps) == pytest.approx(drawn.pvalue, abs=0.012)


@pytest.mark.parametrize("pairs", [1, 3, 10])
def test_the_number_of_data_sets_needed_is_the_least(pairs):
    needed = significance.datasets_needed(pairs)
    best = [pairs * significance.wilcoxon(np.arange(1.0, n + 1)) for n in (needed - 1, needed)]
    assert best[1] < 0.05 <= best[0]
