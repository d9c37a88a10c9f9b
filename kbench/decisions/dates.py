"""Dates and times, as far as they put rows in order."""

import re
import warnings
from collections.abc import Sequence

import numpy as np

MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE = re.compile(
    rf"\d{{4}}([-/.])\d\d?\1\d\d?\b|\d{{4}}-\d\d-\d\dT|\d\d?([-/.])\d\d?\2(\d\d){{1,2}}\b|\d{{4}}-[01]\d$"
    rf"|\d\d?:\d\d|\d\d?[- ]{MONTH}[- ,]+\d\d|{MONTH}\.? \d\d?,? \d{{4}}",
    re.IGNORECASE,
)
FEWEST_DATES = 11  # fewer serve as categories


def look_like_dates(spellings: Sequence[str]) -> bool:
    sample = [name for name in spellings[:: 1 + len(spellings) // 40] if len(name) > 4]
    return len(spellings) >= FEWEST_DATES and len(sample) > 4 and all(map(DATE.match, sample))


def read_times(codes: np.ndarray, spellings: Sequence[str]) -> np.ndarray:
    """A number for each row that rises with time; NaN where it has none.

    Raises ValueError, with the reason, if the spellings are no dates or their order is open.
    """
    present = ~np.isnan(codes)
    readings = [seconds[codes[present].astype(int)] for seconds in _readings(spellings)]
    if not readings:
        raise ValueError(f"its cells, such as '{spellings[-1]}', are not dates of one format")
    if len({np.argsort(each, kind="stable").tobytes() for each in readings}) > 1:
        # Only the right reading finds a file in order.
        readings = [r for r in readings if (np.diff(r) >= 0).all() or (np.diff(r) <= 0).all()]
        if len(readings) != 1:
            raise ValueError(
                f"'{spellings[-1]}' may start with the day or the month; write 2024-12-31"
            )
    times = np.full(len(codes), np.nan)
    times[present] = readings[0]
    return times


def _readings(spellings: Sequence[str]) -> list[np.ndarray]:
    """The seconds of each spelling, under each format that fits them all."""
    import pandas as pd
    from pandas.tseries.api import guess_datetime_format

    first = spellings[0]
    if re.match(r"\d{4}-", first):
        formats = ["ISO8601"]
    else:
        with warnings.catch_warnings(action="ignore"):
            orders = [False] if re.match(r"\d{4}", first) else [False, True]
            formats = [guess_datetime_format(first, dayfirst=order) or "" for order in orders]
        if short := re.fullmatch(r"\d\d?([-/.])\d\d?\1\d\d", first):
            formats = [short[1].join(order) for order in (["%m", "%d", "%y"], ["%d", "%m", "%y"])]
    readings = []
    for format in dict.fromkeys(filter(None, formats)):
        parsed = pd.to_datetime(list(spellings), format=format, errors="coerce", utc=True)
        if not parsed.isna().any():
            readings.append((parsed - parsed[0]).total_seconds().to_numpy())
    return readings
