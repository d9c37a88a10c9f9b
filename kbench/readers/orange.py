"""Orange's headers, which declare each column's type and role: in three rows, or as flags in one."""

import re
from collections.abc import Sequence

from kbench.readers.table import Declared, Kind

KINDS = {
    **dict.fromkeys(["c", "continuous", "numeric", "n"], Kind.NUMBER),
    **dict.fromkeys(["d", "discrete", "categorical", "s", "string", "text"], Kind.VERBATIM),
    **dict.fromkeys(["t", "time"], Kind.DATE),
}
ROLE = re.compile(r"class|meta|ignore|weight|[cmiw]|\S+=.*")
FLAGGED = re.compile(r"([cmiw]?)([CDST]?)([cmiw]?)(?<=\w)#(.+)")


def orange_header(rows: Sequence[Sequence[str]]) -> tuple[list[str], int, Declared] | None:
    """The names, the number of rows before the data, and what they declare."""
    names = [cell.strip() for cell in rows[0]]
    if len(rows) > 3 and len(rows[1]) == len(names) > 1:
        kinds, roles = ([cell.strip() for cell in row] for row in rows[1:3])
        # A type may also be a list of the column's values, or be left open.
        are_kinds = all(kind in KINDS or " " in kind or not kind for kind in kinds)
        are_roles = all(ROLE.fullmatch(word) for role in roles for word in role.split())
        is_marked = "" in roles or len(roles) < len(names) or "class" in roles
        if (
            are_kinds
            and are_roles
            and is_marked
            and 2 * sum(k in KINDS for k in kinds) >= len(kinds)
        ):
            return names, 3, _declared(kinds, roles)
    flagged = [FLAGGED.fullmatch(name) for name in names]
    if not any(match and match[2] for match in flagged):
        return None
    kinds = [match[2].lower() if match else "" for match in flagged]
    roles = [match[1] + match[3] if match else "" for match in flagged]
    names = [match[4] if match else name for match, name in zip(flagged, names, strict=True)]
    return names, 1, _declared(kinds, roles)


def _declared(kinds: list[str], roles: list[str]) -> Declared:
    def having(*words: str) -> list[int]:
        return [j for j, role in enumerate(roles) if set(role.split()) & set(words)]

    strings = [j for j, kind in enumerate(kinds) if kind in ("s", "string", "text")]
    return Declared(
        kinds={j: KINDS.get(kind, Kind.VERBATIM) for j, kind in enumerate(kinds) if kind},
        labels=having("class", "c"),
        ignored={*having("meta", "m", "ignore", "i"), *strings},
        weight=next(iter(having("weight", "w")), None),
    )
