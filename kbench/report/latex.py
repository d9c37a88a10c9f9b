"""A document as LaTeX tables that fit a page."""

import re
from collections import Counter
from dataclasses import replace
from hashlib import sha256
from unicodedata import normalize

from kbench.report.document import Document, Entry, Passage, Table
from kbench.support.parallel import blocks
from kbench.support.text import printable

ESCAPES = {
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
    "•": r"$^\bullet$",
    "◦": r"$^\circ$",
    "†": r"\dag{}",
    "‡": r"\ddag{}",
}
# What pdflatex sets with no package loaded.
PDFLATEX_LETTERS = set(
    "ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜÝßàáâãäåæçèéêëìíîïñòóôõöøùúûüýÿ"
    "ĂăĆćČčĎďĚěĞğŁłŃńŇňŐőŒœŘřŚśŞşŠšŤťŮůŰűŹźŻżŽž°µ²³£€“”"
)
UNICODE_PREAMBLE = r"""% Some names need XeLaTeX or LuaLaTeX and a font that has their letters.
% pdflatex prints their code points instead.
\ifdefined\Umathcode\providecommand{\kbenchunicode}[2]{#1}
\else\providecommand{\kbenchunicode}[2]{{\tiny U+#2\,}}\fi"""
PAGE_CHARACTERS, PAGE_ROWS = 78, 36  # what a page of the article class holds in small type
SHRUNK_PAGE_ROWS = 34
SCRIPT_SIZE_GAIN = 28  # characters
SHRINK = (
    r"\ifdim\wd0>\linewidth\ifdefined\resizebox\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi"
    r"\usebox0"
)
TINY_UNLESS_SCALED = r"\ifdefined\resizebox\scriptsize\else\tiny\fi"
LABEL_WORDS = 5
MOST_FLOATS = 16  # that LaTeX can hold back


def latex(document: Document) -> str:
    blocks = ["% Needs \\usepackage{booktabs}; with graphicx, a very wide table is scaled to fit."]
    labels = Counter[str]()
    for part in document.parts:
        if isinstance(part, Passage):
            sentences = "\n".join(map(_escape, part.sentences))
            blocks.append(f"\\paragraph{{{_escape(part.title)}}}\n{sentences}")
            continue
        label = part.label or _label(document.title, part)
        for page in _pages(part):
            labels[label] += 1
            own = label if labels[label] == 1 else f"{label}-{labels[label]}"
            flush = "" if labels.total() % MOST_FLOATS else "\n\\clearpage"
            blocks.append(_table(page, own) + flush)
    text = "\n\n".join(blocks) + "\n"
    return f"{UNICODE_PREAMBLE}\n{text}" if needs_unicode_engine(text) else text


def _label(run: str, table: Table) -> str:
    """It differs between tables of other methods or data sets, and outlasts a change of the figures."""
    names = sorted(entry.text for row in table.rows for entry in row[: table.keys])
    digest = sha256(
        repr([run, table.title, table.caption, table.header, names]).encode()
    ).hexdigest()
    words = re.findall("[a-z0-9]+", f"{run} {table.title}".lower())
    return "tab:" + "-".join([*words[:LABEL_WORDS], digest[:4]])


def needs_unicode_engine(text: str) -> bool:
    return "\\kbenchunicode" in text


def _escape_character(char: str) -> str:
    if char in ESCAPES or char.isascii() or char in PDFLATEX_LETTERS:
        return ESCAPES.get(char, char)
    return f"\\kbenchunicode{{{char}}}{{{ord(char):04X}}}"


def _escape(text: str) -> str:
    text = normalize("NFC", printable(text)).replace(" ± ", "±")
    return "".join(map(_escape_character, text)).replace("--", "-{}-")


def _pages(table: Table) -> list[Table]:
    """Each part floats, so has all the notes."""
    notes = ["Bold marks the best.", *table.notes] if table.has_best else table.notes
    if table.closing_rows:
        return _shrunk_pages(replace(table, notes=notes))
    pages = []
    for panel in table.fewest_panels(PAGE_CHARACTERS, 2):
        wraps = any(panel.width(j) > 40 for j in range(len(panel.header)))
        step = PAGE_ROWS // 2 if wraps else PAGE_ROWS
        starts = range(0, len(panel.rows), step)
        pages += [replace(panel, rows=panel.rows[at : at + step], notes=notes) for at in starts]
    return pages


def _shrunk_pages(table: Table) -> list[Table]:
    """All methods stay side by side, and the closing rows stay together."""
    parts = blocks(len(table.rows) - table.closing_rows, SHRUNK_PAGE_ROWS)
    pages = [replace(table, rows=table.rows[part], closing_rows=0, is_whole=True) for part in parts]
    last = replace(table, rows=table.rows[parts[-1].start :], is_whole=True)
    return [*pages[:-1], last]


def _table(table: Table, label: str) -> str:
    columns = range(len(table.header))
    widths = [max(table.width(j), len(table.header[j])) for j in columns]
    spare = PAGE_CHARACTERS - sum(widths) - 2 * len(widths)
    sides = ["r" if table.is_numeric(j) else "l" for j in columns]
    wrapped = [j for j in columns if spare < 0 and sides[j] == "l" and table.width(j) > 24]

    def kind(j: int) -> str:
        if j not in wrapped:
            return sides[j]
        share = max(18, widths[j] + spare // len(wrapped)) / PAGE_CHARACTERS
        return f"p{{{share:.2f}\\linewidth}}"

    def head(j: int) -> str:
        words = table.header[j].split() if spare < 0 else [table.header[j]]
        stacked = "\\\\".join(map(_escape, words))
        return f"\\shortstack[{sides[j]}]{{{stacked}}}" if len(words) > 1 else stacked

    def field(entry: Entry) -> str:
        text = _escape(entry.text)
        if entry.value is not None:
            text = re.sub(r"-(?=\d)", "$-$", text)
        return f"\\textbf{{{text}}}" if entry.best else text

    caption = _escape(table.caption or f"{table.title}.")
    notes = "\n".join(map(_escape, table.notes))
    rows = [" & ".join(map(field, row)) + " \\\\" for row in table.rows]
    if table.closing_rows:
        rows.insert(-table.closing_rows, "\\midrule")
    tabular = [
        f"\\begin{{tabular}}{{{''.join(map(kind, columns))}}}\n\\toprule",
        " & ".join(map(head, columns)) + " \\\\\n\\midrule",
        *rows,
        "\\bottomrule\n\\end{tabular}",
    ]
    size, padding = r"\small", 4
    if table.is_whole and spare < 0:
        size, padding = r"\scriptsize" if spare > -SCRIPT_SIZE_GAIN else TINY_UNLESS_SCALED, 2
        tabular = ["\\sbox0{%", *tabular[:-1], f"{tabular[-1]}}}", SHRINK]
    lines = [
        f"\\begin{{table}}[htbp]\n\\centering{size}\\setlength{{\\tabcolsep}}{{{padding}pt}}",
        f"\\caption{{{caption}}}\\label{{{label}}}\\smallskip",
        *tabular,
        *([f"\\par\\smallskip\\parbox{{\\linewidth}}{{\\footnotesize\n{notes}}}"] if notes else []),
        "\\end{table}",
    ]
    return "\n".join(lines)
