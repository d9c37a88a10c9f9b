"""Dates and times, as far as they put rows in order."""

import re
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kbench.text import counted

MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
WEEKDAY = "(mon|tue|wed|thu|fri|sat|sun)[a-z]*"
SPELLINGS = (
    r"\d{4}([-/.])\d\d?\1\d\d?\b",  # 2024-12-31
    r"\d\d?([-/.])\d\d?\2(\d\d){1,2}\b",  # 31.12.24
    r"\d{4}-?\d\d-?\d\d[T ]\d",  # 20241231T2359
    r"\d{4}[-/][01]\d$|[01]?\d[-/]\d{4}$",  # 2024-12, 12/2024
    r"(19|20)\d\d[- ]?[QWM]\d\d?$",  # 2024-Q4, 2024W52
    r"\d\d?:\d\d",  # 23:59
    rf"({WEEKDAY},? )?\d\d?[- ]?{MONTH}[- ,]*\d\d",  # Tue, 31 Dec 2024
    rf"({WEEKDAY},? )?{MONTH}\.?[- ](\d\d?,? )?\d{{4}}",  # Dec 31, 2024; Dec 2024
)
DATE = re.compile("|".join(SPELLINGS), re.IGNORECASE)
FEWEST_DATES = 11  # fewer serve as categories
MOST = 0.8  # of a column's spellings; the rest may be slips
EPOCH_SECONDS = 6e8, 2.2e9  # from 1989 to 2039


class Timeline(NamedTuple):
    """A column read as times. A row's number rises with its time, and is NaN if it has none."""

    readings: list[np.ndarray]  # just one, unless there is a problem
    problem: str | None = None  # why the rows cannot be split by it; completes "the column ..."


