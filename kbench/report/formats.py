"""A document as markdown, LaTeX, HTML, CSV or JSON."""

import base64
import csv
import io
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from kbench.report.document import Document, Entry, Passage, Table
from kbench.store import to_json
from kbench.text import inert, printable

LATEX = {
    **{char: f"\\{char}" for char in "&%$#_{}"},
    **{char: f"{{{char}}}" for char in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "±": r"$\pm$",
    "†": r"\dag{}",
    "‡": r"\ddag{}",
}
LATEX_CHARACTERS, LATEX_ROWS = 78, 36  # what a page of the article class holds in small type


def markdown(document: Document) -> str:
    def escape(text: str) -> str:
        text = re.sub(r"[\\`*\[\]|$~#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))
        return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")

    def line(cells: list[str]) -> str:
        return f"| {' | '.join(cells)} |"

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


def _tex(text: str) -> str:
    return "".join(LATEX.get(char, char) for char in printable(text)).replace("--", "-{}-")


def _tex_table(table: Table) -> str:
    columns = range(len(table.header))
    widths = [max(table.width(j), len(table.header[j])) for j in columns]
    spare = LATEX_CHARACTERS - sum(widths) - 2 * len(widths)
    kinds = ["r" if table.is_numeric(j) else "l" for j in columns]
    if spare < 0 and (texts := [j for j in columns if kinds[j] == "l" and table.width(j) > 24]):
        for j in texts:
            kinds[j] = (
                f"p{{{max(18, widths[j] + spare // len(texts)) / LATEX_CHARACTERS:.2f}\\linewidth}}"
            )

    def head(j: int) -> str:
        words = table.header[j].split() if spare < 0 else [table.header[j]]
        stacked = "\\\\".join(map(_tex, words))
        return (
            f"\\shortstack[{kinds[j][0].replace('p', 'l')}]{{{stacked}}}"
            if len(words) > 1
            else stacked
        )

    rows = [
        [f"\\textbf{{{_tex(e.text)}}}" if e.best else _tex(e.text) for e in row]
        for row in table.rows
    ]
    caption = ". ".join(map(_tex, [table.title, *table.notes]))
    return "\n".join(
        [
            "\\begin{table}[htbp]\n\\centering\\small\\setlength{\\tabcolsep}{4pt}",
            f"\\caption{{{caption}.}}",
            f"\\begin{{tabular}}{{{''.join(kinds)}}}\n\\toprule",
            " & ".join(map(head, columns)) + " \\\\\n\\midrule",
            *(" & ".join(row) + " \\\\" for row in rows),
            "\\bottomrule\n\\end{tabular}\n\\end{table}",
        ]
    )


def latex(document: Document) -> str:
    blocks, floats = ["% Needs \\usepackage{booktabs}."], 0
    for part in document.parts:
        if isinstance(part, Passage):
            blocks.append(
                f"\\paragraph{{{_tex(part.title)}}}\n" + "\n".join(map(_tex, part.sentences))
            )
            continue
        for panel in part.panels(LATEX_CHARACTERS, 2):
            step = LATEX_ROWS // (
                2 if any(panel.width(j) > 40 for j in range(len(panel.header))) else 1
            )
            for first in range(0, len(panel.rows), step):
                floats += 1  # LaTeX can hold back only so many
                flush = "\n\\clearpage" if floats % 16 == 0 else ""
                blocks.append(
                    _tex_table(replace(panel, rows=panel.rows[first : first + step])) + flush
                )
    return "\n\n".join(blocks) + "\n"


def html(document: Document) -> str:
    from jinja2 import Environment

    environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    page = environment.from_string(
        Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    )
    pictures = [(title, base64.b64encode(svg).decode()) for title, svg in document.pictures]
    return page.render(document=document, pictures=pictures) + "\n"


def results_table(document: Document) -> Table:
    """One row per result with its figures unrounded: what a CSV holds unless tables are named."""

    def entry(value: object) -> Entry:
        return Entry(
            ""
            if value is None
            else to_json(value)
            if isinstance(value, list | dict)
            else str(value)
        )

    results = document.data["results"]
    header = [name for name in results[0] if name != "splits"]
    return Table(
        "Results", header, [[entry(result[name]) for name in header] for result in results]
    )


def comma_separated(document: Document) -> str:
    tables = [part for part in document.parts if isinstance(part, Table)]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for at, table in enumerate(tables):
        rows = [table.header, *([entry.text for entry in row] for row in table.rows)]
        if len(tables) > 1:
            rows = [*([[]] if at else []), [table.title], *rows, *([note] for note in table.notes)]
        writer.writerows([inert(cell) for cell in row] for row in rows)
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
    return to_json({**document.data, "tables": tables}, indent=1) + "\n"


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
