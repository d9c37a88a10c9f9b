"""A cell's key: a checksum of all that can change its result, and of nothing else."""

from functools import cache
from hashlib import sha256
from importlib import metadata
from typing import Any

from kbench.data.dataset import Dataset
from kbench.methods import REGISTRY
from kbench.methods.code import folder_digest
from kbench.support.bundled import PACKAGE, source_digest
from kbench.support.files import to_json
from kbench.tuning.recipe import Cell, MethodRef

LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba")
CONIC_LIBRARIES, CONIC_PARAMETERS = ("cvxpy", "clarabel"), {"bound", "solver"}
BUILT_IN = [f"kbench.methods.{entry.target.partition(':')[0]}" for entry in REGISTRY.values()]


@cache
def version(distribution: str) -> str | None:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None


@cache
def versions() -> dict[str, str | None]:
    """What a run records, and what its workers must match."""
    libraries = {name: version(name) for name in (*LIBRARIES, *CONIC_LIBRARIES)}
    return {"source": folder_digest(PACKAGE), **libraries}


def family_key(cell: Cell, data: Dataset) -> str:
    """Of all but the cell's place, so it serves every split. The checksum stands for the readers."""
    recipe, method = cell.recipe, cell.recipe.method
    params = method.params | recipe.sweep
    parts = [
        [data.checksum, repr(cell.protocol)],
        recipe._asdict() | {"method": None, "sweep": None, "place": None},
        [method.code.module, method.code.class_name, params, method.grid],
        _code_versions(method, {*params, *(method.grid or ())}),
    ]
    return sha256(to_json(parts, sort_keys=True).encode()).hexdigest()


def cell_key(family: str, cell: Cell) -> str:
    return sha256(f"{family}{cell.place}".encode()).hexdigest()[:32]


def blend_key(members: list[str], params: dict[str, Any]) -> str:
    parts = [members, params, source_digest("kbench.runs.blending")]
    return sha256(to_json(parts).encode()).hexdigest()[:32]


def _code_versions(method: MethodRef, parameters: set[str]) -> list[str | None]:
    """A user's class may be built on any of kbench's."""
    code = method.code
    modules = [code.module] if code.is_built_in else BUILT_IN
    libraries = [*LIBRARIES, *code.packages]
    if parameters & CONIC_PARAMETERS or code.files:
        libraries += CONIC_LIBRARIES
    source = source_digest("kbench.runs.cell", *modules)
    return [source, method.fingerprint, *map(version, libraries)]
