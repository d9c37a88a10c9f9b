"""kbench report and kbench compare"""

from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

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
    split_list,
)
from kbench.progress import note

Methods = Annotated[list[str] | None, typer.Option(metavar="A,B", help="Only these methods.")]
Datasets = Annotated[list[str] | None, typer.Option(metavar="A,B", help="Only these data sets.")]
TABLES = (
    "error, balanced, published, time, size, probability, classes, settings, splits, "
    "datasets, protocol, checks; or all."
)


class FigureFormat(StrEnum):
    pdf = "pdf"
    svg = "svg"
    png = "png"


def report(
    run: RunFolder = None,
    format: FormatOption = None,
    output: Output = None,
    tables: Annotated[list[str] | None, typer.Option(metavar="A,B", help=TABLES)] = None,
    methods: Methods = None,
    datasets: Datasets = None,
    accuracy: Annotated[bool, typer.Option("--accuracy", help="Show accuracy, not error.")] = False,
    figures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write the figures here.")
    ] = None,
    figure_format: Annotated[
        FigureFormat, typer.Option(help="The figures' file type.")
    ] = FigureFormat.pdf,
) -> None:
    """Tables and figures of a stored run."""
    from kbench.report.document import Picture
    from kbench.report.formats import results_table
    from kbench.report.tables import USUAL, build_report

    stored = open_run(run).select(split_list(methods), split_list(datasets))
    protect(output, stored.folder)
    format = choose_format(format, output)
    document = build_report(stored, split_list(tables) or USUAL, accuracy)
    if format == Format.csv and not tables:
        document = replace(document, parts=[results_table(document)])
    if format == Format.html or figures:
        from kbench.report.figures import draw_all
    if format == Format.html:
        pictures = [Picture(drawn.title, drawn.content) for drawn in draw_all(stored, "svg")]
        document = replace(document, pictures=pictures)
    if figures:
        figures.mkdir(parents=True, exist_ok=True)
        for name, _, content in (drawings := draw_all(stored, figure_format.value)):
            protect(path := figures / f"{name}.{figure_format}", stored.folder)
            path.write_bytes(content)
        note(f"wrote {len(drawings)} figures to {figures}")
    emit(document, format, output)


def compare(
    runs: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[RUN]...", help="Runs' folders; left out, the latest."),
    ] = None,
    metric: Annotated[
        str | None,
        typer.Option(metavar="M", help="Any result field; by default the one tuned for."),
    ] = None,
    baseline: Annotated[
        str | None, typer.Option(metavar="METHOD", help="Give ratios against this method.")
    ] = None,
    format: FormatOption = None,
    output: Output = None,
) -> None:
    """Rank the methods, and test whether their differences are real."""
    from kbench.report.compare import build_comparison

    stored = list(map(open_run, runs)) if runs else [open_run(None)]
    protect(output, *(run.folder for run in stored))
    emit(build_comparison(stored, metric, baseline), choose_format(format, output), output)
