"""A column's numbers, by its record. Training rows and later rows are read alike."""

import numpy as np

from kbench.data.columns.dates import seconds_of_dates, seconds_of_durations
from kbench.data.dataset import Column
from kbench.data.readers.datafile import DataFile, Kind
from kbench.data.readers.fields import MISSING, Numbers, parse_numbers, parse_text
from kbench.support.errors import InputError

TRUTH = {"true": "1", "yes": "1", "1": "1", "false": "0", "no": "0", "0": "0"}
LARGEST = 1e100


def read_quantities(datafile: DataFile, at: int, column: Column, option: str = "") -> np.ndarray:
    """Of the file's column `at`. `option` ends the message if a field is of another kind."""
    fields, is_duration = datafile.columns[at], datafile.declared.kinds.get(at) == Kind.DURATION
    if is_duration and column.quantity != "duration":
        raise InputError(
            f"{datafile.path}: column {datafile.name(at)} holds durations, but did not in training; "
            "give it as it was written then"
        )
    if column.quantity == "number":
        numbers = parse_numbers(fields, datafile.decimal, column.unit)
        if len(numbers.words) and (flags := _flags(datafile, at)) is not None:
            return flags
        return checked(datafile, at, numbers, column, option)
    if is_duration and isinstance(fields, np.ndarray):
        return fields
    spellings, codes = parse_text(fields)
    if column.quantity == "duration":
        seconds = seconds_of_durations(spellings)
    else:  # a DataFrame's dates are in ISO 8601, however the training file spelt them
        seconds = seconds_of_dates(spellings, column.date_format)
        unread = np.flatnonzero(np.isnan(seconds))
        if "%" in column.date_format:
            seconds[unread] = seconds_of_dates([spellings[each] for each in unread], "ISO8601")
    is_word = np.isnan(seconds)
    is_word[is_word] = [spellings[each].lower() not in MISSING for each in np.flatnonzero(is_word)]
    return checked(
        datafile, at, Numbers(seconds[codes], np.flatnonzero(is_word[codes])), column, option
    )


def _flags(datafile: DataFile, at: int) -> np.ndarray | None:
    """False and True as 0 and 1, if the column holds nothing else."""
    spellings, codes = parse_text(datafile.columns[at])
    digits = [("nan" if each in MISSING else TRUTH.get(each)) for each in map(str.lower, spellings)]
    return None if None in digits else np.array(digits, float)[codes]


def checked(
    datafile: DataFile, at: int, numbers: Numbers, column: Column, option: str
) -> np.ndarray:
    expected = f"a {column.quantity}"
    if column.unit or column.quantity != "number":
        expected += f" in {column.unit}" if column.unit else " like the others"
    huge = np.flatnonzero((numbers.values > LARGEST) | (numbers.values < -LARGEST))
    for rows, fault in (numbers.words, f"is not {expected}"), (huge, "is infinite or beyond 1e100"):
        if len(rows):
            field = datafile.columns[at][int(rows[0])]
            raise InputError(
                f"{datafile.place(rows[0])}, column {datafile.name(at)}: '{field}' {fault}; "
                f"correct it or leave it empty{option}"
            )
    return numbers.in_units(column.percent)
