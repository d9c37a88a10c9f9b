"""`kbench export`: choose a model, fit it on all rows, and write it as the suffix says."""

import math
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from kbench import __version__
from kbench.export.assembly import ONLY_PORTABLE
from kbench.export.c import check_c_path, write_c
from kbench.export.file import ExportedModel
from kbench.export.refit import refit
from kbench.methods.models.kernel import KernelModel
from kbench.report.conclusion import figures_of
from kbench.report.document import show
from kbench.report.statistics.recommendation import Limit, Recommendation, usable_metric
from kbench.runs.store.measures import MODEL_BYTES, VECTORS
from kbench.runs.store.summary import Result, Run, distinct
from kbench.support.errors import FitError, InputError
from kbench.support.text import counted
from kbench.tuning.recipe import Goal

HARMLESS_ROUNDING = 0.02  # of a column's deviation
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
    limits: list[Limit],
    choose: Callable[[list[Result], list[Limit]], Recommendation | None],
    goal: Goal | None,
) -> Iterator[str]:
    """Yields what the user should know."""
    path = checked_path(path)
    if not (portable := [result for result in results if result.is_portable]):
        names = ", ".join(distinct(result.method for result in results))
        raise InputError(f"kbench cannot write {names}: {ONLY_PORTABLE}")
    if run.manifest.kbench != __version__:
        yield f"the run is of kbench {run.manifest.kbench}, so its figures may not be this model's"
    if (pick := choose(results, limits)) is None:
        raise InputError(_why_none_fits(portable, limits))
    yield f"chose {figures_of(pick.result, usable_metric(results))}: {pick.why}"
    try:
        model, notes = refit(run, pick.result, limits, goal)
    except FitError as error:
        raise InputError(f"{pick.result.column} cannot be fitted on all rows: {error}") from error
    yield from notes
    yield from write(model, path)


def _why_none_fits(results: list[Result], limits: list[Limit]) -> str:
    for limit in limits:
        if not (fitting := list(filter(limit.allows, results))):
            break
        results = fitting
    least = min(results, key=lambda result: result.mean(limit.cost) or math.inf)
    advice = "sweep max_vectors in a config" if limit.cost is VECTORS else "run with --max-bytes"
    return (
        f"no model has {limit} or fewer: the smallest, {least.column}, has "
        f"{least.mean(limit.cost) or math.inf:,.0f}; {advice} to get smaller ones"
    )


def checked_path(path: Path) -> Path:
    if path.suffix == ".C":  # which compilers would take for C++
        path = path.with_suffix(".c")
    suffix = path.suffix.lower()
    if suffix in NOT_MODELS:
        raise InputError(f"kbench cannot write {suffix}; use .npz, .c or .onnx")
    if suffix == ".c":
        check_c_path(path)
    if suffix == ".onnx" and not find_spec("onnx"):
        raise InputError("writing ONNX needs the onnx package: pip install onnx")
    return path


def _check_compilable(model: ExportedModel, suffix: str) -> None:
    """Float32 is judged by what rounding does to the columns' quantiles, as each member sees them."""
    assert model.profile is not None
    raw = model.profile.quantiles.T
    for member in model.members:
        if isinstance(member.core, KernelModel) and not member.core.kernel.form:
            raise InputError(
                f"this kernel has no compiled form, so it cannot be written as {suffix}"
            )
        steps = member.preprocessor
        with np.errstate(over="ignore"):
            exact, rounded = steps.scaled(raw), steps.scaled(raw.astype(np.float32))
        errors = np.sqrt(np.square(rounded - exact).mean(axis=0))
        varies = np.ptp(exact, axis=0) > 0
        for j in np.flatnonzero(varies & ~(errors <= HARMLESS_ROUNDING * exact.std(axis=0))):
            name, value = model.columns[steps.source[j]].name, np.median(raw[:, steps.source[j]])
            raise InputError(
                f"C and ONNX take rows in float32, which cannot tell column {name}'s values, such as "
                f"{value:.12g}, apart; subtract a constant from it, or drop it, and run again"
            )


def write(model: ExportedModel, path: Path) -> list[str]:
    """To a path that `checked_path` gave. Returns what the user should know."""
    model.check()
    suffix, about = path.suffix.lower(), f"fitted on {model.about['rows']:,} rows"
    if model.n_vectors_:
        about = f"{counted(model.n_vectors_, 'vector')}, {about}"
    if suffix in (".c", ".onnx"):
        _check_compilable(model, suffix)
    if suffix == ".c":
        constants, stack = write_c(model, path)
        lines = [
            f"wrote {path} and {path.with_suffix('.h').name}: {about}",
            f"flash: {constants:,} bytes of constants, beside the code and the class names",
            f"RAM: {stack:,} bytes of arrays on the stack",
        ]
    else:
        if suffix == ".onnx":
            from kbench.export.onnx_model import write_onnx

            write_onnx(model, path)
        else:
            model.save(path)
        lines = [f"wrote {path}: {show(MODEL_BYTES, path.stat().st_size)}, {about}"]
    if suffix in (".c", ".onnx") and any(member.needs_float64 for member in model.members):
        lines.append(
            "it computes in float64, since float32 would round too much; some devices lack that"
        )
    return lines
