"""What a pipeline reports of its making. A run stores these."""

from dataclasses import dataclass, field
from typing import Any, Literal

from kbench.support.budget import Budget

SizeBasis = Literal["constants", "pickle", "earlier"]
"""What a model's bytes are of. Before run format 3 they were mostly of float64 arrays."""


@dataclass(frozen=True)
class SearchResult:
    seconds: float
    tried: int
    failed: int
    folds: int  # that the chosen setting was scored on
    validation_error: float
    validation_loss: float  # of the objective; lower is better
    open_edges: list[str]  # parameters whose best value ends a range that is still improving
    is_flat: bool  # every setting scored the same
    axes: dict[str, list[Any]]
    objective: str | None = None  # the metric tuned for; before format 3, always the run's
    budget: Budget | None = None  # not recorded before format 3


@dataclass(frozen=True)
class Geometry:
    """How rows are to be compared. The scaling and the map are then fitted to any training rows."""

    scale: str
    kernel: str = "rbf"
    mapping: Literal["none", "diagonal", "full"] = "none"

    def __str__(self) -> str:
        mapping = "no" if self.mapping == "none" else self.mapping
        return f"{self.scale} scaling, {self.kernel} kernel, {mapping} map"


@dataclass(frozen=True)
class FitInfo:
    vectors: int | None
    model_bytes: int | None
    converged: bool
    is_portable: bool  # `kbench export` can write it
    diagnostics: dict[str, float] = field(default_factory=dict)
    ignored_weights: bool = False
    route: str | None = None  # how it held the kernel matrix
    size_basis: SizeBasis = "earlier"
    learns_in_fit: bool = False  # its settings and its distance, with no search
    rule_bytes: int = 0  # the part of `model_bytes` that a blend of it leaves out
