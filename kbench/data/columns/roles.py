"""Each column's role, by the first of `RULES` that has something to say about it."""

from collections.abc import Callable
from enum import StrEnum
from typing import NamedTuple

from kbench.data.columns.evidence import Evidence
from kbench.support.text import quoted

CONSTANT = "it is constant or empty, so it can have no effect"


class Role(StrEnum):
    LABEL = "label"
    FEATURE = "feature"
    GROUP = "group"
    TIME = "time"
    WEIGHT = "weight"
    LEFT_OUT = "left out"
    UNCLEAR = "unclear"


class RoleChoice(NamedTuple):
    role: Role
    why: str
    is_notable: bool = True  # a run prints it; `inspect` prints all
    advice: str | None = None  # in place of the usual options that override this role


type ColumnRule = Callable[[Evidence, int], RoleChoice | None]


def copy_of_the_label(table: Evidence, j: int) -> RoleChoice | None:
    if table.columns[j].is_ignored or not table.columns[j].copies_label:
        return None
    return RoleChoice(Role.UNCLEAR, "alone determines the label")


def constant(table: Evidence, j: int) -> RoleChoice | None:
    """It stays, so that a model takes the same columns as the file has."""
    if (column := table.columns[j]).is_ignored or not column.is_constant:
        return None
    return RoleChoice(Role.LEFT_OUT if column.is_blank else Role.FEATURE, CONSTANT, False)


def group(table: Evidence, j: int) -> RoleChoice | None:
    return RoleChoice(Role.GROUP, table.groupings[j].why) if j == table.group else None


def time_order(table: Evidence, j: int) -> RoleChoice | None:
    """Where the order matters but cannot be kept, the user must decide."""
    if j != table.time:
        return None
    (_, problem, _), gap = table.orders[j]
    assert gap is not None
    option = quoted(table.columns[j].name)
    why = f"a probe errs on {gap.random:.0%} in random folds, but on {gap.strict:.0%} of later rows"
    advice = f"--drop {option} (drop: in a config) ignores the order"
    if not problem and table.groups_outlast(j):
        problem = "has the same groups in its past and its future"
        advice += f", and --time {option} without --group tests on later rows of known groups"
    if not problem:
        return RoleChoice(Role.TIME, why)
    why = f"gives a time order that matters ({why}), but {problem}"
    return RoleChoice(Role.UNCLEAR, why, advice=advice)


def declared_no_feature(table: Evidence, j: int) -> RoleChoice | None:
    if not table.columns[j].is_ignored:
        return None
    return RoleChoice(Role.LEFT_OUT, "the file says that it is no feature")


def date(table: Evidence, j: int) -> RoleChoice | None:
    """Even one that tells the classes apart may only say when each was collected."""
    if not table.columns[j].holds_dates:
        return None
    why, option = "it holds dates or times", quoted(table.columns[j].name)
    if j in table.orders and not table.orders[j].matters:
        is_probed = table.orders[j].gap is not None
        why += (
            ", whose order makes no difference to a probe"
            if is_probed
            else ", with too little past"
        )
    advice = f"--time {option} tests on later rows, and --keep {option} uses it as a number"
    return RoleChoice(Role.LEFT_OUT, why, advice=advice)


def id_in_both_files(table: Evidence, j: int) -> RoleChoice | None:
    if not (table.may_ask and (found := table.groupings.get(j)) and found.leaks_into_test):
        return None
    return RoleChoice(Role.UNCLEAR, f"shares values with the test file, and {found.why}")


def free_text(table: Evidence, j: int) -> RoleChoice | None:
    if not table.columns[j].is_free_text:
        return None
    advice = "to use it, turn it into columns of numbers first, such as word counts or embeddings"
    return RoleChoice(
        Role.LEFT_OUT, "it holds free text, which kbench does not read", advice=advice
    )


def unique_id(table: Evidence, j: int) -> RoleChoice | None:
    why = table.columns[j].why_unique
    return RoleChoice(Role.LEFT_OUT, why) if why else None


def id_or_category(table: Evidence, j: int) -> RoleChoice | None:
    if not (table.may_ask and (found := table.groupings.get(j)) and found.is_doubtful):
        return None
    return RoleChoice(Role.UNCLEAR, f"may be an ID or a category: {found.why}")


def needless_id(table: Evidence, j: int) -> RoleChoice | None:
    if not ((found := table.groupings.get(j)) and found.column.seems_id):
        return None
    if not table.may_ask and (found.is_group or found.is_doubtful):
        return RoleChoice(Role.LEFT_OUT, "another column gives the groups")
    why = "it looks like an ID, and grouping by it changes nothing"
    return RoleChoice(Role.LEFT_OUT, why) if found.is_idle else None


def category_of_alike_rows(table: Evidence, j: int) -> RoleChoice | None:
    if not ((found := table.groupings.get(j)) and found.gap.matters and found.could_be_chosen):
        return None
    return RoleChoice(Role.FEATURE, f"{found.why}; --group would test on new values")


def possible_leak(table: Evidence, j: int) -> RoleChoice | None:
    if not table.columns[j].nearly_fixes_label:
        return None
    return RoleChoice(Role.FEATURE, "it alone predicts the label almost perfectly; is it a leak?")


RULES: list[ColumnRule] = [
    copy_of_the_label,
    constant,
    group,
    time_order,
    declared_no_feature,
    date,
    free_text,
    id_in_both_files,
    unique_id,
    id_or_category,
    needless_id,
    category_of_alike_rows,
    possible_leak,
]


def choose_roles(table: Evidence) -> dict[int, RoleChoice]:
    def first_answer(j: int) -> RoleChoice:
        answers = (rule(table, j) for rule in RULES)
        return next(filter(None, answers), RoleChoice(Role.FEATURE, "", False))

    return {j: first_answer(j) for j in table.open}


def overriding_option(name: str, choice: RoleChoice) -> str:
    column, role = quoted(name), choice.role
    if choice.advice:
        return choice.advice
    if role == Role.UNCLEAR:
        return (
            f"leave it out with --drop {column} (drop: in a config), use it with --keep {column}, "
            f"or test on new values of it with --group {column}"
        )
    if role == Role.LEFT_OUT:
        return f"--keep {column} uses it"
    if role == Role.GROUP:
        return f"--keep {column} makes it a feature, and --drop {column} ignores it"
    return f"--drop {column} ignores it"
