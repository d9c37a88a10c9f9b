"""Our figures beside published ones, with a verdict on each."""

import math
from typing import Any

from kbench.analysis.results import METRICS, Result, Run, distinct
from kbench.report.document import Entry, Passage, Table, show

STANDINGS = {
    "read": "read: legible in the source",
    "restored": "restored: recalled where the copy consulted was damaged; not checked against print",
}


def published_table(run: Run, accuracy: bool) -> list[Table | Passage]:
    rows = []
    notes: list[str] = []
    for result in run.results:
        at = next(iter(result.sweep.values()), result.per_class)
        for figure in run.manifest["published"]:
            if (figure["dataset"], figure["method"], figure["at"]) != (
                result.dataset,
                result.method,
                at,
            ):
                continue
            is_best_cv = result.data["protocol"] == "best-cv"
            names = [Entry(result.row), Entry(result.column)]
            for measure in ("error", "accuracy", "vectors", "fit_seconds"):
                if figure[measure] is not None:
                    rows.append([*names, *_beside(result, figure, measure)])
            notes.insert(0, f"Published: {figure['source']}")
            notes.append(STANDINGS.get(figure["standing"]) or f"doubtful: {figure['reason']}")
            notes += ["best-cv is optimistic, for the paper and for us"] * is_best_cv
    notes.append(
        "'agrees': within two binomial standard errors, or 10% for vectors; times get no verdict"
    )
    header = ["data set", "method", "measure", "ours", "published", "standing", "verdict"]
    return (
        [Table("Against the published figures", header, rows, distinct(notes), keys=3)]
        if rows
        else []
    )


def _beside(result: Result, figure: dict[str, Any], measure: str) -> list[Entry]:
    theirs, is_rate = figure[measure], measure in ("error", "accuracy")
    name = f"{measure}, %" if is_rate else METRICS[measure]
    published = Entry(f"{theirs:g}" if is_rate else show(measure, theirs), theirs)
    if (mean := result.mean("error" if is_rate else measure)) is None:
        return [Entry(name), Entry(result.status), published, Entry(figure["standing"]), Entry("-")]
    if is_rate:
        their_error = theirs / 100 if measure == "error" else 1 - theirs / 100
        rows = min(result.data["n_rows"], sum(split["n_test"] for split in result.splits))
        rate = (mean + their_error) / 2
        agrees = abs(mean - their_error) <= 2 * math.sqrt(rate * (1 - rate) / rows)
        verdict = "agrees" if agrees else "better" if mean < their_error else "worse"
        value = 100 * (mean if measure == "error" else 1 - mean)
        ours = Entry(f"{value:.2f}", value)
    else:
        verdict = (
            "agrees" if abs(mean - theirs) <= 0.1 * theirs else "fewer" if mean < theirs else "more"
        )
        verdict, ours = (
            verdict if measure == "vectors" else "-",
            Entry(show(measure, mean), mean),
        )
    return [Entry(name), ours, published, Entry(figure["standing"]), Entry(verdict)]
