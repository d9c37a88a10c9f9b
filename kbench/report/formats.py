"""A document as text, in each format."""

import base64
import csv
import io
import re
from collections.abc import Callable
from pathlib import Path

from kbench.report.document import Document, Entry, Table
from kbench.report.latex import latex
from kbench.support.files import to_strict_json
from kbench.support.text import inert, printable


def markdown(document: Document) -> str:
    def escape(text: str) -> str:
        text = re.sub(r"[\\`*\[\]|$~#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))
        return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")

    def line(fields: list[str]) -> str:
        return f"| {' | '.join(fields)} |"

    blocks = [f"# {escape(document.title)}"]
    for part in document.parts:
        blocks.append(f"## {escape(part.title)}")
        if isinstance(part, Table):
            rules = ["---:" if part.is_numeric(j) else "---" for j in range(len(part.header))]
            rows = [
                [f"**{escape(e.text)}**" if e.best else escape(e.text) for e in row]
                for row in part.rows
            ]
            blocks.append("\n".join(map(line, [list(map(escape, part.header)), rules, *rows])))
        if items := part.notes if isinstance(part, Table) else part.sentences:
            blocks.append("\n".join(f"- {escape(item)}" for item in items))
    return "\n\n".join(blocks) + "\n"


def html(document: Document) -> str:
    from jinja2 import Environment

    environment = Environment(
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    template = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    return environment.from_string(template).render(document=document) + "\n"


def results_table(document: Document) -> Table:
    """One row per result with its figures unrounded: what a CSV holds unless tables are named."""

    def entry(value: object) -> Entry:
        if isinstance(value, list | dict):
            return Entry(to_strict_json(value))
        return Entry("" if value is None else str(value))

    results = document.data["results"]
    header = [name for name in results[0] if name != "splits"]
    rows = [[entry(result[name]) for name in header] for result in results]
    return Table("Results", header, rows)


def comma_separated(document: Document) -> str:
    tables = [part for part in document.parts if isinstance(part, Table)]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for at, table in enumerate(tables):
        rows = [table.header, *([entry.text for entry in row] for row in table.rows)]
        if len(tables) > 1:
            rows = [*([[]] if at else []), [table.title], *rows, *([note] for note in table.notes)]
        writer.writerows([inert(field) for field in row] for row in rows)
    return text.getvalue()


def json(document: Document) -> str:
    tables = [
        {
            "title": t.title,
            "header": t.header,
            "rows": [[e.text for e in row] for row in t.rows],
            "notes": t.notes,
        }
        for t in document.parts
        if isinstance(t, Table)
    ]
    return to_strict_json({**document.data, "tables": tables}, indent=1) + "\n"


def terminal(document: Document) -> str:
    from kbench.report.terminal import plain_text

    return plain_text(document)


RENDERERS: dict[str, Callable[[Document], str]] = {
    "terminal": terminal,
    "markdown": markdown,
    "latex": latex,
    "html": html,
    "csv": comma_separated,
    "json": json,
}