def look_like_dates(spellings: Sequence[str], fewest: int = FEWEST_DATES) -> bool:
    sample = [name for name in spellings[:: 1 + len(spellings) // 40] if len(name) > 4]
    n_dates = sum(bool(DATE.match(name)) for name in sample)
    return len(spellings) >= fewest and n_dates >= max(min(5, fewest), MOST * len(sample))


def are_calendar_numbers(numbers: np.ndarray) -> bool:
    """Such as 202412, 20241231, 20241231235959 or 31122024."""
    distinct = np.unique(numbers[:: 1 + len(numbers) // 1000])
    if len(distinct := distinct[distinct > 0]) < FEWEST_DATES or (distinct % 1).any():
        return False
    year_first = [distinct * 100 + 1, distinct, distinct // 1e4, distinct // 1e6]
    readings = [(each // 1e4, each // 100 % 100, each % 100) for each in year_first]
    return any(_are_dates(*parts) for parts in readings) or _end_in_years(distinct)


def are_epoch_numbers(numbers: np.ndarray) -> bool:
    """Seconds since 1970, or thousandths, millionths or billionths of them."""
    some = numbers[:: 1 + len(numbers) // 1000]
    seconds = some[some > 0] / 1000.0 ** np.arange(4)[:, None]
    in_range = (EPOCH_SECONDS[0] < seconds) & (seconds < EPOCH_SECONDS[1])
    return bool(in_range.size and in_range.all(axis=1).any())


def _are_dates(years: np.ndarray, months: np.ndarray, days: np.ndarray) -> bool:
    limits = (years, 1900, 2100), (months, 1, 12), (days, 1, 31)
    return all(((least <= part) & (part <= most)).all() for part, least, most in limits)


def _end_in_years(numbers: np.ndarray) -> bool:
    first, second, years = numbers // 1e6, numbers // 1e4 % 100, numbers % 1e4
    return _are_dates(years, second, first) or _are_dates(years, first, second)


def read_timeline(numbers: np.ndarray, spellings: Sequence[str] | None) -> Timeline:
    """`numbers` are positions among the `spellings`, if there are any."""
    present = ~np.isnan(numbers)
    if spellings is None and present.any() and _end_in_years(numbers[present]):
        distinct = np.unique(numbers[present]).astype(int)
        spellings = [f"{n // 10**6:02}/{n // 10**4 % 100:02}/{n % 10**4}" for n in distinct]
        numbers = np.where(present, np.searchsorted(distinct, numbers), np.nan)
    readings, problem = [numbers], None
    if spellings:
        readings, problem = _of_spellings(numbers[present].astype(int), spellings)
        readings = [_scattered(each, present) for each in readings]
    if not present.all():
        problem = f"is empty in {counted((~present).sum(), 'row')}; fill them or remove them"
    return Timeline(readings, problem)


def _scattered(values: np.ndarray, present: np.ndarray) -> np.ndarray:
    whole = np.full(len(present), np.nan)
    whole[present] = values
    return whole


def _of_spellings(codes: np.ndarray, spellings: Sequence[str]) -> Timeline:
    readings = [each[codes] for each in _readings(spellings)]
    unread = [int(np.isnan(each).sum()) for each in readings]
    if not readings or min(unread) > len(codes) / 2:  # the order of the file is all that is left
        _, first_rows, member = np.unique(codes, return_index=True, return_inverse=True)
        problem = f"holds cells, such as '{spellings[-1]}', that are not dates of one format"
        return Timeline([first_rows[member] * 1.0], problem)
    readings = [each for each, count in zip(readings, unread, strict=True) if count == min(unread)]
    if min(unread):
        odd = spellings[codes[np.isnan(readings[0]).argmax()]]
        return Timeline(readings, f"holds '{odd}', which is not a date like the others")
    if len({np.argsort(each, kind="stable").tobytes() for each in readings}) > 1:
        # Only the right reading finds a file in order.
        if len(ordered := list(filter(is_in_order, readings))) != 1:
            problem = f"holds '{spellings[-1]}', which may start with the day or the month"
            return Timeline(readings, f"{problem}; write 2024-12-31")
        readings = ordered
    return Timeline(readings[:1])


def is_in_order(times: np.ndarray) -> bool:
    steps = np.diff(times[~np.isnan(times)])
    return bool((steps >= 0).all() or (steps <= 0).all())


def _readings(spellings: Sequence[str]) -> list[np.ndarray]:
    """The seconds of each spelling, under each format that its usual one suggests."""
    import pandas as pd

    usual, readings = spellings[len(spellings) // 2], []
    for format in _formats(usual):
        parsed = pd.to_datetime(list(spellings), format=format, errors="coerce", utc=True)
        if parsed.notna().any():
            readings.append((parsed - parsed.min()).total_seconds().to_numpy())
    return readings or _numbered(spellings, usual)


def _formats(usual: str) -> list[str]:
    from pandas.tseries.api import guess_datetime_format

    if re.match(r"\d{4}-\d", usual):
        return ["ISO8601"]
    if short := re.fullmatch(r"\d\d?([-/.])\d\d?\1\d\d", usual):
        return [short[1].join(order) for order in (["%m", "%d", "%y"], ["%d", "%m", "%y"])]
    if month_first := re.fullmatch(r"\d\d?([-/])\d{4}", usual):
        return [f"%m{month_first[1]}%Y"]
    if named := re.fullmatch(rf"{MONTH}([- ])\d{{4}}", usual, re.IGNORECASE):
        return [f"{month}{named[2]}%Y" for month in ("%b", "%B")]
    with warnings.catch_warnings(action="ignore"):
        orders = [False] if re.match(r"\d{4}", usual) else [False, True]
        formats = [guess_datetime_format(usual, dayfirst=order) for order in orders]
    if re.search(MONTH, usual, re.IGNORECASE):  # May is both a short name and a long one
        formats += [each.replace("%B", "%b") for each in formats if each]
    return list(dict.fromkeys(filter(None, formats)))


def _numbered(spellings: Sequence[str], usual: str) -> list[np.ndarray]:
    """Such as week 12, or with the year first, 2024-Q4."""
    if not re.fullmatch(r"\D*\d+\D*|\D*\d{4}\D+\d\d?", usual):
        return []
    pattern = re.compile(re.sub(r"\d+", r"(\\d+)", re.escape(usual)))
    matches = map(pattern.fullmatch, spellings)
    return [
        np.array([np.polyval(list(map(float, m.groups())), 100) if m else np.nan for m in matches])
    ]
