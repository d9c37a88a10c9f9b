"""A document on a terminal: wide tables are split rather than squeezed."""

import io

from rich import box
from rich.console import Console
from rich.table import Column
from rich.table import Table as Grid
from rich.text import Text

from kbench.report.document import Document, Entry, Table
from kbench.support.text import printable


def print_document(document: Document, console: Console) -> None:
    for part in document.parts:
        for panel in _fitted(part, console.width) if isinstance(part, Table) else [part]:
            console.print(Text(printable(panel.title), "bold"))
            if isinstance(panel, Table):
                console.print(_grid(panel))
                _print_bullets(panel.notes, "dim", console)
            else:
                _print_bullets(panel.sentences, "", console)
            console.print()


def _print_bullets(items: list[str], style: str, console: Console) -> None:
    bullets = Grid.grid("", Column(overflow="fold"), padding=(0, 1))
    for item in items:
        bullets.add_row("-", Text(printable(item)), style=style)
    if items:
        console.print(bullets)


def _fitted(table: Table, width: int) -> list[Table]:
    return table.panels(width + 2, 2 + table.has_best)


def plain_text(document: Document) -> str:
    text = io.StringIO()
    print_document(document, Console(file=text, width=100))
    return text.getvalue()


def _grid(table: Table) -> Grid:
    grid = Grid(
        box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True, header_style=""
    )
    mark = table.has_best
    for j, name in enumerate(table.header):
        if table.is_numeric(j):
            grid.add_column(Text(printable(name)), justify="right", width=table.width(j) + mark)
        else:
            grid.add_column(Text(printable(name)), overflow="fold")

    def field(entry: Entry) -> Text:
        return Text("*" * entry.best + printable(entry.text), "bold green" * entry.best)

    for at, row in enumerate(table.rows):
        if at == len(table.rows) - table.closing_rows:
            grid.add_row()
        grid.add_row(*map(field, row))
    return grid
