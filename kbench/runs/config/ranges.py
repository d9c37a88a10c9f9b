"""The spellings of a range of values."""

import re
from typing import Any

MAX_SETTINGS = 100_000
POWER = r"(\d+(?:\.\d+)?)\s*\^\s*([-+]?\d+(?:\.\d+)?)"
STEP = r"(?:\s+step\s+(\d+(?:\.\d+)?))?"


def expand(value: Any) -> list[Any]:
    """The values that `2^-2..2^12`, `2^0..2^8 step 2`, `1..30` or `2^4` stand for."""
    if isinstance(value, list):
        return [
            each for item in value for each in (expand(item) if isinstance(item, str) else [item])
        ]
    text = value.strip() if isinstance(value, str) else ""
    try:
        if match := re.fullmatch(POWER, text):
            return _whole_if_all_are([float(match[1]) ** float(match[2])])
        match = re.fullmatch(rf"{POWER}\s*\.\.\s*{POWER}{STEP}", text)
        if match and match[1] == match[3]:
            exponents = _steps(text, *match.group(2, 4, 5))
            return _whole_if_all_are([float(match[1]) ** exponent for exponent in exponents])
    except OverflowError, ZeroDivisionError:
        raise ValueError(f"'{text}' is too large a number") from None
    if match := re.fullmatch(rf"(-?\d+)\s*\.\.\s*(-?\d+){STEP}", text):
        return _whole_if_all_are(_steps(text, *match.groups()))
    if re.fullmatch(r"[-\d^. ]*\d\s*\.\..*", text):
        raise ValueError(f"'{text}' is not a range; write 2^-2..2^12, 2^0..2^8 step 2, or 1..30")
    return [value]


def _whole_if_all_are(values: list[float]) -> list[Any]:
    """Among fractions 1 stays 1.0: scikit-learn reads `max_features` 1 as one, and 1.0 as all."""
    is_whole = all(value.is_integer() and abs(value) < 2**53 for value in values)
    return list(map(int, values)) if is_whole else values


def _steps(text: str, first: str, last: str, step: str | None) -> list[float]:
    start, span, stride = float(first), float(last) - float(first), float(step or 1)
    if span < 0 or stride == 0 or span / stride >= MAX_SETTINGS:
        raise ValueError(f"the range '{text}' must rise, in at most {MAX_SETTINGS:,} steps")
    return [start + stride * at for at in range(int(span / stride + 1e-9) + 1)]
