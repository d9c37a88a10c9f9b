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
Caption = Annotated[str | None, typer.Option(metavar="TEXT", help="The first table's caption.")]
Label = Annotated[
    str | None, typer.Option(metavar="KEY", help="The first table's label in LaTeX or HTML.")
]
TABLES = (
    "summary, conclusion, own, paper, gaps, metrics, error, balanced, ranking, published, time, size, "
    "probability, classes, confusion, settings, splits, datasets, protocol, checks; or all."
)


class FigureFormat(StrEnum):
    pdf = "pdf"
    svg = "svg"
    png = "png"


def _open(runs: list[Path] | None) -> list[Run]:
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
    caption: Caption = None,
    label: Label = None,
    figures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write the figures here.")
    ] = None,
    figure_format: Annotated[
        FigureFormat, typer.Option(help="The figures' file type.")
    ] = FigureFormat.pdf,
    all_figures: Annotated[
        bool,
        typer.Option("--all-figures", help="Also each data set's confusion, search and so on."),
    ] = False,
) -> None:
    """Tables and figures of a stored run, or of several as one."""
    from kbench.report.document import Picture, captioned
    from kbench.report.formats import results_table
    from kbench.report.statistics.checks import missing
    from kbench.report.statistics.merging import merged
    from kbench.report.tables import View, build_report, report_data, usual_tables

    opened = _open(runs)
    stored = (whole := merged(opened)).select(split_list(methods), split_list(datasets))
    protect(output, *(run.folder for run in opened))
    format, names = choose_format(format, output), split_list(tables) or usual_tables(stored)
    document = captioned(build_report(stored, names, View(accuracy, baseline)), caption, label)
    if {"checks", "all"}.isdisjoint(names) and tables:
        for sentence in missing(stored.results):
            note(sentence)
    if format == Format.json or (format == Format.csv and not tables):
        document = replace(document, data=report_data(stored, whole))
    if format == Format.csv and not tables:
        document = replace(document, parts=[results_table(document)])
    if format == Format.html or figures:
        from kbench.report.figures.drawing import Detail, draw
    all_figures |= "all" in names
    if format == Format.html:
        drawings = draw(stored, "svg", Detail.EACH_DATASET if all_figures else Detail.DECIDING)
        document = replace(document, pictures=[Picture(title, svg) for _, title, svg in drawings])
    if figures:
        figures.mkdir(parents=True, exist_ok=True)
        all_figures |= len({result.dataset for result in stored.results}) == 1
        drawings = draw(
            stored, figure_format, Detail.EACH_DATASET if all_figures else Detail.WHOLE_RUN
        )
        for name, _, content in drawings:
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
    methods: Methods = None,
    datasets: Datasets = None,
    baseline: Baseline = None,
    caption: Caption = None,
    label: Label = None,
    format: FormatOption = None,
    output: Output = None,
) -> None:
    """Say which methods could be the best, and how large the gaps are."""
    from kbench.report.compare import build_comparison
    from kbench.report.document import captioned
    from kbench.report.statistics.merging import side_by_side
    from kbench.runs.store.summary import selected

    stored = _open(runs)
    protect(output, *(run.folder for run in stored))
    results = selected(side_by_side(stored), split_list(methods), split_list(datasets))
    document = captioned(build_comparison(stored, results, metric, baseline), caption, label)
    emit(document, choose_format(format, output), output)
