"""What decides a cell's result. Nothing heavy is imported, so that a cached run plans at once."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kbench.data.protocols import Place, SplitProtocol
from kbench.methods.code import Code, find_code
from kbench.space import Grid

USUAL_TUNING_FOLDS = 5


class MethodRef(NamedTuple):
    code: Code
    params: dict[str, Any]  # fixed
    grid: dict[str, list[Any]] | None  # None: the method's own search space
    kernels: tuple[tuple[str, Code], ...] = ()  # the user's functions, by their names in the config

    @property
    def codes(self) -> list[Code]:
        return [self.code, *(code for _, code in self.kernels)]


class TuningSpec(NamedTuple):
    metric: str = "error"
    folds: int | None = None  # None: five, of which the default search on large data scores fewer


class Cell(NamedTuple):
    """One method on one split. With the data, this is all that its result depends on."""

    protocol: SplitProtocol
    place: Place
    seed: int
    scale: str
    tuning: TuningSpec
    method: MethodRef
    sweep: dict[str, Any]  # one more fixed parameter, or none
    wants_probabilities: bool
    geometry_scales: tuple[str, ...] = ()  # for a learnt geometry to choose from; none if plain

    @property
    def seeds(self) -> list[int]:
        return [self.seed, self.place.repeat, self.place.fold]

    @property
    def method_seed(self) -> int:
        return int(np.random.SeedSequence(self.seeds).generate_state(1)[0] >> 1)


def named_kernels(params: dict[str, Any], grid: Grid | None, sweep: Grid) -> set[str]:
    kernels = [params.get("kernel"), *(grid or {}).get("kernel", ()), *sweep.get("kernel", ())]
    return {kernel for kernel in kernels if isinstance(kernel, str)}


def find_method(
    name: str, params: dict[str, Any], grid: dict[str, list[Any]] | None, sweep: Grid, folder: Path
) -> MethodRef:
    """Reads the files of the user's that the method or its kernels are in."""
    named = sorted(kernel for kernel in named_kernels(params, grid, sweep) if ":" in kernel)
    functions = tuple((kernel, find_code(kernel, folder)) for kernel in named)
    return MethodRef(find_code(name, folder), params, grid, functions)
