"""A data set's results on one screen: a table, what to use, and what needs attention."""

from collections.abc import Iterator, Sequence

from kbench.methods import MAIN, YARDSTICKS
from kbench.report.conclusion import figures_of
from kbench.report.departures import departure_notes
from kbench.report.document import Entry, Parts, Passage, Table, heading, show
from kbench.report.scores import estimate, geometry_notes, protocol_notes
from kbench.report.statistics.checks import objections
from kbench.report.statistics.comparison import tests_against_best
from kbench.report.statistics.uncertainty import smallest_good_enough, within
from kbench.runs.store.measures import FIT_SECONDS, MODEL_BYTES, PREDICT_SECONDS, TUNE_SECONDS
from kbench.runs.store.summary import Result, Run, best_of, distinct, having
from kbench.support.text import some
from kbench.tuning.metrics import ERROR, Metric

COSTS = {"size": MODEL_BYTES, "tune": TUNE_SECONDS, "fit": FIT_SECONDS, "predict": PREDICT_SECONDS}
KERNEL_METHODS = (*MAIN, "lssvm", "compact")
MOST_ROWS = 12
SCREEN_COLUMNS = 76
ATTENTION_LINES = 9


def usable_metric(results: Sequence[Result], metric: Metric) -> Metric:
    """A run without probabilities can be tuned for a metric that it does not store."""
    return metric if having(results, metric) else ERROR


def answer(run: Run) -> Parts:
    """For a run with one row of results."""
    results = run.results
    metric = usable_metric(results, run.metric)
    parts: Parts = [_method_table(results, metric)]
    if sentences := list(advice(results, metric, run.manifest.max_bytes)):
        parts.append(Passage("What to use", sentences))
    if concerns := [*results[0].data.cautions, *objections(results)]:
        failures = [each for each in concerns if each.startswith("Missing")]
        parts.append(
            Passage("What needs attention", list(_fitting(distinct([*failures, *concerns]))))
        )
    return parts


def _method_table(results: Sequence[Result], metric: Metric) -> Table:
    """A row for each method, the best first."""
    scored = sorted(having(results, metric), key=lambda result: result.loss(metric))
    rows = []
    for result in scored:
        score, span = estimate(result, metric)
        is_best = len(scored) > 1 and result.loss(metric) == scored[0].loss(metric)
        means = [(cost, result.mean(cost)) for cost in COSTS.values()]
        costs = [Entry("-" if mean is None else show(cost, mean), mean) for cost, mean in means]
        rows.append([Entry(result.column), score._replace(best=is_best), span, *costs])
    for result in results:
        if not result.scores(metric):
            status = result.status if result.failure else "-"
            rows.append([Entry(result.column), Entry(status), *[Entry("")] * (1 + len(COSTS))])
    notes = protocol_notes(results) + geometry_notes(results) + departure_notes(results)
    if len(rows) > MOST_ROWS:
        notes.append(f"kbench report has {len(rows) - MOST_ROWS} more")
    title = f"{heading(metric)} on {results[0].row}, scored on {results[0].data.description}"
    header = ["method", metric.title.removeprefix("test "), "95% interval", *COSTS]
    return Table(title, header, rows[:MOST_ROWS], notes, is_whole=True)


def advice(results: Sequence[Result], metric: Metric, max_bytes: int | None) -> Iterator[str]:
    if (best := best_of(results, metric)) is None:
        return
    tests = tests_against_best(results, metric)
    beaten = [column for column, test in tests.items() if test.is_significant]
    if (pick := recommended(results, metric, max_bytes)) is None:
        yield f"No model fits in {max_bytes:,} bytes."
    elif pick is best:
        fits = f" and fits in {max_bytes:,} bytes" if max_bytes else ""
        yield f"Use {figures_of(pick, metric)}: it is the best{fits}{_lead(beaten, len(tests))}."
    else:
        why = "the smallest within one standard error of the best"
        if max_bytes:
            why = f"the best that fits in {max_bytes:,} bytes"
        gap = "significant" if pick.column in beaten else "not significant"
        sureness = f"Its gap to {figures_of(best, metric)} is {gap}"
        yield f"Use {figures_of(pick, metric)}: it is {why}. {sureness}."
    rival = best_of((result for result in results if result.spec.method in KERNEL_METHODS), metric)
    if best.spec.method in YARDSTICKS and rival and best.loss(metric) < rival.loss(metric):
        how = "significantly" if rival.column in beaten else "but not significantly"
        rival_name = f"the best kernel method, {rival.column}"
        yield f"A yardstick wins here: {best.column} beats {rival_name}, {how}."


def _lead(beaten: list[str], n_tested: int) -> str:
    if not n_tested:
        return ", with nothing to test it against"
    if not beaten:
        return ", though no gap is significant"
    return f", significantly ahead of {'all others' if len(beaten) == n_tested else some(beaten)}"


def recommended(results: Sequence[Result], metric: Metric, max_bytes: int | None) -> Result | None:
    if max_bytes:
        return best_of(within(results, MODEL_BYTES, max_bytes), metric)
    return smallest_good_enough(results, metric)


def _fitting(sentences: list[str]) -> Iterator[str]:
    room = ATTENTION_LINES
    for at, sentence in enumerate(sentences):
        room -= 1 + len(sentence) // (SCREEN_COLUMNS - 8)  # wrapping wastes some
        if room < 0 and at:
            yield f"kbench report has {len(sentences) - at} more."
            return
        yield sentence
