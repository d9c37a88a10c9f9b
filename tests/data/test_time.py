"""A time order that matters is kept or asked about, however its dates are written."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from kbench.data.columns.dates import read_timeline
from kbench.data.splits import forward_folds
from kbench.runs.config.schema import DatasetSpec
from kbench.runs.loading import load
from kbench.support.errors import InputError

N_ROWS = 600
DAYS = pd.date_range("2020-01-01", periods=N_ROWS)
MONTHS = pd.date_range("2015-01-01", periods=N_ROWS // 10, freq="MS").repeat(10)
SECONDS = (DAYS - pd.Timestamp(0)).total_seconds().astype(int)
SPELLINGS = {
    **{
        format: ("x", DAYS.strftime(format))
        for format in [
            *("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y %H:%M", "%Y%m%dT%H%M%S"),
            *("%b %d, %Y", "%d %B %Y", "%d-%b-%Y", "%a, %d %b %Y"),
            *("%Y%m%d", "%Y%m%d%H%M%S", "%d%m%Y", "%Y-W%W"),
            *("%a %b %d %H:%M:%S %Y", "%Y-%b-%d", "%b-%d-%Y", "%d. %m. %Y", "%Y年%m月%d日"),
            *("%d/%b/%Y:%H:%M:%S +0000", "%Y%m%d_%H%M%S", "%m/%d/%y %I:%M %p", "%d-%b-%y"),
        ]
    },
    **{format: ("x", MONTHS.strftime(format)) for format in ("%Y%m", "%Y-%m", "%b %Y", "%m/%Y")},
    "quarters": ("x", MONTHS.to_period("Q").astype(str)),
    "eight snapshots": ("x", DAYS[::75].repeat(75).strftime("%Y-%m-%d")),
    "epoch seconds": ("timestamp", SECONDS),
    "epoch milliseconds": ("created_at", SECONDS * 1000),
    "a spreadsheet's serial": ("order_date", 43_831.5 + np.arange(N_ROWS)),
    "a counter of days": ("day", np.arange(N_ROWS)),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def drifting(**columns):
    """Neighbours in time are alike and share a label, and there is nothing else to learn."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(N_ROWS, 4)).cumsum(0).round(3), columns=list("abcd"))
    return frame.assign(**columns, label=np.repeat(rng.integers(2, size=N_ROWS // 20), 20))


def read(frame, **keys):
    frame.to_csv("data.csv", index=False)
    return load(DatasetSpec(path="data.csv", **keys), Path())


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_the_order_is_found_in_any_spelling_even_in_a_shuffled_file(spelling):
    name, cells = SPELLINGS[spelling]
    frame = drifting(**{name: cells}).sample(frac=1, random_state=0)
    data = read(frame)
    assert len(data.columns) == 4
    assert (np.diff(data.times[np.argsort(frame.index)]) >= 0).all()


@pytest.mark.parametrize(
    "cells", [SECONDS, MONTHS.strftime("%b-%y"), [f"week {i // 7}" for i in range(N_ROWS)]]
)
def test_a_file_that_is_sorted_by_it_needs_less_evidence(cells):
    name = "week" if isinstance(cells, list) else "x"
    assert (np.diff(read(drifting(**{name: cells})).times) >= 0).all()


def test_days_without_a_year_include_the_leap_day():
    days = pd.date_range("2024-01-20", periods=N_ROWS // 2).repeat(2)[:N_ROWS]
    days = days.where(days.year == 2024, "2024-12-31")
    data = read(drifting(day=days.strftime("%d %b")), time="day")
    np.testing.assert_array_equal(data.times, (days - days[0]).total_seconds())


@pytest.mark.parametrize(
    ("format", "cell", "cause"),
    [
        ("%Y-%m-%d", None, "is empty in 1 row"),
        ("%Y%m%d", None, "is empty in 1 row"),
        ("%Y%m%d", "0", "holds '0'"),
        ("%Y%m%d", "99999999", "holds '99999999'"),
        ("%Y-%m-%d", "unknown", "holds 'unknown'"),
        ("%Y-%m-%d", "13/02/2021", "holds '13/02/2021'"),
    ],
)
def test_one_bad_date_stops_the_run_and_is_named(format, cell, cause):
    frame = drifting(day=DAYS.strftime(format))
    frame.loc[400, "day"] = cell
    with pytest.raises(
        InputError, match=f"day gives a time order that matters.*{cause}.*--drop day"
    ):
        read(frame)
    with pytest.raises(InputError, match=f"the time column day {cause}"):
        read(frame, time="day")
    assert read(frame, drop=["day"]).times is None


def test_dates_that_could_go_either_way_are_not_guessed():
    codes, spellings = np.array([0.0, 2, 1]), ["01/02/2024", "02/01/2024", "03/03/2024"]
    assert "the day or the month" in read_timeline(codes, spellings).problem
    days = pd.date_range("2020-01-01", periods=3 * N_ROWS)
    frame = drifting(x=days[days.day <= 12][:N_ROWS].strftime("%d/%m/%Y"))
    with pytest.raises(InputError, match="the day or the month"):
        read(frame.sample(frac=1, random_state=0))


def test_dates_that_do_not_matter_are_left_out_with_the_reason_even_with_a_gap():
    frame = drifting(day=np.random.default_rng(1).permutation(DAYS.strftime("%Y-%m-%d")))
    frame.loc[400, "day"] = None
    data = read(frame)
    assert data.times is None and "no difference to a probe (--time day" in data.cautions[0]


def test_a_duration_or_a_price_stays_a_feature():
    rng = np.random.default_rng(1)
    numbers = {"time": rng.permutation(N_ROWS) / 7, "price": rng.integers(1e9, 2e9, N_ROWS)}
    data = read(drifting(**numbers))
    assert (len(data.columns), data.times) == (6, None)


def test_a_named_group_does_not_hide_the_order():
    frame = drifting(day=DAYS.strftime("%Y-%m-%d"), batch=np.arange(N_ROWS) // 3)
    data = read(frame, group="batch")
    assert data.times is not None and data.groups is not None
    with pytest.raises(InputError, match=r"same groups in its past and its future.*--time day"):
        read(frame.assign(batch=np.arange(N_ROWS) % 15), group="batch")


def test_a_panel_is_told_its_two_ways(kbench):
    drifting(month=np.arange(N_ROWS) // 50, who=np.arange(N_ROWS) % 50).to_csv("p.csv", index=False)
    refusal = kbench("run", "p.csv", "--time", "month", "--group", "who", status=2).err
    assert "later rows of known groups" in refusal and "new groups" in refusal


def test_test_rows_must_come_after_the_training_rows(kbench):
    frame, options = drifting(day=DAYS.strftime("%Y-%m-%d")), ["train.csv", "--test", "test.csv"]

    def split(is_test):
        frame[~is_test].to_csv("train.csv", index=False)
        frame[is_test].to_csv("test.csv", index=False)

    split(frame.index % 5 == 2)
    refusal = kbench("run", *options, "--time", "day", status=2).err
    assert "test.csv, line 2 is tested, but is earlier" in refusal
    assert "the time order is ignored" in kbench("inspect", *options).out
    Path("splits.txt").write_text(" ".join(map(str, range(100, 400))))
    dataset = {"path": "train.csv", "time": "day", "evaluation": {"splits": "splits.txt"}}
    assert "train.csv, line 2 is tested" in kbench.run({"datasets": [dataset]}, status=2).err
    split(frame.index >= 500)
    assert "ignored" not in kbench("inspect", *options, "--time", "day").out


@pytest.mark.parametrize("seed", range(5))
def test_tuning_tests_a_class_that_has_not_been_seen_lately_and_never_trains_on_the_future(seed):
    rng = np.random.default_rng(seed)
    times, groups = rng.integers(100, size=400), rng.integers(2000, size=400)
    y = (rng.random(400) < 0.2) * (times < 40) * 1
    folds = forward_folds(times, y, groups, 5)
    assert sum(y[test].sum() for _, test in folds) >= y.sum() / 2
    for train, test in folds:
        assert times[train].max() < times[test].min() and y[train].any()
        assert not set(groups[train]) & set(groups[test])


@pytest.mark.parametrize(
    "format",
    [
        *("%Y%m%d %H%M", "%Y%m%d-%H%M%S", "%a %b %d %H:%M:%S +0000 %Y", "%H:%M %d-%m-%Y"),
        *("%m/%d/%Y %I:%M%p", "%m/%d/%Y %I %p", "%Y/%m/%d %H", "%d/%m/%YT%H:%M:%S"),
        *("%a %b %d %H:%M:%S UTC %Y", "%Y-%m-%d %H:%M:%S UTC", "%Y-%m-%d %I:%M %p"),
        *("%Y-%m-%d %H:%M:%S,123", "%H:%M %d-%m-%y", "%Y-%m-%dT%H:%M:%S+01:00", "%d %B %Y %H:%M"),
    ],
)
def test_times_of_day_keep_their_order_in_any_spelling(format):
    times = pd.date_range("2021-06-01", periods=900, freq="29h")
    spellings, codes = np.unique(times.strftime(format), return_inverse=True)
    (reading,), problem, _ = read_timeline(codes * 1.0, spellings.tolist())
    assert problem is None and (np.diff(reading) > 0).all()
