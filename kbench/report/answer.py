"""One data set's results, with a row for each method: on one screen, or with every metric."""

from collections.abc import Iterator, Sequence

from kbench.report.conclusion import advice
from kbench.report.departures import departure_notes
from kbench.report.document import Entry, Parts, Passage, Table, heading
from kbench.report.rare import RARE_METRICS, RareClass
from kbench.report.scores import (
    WORSE,
    caption,
    cost_notes,
    estimate,
    gap_legend,
    missing_entry,
    plain_column,
    protocol_notes,
)
from kbench.report.statistics.checks import objections
from kbench.report.statistics.gaps import gaps_to_best
from kbench.report.statistics.recommendation import budget_of, recommend, usable_metric
from kbench.report.treatment import treatment_notes
from kbench.runs.store.measures import FIT_SECONDS, MODEL_BYTES, PREDICT_SECONDS, TUNE_SECONDS
from kbench.runs.store.summary import Result, Run, distinct, having
from kbench.tuning.metrics import PRECISION, RECALL, Measure

COSTS = {"size": MODEL_BYTES, "tune": TUNE_SECONDS, "fit": FIT_SECONDS, "predict": PREDICT_SECONDS}
MOST_ROWS = 12
SCREEN_COLUMNS = 76
ATTENTION_LINES = 8


def answer(run: Run, accuracy: bool, is_brief: bool) -> Parts:
    """For a run with one row of results."""
    results, parts = run.results, Parts()
    if sentences := list(advice(results, run.manifest.max_bytes)):
        parts.append(Passage("What to use", sentences))
    parts.append(_method_table(run, accuracy, is_brief))
    return parts + attention(run, is_brief, results[0].data.cautions)


def attention(run: Run, is_brief: bool, cautions: Sequence[str] = ()) -> Parts:
    found = [f"{path} is damaged; run the config again." for path in run.damaged]
    found += [*(f"{each}." for each in cautions), *objections(run.results)]
    found = distinct([*(each for each in found if each.startswith("Missing")), *found])
    return (
        [Passage("What needs attention", [*_fitting(found)] if is_brief else found)]
        if found
        else []
    )


def _in_order(run: Run) -> tuple[list[Result], Result | None]:
    """The best first and the unfinished last; and the one that is recommended."""
    metric, pick = (
        usable_metric(run.results),
        recommend(run.results, budget_of(run.manifest.max_bytes)),
    )
    scored = sorted(having(run.results, metric), key=lambda result: result.loss(metric))
    return scored + [r for r in run.results if not r.has(metric)], pick and pick.result


def _place(pick: Result | None, results: Sequence[Result]) -> int | None:
    return next((at for at, result in enumerate(results) if result is pick), None)


def _method_table(run: Run, accuracy: bool, is_brief: bool) -> Table:
    (results, pick), metric = _in_order(run), usable_metric(run.results)
    shown = [r for at, r in enumerate(results) if not is_brief or at < MOST_ROWS or r is pick]
    worse = [column for column, gap in gaps_to_best(results, metric).items() if gap.is_worse]
    costs, columns = COSTS, dict[str, list[Entry]]()
    if rare := RareClass.of(results):
        for each in RARE_METRICS:
            if each is not metric or results[0].data.positive != rare.position:
                title = f"its {each.title}" if each is metric else each.title
                columns[title] = [rare.entry(result, each) for result in shown]
        costs = {"size": MODEL_BYTES} if is_brief else COSTS  # a screen has no room for the times
    columns |= {name: plain_column(shown, cost) for name, cost in costs.items()}

    def row(result: Result, *further: Entry) -> list[Entry]:
        if not result.has(metric):
            return [Entry(result.column), missing_entry(result), *[Entry("")] * (1 + len(further))]
        score, span = estimate(result, metric, accuracy)
        text = score.text + WORSE if result.column in worse else score.text
        score = Entry(text, score.value, _is_best(result, results, metric))
        return [Entry(result.column), score, span, *further]

    notes = gap_legend({WORSE for result in shown if result.column in worse}, None)
    notes += [rare.note(list(columns)[: -len(costs)])] if rare else []
    notes += cost_notes(shown, *costs.values()) + protocol_notes(results)
    notes += treatment_notes(results) + departure_notes(results)
    if len(shown) < len(results):
        notes.append(f"kbench report has {len(results) - len(shown)} more.")
    name = heading(metric, accuracy, capital=False)
    return Table(
        f"{heading(metric, accuracy)} on {results[0].row}, scored on {results[0].data.description}",
        ["method", name.removeprefix("test ").removesuffix(" (%)"), "95% interval", *columns],
        list(map(row, shown, *columns.values(), strict=True)),
        notes,
        is_whole=True,
        caption=caption(f"the {name}, the size and the times", results),
        recommended=_place(pick, shown),
    )


def measures_table(run: Run, title: str, measures: Sequence[Measure], accuracy: bool) -> Table:
    """A column for each of these measures that some result has."""
    results, pick = _in_order(run)
    measures = [measure for measure in measures if having(results, measure)] or measures[:1]
    rows = [[Entry(result.column)] for result in results]
    for measure in measures:
        for row, result, entry in zip(
            rows, results, plain_column(results, measure, accuracy), strict=True
        ):
            row.append(entry._replace(best=_is_best(result, results, measure)))
    notes = cost_notes(results, *measures) + protocol_notes(results)
    if {RECALL, PRECISION} & set(measures):
        notes += _class_of_interest_notes(results)
    return Table(
        f"{title} on {results[0].row}",
        ["method", *(heading(measure, accuracy, capital=False) for measure in measures)],
        rows,
        notes,
        caption=caption(f"the {title.lower()}", results),
        recommended=_place(pick, results),
    )


def _class_of_interest_notes(results: Sequence[Result]) -> list[str]:
    positive, classes = results[0].predictions[0].positive, results[0].data.classes
    whose = "means over the classes" if positive is None else f"for the class {classes[positive]}"
    return [f"Recall, precision and the measures that follow from them are {whose}."]


def _is_best(result: Result, results: Sequence[Result], measure: Measure) -> bool:
    losses = [each.loss(measure) for each in having(results, measure)]
    return len(losses) > 1 and result.has(measure) and result.loss(measure) == min(losses)


def _fitting(sentences: list[str]) -> Iterator[str]:
    room = ATTENTION_LINES
    for at, sentence in enumerate(sentences):
        room -= 1 + len(sentence) // (SCREEN_COLUMNS - 8)  # wrapping wastes some
        if room < 0 and at:
            yield f"kbench report has {len(sentences) - at} more."
            return
        yield sentence
