"""ARFF, dense or sparse, and KEEL's dialect of it. The libraries each refuse some ordinary files."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from kbench.errors import InputError
from kbench.readers.table import Table, columns_of
from kbench.readers.text import Chunk

QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*" """.strip()
ATTRIBUTE = re.compile(rf"@attribute\s+({QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
VALUE = re.compile(rf"(?:^|,)\s*((?:\d+\s+)?(?:{QUOTED})|[^,%]*)\s*(?:%.*)?")


def _unquote(value: str) -> str:
    value = value.strip()
    return re.sub(r"\\(.)", r"\1", value[1:-1]) if re.fullmatch(QUOTED, value) else value


def _values(line: str) -> list[str]:
    if not re.search("['\"%]", line):
        return line.split(",")
    return [_unquote(value) for value in VALUE.findall(line)]


def read_arff(path: Path, chunks: Iterator[Chunk]) -> Iterator[Table]:
    names: list[str] = []
    zeros: list[str] = []  # what a sparse row leaves out
    nominal, label, in_data = set(), None, False
    for chunk in chunks:
        rows, lines = [], []
        for number, raw in chunk.numbered():
            line = raw.strip()
            if not line or line.startswith("%"):
                continue
            if in_data:
                rows.append(_row(line, zeros, f"{path}, line {number}"))
                lines.append(number)
            elif attribute := ATTRIBUTE.match(line):
                name, kind = attribute.groups()
                if kind.lower().startswith(("{", "string")):
                    nominal.add(len(names))
                names.append(_unquote(name))
                zeros.append(_values(kind.strip("{} "))[0] if kind.startswith("{") else "0")
            elif line.lower().startswith("@output"):
                output = _unquote(line.split(maxsplit=1)[-1])
                label = names.index(output) if output in names else None
            else:
                in_data = line.lower().startswith("@data")
        columns = columns_of(rows, len(names))
        yield Table(
            path, names, columns, np.array(lines, int), label=label, nominal=frozenset(nominal)
        )


def _row(line: str, zeros: list[str], place: str) -> list[str]:
    if not line.startswith("{"):
        row = _values(line)
        if len(row) < len(zeros) or "".join(row[len(zeros) :]).strip():
            raise InputError(f"{place}: {len(row)} fields found, {len(zeros)} expected")
        return row
    row = zeros.copy()
    for entry in filter(str.strip, _values(line[1:].rpartition("}")[0])):
        index, *value = entry.split(maxsplit=1)
        if not (index.isdecimal() and value and int(index) < len(row)):
            raise InputError(f"{place}: '{entry.strip()}' is not an attribute's index and a value")
        row[int(index)] = _unquote(value[0])
    return row
