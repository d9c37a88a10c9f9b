"""What tuning settles on some training rows: a geometry, and a setting of the method."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from kbench.data.splits import Split
from kbench.methods.models.compact import FLOAT_BYTES
from kbench.solvers.search import SearchLog, TriedSetting
from kbench.tuning.aim import Aim, aim_of
from kbench.tuning.folds import Folds
from kbench.tuning.geometry import LearntGeometry, learn_geometry
from kbench.tuning.method import Method
from kbench.tuning.preparation import Preparation
from kbench.tuning.recipe import Recipe
from kbench.tuning.records import Geometry, SearchResult
from kbench.tuning.sample import Sample
from kbench.tuning.tuner import Searched, Tuner


class Choice(NamedTuple):
    method: Method
    preparation: Preparation
    params: dict[str, Any]  # fixed and chosen
    search: SearchResult | None = None  # None if there was nothing to choose, or nothing to go by
    log: SearchLog | None = None
    geometry_seconds: float | None = None  # if one was learnt
    scores: Sequence[np.ndarray] = ()  # on the search's folds, if a calibrator may use them
    trials: Sequence[TriedSetting] = ()  # if the recipe wants them

    @property
    def learnt_geometry(self) -> Geometry | None:
        return None if self.geometry_seconds is None else self.preparation.geometry


def choose(
    recipes: Sequence[Recipe],
    sample: Sample,
    learnt: LearntGeometry | None = None,
    splits: Sequence[Split] | None = None,
) -> list[Choice]:
    """For one recipe, or for several that differ only in their sweep's value and so share fits.

    A geometry that was `learnt` on these rows is not learnt again. `splits` replace the recipe's folds.
    """
    recipe = recipes[0]
    method, seconds = method_of(recipe, sample.classes), None
    preparation = plain_preparation(recipe, method)
    if learns_geometry(recipe, method):
        preparation, seconds = learnt or learn_geometry(recipe, sample, splits)
        recipe = _with_kernel(recipe, method, preparation.geometry.kernel, len(sample.y))
        method = method_of(recipe, sample.classes)
    aim = aim_of(recipe, method)
    preparation, sweeps = (
        preparation_for(method, aim, preparation),
        [each.sweep for each in recipes],
    )

    found = [Searched(sweep) for sweep in sweeps]
    if method.is_tuned:
        folds = Folds(sample, splits or recipe.splits(sample), preparation)
        all_folds = splits is not None or recipe.tuning.folds is not None
        with warnings.catch_warnings(action="ignore"):
            found = Tuner(method, aim, folds, all_folds, recipe.wants_trials).tune(sweeps)
    fixed = recipe.method.params
    has_own_scale = method.contract.class_scores or not method.contract.path
    may_calibrate = has_own_scale and splits is None
    return [
        Choice(
            method,
            preparation,
            fixed | setting,
            search,
            log,
            seconds,
            kept if may_calibrate else (),
            trials,
        )
        for setting, search, log, kept, trials in found
    ]


def method_of(recipe: Recipe, classes: Sequence[str]) -> Method:
    ref = recipe.method._replace(params=recipe.method.params | recipe.sweep)
    return Method(ref, classes, recipe.method_seed)


def learns_geometry(recipe: Recipe, method: Method) -> bool:
    is_wanted = recipe.insists_on_geometry or method.contract.takes_geometry
    is_possible = all(kernel is None or kernel.allows_mapping for kernel in method.kernels)
    return bool(recipe.geometry_scales) and is_wanted and is_possible


def plain_preparation(recipe: Recipe, method: Method) -> Preparation:
    return Preparation.plain(recipe.scale if method.contract.needs_scaling else "none")


def preparation_for(method: Method, aim: Aim, preparation: Preparation) -> Preparation:
    """As this method gets it."""
    if method.takes_kernel_matrix:
        return Preparation(Geometry("none"), is_kernel_matrix=True)
    if method.contract.has_byte_budget:
        return preparation.on_a_budget(FLOAT_BYTES * aim.n_constants)
    return preparation


def _with_kernel(recipe: Recipe, method: Method, kernel: str, n_rows: int) -> Recipe:
    """Unless the method lacks it, or the user chose a kernel or widths that are meant for one."""
    ref = recipe.method
    searched = [name for name, values in (ref.grid or {}).items() if values != ["auto"]]
    is_free = not {"kernel", "gamma"} & {*method.fixed, *searched}
    if is_free and method.takes_kernel(kernel, n_rows):
        return recipe._replace(method=ref._replace(params=ref.params | {"kernel": kernel}))
    return recipe
