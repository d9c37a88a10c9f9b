"""Keeping users' text as text."""

import re


def printable(text: str) -> str:
    """Without the line breaks and escape codes that would wreck a table or a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def inert(cell: str) -> str:
    """A CSV cell that a spreadsheet will not run as a formula. Numbers and lone signs stay."""
    is_formula = re.match(r"\s*[=+@-].", cell, re.DOTALL) and not re.fullmatch(
        r"[-+][\d.]+(e[-+]?\d+)?", cell
    )
    return f"'{cell}" if is_formula else cell
