"""When two spellings are one value. They are only where that cannot merge two real ones."""

import re
import unicodedata
from collections.abc import Collection

TRUTH = {"true": "1", "yes": "1", "1": "1", "false": "0", "no": "0", "0": "0"}
SHORT_WORDS = ("no", "ok", "on", "up", "ja")
WHOLE = re.compile(r"\+?(-?\d+)([.,]0*)?")
SCIENTIFIC = re.compile(r"[-+]?\d\.\d+[eE][-+]\d\d")


def keys_of(spellings: Collection[str]) -> dict[str, str]:
    """For each spelling in a column, what it shares with the others of the same value."""
    plain = {spelling: _plain(spelling) for spelling in spellings}
    if all(text.lower() in TRUTH for text in plain.values()):
        return {spelling: TRUTH[text.lower()] for spelling, text in plain.items()}
    families: dict[str, set[str]] = {}
    for text in plain.values():
        families.setdefault(text.casefold(), set()).add(text)
    # One pair such as CM7 and Cm7, or AaBb and aabb, shows that case counts in this column.
    contested = {text for family in families.values() if len(family) > 1 for text in family}
    if len(families) == 1 or not all(map(_is_ordinary_word, contested)):
        return plain
    return {
        spelling: text.casefold() if text in contested else text for spelling, text in plain.items()
    }


def as_number(spelling: str) -> str:
    """numpy.savetxt writes 11 as 1.100000e+01."""
    return repr(float(spelling)).removesuffix(".0") if SCIENTIFIC.fullmatch(spelling) else spelling


def _plain(spelling: str) -> str:
    spelling = as_number(unicodedata.normalize("NFKC", spelling))
    if whole := WHOLE.fullmatch(spelling):
        return whole[1]
    return spelling.removesuffix(".") or spelling  # UCI's test files end each row with a dot


def _is_ordinary_word(text: str) -> bool:
    """In a case that a person or a spreadsheet might give it by accident."""
    is_word = not re.search(r"\d", text) or bool(re.search(r"[^\W\d]{4}", text))
    is_long = len(text) > 2 or text.lower() in SHORT_WORDS
    return (
        is_word
        and is_long
        and text in (text.lower(), text.upper(), text.title(), text.capitalize())
    )
