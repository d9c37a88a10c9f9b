"""The values that each parameter may take. A name means the same in every built-in method."""

import math
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from kbench.kernels import KINDS


class Rule(NamedTuple):
    wanted: str
    holds: Callable[[Any], bool]

    def otherwise(self, *words: str | None) -> "Rule":
        named = one_of(*words)
        return Rule(f"{self.wanted}, or {named.wanted}", lambda v: named.holds(v) or self.holds(v))


def one_of(*words: str | None) -> Rule:
    wanted = " or ".join(word or "null" for word in words)
    return Rule(wanted, lambda value: isinstance(value, str | None) and value in words)


def _number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


POSITIVE = Rule("a number above 0", lambda v: _number(v) and v > 0)
NOT_NEGATIVE = Rule("a number, 0 or more", lambda v: _number(v) and v >= 0)
COUNT = Rule("a whole number, 1 or more", lambda v: isinstance(v, Integral) and POSITIVE.holds(v))
SWITCH = Rule("true or false", lambda v: isinstance(v, bool | np.bool_))
WEIGHTS = Rule(
    "a weight above 0 for each class",
    lambda v: isinstance(v, Mapping) and all(map(POSITIVE.holds, v.values())),
)
SEED = Rule(
    "a whole number, 0 or more",
    lambda v: isinstance(v, np.random.RandomState) or (isinstance(v, Integral) and int(v) >= 0),
)

RULES = {
    **dict.fromkeys(["C", "beta", "m_hat", "radius"], POSITIVE),
    **dict.fromkeys(["ridge", "tol"], NOT_NEGATIVE),
    **dict.fromkeys(["degree", "k1", "k2", "n_neighbors", "n_components"], COUNT),
    **dict.fromkeys(["refine", "reduce"], SWITCH),
    **dict.fromkeys(["max_vectors", "max_rank"], COUNT.otherwise(None)),
    "bound": POSITIVE.otherwise(None),
    "ceiling": Rule("a number above 0, at most 1", lambda v: POSITIVE.holds(v) and v <= 1),
    "class_weight": WEIGHTS.otherwise("balanced", None),
    "coef0": Rule("a number", _number),
    "gamma": POSITIVE.otherwise("scale"),
    "kernel": one_of(*KINDS),
    "multiclass": one_of("ovo", "ovr"),
    "random_state": SEED.otherwise(None),
    "solver": one_of("fast", "clarabel"),
}
ENDS_AT_ONE = ("k1", "k2", "m_hat", "n_neighbors", "ceiling")
LARGER_IS_SIMPLER = ("alpha", "beta", "k1", "min_samples_leaf", "n_neighbors", "radius", "ridge")


def check_values(params: Mapping[str, Any]) -> None:
    for name, value in params.items():
        if name in RULES and not RULES[name].holds(value):
            raise ValueError(f"{name} must be {RULES[name].wanted}, not {value!r}")
