"""A document on a terminal: wide tables are split rather than squeezed."""

import io
from dataclasses import replace

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from kbench.report.document import Document, Entry, Parts, Table
from kbench.support.text import printable

MARKS = "*±•◦†‡"
BEST = "* is the best."


def print_document(document: Document, console: Console) -> None:
    has_legend, panels = False, Parts()
    for part in document.parts:
        if isinstance(part, Table) and part.has_best and not has_legend:
            part, has_legend = replace(part, notes=[BEST, *part.notes]), True
        panels += _fitted(part, console.width) if isinstance(part, Table) else [part]
    for at, panel in enumerate(panels):
        console.print(Text("\n" * bool(at) + printable(panel.title), "bold"))
        if isinstance(panel, Table):
            console.print(_grid(panel, console.width))
            _print_bullets(_legend_first(panel.notes), "dim", console)
        else:
            _print_bullets(panel.sentences, "", console)


def _legend_first(notes: list[str]) -> list[str]:
    """The notes that explain a mark share one line."""
    legend = [note for note in notes if note[0] in MARKS]
    return [*filter(None, [" ".join(legend)]), *(note for note in notes if note not in legend)]


def _print_bullets(items: list[str], style: str, console: Console) -> None:
    for item in items:
        for at, line in enumerate(Text(printable(item)).wrap(console, console.width - 2)):
            console.print(Text(("  " if at else "- ") + line.plain.rstrip(), style))


def _fitted(table: Table, width: int) -> list[Table]:
    return table.fewest_panels(width + 2, 2 + table.has_best)


def plain_text(document: Document) -> str:
    text = io.StringIO()
    print_document(document, Console(file=text, width=100))
    return text.getvalue()


def _grid(table: Table, room: int) -> Grid:
    grid = Grid(
        box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True, header_style=""
    )
    mark = table.has_best
    widths = [table.width(j) + mark for j in range(len(table.header))]
    unwrapped = list(map(max, widths, map(len, table.header), strict=True))
    if sum(unwrapped) + 2 * len(widths) <= room:
        widths = unwrapped
    for j, name in enumerate(table.header):
        if table.is_numeric(j):
            grid.add_column(Text(printable(name)), justify="right", width=widths[j])
        else:
            grid.add_column(Text(printable(name)), overflow="fold")

    def field(entry: Entry) -> Text:
        return Text("*" * entry.best + printable(entry.text), "bold green" * entry.best)

    for at, row in enumerate(table.rows):
        if at == len(table.rows) - table.closing_rows:
            grid.add_row()
        grid.add_row(*map(field, row))
    return grid
