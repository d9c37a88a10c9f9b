"""A category of many levels is useful where it tells the class, and harmless where it does not."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import TargetEncoder

from kbench import Tuned
from kbench.data.dataset import Column, Dataset
from kbench.data.shares import IMAGINED_ROWS
from kbench.tuning.preparation import Preparation
from kbench.tuning.sample import Sample

N_LEVELS = 300


def sample(levels, y, **keys):
    column = Column("town", 0, list(map(str, range(N_LEVELS))))
    classes = list(map(str, range(y.max() + 1)))
    return Sample.of(Dataset("d", levels[:, None] * 1.0, y, classes, [column], **keys))


def prepared(rows):
    return Preparation.plain("robust").fit(rows)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_shares_are_scikit_learns_and_a_weight_is_a_repeat(n_classes):
    rng = np.random.default_rng(0)
    levels, y = rng.integers(N_LEVELS - 1, size=3000), rng.integers(n_classes, size=3000)
    weights, every = np.resize([2.0, 1e-12], 3000), np.arange(N_LEVELS)[:, None]
    ours = prepared(sample(levels, y, weights=weights)).preprocessor.transform(every)
    repeated = np.repeat(np.arange(0, 3000, 2), 2)
    oracle = TargetEncoder(smooth=IMAGINED_ROWS).fit(levels[repeated, None], y[repeated])
    theirs = oracle.transform(every)
    assert ours.shape == theirs.shape and not ours[-1].any()
    assert (
        np.abs(np.corrcoef(ours.T, theirs.T)[: ours.shape[1], ours.shape[1] :]).max(axis=1) > 0.9999
    ).all()


def test_no_training_row_sees_its_own_label_its_groups_or_its_periods():
    rng = np.random.default_rng(0)
    levels = np.repeat(np.arange(N_LEVELS), 4)
    noise = rng.integers(2, size=len(levels))
    assert abs(np.corrcoef(prepared(sample(levels, noise)).X[:, 0], noise)[0, 1]) < 0.1
    rows = sample(levels, rng.integers(2, size=N_LEVELS)[levels])
    assert abs(np.corrcoef(prepared(rows).X[:, 0], rows.y)[0, 1]) > 0.9
    for together in {"groups": levels}, {"times": np.arange(len(levels)) * 1.0}:
        train = prepared(replace(rows, **together))
        assert not train.X.any() and not train.preprocessor.transform(rows.X).any()


def test_a_rare_class_is_found_by_its_towns_beside_a_unique_id():
    rng = np.random.default_rng(0)
    towns = rng.integers(N_LEVELS, size=6000)
    y = rng.random(6000) < np.where(towns % 20 == 0, 0.6, 0.01)
    X = pd.DataFrame({"town": towns, "id": np.arange(6000)}).astype(str)
    model = Tuned("logistic", metric="balanced_accuracy").fit(X[:4000], y[:4000])
    assert model.best_estimator_.portable().vectors.shape[1] == 2
    assert model.predict(X[4000:])[y[4000:]].mean() > 0.65 and model.score(X[4000:], y[4000:]) > 0.9
