"""How people spell numbers and missing values."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kbench.data.readers.datafile import Fields

SHEET_ERRORS = [
    *(
        "#n/a",
        "#div/0!",
        "#value!",
        "#ref!",
        "#name?",
        "#num!",
        "#null!",
        "#spill!",
        "#calc!",
        "#error!",
    ),
    *("#nv", "#wert!", "#zahl!", "#bezug!", "#valeur!", "#n/d", "#¡div/0!", "#¡valor!", "err:502"),
]
NO_LABEL = ["", "?", "nan", "n/a", "<na>", "null", "<null>", "\\n", *SHEET_ERRORS]
NO_CATEGORY = [*NO_LABEL, "na"]
MISSING = [*NO_CATEGORY, "none", "-", "--", ".", "\N{EN DASH}", "\N{EM DASH}"]
CURRENCIES = "$€£¥₹₩₽₺₪"
ORNAMENTS = f"[{CURRENCIES}%\u00a0\u202f\u200b]|^'"
NEGATIVE = "^\N{MINUS SIGN}(.*)$|^[(](.*)[)]$"  # accountants use brackets
NO_ROWS = np.empty(0, int)
GROUPING = {".": "[,' ]", ",": "[.' ]"}
NUMBER = {
    mark: rf"^[-+]?((\d+|[1-9]\d{{0,2}}({GROUPING[mark]}\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)"
    r"([eE][-+]?\d+)?$|^[-+]?([iI]nf|INF|[iI]nfinity)$"
    for mark in GROUPING
}
MEASUREMENT = re.compile(  # 21.4 kg, 37°C, 7 L/100km or EUR 12.50
    r'(?P<number>[-+$€£]?[\d., ]*\d)\s?(?P<unit>(?:[^\W\d_]|[°℃℉‰"]|/\D)[^,;]{0,15})'
    r"|(?P<currency>USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|[A-Z]{1,2}\$|Rs\.?) ?(?P<amount>-?[\d.,]+)"
)


class Numbers(NamedTuple):
    values: np.ndarray  # NaN where missing or not a number
    words: np.ndarray  # the rows that hold something other than a number
    percents: np.ndarray = NO_ROWS  # the rows that are written with a percent sign

    def in_units(self, percent: float) -> np.ndarray:
        """The values, where 1% is worth `percent`."""
        if not len(self.percents):
            return self.values
        values = self.values.copy()
        values[self.percents] /= 1 / percent  # 35 / 100 is 0.35; 35 * 0.01 is not
        return values


def _bare(field: str) -> str:
    return re.sub(NEGATIVE, r"-\1\2", re.sub(ORNAMENTS, "", field).strip())


def is_number(field: str, marks: str = ".,") -> bool:
    bare = _bare(field)
    return any(re.match(NUMBER[mark], bare) for mark in marks)


def split_unit(field: str) -> tuple[str, str]:
    """The number and its unit, in the singular. Any other field has no unit."""
    if not (found := MEASUREMENT.fullmatch(field)):
        return field, ""
    unit = re.sub(r"(?<=[a-z]{2})s$", "", found["unit"] or found["currency"])
    return found["number"] or found["amount"], unit


def decimal_mark(fields: Iterable[str], usual: str) -> str | None:
    """The mark that more fields need, else `usual`; None if commas could be separating thousands."""
    readings = [
        (is_number(c, "."), is_number(c, ",") and not re.search("[$£¥]", c), "," in c)
        for c in fields
        if "," in c or "." in c
    ]
    lead = sum(comma - point for point, comma, _ in readings)
    if lead:
        return "," if lead > 0 else "."
    return None if usual == "." and any(map(all, readings)) else usual


def parse_numbers(fields: Fields, decimal: str, unit: str = "") -> Numbers:
    """All have the `unit` or none has, since 950 beside 1.2k is no 950k. Nor do currencies mix."""
    if isinstance(fields, np.ndarray):
        return Numbers(fields.astype(float, copy=False), NO_ROWS)
    with suppress(pa.ArrowInvalid):
        _plain_numbers(fields[:100], decimal)  # failing is slow, so fail early
        return Numbers(_plain_numbers(fields, decimal), NO_ROWS)
    text, codes = _distinct(fields)
    missing = pc.is_in(pc.utf8_lower(text), pa.array(MISSING))
    is_percent = pc.match_substring(text, "%").to_numpy(zero_copy_only=False)
    plural = "s?" if len(unit) > 1 else ""
    bare = (
        pc.replace_substring_regex(text, rf"^\Q{unit}\E|\Q{unit}\E{plural}$", "") if unit else text
    )
    has_unit = pc.not_equal(bare, text)
    is_alike = pc.or_(pc.equal(has_unit, pc.any(has_unit)), pc.equal(text, "0"))
    signs = pc.extract_regex(text, f"(?P<sign>[{CURRENCIES}])").flatten()[0]
    is_alike = pc.and_(is_alike, pc.equal(signs, pc.first(signs)).fill_null(True))
    text = pc.utf8_trim_whitespace(pc.replace_substring_regex(bare, ORNAMENTS, ""))
    text = pc.replace_substring_regex(text, NEGATIVE, r"-\1\2")
    numeric = pc.and_(pc.match_substring_regex(text, NUMBER[decimal]), is_alike)
    text = pc.replace_substring_regex(pc.if_else(numeric, text, "nan"), GROUPING[decimal], "")
    values = pc.replace_substring(text, ",", ".").cast(pa.float64()).to_numpy()
    is_word = ~pc.or_(numeric, missing).to_numpy(zero_copy_only=False)
    return Numbers(values[codes], np.flatnonzero(is_word[codes]), np.flatnonzero(is_percent[codes]))


def plain_columns(columns: Sequence[Fields], decimal: str) -> np.ndarray | None:
    """Several columns at once, one to a line, if they hold nothing but ordinary numbers."""
    if len(columns) < 2 or len({type(fields) for fields in columns}) > 1:
        return None
    if isinstance(columns[0], np.ndarray):
        values = np.array(columns, float)
    else:
        pieces = [
            piece for fields in cast(list[pa.ChunkedArray], columns) for piece in fields.chunks
        ]
        try:
            joined = pa.chunked_array([pa.concat_arrays(pieces)])
            values = _plain_numbers(joined, decimal).reshape(len(columns), -1)
        except pa.ArrowInvalid:
            return None
    return None if (np.abs(values) > 1e100).any() else values


def _plain_numbers(fields: pa.ChunkedArray, decimal: str) -> np.ndarray:
    if decimal == ",":  # a point then marks thousands, which is not plain
        fields = pc.replace_substring(pc.replace_substring(fields, ".", "'"), ",", ".")
    return fields.cast(pa.float64()).to_numpy()


def parse_text(fields: Fields) -> tuple[list[str], np.ndarray]:
    """The spellings in a column, and each row's position among them."""
    if isinstance(fields, np.ndarray):
        values, codes = np.unique(fields, return_inverse=True)
        return ["" if v != v else str(v).removesuffix(".0") for v in values.tolist()], codes
    text, codes = _distinct(fields)
    return text.to_pylist(), codes


def _distinct(fields: pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    encoded = fields.combine_chunks().dictionary_encode()
    return pc.utf8_trim_whitespace(encoded.dictionary), encoded.indices.to_numpy()
