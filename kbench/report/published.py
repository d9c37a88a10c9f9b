"""Our figures beside published ones, with a verdict on those that can be trusted."""

import math
from collections.abc import Iterator

from kbench.report.document import Entry, Parts, Table, show
from kbench.report.statistics.uncertainty import rows_tested
from kbench.runs.store.manifest import PublishedFigure
from kbench.runs.store.measures import FIT_SECONDS, VECTORS, Cost
from kbench.runs.store.summary import Result, Run, distinct
from kbench.tuning.metrics import ERROR

AGREES = "Rates agree within two binomial standard errors, and vectors within 10%."
NO_VERDICT = "A figure that is restored or doubtful gets no verdict."
STANDINGS = {
    "read": "A figure that is read is legible in the source.",
    "restored": "A restored figure was recalled where the copy was damaged, and is unchecked.",
}


def published_table(run: Run, accuracy: bool) -> Parts:
    rows, sources, notes, verdicts = [], [], [], []
    for result in run.results:
        at = next(iter(result.sweep.values()), result.per_class or result.train_size)
        identity = result.dataset, result.method, at
        for figure in run.manifest.published:
            if (figure.dataset, figure.method, figure.at) != identity:
                continue
            is_trusted = figure.standing == "read"
            for measure, ours, theirs, verdict in _judgements(result, figure):
                names = map(Entry, (result.row, result.column, measure))
                judged = figure.standing, verdict if is_trusted else "-"
                rows.append([*names, ours, theirs, *map(Entry, judged)])
            verdicts.append(AGREES if is_trusted else NO_VERDICT)
            sources.append(f"Published: {figure.source.removesuffix('.')}.")
            notes.append(STANDINGS.get(figure.standing) or f"Doubtful: {figure.reason}.")
            if result.data.is_optimistic:
                notes.append(
                    f"The protocol {result.data.protocol} is optimistic, for the paper and for us."
                )
    if not rows:
        return []
    header = ["data set", "method", "measure", "ours", "published", "standing", "verdict"]
    notes = distinct([*sources, *notes, *verdicts])
    sentence = "The table sets our figures beside the published ones."
    return [Table("Against the published figures", header, rows, notes, keys=3, caption=sentence)]


def _judgements(result: Result, figure: PublishedFigure) -> Iterator[tuple[str, Entry, Entry, str]]:
    """For each published measure: its name, our figure, theirs, and the verdict."""
    for name, theirs in ("error", figure.error), ("accuracy", figure.accuracy):
        if theirs is not None:
            ours, verdict = _judge_rate(result, theirs, is_accuracy=name == "accuracy")
            yield f"{name}, %", ours, Entry(f"{theirs:g}", theirs), verdict
    for cost, theirs in (VECTORS, figure.vectors), (FIT_SECONDS, figure.fit_seconds):
        if theirs is not None:
            ours, verdict = _judge_cost(result, cost, theirs)
            yield cost.title, ours, Entry(show(cost, theirs), theirs), verdict


def _judge_rate(result: Result, percent: float, is_accuracy: bool) -> tuple[Entry, str]:
    if (error := result.mean(ERROR)) is None:
        return Entry(result.status), "-"
    their_error = 1 - percent / 100 if is_accuracy else percent / 100
    value, rate = 100 * (1 - error if is_accuracy else error), (error + their_error) / 2
    ours = Entry(f"{value:.2f}", value)
    if abs(error - their_error) <= 2 * math.sqrt(rate * (1 - rate) / rows_tested(result)):
        return ours, "agrees"
    return ours, "better" if error < their_error else "worse"


def _judge_cost(result: Result, cost: Cost, theirs: float) -> tuple[Entry, str]:
    if (mean := result.mean(cost)) is None:
        return Entry(result.status), "-"
    ours = Entry(show(cost, mean), mean)
    if cost is not VECTORS:
        return ours, "-"
    if abs(mean - theirs) <= 0.1 * theirs:
        return ours, "agrees"
    return ours, "fewer" if mean < theirs else "more"
