"""Dates and times, as far as they put rows in order."""

import re
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kbench.support.text import counted

MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
WEEKDAY = "(mon|tue|wed|thu|fri|sat|sun)[a-z]*"
SPELLINGS = (
    r"\d{4}([-/._ ])\d\d?\1\d\d?\b|\d{4}年\d",  # 2024-12-31
    r"\d\d?([-/]|\. ?)\d\d?\2(\d\d){1,2}\b",  # 31.12.24
    r"\d{4}-?\d\d-?\d\d[T_ ]\d",  # 20241231T2359
    r"\d{4}[-/][01]\d$|[01]?\d[-/]\d{4}$",  # 2024-12, 12/2024
    r"(19|20)\d\d[- ]?[QWM]\d\d?(-\d)?$",  # 2024-Q4, 2024W52
    r"\d\d?:\d\d",  # 23:59
    rf"({WEEKDAY},? )?(\d\d?|\d{{4}})[-/ ]?{MONTH}[-/ ,]*\d\d?",  # Tue, 31 Dec 2024
    rf"({WEEKDAY},? )?{MONTH}\.?[-/ ]+(\d\d?\D.*\d\d|\d{{4}}|\d\d$)",  # Dec 31, 2024; Dec 2024
)
DATE = re.compile("|".join(SPELLINGS), re.IGNORECASE)
DIRECTIVES = (  # of `strptime`, in the order that they are looked for; the last is a day, month or year
    (r"(\d\d:\d\d(?::\d\d)?(?:\.\d+)? ?)(Z|[-+]\d\d:?\d\d)\b", r"\1%z"),
    (r"\b(UTC|GMT)$", "%Z"),
    (r"(?<=:\d\d)([.,])\d+", r"\1%f"),
    (r"(?<!\d)\d\d?:\d\d:\d\d", "%H:%M:%S"),
    (r"(?<!\d)\d\d?:\d\d", "%H:%M"),
    (r"(?<!\d)\d\d?(?= ?[AP]M\b)", "%H"),
    (r"(?:(?<![a-z])|(?<=%[HMS]))[AP]M\b", "%p"),
    (r"^\d{8}([-_ ])\d{6}$", r"%Y%m%d\1%H%M%S"),
    (r"^\d{8}([-_ ])\d{4}$", r"%Y%m%d\1%H%M"),
    (r"^\d{8}(?!\d)", "%Y%m%d"),
    (rf"\b{WEEKDAY}", "%a"),
    (rf"(?<![a-z%]){MONTH}", "%b"),
    (r"\d{4}", "%Y"),
    (r"\d\d?", "{}"),
)
ISO = re.compile(r"(\d{4}-\d\d?(-\d\d?)?|\d{8}(?=T))([T ][\d:.]+(Z| ?[-+][\d:]+)?)?")
FEWEST_DATES = 11  # fewer serve as categories
MOST = 0.8  # of a column's spellings; the rest may be slips
ALL_BUT_SLIPS = 0.99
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
    is_dated = _is_calendar_number(distinct[:-1]).all()  # the largest may be 99999999
    return bool(is_dated) or _end_in_years(distinct)


