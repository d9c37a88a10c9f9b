"""What decides a cell's result. Nothing heavy is imported, so that a cached run plans at once."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kbench.data.dataset import Dataset
from kbench.data.protocols import Place, SplitProtocol
from kbench.data.splits import Split
from kbench.methods.code import Code, find_code
from kbench.support.space import Grid
from kbench.tuning.sample import Sample

USUAL_TUNING_FOLDS = 5
FIRST_PLACE = Place(repeat=0, fold=0)


class MethodRef(NamedTuple):
    code: Code
    params: dict[str, Any]  # fixed
    grid: dict[str, list[Any]] | None  # None: the method's own search space
    kernels: tuple[tuple[str, Code], ...] = ()  # the user's functions, by their names in the config
    parts: tuple[
        dict[str, list[Any]], ...
    ] = ()  # if any, only these parts of the grid are searched

    @property
    def codes(self) -> list[Code]:
        return [self.code, *(code for _, code in self.kernels)]

    @property
    def fingerprint(self) -> str:
        """The identity of all its code that is not kbench's, for the cache and for `export`."""
        return "".join(code.fingerprint for code in self.codes)


class TuningSpec(NamedTuple):
    metric: str = "error"
    folds: int | None = None  # None: five, of which the default search on large data scores fewer


class Goal(NamedTuple):
    """What a threshold must reach for the class of interest."""

    measure: str  # recall or precision
    least: float


class Recipe(NamedTuple):
    """How a pipeline is made. With its training rows, this is all that it depends on."""

    method: MethodRef
    sweep: dict[str, Any]  # one more fixed parameter, or none
    scale: str
    geometry_scales: tuple[str, ...]  # for a learnt geometry to choose from; none if it is plain
    tuning: TuningSpec
    seed: int
    decision: str  # labels are the `method`'s own, or come from its `probabilities`
    insists_on_geometry: bool = False  # even for a method that says that it takes none
    goal: Goal | None = None  # in place of the metric's rule
    wants_probabilities: bool = True
    wants_trials: bool = False  # each setting's score by the metric, though it is tuned for another
    place: Place = FIRST_PLACE  # each split of a run has seeds of its own

    @property
    def method_seed(self) -> int:
        return int(np.random.SeedSequence(self._seeds).generate_state(1)[0] >> 1)

    def splits(self, sample: Sample) -> list[Split]:
        """The folds of these training rows."""
        return sample.folds(self.tuning.folds or USUAL_TUNING_FOLDS, [*self._seeds, 1])

    @property
    def _seeds(self) -> list[int]:
        return [self.seed, self.place.repeat, self.place.fold]


class BlendRecipe(NamedTuple):
    """The members agree on the metric and on any goal."""

    members: list[Recipe]
    weights: list[float]  # sum to 1


class Cell(NamedTuple):
    """One method on one split. With the data, this is all that its result depends on."""

    protocol: SplitProtocol
    recipe: Recipe

    @property
    def place(self) -> Place:
        return self.recipe.place

    def splits(self, data: Dataset) -> list[Split]:
        return self.protocol.outer(data, self.place, self.recipe.seed)


def named_kernels(params: dict[str, Any], grid: Grid | None, sweep: Grid) -> set[str]:
    kernels = [params.get("kernel"), *(grid or {}).get("kernel", ()), *sweep.get("kernel", ())]
    return {kernel for kernel in kernels if isinstance(kernel, str)}


def find_method(
    method: Any,
    params: dict[str, Any],
    grid: dict[str, list[Any]] | None,
    sweep: Grid,
    folder: Path,
) -> MethodRef:
    """Reads the files of the user's that a named method or its kernels are in."""
    named = sorted(kernel for kernel in named_kernels(params, grid, sweep) if ":" in kernel)
    functions = tuple((kernel, find_code(kernel, folder)) for kernel in named)
    if isinstance(method, str):
        return MethodRef(find_code(method, folder), params, grid, functions)
    return MethodRef(Code("", type(method).__name__, "", given=method), params, grid, functions)
