import numpy as np
import pytest

from kbench.data import splits
from kbench.data.dataset import Column
from kbench.data.preprocess import Preprocessor


def labels(seed):
    rng = np.random.default_rng(seed)
    return np.sort(rng.choice(5, rng.integers(20, 300), p=[0.5, 0.3, 0.1, 0.07, 0.03])), rng


@pytest.mark.parametrize("seed", range(25))
def test_folds_partition_the_rows_evenly_by_class(seed):
    y, rng = labels(seed)
    folds = splits.folds(y, None, int(rng.integers(2, 11)), [seed])
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(y)))
    counts = np.array([np.bincount(y[fold.test], minlength=5) for fold in folds])
    assert np.ptp(counts, axis=0).max() <= 1
    assert np.ptp(counts.sum(axis=1)) <= 1


@pytest.mark.parametrize("seed", range(25))
def test_no_group_is_on_both_sides(seed):
    y, rng = labels(seed)
    groups = rng.integers(rng.integers(3, 2 * len(y)), size=len(y))
    every = [*splits.folds(y, groups, 5, [seed]), splits.holdout(y, groups, 0.8, [seed])]
    assert all(len(train) and len(test) for train, test in every)
    for train, test in [*every, splits.per_class(y, groups, 1, 2, [seed])]:
        assert not set(groups[train]) & set(groups[test])


def test_sizes_are_exact_and_seeds_matter():
    y = np.arange(530) % 7
    first, second = (splits.holdout(y, None, 40 / 530, [seed]).train for seed in (0, 1))
    assert len(first) == len(second) == 40
    assert set(first) != set(second)
    small, large = (splits.per_class(y, None, size, 4, [0]) for size in (2, 5))
    assert sorted(np.bincount(y[large.train]))[-4:] == [5] * 4
    assert set(small.train) < set(large.train)
    assert set(y[large.test]) == set(y[large.train])


def test_new_rows_get_the_fill_the_range_and_the_categories_that_were_fitted():
    train = np.array([[0, 0, 7.02], [1, 1, 7.02], [np.nan, 0, 7.02], [4, np.nan, 7.02]])
    columns = [Column("a", 0), Column("b", 1, ["u", "v", "w"]), Column("c", 2)]
    fitted = Preprocessor.fit(train, columns, "minmax")
    test = fitted.transform(np.array([[np.nan, 2, 9], [8, np.nan, 7.02]]))
    np.testing.assert_array_equal(test, [[-0.5, 0, 0, 0, 0], [3, 0, 1, 0, 0]])