def are_epoch_numbers(numbers: np.ndarray) -> bool:
    some = numbers[:: 1 + len(numbers) // 1000]
    return bool(len(some) and _is_epoch_number(some).mean() >= ALL_BUT_SLIPS)


def _is_epoch_number(numbers: np.ndarray) -> np.ndarray:
    """Seconds since 1970, or thousandths, millionths or billionths of them."""
    seconds = numbers / 1000.0 ** np.arange(4)[:, None]
    return _likeliest((EPOCH_SECONDS[0] < seconds) & (seconds < EPOCH_SECONDS[1]))


def _is_calendar_number(numbers: np.ndarray) -> np.ndarray:
    """With the year first."""
    days = np.array([numbers * 100 + 1, numbers, numbers // 1e2, numbers // 1e4, numbers // 1e6])
    return _likeliest(_is_date(days // 1e4, days // 100 % 100, days % 100))


def _likeliest(fits: np.ndarray) -> np.ndarray:
    """Of several readings, one to a row, the one that most fields fit."""
    return fits[fits.sum(axis=1).argmax()]


def _is_date(years: np.ndarray, months: np.ndarray, days: np.ndarray) -> np.ndarray:
    limits = (years, 1900, 2100), (months, 1, 12), (days, 1, 31)
    return np.all([(least <= part) & (part <= most) for part, least, most in limits], axis=0)


def _end_in_years(numbers: np.ndarray) -> bool:
    first, second, years = numbers // 1e6, numbers // 1e4 % 100, numbers % 1e4
    return bool(_is_date(years, second, first).all() or _is_date(years, first, second).all())


def _placeholder(numbers: np.ndarray) -> float | None:
    """A number such as 0 or 99999999, among dates, which would put its row first or last."""
    is_date = _is_epoch_number(numbers) | _is_calendar_number(numbers)
    odd = numbers[~is_date]
    if is_date.mean() < MOST or not len(odd):
        return None
    return next((each for each in np.unique(odd) if re.fullmatch("0|-1|-?9+", f"{each:.0f}")), None)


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
    elif present.any() and (odd := _placeholder(numbers[present])) is not None:
        readings = [np.where(numbers == odd, np.nan, numbers)]
        problem = f"holds '{odd:.0f}', which is not a date like the others"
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
        problem = f"holds values, such as '{spellings[-1]}', that are not dates of one format"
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

    spellings = [re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", each) for each in spellings]
    usual, readings = spellings[len(spellings) // 2], []
    for format in _formats(usual):
        parsed = pd.to_datetime(spellings, format=format, errors="coerce", utc=True)
        if parsed.notna().any():
            readings.append((parsed - parsed.min()).total_seconds().to_numpy())
    return readings or _numbered(spellings, usual)


def _formats(usual: str) -> list[str]:
    """pandas guesses most, but none with a short year, no day or an unusual order."""
    from pandas.tseries.api import guess_datetime_format

    if ISO.fullmatch(usual):
        return ["ISO8601"]
    with warnings.catch_warnings(action="ignore"):
        orders = [False] if re.match(r"\d{4}", usual) else [False, True]
        guesses = [guess_datetime_format(usual, dayfirst=order) for order in orders]
    formats = [each.replace("%B", "%b") for each in guesses if each] + _spelt_out(usual)
    formats += [each.replace("%b", "%B") for each in formats]  # May is a short name and a long one
    return list(dict.fromkeys(formats + [each.replace("%a", "%A") for each in formats]))


def _spelt_out(usual: str) -> list[str]:
    """Each order of day, month and year that is in use and fits this spelling."""
    layout = usual.replace("%", "%%").replace("{", "{{").replace("}", "}}")
    for pattern, directive in DIRECTIVES:
        layout = re.sub(pattern, directive, layout, flags=re.IGNORECASE)
    if "%p" in layout:
        layout = layout.replace("%H", "%I")
    if re.search("[A-Za-z]", re.sub("%.", "", layout)):
        return []
    n_numbers = layout.count("{}")
    if "%b" in layout and "%Y" in layout:
        orders = ["d", ""]
    elif "%b" in layout:
        orders = ["dy", "y", "d"]
    elif "%Y" in layout:
        orders = ["md", "m", ""] if layout.startswith("%Y") else ["md", "dm", "m"]
    else:
        orders = ["mdy", "dmy", ""]
    formats = [
        layout.format(*(f"%{part}" for part in order))
        for order in orders
        if len(order) == n_numbers
    ]
    return [each for each in formats if not re.search(r"(%\w).*\1", each)]  # a part twice


def _numbered(spellings: Sequence[str], usual: str) -> list[np.ndarray]:
    """Such as week 12, or with the year first, 2024-Q4."""
    if not re.fullmatch(r"\D*\d+\D*|\D*\d{4}(\D+\d\d?){1,2}", usual):
        return []
    pattern = re.compile(re.sub(r"\d+", r"(\\d+)", re.escape(usual)))
    matches = map(pattern.fullmatch, spellings)
    return [
        np.array([np.polyval(list(map(float, m.groups())), 100) if m else np.nan for m in matches])
    ]
