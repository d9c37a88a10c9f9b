"""Where a result is not from its paper's method. The manual's table has these, and lesser ones."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from kbench.methods import DISKS
from kbench.runs.store.summary import Result, distinct
from kbench.support.space import Setting
from kbench.support.text import some


class Departure(NamedTuple):
    methods: tuple[str, ...]
    applies: Callable[[Setting], object]  # to the fixed and chosen parameters of one split
    text: str


DEPARTURES = [
    Departure(
        ("ivm",),
        lambda params: params.get("selection") != "exact",
        "vectors chosen from samples, several at a time",
    ),
    Departure(("ivm",), lambda params: params.get("refine"), "vectors moved off the rows"),
    Departure(("sgf",), lambda params: params.get("beta", 0.7) != 0.7, "beta is not 0.7"),
    Departure(
        (*DISKS, "lssvm"),  # as which an earlier version's default hyperdisk is read
        lambda params: params.get("ridge"),
        "a ridge, which makes it much like a least-squares SVM",
    ),
    Departure(
        ("svm", "klr", "lssvm", *DISKS),
        lambda params: params.get("max_vectors"),
        "a small model that the full one taught",
    ),
    Departure(("rbf-network",), lambda params: True, "a radius and widths of kbench's own"),
]


def departure_notes(results: Sequence[Result]) -> list[str]:
    found = []
    for methods, applies, text in DEPARTURES:
        names = distinct(
            result.prefix + result.method
            for result in results
            if result.spec.method in methods
            and any(applies(result.spec.params | cell.params) for cell in result.finished)
        )
        found += [f"{some(names)} ({text})"] if names else []
    return [f"Not as published: {'; '.join(found)}."] if found else []
