"""Our figures beside published ones, with a verdict on each."""

import math
from typing import Any

from kbench.report.document import Entry, Parts, Table, show
from kbench.results.summary import METRICS, Result, Run, distinct

MEASURES = ("error", "accuracy", "vectors", "fit_seconds")
VERDICTS = "'agrees': within two binomial standard errors, or 10% for vectors; times get no verdict"
STANDINGS = {
    "read": "read: legible in the source",
    "restored": "restored: recalled where the copy consulted was damaged; not checked against print",
}


def published_table(run: Run, accuracy: bool) -> Parts:
    rows, sources, notes = [], [], []
    for result in run.results:
        at = next(iter(result.sweep.values()), result.per_class)
        identity = result.dataset, result.method, at
        for figure in run.manifest["published"]:
            if (figure["dataset"], figure["method"], figure["at"]) != identity:
                continue
            rows += [_row(result, figure, name) for name in MEASURES if figure[name] is not None]
            sources.append(f"Published: {figure['source']}")
            notes.append(STANDINGS.get(figure["standing"]) or f"doubtful: {figure['reason']}")
            if result.data["protocol"] == "best-cv":
                notes.append("best-cv is optimistic, for the paper and for us")
    if not rows:
        return []
    header = ["data set", "method", "measure", "ours", "published", "standing", "verdict"]
    notes = distinct([*sources, *notes, VERDICTS])
    return [Table("Against the published figures", header, rows, notes, keys=3)]


def _row(result: Result, figure: dict[str, Any], measure: str) -> list[Entry]:
    theirs, is_rate = figure[measure], measure in ("error", "accuracy")
    if not result.scores("error" if is_rate else measure):
        ours, verdict = Entry(result.status), "-"
    else:
        ours, verdict = (_judge_rate if is_rate else _judge_cost)(result, measure, theirs)
    return [
        *map(Entry, (result.row, result.column, f"{measure}, %" if is_rate else METRICS[measure])),
        ours,
        Entry(f"{theirs:g}" if is_rate else show(measure, theirs), theirs),
        *map(Entry, (figure["standing"], verdict)),
    ]


def _judge_rate(result: Result, measure: str, theirs: float) -> tuple[Entry, str]:
    error, their_error = result["error"], theirs / 100 if measure == "error" else 1 - theirs / 100
    value, rate = 100 * (error if measure == "error" else 1 - error), (error + their_error) / 2
    ours = Entry(f"{value:.2f}", value)
    if abs(error - their_error) <= 2 * math.sqrt(rate * (1 - rate) / result.rows_tested):
        return ours, "agrees"
    return ours, "better" if error < their_error else "worse"


def _judge_cost(result: Result, measure: str, theirs: float) -> tuple[Entry, str]:
    ours = Entry(show(measure, result[measure]), result[measure])
    if measure != "vectors":
        return ours, "-"
    if abs(result[measure] - theirs) <= 0.1 * theirs:
        return ours, "agrees"
    return ours, "fewer" if result[measure] < theirs else "more"
