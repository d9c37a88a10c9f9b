"""CSV, TSV and UCI-style text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from kbench.data.readers.datafile import DataFile, Expected, Fields, check_size, columns_of
from kbench.data.readers.layout import SAMPLE_ROWS, extent, find_layout
from kbench.data.readers.text import Chunk
from kbench.support.errors import InputError

COMMENT = ("#", "%", ";;;", "|", "//")
DELIMITERS = "\t;|,"
WIDE = 2000  # columns, from which Arrow's cost for each outweighs its speed
type Parsed = tuple[list[Fields], np.ndarray]  # the columns, and each row's line


def read_delimited(path: Path, chunks: Iterator[Chunk], known: Expected) -> Iterator[DataFile]:
    head = next(chunks)
    lines = list(islice(io.StringIO(head.text), SAMPLE_ROWS))
    check_size(path, 1, max(line.count(mark) for line in lines[:3] for mark in DELIMITERS + " "))
    sample = Chunk("".join(lines), 1)
    delimiter = _sniff(sample.text)
    records = list(_records(sample, delimiter))
    known = known._replace(decimal=".") if delimiter == "," else known
    layout = find_layout(path, records, known, comma_first=delimiter == ";")
    width, first = len(layout.names), layout.first
    if not known.is_streamed:
        check_size(path, head.file_lines - SAMPLE_ROWS, width)
    skipped = records[first][0] - 1 if first < len(records) else sample.text.count("\n") + 1
    body = Chunk("".join(head.text.split("\n", skipped)[skipped:]), skipped + 1)
    for chunk in chain([body], chunks):
        parsed = _parse_regular(chunk, delimiter, width) if width < WIDE else None
        parsed = parsed or _parse_any(path, chunk, delimiter, width, known.empty_rows)
        yield layout.datafile(path, *parsed)


def _sniff(sample: str) -> str:
    """The delimiter; a space stands for any run of blanks."""
    lines = [line for line in re.sub(r'"[^"]*"', "x", sample).split("\n") if line.strip()]
    lines = [line for line in lines if not line.startswith(("#", "%"))] or lines
    lines = lines[min(10, len(lines) // 2) :][:40]
    sniffer = csv.Sniffer()
    sniffer.preferred = list(DELIMITERS)
    # Spaces and apostrophes only mislead the sniffer, and letters only slow it.
    skeleton = [re.sub(f"[^{DELIMITERS}]+", "x", line.strip(" ")) for line in lines]
    if len(set(skeleton)) == 1:  # the sniffer is slow on long lines, and needs only their pattern
        skeleton = [line[:2000] for line in skeleton]
    try:
        delimiter = sniffer.sniff("\n".join(skeleton), DELIMITERS).delimiter
    except csv.Error:  # uneven rows: stray delimiters, or a fault to be reported later
        common = [d for d in DELIMITERS if 2 * sum(d in line for line in lines) > len(lines)]
        delimiter = common[0] if common else " "
    by_blanks = Counter(len(line.split()) for line in lines)
    by_delimiter = Counter(line.count(delimiter) + 1 for line in lines)
    if delimiter == "," and all(re.search(r"\d,\d+ +-?\d+,\d", line) for line in lines):
        return " "  # the commas mark decimals
    if delimiter == "\t" and len(by_blanks) == 1 and len(by_delimiter) > 1:
        return " "  # the tabs only align the columns
    return delimiter


def _single_spaced(text: str) -> str:
    return "\n".join(" ".join(line.split()) for line in text.split("\n"))


def _records(chunk: Chunk, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row, with the line on which it starts."""
    text = _single_spaced(chunk.text) if delimiter == " " else chunk.text
    csv.field_size_limit(2**30)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    line = chunk.first_line
    for row in reader:
        yield line, row
        line = chunk.first_line + reader.line_num


def _parse_any(path: Path, chunk: Chunk, delimiter: str, width: int, empty_rows: bool) -> Parsed:
    rows, lines, has_stray_quote = [], [], chunk.text.count('"') % 2
    for line, row in _records(chunk, delimiter):
        length = extent(row)
        if has_stray_quote and length and "\n" in row[-1] and delimiter in row[-1]:
            raise InputError(f"{path}, line {line}: a quotation mark is never closed")
        if (length or empty_rows) and length <= width <= len(row):
            rows.append(row)
            lines.append(line)
        elif length and not delimiter.join(row).lstrip().startswith(COMMENT):
            raise InputError(f"{path}, line {line}: {len(row)} fields found, {width} expected")
    while rows and not extent(rows[-1]):
        del rows[-1], lines[-1]
    return columns_of(rows, width), np.array(lines, int)


def _parse_regular(chunk: Chunk, delimiter: str, width: int) -> Parsed | None:
    """Arrow's much faster parser, for a chunk in which every line is one full row."""
    text = _single_spaced(chunk.text) if delimiter == " " else chunk.text
    if '"' in text and ' "' in text:
        return None
    # Arrow's threads may outlive the interpreter, so they must not hold memory that Python owns.
    names, content = list(map(str, range(width))), pa.BufferOutputStream()
    content.write(text.encode())
    try:
        parsed = pyarrow.csv.read_csv(
            content.getvalue(),
            pyarrow.csv.ReadOptions(column_names=names, block_size=2**20),
            pyarrow.csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        return None
    if '"' in text and len(parsed) != text.count("\n") + (not text.endswith("\n")):
        return None
    used = np.zeros(len(parsed), bool)
    for column in parsed.columns:
        used |= pc.binary_length(pc.ascii_trim_whitespace(column)).to_numpy() > 0
        if used.all():
            return parsed.columns, chunk.first_line + np.arange(len(parsed))
    return None
