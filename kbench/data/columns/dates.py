"""Dates and durations, in seconds."""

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
SPAN = r"(\d+(\.\d+)? ?(days?|hours?|h|minutes?|min|m|seconds?|sec|s)(?![a-z]) ?)"
DURATION = re.compile(  # 3 days 04:05:06, 27:10:05, P1DT2H or 1h 30m
    rf"-?\d+ days?(,? \+?\d+:\d\d:[\d.]+)?|\d+:\d\d:[\d.]+|P(\d+D|\w*T[\w.]+)|{SPAN}{{2,}}"
)
ORDINAL = re.compile(r"(?<=\d)(st|nd|rd|th)\b")
FEWEST_DATES = 11  # fewer serve as categories
MOST = 0.8  # of a column's spellings; the rest may be slips
ALL_BUT_SLIPS = 0.99
EPOCH_SECONDS = 6e8, 2.2e9  # from 1989 to 2039


class Timeline(NamedTuple):
    """A column read as times. A row's number rises with its time, and is NaN if it has none."""

    readings: list[np.ndarray]  # just one, unless there is a problem
    problem: str | None = None  # why the rows cannot be split by it; completes "the column ..."
    format: str = ""  # of the first reading


def look_like_dates(spellings: Sequence[str], fewest: int = FEWEST_DATES) -> bool:
    sample = [name for name in spellings[:: 1 + len(spellings) // 40] if len(name) > 4]
    n_dates = sum(bool(DATE.match(name)) for name in sample)
    return len(spellings) >= fewest and n_dates >= max(min(5, fewest), MOST * len(sample))


def look_like_durations(spellings: Sequence[str]) -> bool:
    """15m alone could be metres."""
    is_any_plain = any(map(DURATION.fullmatch, spellings))
    return is_any_plain and sum(map(_is_duration, spellings)) > MOST * len(spellings)


def _is_duration(spelling: str) -> bool:
    return bool(DURATION.fullmatch(spelling) or re.fullmatch(SPAN, spelling))


def seconds_of_durations(spellings: Sequence[str]) -> np.ndarray:
    """NaN for anything else, such as a bare number, whose unit is unknown."""
    import pandas as pd

    known = [each if _is_duration(each) else "" for each in spellings]
    return np.array(pd.to_timedelta(known, errors="coerce").total_seconds())


def seconds_of_dates(spellings: Sequence[str], format: str) -> np.ndarray:
    """Since 1970, or NaN. A format with braces, such as week {}, gives numbers that rise with time."""
    import pandas as pd

    spellings = [ORDINAL.sub("", each) for each in spellings]
    if "{}" in format:
        matches = map(re.compile(re.escape(format).replace(r"\{\}", r"(\d+)")).fullmatch, spellings)
        return np.array(
            [np.polyval(np.array(m.groups(), float), 100) if m else np.nan for m in matches]
        )
    if "%d" in format and "%y" not in format.lower():  # a leap year has every day
        spellings, format = [f"2000 {each}" for each in spellings], f"%Y {format}"
    parsed = pd.to_datetime(spellings, format=format, errors="coerce", utc=True)
    return np.array((parsed.as_unit("us") - pd.Timestamp(0, unit="s", tz="UTC")).total_seconds())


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
    timeline = Timeline([numbers])
    if spellings:
        timeline = read_dates(numbers, spellings, only_order=True)
    elif present.any() and (odd := _placeholder(numbers[present])) is not None:
        problem = f"holds '{odd:.0f}', which is not a date like the others"
        timeline = Timeline([np.where(numbers == odd, np.nan, numbers)], problem)
    if timeline.format and "{}" not in timeline.format:
        timeline = timeline._replace(
            readings=[each - np.nanmin(each) for each in timeline.readings]
        )
    if present.all():
        return timeline
    n_empty = counted((~present).sum(), "row")
    return timeline._replace(problem=f"is empty in {n_empty}; fill them or remove them")


def read_dates(positions: np.ndarray, spellings: Sequence[str], only_order: bool) -> Timeline:
    """By the format that reads the most rows. Others must give the same times, or the same order."""
    present, codes = ~np.isnan(positions), np.nan_to_num(positions, nan=-1).astype(int)
    by_format = {f: np.append(each, np.nan)[codes] for f, each in _readings(spellings).items()}
    unread = {format: int(np.isnan(each[present]).sum()) for format, each in by_format.items()}
    if (fewest := min(unread.values(), default=len(codes))) > present.sum() / 2:
        _, first_rows, member = np.unique(codes, return_index=True, return_inverse=True)
        problem = f"holds values, such as '{spellings[-1]}', that are not dates of one format"
        return Timeline(
            [np.where(present, first_rows[member], np.nan)], problem
        )  # the file's order
    formats = [format for format, count in unread.items() if count == fewest]
    readings = [by_format[format] for format in formats]
    if fewest:
        odd = spellings[codes[(np.isnan(readings[0]) & present).argmax()]]
        return Timeline(readings, f"holds '{odd}', which is not a date like the others")
    if not only_order and "%y" in formats[0] and np.nanmax(readings[0]) > EPOCH_SECONDS[1]:
        return Timeline(
            readings, "has years of two digits, whose century is unclear; write 2024-12-31"
        )
    if (
        len({(each.argsort(kind="stable") if only_order else each).tobytes() for each in readings})
        > 1
    ):
        formats = [
            each for each in formats if is_in_order(by_format[each])
        ]  # as only the right one is
        if len(formats) != 1:
            problem = f"holds '{spellings[-1]}', which may start with the day or the month"
            return Timeline(readings, f"{problem}; write 2024-12-31")
    return Timeline([by_format[formats[0]]], None, formats[0])


def is_in_order(times: np.ndarray) -> bool:
    steps = np.diff(times[~np.isnan(times)])
    return bool((steps >= 0).all() or (steps <= 0).all())


def _readings(spellings: Sequence[str]) -> dict[str, np.ndarray]:
    """The seconds of each spelling, under each format that its usual one suggests."""
    usual = ORDINAL.sub("", spellings[len(spellings) // 2])
    found = {format: seconds_of_dates(spellings, format) for format in _formats(usual)}
    found = {format: each for format, each in found.items() if not np.isnan(each).all()}
    if not found and re.fullmatch(r"\D*\d+\D*|\D*\d{4}(\D+\d\d?){1,2}", usual):  # week 12, 2024-Q4
        format = re.sub(r"\d+", "{}", usual)
        return {format: seconds_of_dates(spellings, format)}
    return found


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
