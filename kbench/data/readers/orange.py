"""Orange's headers, which declare each column's type and role: in three rows, or as flags in one."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from kbench.data.readers.datafile import Declared, Kind

KINDS = {
    **dict.fromkeys(["c", "continuous", "numeric", "n"], Kind.NUMBER),
    **dict.fromkeys(["d", "discrete", "categorical", "s", "string", "text"], Kind.VERBATIM),
    **dict.fromkeys(["t", "time"], Kind.DATE),
}
WORD = re.compile(r"(?:\\.|\S)+")  # a blank may be escaped
ROLE = re.compile(r"class|meta|ignore|weight|[cmiw]|.+=.*")
FLAGGED = re.compile(r"([cmiw]?)([CDST]?)([cmiw]?)(?<=\w)#(.+)")


class ThreeRows(NamedTuple):
    names: list[str]
    first: int  # the number of rows before the data
    declared: Declared


def orange_header(rows: Sequence[Sequence[str]], used: list[int]) -> ThreeRows | None:
    """`used` lists the rows that are not blank. A blank one may be stray, or declare no roles."""
    names = [field.strip() for field in rows[used[0]]]
    if len(used) > 2 and len(rows[used[1]]) == len(names) > 1:
        kinds = [field.strip() for field in rows[used[1]]]
        for last in used[2], used[1] + 1:
            roles = [field.strip() for field in rows[last]]
            if _are_kinds(kinds, "class" in " ".join(roles).split()) and _are_roles(
                roles, len(names)
            ):
                return ThreeRows(names, last + 1, _declared(kinds, roles))
    flagged = [FLAGGED.fullmatch(name) for name in names]
    if not any(flagged):
        return None
    kinds = [match[2].lower() if match else "" for match in flagged]
    roles = [match[1] + match[3] if match else "" for match in flagged]
    names = [match[4] if match else name for match, name in zip(flagged, names, strict=True)]
    return ThreeRows(names, used[0] + 1, _declared(kinds, roles))


def _are_kinds(fields: list[str], has_class: bool) -> bool:
    """A type may also be a list of the column's values, or be left open."""
    is_likely = has_class or 2 * sum(field in KINDS for field in fields) >= len(fields)
    return is_likely and all(field in KINDS or " " in field or not field for field in fields)


def _are_roles(fields: list[str], width: int) -> bool:
    is_unlike_data = "" in fields or len(fields) < width or "class" in fields
    return is_unlike_data and all(
        ROLE.fullmatch(word) for field in fields for word in WORD.findall(field)
    )


def _declared(kinds: list[str], roles: list[str]) -> Declared:
    def having(*words: str) -> list[int]:
        return [j for j, role in enumerate(roles) if set(WORD.findall(role)) & set(words)]

    strings = [j for j, kind in enumerate(kinds) if kind in ("s", "string", "text")]
    return Declared(
        kinds={j: KINDS.get(kind, Kind.VERBATIM) for j, kind in enumerate(kinds) if kind},
        labels=having("class", "c"),
        ignored={*having("meta", "m", "ignore", "i"), *strings},
        weight=next(iter(having("weight", "w")), None),
    )
