"""`kbench export`: choose a model, fit it on all rows, and write it as the suffix says."""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from kbench import __version__
from kbench.export.c import check_c_path, constant_bytes, write_c
from kbench.export.choice import Limit, Pick, picks
from kbench.export.file import ExportedModel
from kbench.export.refit import Refit, refit
from kbench.methods.models.kernel import KernelModel
from kbench.report.document import show
from kbench.runs.store.measures import MODEL_BYTES, VECTORS
from kbench.runs.store.summary import Result, Run
from kbench.support.errors import FitError, InputError
from kbench.support.text import counted
from kbench.tuning.recipe import Goal

HARMLESS_ROUNDING = 0.02  # of a column's deviation
CHECKED_ROWS = 5000
NOT_MODELS = (
    ".h",
    ".cpp",
    ".pkl",
    ".pickle",
    ".joblib",
    ".json",
    ".csv",
    ".pt",
    ".tflite",
    ".pmml",
)


def export(
    run: Run,
    results: list[Result],
    path: Path,
    max_vectors: int | None,
    max_bytes: int | None,
    goal: Goal | None,
) -> Iterator[str]:
    """Yields what the user should know."""
    if path.suffix == ".C":  # which compilers would take for C++
        path = path.with_suffix(".c")
    _check_path(path)
    if run.manifest.kbench != __version__:
        yield f"the run is of kbench {run.manifest.kbench}, so its figures may not be this model's"
    limits = [
        Limit(cost, most)
        for cost, most in [(VECTORS, max_vectors), (MODEL_BYTES, max_bytes)]
        if most
    ]
    for pick in picks(run, results, limits):
        yield f"chose {pick.why}"
        model, notes, rows = _refit(run, pick, max_vectors, max_bytes, goal)
        if not max_bytes or (size := constant_bytes(model)) <= max_bytes:
            yield from notes
            yield from _write(model, rows, path)
            return
        yield f"on all rows, with its scaling, it takes {size:,} bytes"
    raise InputError(f"no model fits in {max_bytes:,} bytes; run with --max-bytes to get one")


def _check_path(path: Path) -> None:
    suffix = path.suffix.lower()
    if suffix in NOT_MODELS:
        raise InputError(f"kbench cannot write {suffix}; use .npz, .c or .onnx")
    if suffix == ".c":
        check_c_path(path)
    if suffix == ".onnx" and not find_spec("onnx"):
        raise InputError("writing ONNX needs the onnx package: install kbench's onnx extra")


def _refit(
    run: Run, pick: Pick, max_vectors: int | None, max_bytes: int | None, goal: Goal | None
) -> Refit:
    try:
        return refit(run, pick.result, max_vectors, max_bytes, goal)
    except FitError as error:
        raise InputError(f"{pick.result.column} cannot be fitted on all rows: {error}") from error


def _check_float32(model: ExportedModel, raw: np.ndarray) -> None:
    """By what rounding does to the training rows, as the model sees them."""
    steps, raw = model.preprocessor, np.asarray(raw[:: 1 + len(raw) // CHECKED_ROWS], float)
    with np.errstate(over="ignore"):
        exact, rounded = steps.scaled(raw), steps.scaled(raw.astype(np.float32))
    errors = np.sqrt(np.square(rounded - exact).mean(axis=0))
    varies = np.ptp(exact, axis=0) > 0
    for j in np.flatnonzero(varies & ~(errors <= HARMLESS_ROUNDING * exact.std(axis=0))):
        column = steps.source[j]
        raise InputError(
            f"C and ONNX take rows in float32, which cannot tell column {model.columns[column].name}'s "
            f"values, such as {np.nanmedian(raw[:, column]):.12g}, apart; subtract a constant from "
            "it, or drop it, and run again"
        )


def _write(model: ExportedModel, rows: np.ndarray, path: Path) -> Iterator[str]:
    suffix = path.suffix.lower()
    about = f"{counted(model.n_vectors_, 'vector')}, fitted on {model.about['rows']:,} rows"
    if suffix in (".c", ".onnx"):
        if isinstance(model.core, KernelModel) and not model.core.kernel.form:
            raise InputError(
                f"this kernel has no compiled form, so it cannot be written as {suffix}"
            )
        _check_float32(model, rows)
    if suffix == ".c":
        constants, stack = write_c(model, path)
        yield f"wrote {path} and {path.with_suffix('.h').name}: {about}"
        yield f"flash: {constants:,} bytes of constants, beside the code and the class names"
        yield f"RAM: {stack:,} bytes of arrays on the stack, and no other"
        return
    if suffix == ".onnx":
        from kbench.export.onnx_model import write_onnx

        write_onnx(model, path)
    else:
        model.save(path)
    yield f"wrote {path}: {show(MODEL_BYTES, path.stat().st_size)}, {about}"
