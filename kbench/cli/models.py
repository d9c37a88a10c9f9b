"""kbench export, kbench explain and kbench predict"""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kbench.cli.common import (
    Format,
    FormatOption,
    Output,
    RunFolder,
    choose_format,
    emit,
    open_run,
    protect,
)
from kbench.cli.reading import Header, Sheet
from kbench.support.errors import FitError, InputError, unknown
from kbench.support.progress import note
from kbench.support.text import printable

if TYPE_CHECKING:
    from kbench.runs.store.summary import Run

Dataset = Annotated[str | None, typer.Option(metavar="NAME", help="Needed if the run has several.")]
Method = Annotated[str | None, typer.Option(metavar="NAME", help="By default the recommended one.")]


def export(
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="MODEL", help="The file to write: .npz, .c or .onnx."
        ),
    ],
    run: RunFolder = None,
    dataset: Dataset = None,
    method: Method = None,
    smallest: Annotated[
        bool,
        typer.Option("--smallest", help="The fewest bytes among those that could be the best."),
    ] = False,
    max_vectors: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The best model within this size.")
    ] = None,
    max_bytes: Annotated[
        str | None, typer.Option(metavar="N", help="The best model within this size, such as 8kB.")
    ] = None,
    recall: Annotated[
        float | None, typer.Option(metavar="R", help="Find this share of the class of interest.")
    ] = None,
    precision: Annotated[
        float | None, typer.Option(metavar="P", help="Be right this often in naming that class.")
    ] = None,
) -> None:
    """Refit a method on all rows, and write it for Python, C or ONNX."""
    from kbench.export import writing
    from kbench.report.statistics import recommendation
    from kbench.runs.config.schema import parse_bytes
    from kbench.runs.store.measures import MODEL_BYTES, VECTORS
    from kbench.tuning.recipe import Goal

    asked = {"recall": recall, "precision": precision}
    goals = [Goal(name, least) for name, least in asked.items() if least is not None]
    if len(goals) > 1 or not all(0 < goal.least < 1 for goal in goals):
        raise InputError("give either --recall or --precision, above 0 and below 1, such as 0.9")
    stored = open_run(run)
    protect(output, stored.folder)
    results = stored.finished_on(dataset, method)
    budget = parse_bytes(max_bytes) or _runs_budget(stored, method)
    sizes = {VECTORS: max_vectors, MODEL_BYTES: budget}
    limits = [recommendation.Limit(cost, most) for cost, most in sizes.items() if most]
    choose = recommendation.smallest if smallest else recommendation.recommend
    for line in writing.export(
        stored, results, output, limits, choose, goals[0] if goals else None
    ):
        print(printable(line))


def _runs_budget(stored: Run, method: str | None) -> int | None:
    """It limits what kbench recommends, but not a method that the user names."""
    return None if method else stored.manifest.max_bytes


def explain(
    run: RunFolder = None,
    dataset: Dataset = None,
    method: Method = None,
    metric: Annotated[str | None, typer.Option(metavar="M", help="By default the run's.")] = None,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="How many to show of each.")] = 15,
    rows: Annotated[bool, typer.Option("--rows", help="Only the wrong rows, also in CSV.")] = False,
    format: FormatOption = None,
    output: Output = None,
) -> None:
    """Show which columns matter, and which rows look mislabelled."""
    from kbench.report.explanation import build_explanation
    from kbench.report.statistics.recommendation import budget_of, recommend, usable_metric
    from kbench.runs.reloading import all_rows, blend_recipe_of
    from kbench.tuning import importance
    from kbench.tuning.metrics import METRICS
    from kbench.tuning.sample import Sample

    stored, format = open_run(run), choose_format(format, output)
    protect(output, stored.folder)
    if metric and metric not in METRICS:
        raise InputError(unknown("metric", metric, METRICS))
    results = stored.finished_on(dataset, method)
    budget = budget_of(_runs_budget(stored, method))
    pick = recommend(results, budget) or recommend(results)
    result = pick.result if pick else results[0]
    data, measure = all_rows(stored, result), METRICS[metric] if metric else usable_metric(results)
    try:
        found = importance.explain(blend_recipe_of(stored, result), Sample.of(data), measure)
    except FitError as error:
        raise InputError(f"{result.column} cannot be explained: {error}") from error
    is_for_programs = format in (Format.csv, Format.json)
    document = build_explanation(
        result.column, data, found, measure, None if is_for_programs else top
    )
    if rows or format == Format.csv:
        document = replace(document, parts=[document.parts[-1 if rows else 0]])
    emit(document, format, output)


def predict(
    model: Annotated[Path, typer.Argument(help="A file from kbench export.")],
    datafile: Annotated[Path, typer.Argument(help="The rows to label.")],
    proba: Annotated[bool, typer.Option("--proba", help="Add each class's probability.")] = False,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Copy this column to the output.")
    ] = None,
    header: Header = None,
    sheet: Sheet = None,
    output: Output = None,
) -> None:
    """Label a file's rows, as CSV."""
    from kbench.data.readers.datafile import Expected
    from kbench.export.file import load_model
    from kbench.export.predict import predict_file
    from kbench.support.files import replacing

    loaded, asked = load_model(model), Expected(header=header, sheet=sheet)
    protect(output, model, datafile)
    if output is None:
        predict_file(loaded, datafile, sys.stdout, proba, keep or [], asked)
        return
    with replacing(output) as partial, partial.open("w", encoding="utf-8", newline="") as stream:
        count = predict_file(loaded, datafile, stream, proba, keep or [], asked)
    note(f"wrote {count:,} predictions to {output}")
