import numpy as np
import pytest
import scikit_posthocs
from scipy import stats

from kbench.report.statistics import significance
from kbench.report.statistics.ranking import Ranking


def scores(seed, n=11, k=4):
    """Those of an even seed have ties."""
    rng = np.random.default_rng(seed)
    return (rng.normal(size=(n, k)) + 0.6 * np.arange(k)).round(1 + seed % 2 * 5)


@pytest.mark.parametrize("seed", range(4))
def test_ranks_friedman_and_wilcoxon_match_their_oracles(seed):
    table = scores(seed)
    np.testing.assert_array_equal(significance.ranks(table), stats.rankdata(table, axis=1))
    (n, k), centred = table.shape, stats.rankdata(table, axis=1) - (table.shape[1] + 1) / 2
    statistic = (k - 1) * np.square(centred.sum(axis=0)).sum() / np.square(centred).sum()
    assert significance.friedman(table) == pytest.approx(stats.chi2.sf(statistic, k - 1))
    leads = (table[:, 2] - table[:, 0]).round(9)
    expected = stats.wilcoxon(leads, alternative="greater").pvalue
    assert significance.wilcoxon(leads) == pytest.approx(expected)
    assert significance.wilcoxon(np.zeros(n)) == 1


@pytest.mark.parametrize("n_datasets", [20, 60])
def test_tests_against_a_baseline_match_scikit_posthocs(n_datasets):
    table = scores(1, n_datasets, 5)
    duels = Ranking(list("abcde"), list(map(str, range(n_datasets))), table).duels("a")
    raw = scikit_posthocs.posthoc_wilcoxon(table.T.tolist()).to_numpy()[0, 1:]
    assert [duel.raw_p for duel in duels.values()] == pytest.approx(raw)
    holm = [max((len(raw) - (raw < p).sum()) * p for p in raw[raw <= own]) for own in raw]
    assert [duel.p for duel in duels.values()] == pytest.approx(np.minimum(holm, 1))


@pytest.mark.parametrize(("n_rivals", "degrees"), [(4, 5), (8, 20), (8, np.inf), (30, 299)])
def test_dunnetts_quantile_holds_its_level_in_scipys_distribution(n_rivals, degrees):
    quantile = significance.dunnett_quantile(n_rivals, degrees)
    oracle = stats.multivariate_t(shape=(1 + np.eye(n_rivals)) / 2, df=min(degrees, 1e6), seed=0)
    assert oracle.cdf(np.full(n_rivals, quantile), maxpts=5000) == pytest.approx(0.95, abs=0.002)


def test_one_rival_gets_students_interval_and_a_rate_wilsons():
    assert significance.dunnett_quantile(1, 7) == pytest.approx(stats.t.ppf(0.975, 7))
    wilson = stats.binomtest(7, 90).proportion_ci(method="wilson")
    assert significance.wilson_interval(7 / 90, 90) == pytest.approx(tuple(wilson))
