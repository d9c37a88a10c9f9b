"""The errors that kbench explains to its user instead of showing a traceback."""

import traceback
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path

from kbench.support.bundled import is_users_file


class InputError(ValueError):
    """A config, file or option that the user must correct."""


class FitError(ValueError):
    """This setting has no sound model on this data."""


def unknown(kind: str, name: object, valid: Iterable[str]) -> str:
    """Say that `name` is no such `kind`, and offer the nearest that is."""
    names = {choice.lower(): choice for choice in valid}
    message = f"unknown {kind} '{name}'"
    if nearest := get_close_matches(str(name).lower(), names, n=1, cutoff=0.5):
        return f"{message}; did you mean '{names[nearest[0]]}'?"
    shown = list(names.values())
    return f"{message}; choose from {', '.join(shown[:20])}" if shown else message


def describe(error: BaseException) -> str:
    """One line for a table. kbench's own errors speak for themselves; others need a type and place."""
    text = " ".join(str(error).split())[:300]
    if isinstance(error, InputError | FitError):
        return text
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if is_users_file(frame.filename)]
    place = f" ({Path(theirs[-1].filename).name}, line {theirs[-1].lineno})" if theirs else ""
    return f"{type(error).__name__}: {text}{place}"
