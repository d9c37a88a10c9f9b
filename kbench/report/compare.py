"""The document that `kbench compare` prints."""

from collections.abc import Sequence
from typing import Any

from kbench.report.baseline import baseline_column, baseline_sentences, baseline_table
from kbench.report.changes import changes
from kbench.report.conclusion import across, advice, recommendations, standing, within_each
from kbench.report.document import Document, Parts, Passage
from kbench.report.gap_tables import contenders_table, gap_table
from kbench.report.paper import standings
from kbench.report.statistics.checks import missing
from kbench.report.statistics.fields import all_fields
from kbench.report.statistics.merging import side_by_side
from kbench.report.statistics.ranking import Ranking
from kbench.report.statistics.recommendation import recommended_results, usable_metric
from kbench.report.treatment import treatment_notes
from kbench.runs.store.measures import find_measure
from kbench.runs.store.summary import Result, Run, final_rows, is_suite
from kbench.tuning.metrics import Measure

MOST_GAPS = 20  # of several data sets, on one screen


def build_comparison(
    runs: Sequence[Run], results: Sequence[Result], metric: str | None, baseline: str | None
) -> Document:
    """`results` are the runs' own, side by side, or some of them."""
    measure = find_measure(metric) if metric else usable_metric(results)
    baseline, max_bytes = (
        baseline and baseline_column(results, baseline),
        runs[0].manifest.max_bytes,
    )
    shows_gaps = len(final_rows(results)) == 1 or len(results) <= MOST_GAPS
    ranks = standings(results, measure, False, baseline)
    sentences = _conclusion(results, measure, baseline, max_bytes, shows_gaps)
    sentences += [] if ranks else treatment_notes(results)
    parts: Parts = [Passage("Conclusion", sentences or ["No result has this metric yet."]), *ranks]
    if baseline and shows_gaps:
        parts.append(baseline_table(results, measure, baseline))
    elif shows_gaps:
        parts.append(gap_table(results, measure))
    elif not (baseline or is_suite(results)):
        parts.append(contenders_table(results, measure))
    parts += changes(runs, results, measure)
    if failures := list(missing(results)):
        parts.append(Passage("What needs attention", failures))

    ranking, picks = (
        Ranking.of(results, measure),
        recommended_results(side_by_side(runs), max_bytes),
    )
    fields = all_fields(results, picks, measure)
    data: dict[str, Any] = {
        "metric": measure.name,
        "conclusion": sentences,
        "mean_ranks": ranking
        and dict(zip(ranking.methods, ranking.mean_ranks.tolist(), strict=True)),
        "could_be_best": ranking and ranking.contenders,
        "friedman_p": ranking and ranking.friedman_p,
        "results": [
            {"run": str(result.store.folder), **own}
            for result, own in zip(results, fields, strict=True)
        ],
    }
    return Document(" and ".join(run.name for run in runs), parts, data)


def _conclusion(
    results: Sequence[Result],
    measure: Measure,
    baseline: str | None,
    max_bytes: int | None,
    is_short: bool,
) -> list[str]:
    """A recommendation goes by the run's metric, so it is left out under any other."""
    (row, *others), recommends = final_rows(results).values(), measure is usable_metric(results)
    if baseline:
        return [*across(results, measure), *baseline_sentences(results, measure, baseline)]
    if not others:
        return list(advice(row, max_bytes) if recommends else standing(row, measure))
    sentences = [*across(results, measure), *within_each(results, measure)]
    return [*sentences, *(recommendations(results, max_bytes) if recommends and is_short else ())]
