"""Every constant between a raw row and its label, as the C file stores it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kbench.data.preprocess import Preprocessor
from kbench.data.storage import Arrays, input_arrays, narrowest
from kbench.methods.models import Model
from kbench.methods.models.calibrator import Calibrator
from kbench.methods.models.rules import Rule, Threshold


def precision(core: Model | None) -> type:
    return np.float32 if core is None or core.suits_float32 else np.float64


def member_constants(
    steps: Preprocessor, core: Model | None, calibrator: Calibrator | None
) -> Arrays:
    """From a raw row to one model's probabilities."""
    constants = core.constants if core else {}
    if calibrator:
        constants |= {
            "lead_scale": calibrator.scale,
            "lead_slopes": calibrator.slopes,
            "class_offsets": calibrator.offsets,
        }
        if calibrator.sigmoids is not None:
            constants["pair_slopes"], constants["pair_offsets"] = calibrator.sigmoids
    real = precision(core)
    own = {name: as_stored(values, real) for name, values in constants.items()}
    return input_arrays(steps, real) | own


def closing_constants(weights: Sequence[float], rule: Rule | None) -> Arrays:
    """From the members' probabilities to the label."""
    constants = {"member_weights": np.array(weights, np.float32)} if len(weights) > 1 else {}
    if rule and rule.constants:
        name = "threshold" if isinstance(rule, Threshold) else "class_factors"
        constants[name] = np.squeeze(np.array(rule.constants, np.float32))
    return constants


def model_bytes(core: Model) -> int:
    """Of the model alone."""
    real = precision(core)
    return sum(as_stored(values, real).nbytes for values in core.constants.values())


def as_stored(values: Any, real: type) -> np.ndarray:
    """Whole numbers take their narrowest type, and all others the type `real`."""
    array = np.asarray(values)
    return narrowest(array, np.float64) if array.dtype.kind in "iu" else array.astype(real)
