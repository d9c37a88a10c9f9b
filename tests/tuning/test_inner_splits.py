"""A split that a method would make for itself keeps to groups and time too."""

import numpy as np
import pytest

from kbench import Tuned, load_model
from kbench.methods import compact
from kbench.solvers import large
from kbench.support import thresholds


@pytest.mark.parametrize("grid", [{}, {"noise": [0.3]}])
def test_compact_makes_no_folds_of_its_own_in_a_pipeline(monkeypatch, grid):
    monkeypatch.setattr(compact.splits, "folds_that_test", None)  # which its own tuning calls
    X = np.random.default_rng(0).normal(size=(60, 2))
    params = {"max_bytes": 200, "taught": False, "spread": "auto"}
    model = Tuned("compact", grid=grid, params=params, folds=2)
    model.fit(X, X[:, 0] > 0, groups=np.arange(60) // 3)
    assert "auto" not in model.best_estimator_.get_params().values()


@pytest.mark.parametrize("role", ["groups", "times"])
@pytest.mark.parametrize("method", ["klr", "lssvm"])
def test_a_large_fit_holds_out_whole_groups_or_the_latest_rows(kbench, monkeypatch, method, role):
    monkeypatch.setattr(thresholds, "DENSE_ROWS", 300)
    monkeypatch.setattr(thresholds, "DEFAULT_RANK", 32)
    rng, unit = np.random.default_rng(0), np.arange(1000) % 50
    X = np.c_[unit + rng.random(1000) / 2, rng.normal(size=1000) / 4]
    rows = np.c_[X, unit, X[:, 1] > 0]
    np.savetxt("data.csv", rows, delimiter=",", header="a,b,unit,label", comments="")
    dataset = {"path": "data.csv", role[:-1]: "unit", "as_is": True}
    entry = {"method": method, "params": {"gamma": 1}, "grid": {}}
    config = {"datasets": [dataset], "methods": [entry], "evaluation": {"train_size": 0.8}}
    kbench.run(config | {"scale": "none"})

    grow, trials = large.grow, []

    def spied(kernel, points, weights, held_out, fit):
        units = np.rint((points.X[:, 0] - points.X[:, 0].min()) - 0.25)
        return grow(
            kernel,
            points,
            weights,
            held_out,
            lambda centres, own, scores: (
                trials.append((units[own > 0], units[own == 0])) or fit(centres, own, scores)
            ),
        )

    monkeypatch.setattr(large, "grow", spied)
    kbench("export", "-o", "model.npz")
    trained, held_out = trials[0]
    assert len(held_out) > 100 and not set(trained) & set(held_out)
    assert (held_out.min() > trained.max()) == (role == "times")
    is_right = load_model("model.npz").predict(X) == (X[:, 1] > 0)
    assert is_right[np.isin(unit, held_out)].mean() > 0.75  # they got centres in the end
