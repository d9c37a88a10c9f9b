"""What every format renders. All text is plain: each renderer does its own escaping."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from kbench.support.errors import InputError
from kbench.tuning.metrics import Measure


class Entry(NamedTuple):
    text: str
    value: float | None = None  # what it sorts by
    best: bool = False


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[Entry]]
    notes: list[str] = field(default_factory=list)  # whole sentences
    keys: int = 1  # the leading columns that name a row
    across: str = ""  # what the other columns are, if they could as well be rows
    is_whole: bool = False  # its text wraps, however narrow the page
    closing_rows: int = 0  # sum up the others; a table that has any shrinks to fit a printed page
    caption: str = ""  # a sentence that can stand alone in a paper, if the title cannot
    label: str = ""  # for references to it, if the user has chosen one
    recommended: int | None = None  # the row to pick out

    @property
    def has_best(self) -> bool:
        return any(entry.best for row in self.rows for entry in row)

    def is_numeric(self, column: int) -> bool:
        return any(row[column].value is not None for row in self.rows)

    def width(self, column: int) -> int:
        """In characters, if the header may wrap between words."""
        pieces = [*self.header[column].split(), *(row[column].text for row in self.rows)]
        return max(map(len, pieces), default=0)

    def turned(self) -> Table:
        columns = zip(map(Entry, self.header), *self.rows, strict=True)
        names, *rows = map(list, columns)
        header = [self.across, *(name.text for name in names[1:])]
        return replace(self, header=header, rows=rows, closing_rows=0)

    def fewest_panels(self, room: int, padding: int) -> list[Table]:
        """Its columns become rows, if they may and that needs fewer."""
        layouts = [self, self.turned()] if self.across else [self]
        return min((layout.panels(room, padding) for layout in layouts), key=len)

    def panels(self, room: int, padding: int) -> list[Table]:
        """Split by columns to fit, each part repeating the keys. Text columns wrap instead."""
        if self.is_whole:
            return [self]
        widths = [
            self.width(j) if self.is_numeric(j) else min(self.width(j), 18)
            for j in range(len(self.header))
        ]
        keys = list(range(self.keys))
        groups: list[list[int]] = [[]]
        used = sum(widths[j] + padding for j in keys)
        for j in range(self.keys, len(widths)):
            if groups[-1] and used + sum(widths[k] + padding for k in [*groups[-1], j]) > room:
                groups.append([])
            groups[-1].append(j)
        return [
            replace(
                self,
                title=self.title + (", continued" if at else ""),
                header=[self.header[j] for j in keys + group],
                rows=[[row[j] for j in keys + group] for row in self.rows],
                notes=self.notes if group is groups[-1] else [],
            )
            for at, group in enumerate(groups)
        ]


@dataclass(frozen=True)
class Passage:
    title: str
    sentences: list[str]


Parts = list[Table | Passage]
FINE = 1e-4  # an uncertainty at which a figure is shown with all its decimals
ELSEWHERE = "† marks a time from another machine, or with another thread count."


class Picture(NamedTuple):
    title: str
    svg: bytes


@dataclass(frozen=True)
class Document:
    title: str
    parts: Sequence[Table | Passage]
    data: dict[str, Any] = field(default_factory=dict)  # the figures themselves, for JSON
    pictures: Sequence[Picture] = ()
    opening: int = 0  # how many of the parts come before the pictures


def captioned(document: Document, caption: str | None, label: str | None) -> Document:
    """The caption is for the first table. The label is too, and the later ones' are made from it."""
    if label and not re.fullmatch(r"[\w:.+/-]+", label, re.ASCII):
        raise InputError(f"the label '{label}' may hold only letters, digits and _ : . + / -")
    parts, count = Parts(), 0
    for part in document.parts:
        if isinstance(part, Table):
            count += 1
            if caption and count == 1:
                part = replace(part, title=caption, caption=caption)
            if label:
                part = replace(part, label=label if count == 1 else f"{label}:{count}")
        parts.append(part)
    return replace(document, parts=parts)


def heading(measure: Measure, accuracy: bool = False, capital: bool = True) -> str:
    name = measure.title
    if measure.unit == "percent":
        name = (name.replace("error", "accuracy") if accuracy else name) + " (%)"
    return name[0].upper() + name[1:] if capital else name


def decimals(uncertainty: float | None, most: int) -> int:
    """Enough to show the uncertainty's leading digit, and one more if that digit is 1 or 2."""
    if not uncertainty:
        return 1 if most == 2 else most
    return max(1, min(most, -math.floor(math.log10(uncertainty / 3))))


def significant(value: float, digits: int = 3) -> str:
    if value == 0:
        return "0"
    return f"{value:,.{max(0, digits - 1 - math.floor(math.log10(abs(value))))}f}"


def scaled(value: float, units: Sequence[tuple[float, str]], digits: int) -> str:
    size, unit = next(((size, unit) for size, unit in units if value >= size), units[-1])
    return f"{significant(value / size, digits)} {unit}"


def show(measure: Measure, value: float, uncertainty: float | None = None) -> str:
    match measure.unit:
        case "percent":
            return f"{100 * value:.{decimals(uncertainty and 100 * uncertainty, 2)}f}"
        case "seconds":
            return scaled(value, [(1, "s"), (1e-3, "ms")], 2)
        case "bytes":
            return scaled(value, [(1e9, "GB"), (1e6, "MB"), (1e3, "kB"), (1, "B")], 2)
        case "count":
            return f"{value:,.0f}"
    return f"{value:.{decimals(uncertainty, 4)}f}"


def show_difference(measure: Measure, difference: float, uncertainty: float | None) -> Entry:
    sign = "-" if difference < 0 else "+" if difference else ""
    return Entry(sign + show(measure, abs(difference), uncertainty), difference)


def with_unit(measure: Measure, value: float, uncertainty: float | None = None) -> str:
    return show(measure, value, uncertainty) + "%" * (measure.unit == "percent")


def show_count(count: int) -> Entry:
    return Entry(f"{count:,}", count)


def show_p(p: float) -> Entry:
    return Entry("<0.001" if p < 0.001 else f"{p:.3f}", p)
