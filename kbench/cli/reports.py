"""kbench report and kbench compare"""

from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kbench.cli.common import (
    Format,
    FormatOption,
    Output,
    choose_format,
    emit,
    open_run,
    protect,
    split_list,
)
from kbench.support.progress import note

if TYPE_CHECKING:
    from kbench.runs.store.summary import Run

Methods = Annotated[list[str] | None, typer.Option(metavar="A,B", help="Only these methods.")]
Datasets = Annotated[list[str] | None, typer.Option(metavar="A,B", help="Only these data sets.")]
Runs = Annotated[
    list[Path] | None,
    typer.Argument(metavar="[RUN]...", help="Runs' folders; left out, the latest."),
]
Baseline = Annotated[
    str | None, typer.Option(metavar="METHOD", help="Compare each method with this one.")
]
TABLES = (
    "summary, own, paper, error, balanced, ranking, published, time, size, probability, classes, "
    "confusion, settings, splits, datasets, protocol, checks; or all."
)


class FigureFormat(StrEnum):
    pdf = "pdf"
    svg = "svg"
    png = "png"


def _open(runs: list[Path] | None) -> list["Run"]:
    return list(map(open_run, runs)) if runs else [open_run(None)]


def report(
    runs: Runs = None,
    format: FormatOption = None,
    output: Output = None,
    tables: Annotated[list[str] | None, typer.Option(metavar="A,B", help=TABLES)] = None,
    methods: Methods = None,
    datasets: Datasets = None,
    baseline: Baseline = None,
    accuracy: Annotated[bool, typer.Option("--accuracy", help="Show accuracy, not error.")] = False,
    figures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write the figures here.")
    ] = None,
    figure_format: Annotated[
        FigureFormat, typer.Option(help="The figures' file type.")
    ] = FigureFormat.pdf,
) -> None:
    """Tables and figures of a stored run, or of several as one."""
    from kbench.report.document import Picture
    from kbench.report.formats import results_table
    from kbench.report.statistics.merging import merged
    from kbench.report.tables import View, build_report, usual_tables

    opened = _open(runs)
    stored = merged(opened).select(split_list(methods), split_list(datasets))
    protect(output, *(run.folder for run in opened))
    format = choose_format(format, output)
    document = build_report(
        stored, split_list(tables) or usual_tables(stored), View(accuracy, baseline)
    )
    if format == Format.csv and not tables:
        document = replace(document, parts=[results_table(document)])
    if format == Format.html or figures:
        from kbench.report.figures.drawing import draw_all
    if format == Format.html:
        pictures = [
            Picture(each.title, each.content, not at)
            for at, each in enumerate(draw_all(stored, "svg"))
        ]
        document = replace(document, pictures=pictures)
    if figures:
        figures.mkdir(parents=True, exist_ok=True)
        for name, _, content in (drawings := draw_all(stored, figure_format.value)):
            protect(path := figures / f"{name}.{figure_format}", stored.folder)
            path.write_bytes(content)
        note(f"wrote {len(drawings)} figures to {figures}")
    emit(document, format, output)


def compare(
    runs: Runs = None,
    metric: Annotated[
        str | None,
        typer.Option(metavar="M", help="Any result field; by default the run's metric."),
    ] = None,
    baseline: Baseline = None,
    format: FormatOption = None,
    output: Output = None,
) -> None:
    """Rank the methods, and test whether their differences are real."""
    from kbench.report.compare import build_comparison

    stored = _open(runs)
    protect(output, *(run.folder for run in stored))
    emit(build_comparison(stored, metric, baseline), choose_format(format, output), output)
