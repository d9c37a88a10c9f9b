"""ARFF, dense or sparse, and KEEL's dialect of it. The libraries each refuse some ordinary files."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kbench.data.readers.datafile import (
    CHUNK_FIELDS,
    DataFile,
    Declared,
    Expected,
    Kind,
    check_size,
    columns_of,
)
from kbench.data.readers.text import Chunk
from kbench.support.errors import InputError, unknown

QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*" """.strip()
ATTRIBUTE = re.compile(rf"@attribute\s+({QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
BETWEEN_COMMAS = re.compile(rf"(?:^|,)\s*((?:\d+\s+)?(?:{QUOTED})|[^,%]*)\s*(?:%.*)?")
TOKEN = re.compile(rf"{QUOTED}|%.*|[^\s,]+")
WEIGHT = re.compile(r"(?<=\S)[\s,]+\{\s*[-+.\deE]+\s*\}\s*(%.*)?$")
KEEL_MISSING = "<null>"

type Lines = Iterator[tuple[int, str]]


class Attributes(NamedTuple):
    names: list[str]
    zeros: list[str]  # what a sparse row leaves out
    declared: Declared


def read_arff(path: Path, chunks: Iterator[Chunk], known: Expected) -> Iterator[DataFile]:
    head = next(chunks)
    stripped = ((at, raw.strip()) for c in chain([head], chunks) for at, raw in c.numbered())
    lines = ((at, line) for at, line in stripped if line and not line.startswith("%"))
    names, zeros, declared = _header(path, lines)
    notes: list[str] = []
    while piece := list(islice(lines, 1 + CHUNK_FIELDS // len(names))):
        check_size(path, 1 if known.is_streamed else head.file_lines - piece[0][0], len(names))
        rows = []
        for number, line in piece:
            if "{" in line[1:] and (weight := WEIGHT.search(line)):
                line, notes[:] = line[: weight.start()], [f"{path}: its rows' weights are not used"]
            rows.append(_row(line, zeros, f"{path}, line {number}"))
        numbers = np.array([number for number, _ in piece])
        yield DataFile(
            path, names, columns_of(rows, len(names)), numbers, declared=declared, notes=notes
        )


def _header(path: Path, lines: Lines) -> Attributes:
    """Reads up to @data."""
    names: list[str] = []
    zeros, kinds = [], {}
    listed: dict[str, list[str]] = {}
    for _, line in lines:
        if attribute := ATTRIBUTE.match(line):
            name, kind = attribute.groups()
            kinds[len(names)] = _kind(kind.lower())
            names.append(_unquote(name))
            zeros.append(_values(kind.strip("{} "))[0] if kind.startswith("{") else "0")
        elif keel := re.match(r"(?i)@(input|output)s?\s+(.*)", line):
            listed[keel[1].lower()] = [name.strip() for name in _values(keel[2]) if name.strip()]
        elif line.lower().startswith("@data"):
            break
    if not names:
        raise InputError(f"{path} declares no attributes")
    places = {name: j for j, name in enumerate(names)}
    if undeclared := [name for each in listed.values() for name in each if name not in places]:
        raise InputError(f"{path}: {unknown('attribute', undeclared[0], names)}")
    # As in KEEL, what is not listed as an input is the output, unless the output is listed too.
    unlisted = set(names) - set(listed.get("input", names))
    labels = sorted(places[name] for name in listed.get("output", unlisted))
    ignored = {places[name] for name in unlisted} - set(labels)
    return Attributes(names, zeros, Declared(kinds, labels, ignored))


def _kind(declaration: str) -> Kind:
    if declaration.startswith(("{", "string")):
        return Kind.VERBATIM
    return Kind.DATE if declaration.startswith("date") else Kind.NUMBER


def _unquote(value: str) -> str:
    value = value.strip()
    return re.sub(r"\\(.)", r"\1", value[1:-1]) if re.fullmatch(QUOTED, value) else value


def _values(line: str) -> list[str]:
    if not re.search("['\"%]", line):
        return line.split(",")
    return [_unquote(value) for value in BETWEEN_COMMAS.findall(line)]


def _row(line: str, zeros: list[str], place: str) -> list[str]:
    line = line.replace(KEEL_MISSING, "?")
    if line.startswith("{"):
        return _sparse_row(line, zeros, place)
    row = _values(line)
    if len(row) < len(zeros):  # Weka also takes tabs and blanks between values
        row = [_unquote(token) for token in TOKEN.findall(line) if not token.startswith("%")]
    if len(row) < len(zeros) or "".join(row[len(zeros) :]).strip():
        raise InputError(f"{place}: {len(row)} fields found, {len(zeros)} expected")
    return row


def _sparse_row(line: str, zeros: list[str], place: str) -> list[str]:
    row = zeros.copy()
    for entry in filter(str.strip, _values(line[1:].rpartition("}")[0])):
        index, *value = entry.split(maxsplit=1)
        if not (index.isdecimal() and value and int(index) < len(row)):
            raise InputError(f"{place}: '{entry.strip()}' is not an attribute's index and a value")
        row[int(index)] = _unquote(value[0])
    return row
