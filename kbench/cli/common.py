"""Arguments and output that several commands share."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kbench.support.errors import InputError
from kbench.support.progress import note
from kbench.support.text import some

if TYPE_CHECKING:
    from kbench.report.document import Document
    from kbench.runs.store.summary import Run


class Format(StrEnum):
    terminal = "terminal"
    markdown = "markdown"
    latex = "latex"
    html = "html"
    csv = "csv"
    json = "json"


SUFFIXES = {
    ".md": Format.markdown,
    ".tex": Format.latex,
    ".html": Format.html,
    ".csv": Format.csv,
    ".json": Format.json,
}
NOT_TEXT = (".pdf", ".png", ".svg", ".docx", ".xlsx", ".xls", ".ods", ".parquet", ".gz", ".zip")

RunFolder = Annotated[
    Path | None, typer.Argument(metavar="[RUN]", help="A run's folder; left out, the latest.")
]
FormatOption = Annotated[
    Format | None,
    typer.Option("--format", help="By default terminal, or what --output's suffix implies."),
]
Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="FILE", help="Write here, not to standard output."),
]


def split_list(values: list[str] | None) -> list[str]:
    """An option may be repeated, or list its values with commas."""
    return [part.strip() for value in values or () for part in value.split(",") if part.strip()]


def open_run(folder: Path | None) -> Run:
    from kbench.runs.store.folders import find_runs
    from kbench.runs.store.summary import Run

    if folder is None:
        if not (runs := find_runs()):
            raise InputError("there is no run here yet; start with: kbench run quick")
        folder, *others = runs
        aside = f" (others: {some(list(map(str, others)))})" if others else ""
        note(f"using the latest run, {folder}{aside}")
    elif not folder.exists() and ("results" / folder).is_dir():
        folder = "results" / folder
    return Run.read(folder)


def choose_format(asked: Format | None, output: Path | None) -> Format:
    suffix = output.suffix.lower() if output else ""
    if suffix in NOT_TEXT:
        raise InputError(f"kbench cannot write {suffix}; use {', '.join(SUFFIXES)} or .txt")
    return asked or SUFFIXES.get(suffix, Format.terminal)


def protect(output: Path | None, *inputs: Path) -> None:
    """Refuse to write over what is read: these files or runs, or any run nearby. Make the folder."""
    from kbench.runs.store.folders import belongs_to_a_run

    if output is None:
        return
    if output.is_dir():
        raise InputError(f"{output} is a folder; name a file")
    if output.is_file() and (
        any(path.exists() and output.samefile(path) for path in inputs)
        or output.suffix in (".yaml", ".yml", ".py")  # kbench writes none of these
        or belongs_to_a_run(output, *inputs)
    ):
        raise InputError(f"{output} is an input; write to another file")
    output.parent.mkdir(parents=True, exist_ok=True)


def emit(document: Document, format: Format = Format.terminal, output: Path | None = None) -> None:
    from kbench.report.formats import RENDERERS
    from kbench.report.latex import needs_unicode_engine
    from kbench.support.files import replacing

    if format == Format.terminal and not output:
        from rich.console import Console

        from kbench.report.terminal import print_document

        print_document(document, Console())
        return
    text = RENDERERS[format](document)
    if format == Format.latex and needs_unicode_engine(text):
        note("some names need XeLaTeX or LuaLaTeX; pdflatex prints their code points instead")
    if output:
        with replacing(output) as partial:
            partial.write_text(text, encoding="utf-8")
        note(f"wrote {output}")
    else:
        sys.stdout.write(text)
