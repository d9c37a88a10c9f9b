"""Search spaces: the values that tuning may try for each parameter."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

type Setting = Mapping[str, Any]
"""Values for some of a classifier's parameters, by name."""


class Axis(NamedTuple):
    """The candidate values of one parameter.

    Parameters
    ----------
    values : sequence
        In order, the simplest model first. A tie goes to the earlier value.
    coarse : slice, default=all
        The values that the search starts from. It then explores around the best of them.
    is_complete : bool, default=False
        Nothing beyond its ends is worth trying, so a best value there draws no warning.
    is_size : bool, default=False
        Each value makes a larger model. The search leaves it to the last, and takes a step along it
        only for a clear gain.

    Examples
    --------
    >>> from kbench import Axis
    >>> axis = Axis([1, 2, 4, 8, 16], coarse=slice(0, None, 2))
    >>> axis.values[axis.coarse]
    [1, 4, 16]
    """

    values: Sequence[Any]
    coarse: slice = slice(None)
    is_complete: bool = False
    is_size: bool = False


type Space = dict[str, Axis]
type Grid = Mapping[str, list[Any]]  # as a config gives it: values, or "auto"


def powers(first: int, last: int, step: int = 1, unit: float = 1.0) -> list[float]:
    """`unit` times the powers of two from `first` to `last`, both included."""
    stop = last + 1 if step > 0 else last - 1
    return [unit * 2.0**power for power in range(first, stop, step)]


def penalties(kernel_size: float = 1.0, coarse: slice = slice(2, 8, 2)) -> Axis:
    """The default values of C, for a kernel whose k(x, x) is about `kernel_size`."""
    return Axis(powers(-4, 16, 2, unit=1 / kernel_size), coarse)


RIDGES = Axis(powers(4, -14, -2), slice(2, 7, 2))

# What the search knows of parameters by their usual names, in any classifier.
LARGER_IS_SIMPLER = ("alpha", "beta", "k1", "min_samples_leaf", "n_neighbors", "radius", "ridge")
ENDS_AT_ONE = ("k1", "k2", "m_hat", "min_samples_leaf", "n_neighbors", "ceiling")
