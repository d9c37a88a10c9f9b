"""Users' text: reading it, and keeping it text in every output."""

import re
import shlex
import sys
from collections.abc import Sequence
from subprocess import list2cmdline

MOST_NAMED = 8


def decode(content: bytes) -> tuple[str, str]:
    """The text and its encoding: what a byte-order mark says, else UTF-8, else Windows-1252."""
    from bs4 import UnicodeDammit

    decoded = UnicodeDammit(content, user_encodings=["utf-8", "cp1252", "latin-1"])
    return decoded.unicode_markup or "", decoded.original_encoding or "utf-8"


def some(names: Sequence[str], separator: str = ", ") -> str:
    """The first few, and how many more there are."""
    more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return separator.join(names[:MOST_NAMED]) + more


def listed(names: Sequence[str]) -> str:
    """The same, as a sentence would have them."""
    if not 1 < len(names) <= MOST_NAMED:
        return some(names)
    return f"{some(names[:-1])} and {names[-1]}"


def printable(text: str) -> str:
    """Without the line breaks and escape codes that would wreck a table or a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def inert(field: str) -> str:
    """A CSV field that no spreadsheet or terminal will act on. Numbers and lone signs stay."""
    field = re.sub(r"[^\n\t]+", lambda line: printable(line[0]), field)
    is_number = re.fullmatch(r"[-+][\d.]+(e[-+]?\d+)?", field)
    return f"'{field}" if re.match(r"(?s)\s*[=+@-].", field) and not is_number else field


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def quoted(word: object) -> str:
    """As this system's shell wants it, for a command that the user may copy."""
    return list2cmdline([str(word)]) if sys.platform == "win32" else shlex.quote(str(word))
