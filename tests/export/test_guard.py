"""`predict` says when its rows are unlike those of training, and how the model scores on them."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score, recall_score, roc_auc_score

from kbench import load_model
from kbench.data.readers import text


def orders(n_rows, seed):
    rng = np.random.default_rng(seed)
    is_late = rng.random(n_rows) < 0.15
    frame = pd.DataFrame({"minutes": rng.gamma(2, 60, n_rows) + 90 * is_late})
    frame["gappy"] = np.where(rng.random(n_rows) < 0.2, np.nan, rng.normal(size=n_rows))
    frame["town"] = rng.choice(["Ayr", "Bath", "Cork"], n_rows)
    return frame.assign(label=np.where(is_late, "late", "punctual"))


def deploy(kbench, *options, export=()):
    orders(400, 0).to_csv("orders.csv", index=False)
    kbench("run", "orders.csv", "--methods", "logistic", *options)
    kbench("export", "-o", "model.npz", *export)


def said(kbench, frame, **options):
    frame.to_csv("new.csv", index=False, **options)
    return kbench("predict", "model.npz", "new.csv").err


def test_only_columns_that_have_changed_are_pointed_out(kbench, monkeypatch):
    deploy(kbench)
    monkeypatch.setattr(text, "CHUNK", 4000)
    for n_rows in 1, 5, 30, 1000:
        assert "column" not in said(kbench, orders(n_rows, n_rows))
    new = orders(500, 1)
    for change, message in [
        ({"minutes": np.nan}, "minutes: 500 of 500 rows are blank, against none in training"),
        ({"gappy": new["gappy"].where(new.index % 2 == 0)}, r"gappy: \d+ of 500 rows are blank"),
        ({"town": ""}, "town: 500 of 500 rows are blank"),
        ({"minutes": new["minutes"] / 3}, "minutes: it has shifted"),
        ({"minutes": new["minutes"] + 100}, "minutes: it has shifted"),
        ({"town": "Ayr"}, "town: its categories have other shares"),
    ]:
        (line,) = re.findall("^column .*", said(kbench, new.assign(**change)), re.MULTILINE)
        assert re.search(message, line)


@pytest.mark.parametrize("metric", ["balanced_error", "auc", "recall"])
def test_a_file_with_labels_is_scored_beside_the_promise(kbench, monkeypatch, metric):
    if metric == "recall":
        deploy(kbench, export=["--recall", 0.9])
    else:
        deploy(kbench, "--metric", metric)
    monkeypatch.setattr(text, "CHUNK", 4000)
    new, model, (result,) = orders(600, 1), load_model("model.npz"), kbench.results()
    truth, flagged = new["label"] == "late", model.predict(new) == "late"
    expected = {
        "balanced_error": f"balanced error is {1 - balanced_accuracy_score(truth, flagged):.1%}; "
        f"the promise was {result['balanced_error']:.1%} (95% interval {result['interval'][0]:.1%}",
        "auc": f"AUC is {roc_auc_score(truth, model.predict_proba(new)[:, 0]):.3f}; "
        f"the promise was {result['auc']:.3f}",
        "recall": f"recall is {recall_score(truth, flagged):.1%}; the promise was 9",
    }[metric]
    assert f"600 labelled rows, {expected}" in said(kbench, new)
    assert expected in said(kbench, new, header=False)
    assert "promise" not in said(kbench, new.drop(columns="label")) + said(
        kbench, new.assign(label="")
    )
    new.loc[:1, "label"] = "lost", ""
    assert re.search(
        "1 row with a label that training never saw\n.* 598 labelled", said(kbench, new)
    )


def test_a_weighted_promise_is_set_beside_a_weighted_score(kbench):
    frame = orders(400, 0)
    frame.assign(w=np.where(frame["label"] == "late", 1, 20)).to_csv("orders.csv", index=False)
    kbench(
        "run",
        "orders.csv",
        "--label",
        "label",
        "--weight",
        "w",
        "--methods",
        "logistic",
        "--metric",
        "error",
    )
    kbench("export", "-o", "model.npz")
    line = kbench("predict", "model.npz", "orders.csv").err
    now, promised = map(float, re.findall(r"(?:is|was) ([\d.]+)%", line))
    assert now == pytest.approx(promised, abs=0.2)
    assert "by the weights of w, which the file lacks" in said(kbench, frame)


def test_a_blank_column_is_named_before_many_that_have_shifted(kbench):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 14))).add_prefix("c")
    frame.assign(label=frame["c13"] > 0).to_csv("wide.csv", index=False)
    kbench("run", "wide.csv", "--methods", "logistic")
    kbench("export", "-o", "model.npz")
    first, *_, last = said(kbench, (frame + 2).assign(c13=np.nan)).splitlines()
    assert first.startswith("column c13: 100 of 100 rows are blank") and last.startswith(
        "and 4 more"
    )
