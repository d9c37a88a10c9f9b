"""Preprocessing as the arrays that a program stores, and how to make those small."""

import numpy as np

from kbench.data.preprocess import Preprocessor, knot_ranks
from kbench.support import thresholds

type Arrays = dict[str, np.ndarray]
LEAST_BOUND = 4.0
USUAL_SLOPE = 10  # of a score in a scaled feature


def narrowest(values: np.ndarray, real: type) -> np.ndarray:
    """In the smallest type that loses nothing of the precision `real`."""
    with np.errstate(over="ignore"):
        values = np.asarray(values).astype(real)
    if (values == np.rint(values)).all():
        for whole in np.int8, np.int16, np.int32:
            if np.abs(values).max(initial=0) <= np.iinfo(whole).max:
                return values.astype(whole)
    return values


def value_precision(steps: Preprocessor, real: type) -> type:
    """For scaling a value: float64 if a column lies so far from zero that its digits would cancel."""
    gains = np.abs(steps.shift * steps.factor)
    if steps.knots.size:
        spans = np.ptp(steps.knots, axis=1)
        gains = np.abs(steps.knots).max(axis=1) / np.where(spans, spans, np.inf)
    return real if USUAL_SLOPE * gains.max() < thresholds.HARMLESS_GAIN else np.float64


def input_arrays(steps: Preprocessor, real: type) -> Arrays:
    """A number x becomes x * factor - offset, squashed beyond low and high; NaN becomes fill.

    An array of equal entries is one number, and one that would change nothing is left out.
    """
    n = steps.n_numeric
    factor, shift = steps.factor[:n], steps.shift[:n]
    largest = float(np.finfo(np.float32).max)
    with np.errstate(invalid="ignore"):
        low, high = ((bound[:n] - shift) * factor for bound in (steps.low, steps.high))
    by_column = {
        "factor": factor,
        "offset": shift * factor,
        "fill": steps.scaled(np.full((1, steps.source.max() + 1), np.nan))[0, :n],
        "low": np.nan_to_num(low, nan=0, neginf=-largest),
        "high": np.nan_to_num(high, nan=0, posinf=largest),
    }
    if np.isinf([steps.low, steps.high]).all():
        del by_column["low"], by_column["high"]
    wide = value_precision(steps, real)
    arrays = {
        name: narrowest(values, wide if name in ("factor", "offset") else real)
        for name, values in by_column.items()
        if n
    }
    arrays = {
        name: each if np.ptp(each * 1.0) else np.array(each[0]) for name, each in arrays.items()
    }
    if (steps.source[:n] != np.arange(n)).any():
        arrays["number_column"] = narrowest(steps.source[:n], real)
    if len(steps.source[indicators := steps.indicators]):
        arrays["category_column"] = narrowest(steps.source[indicators], real)
        arrays["category"] = narrowest(steps.level[indicators], real)
    if steps.shares.size:
        arrays["share_column"] = narrowest(steps.source[indicators.stop :], real)
        arrays["share_step"] = steps.factor[indicators.stop :].astype(real)
        arrays["shares"] = steps.shares
    if steps.knots.size:
        arrays["knots"] = narrowest(steps.knots, wide)
        arrays["ranks"] = narrowest(knot_ranks(steps.knots), real)
    if steps.mapping.size:
        arrays["mapping"] = steps.mapping.astype(real)
    return arrays


def array_bytes(arrays: Arrays) -> int:
    return sum(array.nbytes for array in arrays.values())


def input_bytes(steps: Preprocessor) -> int:
    return array_bytes(input_arrays(steps, np.float32))


def rounded(steps: Preprocessor, raw: np.ndarray) -> Preprocessor:
    """Much the same, in about five bytes a column: whole offsets, one bound, and zero for NaN."""
    n, scaled = steps.n_numeric, steps._replace(squashes=False).scaled(raw)
    if steps.knots.size or not n:
        return steps
    factor, shift, fill, low, high = (
        each.copy() for each in (steps.factor, steps.shift, steps.fill, steps.low, steps.high)
    )
    # Unscaled columns may have any unit, but an offset must be whole.
    unit = float(np.sqrt(scaled[:, :n].var(axis=0).mean())) or 1.0
    own = (factor[:n] / unit).astype(np.float32).astype(float)
    own = np.where(own == 0, np.median(own) or 1.0, own)  # the model ignores a constant column
    bound = np.ceil(max(LEAST_BOUND, 1 + np.ptp(scaled[:, :n], axis=0).max() / unit))
    factor[:n] = own
    shift[:n] = fill[:n] = np.rint(fill[:n] * own) / own
    low[:n], high[:n] = shift[:n] - bound / own, shift[:n] + bound / own
    return steps._replace(factor=factor, shift=shift, fill=fill, low=low, high=high)
