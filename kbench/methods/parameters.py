"""The values that each parameter may take. A name means the same in every built-in method."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from kbench.kernels import KERNELS


def _known_kernel(name: str) -> str:
    if name not in KERNELS:
        raise ValueError(name)
    return name


def margins_in(bound: Any) -> float | None:
    """The 4 of a hyperdisk's bound "4*margin"; None for any other kind of bound."""
    number, _, unit = str(bound).partition("*")
    return float(number) if unit.strip() == "margin" else None


def _in_margins(bound: str) -> str:
    if not 0 < (margins_in(bound) or 0) < np.inf:
        raise ValueError(bound)
    return bound


def _must_be(description: str) -> Any:
    return Field(None, description=description)


Positive = Annotated[float, Field(gt=0)]
NotNegative = Annotated[float, Field(ge=0)]
Count = Annotated[int, Field(ge=1)]
POSITIVE, NOT_NEGATIVE = "a number above 0", "a number, 0 or more"
COUNT, SWITCH = "a whole number, 1 or more", "true or false"


class Parameters(BaseModel):
    model_config = ConfigDict(strict=True, allow_inf_nan=False, arbitrary_types_allowed=True)

    C: Positive = _must_be(POSITIVE)
    balance: bool = _must_be(SWITCH)
    beta: Positive = _must_be(POSITIVE)
    bound: Positive | Literal["auto"] | Annotated[str, AfterValidator(_in_margins)] | None = (
        _must_be(f"{POSITIVE}, a multiple such as 4*margin, auto or null")
    )
    ceiling: Annotated[Positive, Field(le=1)] = _must_be(f"{POSITIVE}, at most 1")
    class_weight: Mapping[Any, Positive] | Literal["balanced"] | None = _must_be(
        "a weight above 0 for each class, or balanced or null"
    )
    coef0: float = _must_be("a number")
    degree: Count = _must_be(COUNT)
    gamma: Positive | Literal["scale"] = _must_be(f"{POSITIVE}, or scale")
    k1: Count = _must_be(COUNT)
    k2: Count = _must_be(COUNT)
    kernel: Annotated[str, AfterValidator(_known_kernel)] | Callable[..., Any] = _must_be(
        f"{', '.join(KERNELS)} or a function"
    )
    l2_regularization: NotNegative = _must_be(NOT_NEGATIVE)
    learning_rate: Positive = _must_be(POSITIVE)
    m_hat: Positive = _must_be(POSITIVE)
    max_bytes: Count | None = _must_be(f"{COUNT}, or null")
    max_depth: Count | None = _must_be(f"{COUNT}, or null")
    max_features: Count | Annotated[Positive, Field(le=1)] | Literal["sqrt", "log2"] | None = (
        _must_be(f"{COUNT}, a share of the columns, sqrt, log2 or null")
    )
    max_iter: Count = _must_be(COUNT)
    max_leaf_nodes: Annotated[int, Field(ge=2)] | None = _must_be(
        "a whole number, 2 or more, or null"
    )
    max_rank: Count | None = _must_be(f"{COUNT}, or null")
    max_vectors: Count | None = _must_be(f"{COUNT}, or null")
    min_samples_leaf: Count = _must_be(COUNT)
    multiclass: Literal["ovo", "ovr"] = _must_be("ovo or ovr")
    n_components: Count | Literal["auto"] = _must_be(f"{COUNT}, or auto")
    n_estimators: Count = _must_be(COUNT)
    noise: NotNegative | Literal["auto"] = _must_be(f"{NOT_NEGATIVE}, or auto")
    n_neighbors: Count = _must_be(COUNT)
    radius: Positive = _must_be(POSITIVE)
    random_state: Annotated[int, Field(ge=0)] | np.random.RandomState | None = _must_be(
        "a whole number, 0 or more, or null"
    )
    reduce: bool = _must_be(SWITCH)
    refine: bool = _must_be(SWITCH)
    reserved_bytes: Annotated[int, Field(ge=0)] = _must_be("a whole number, 0 or more")
    ridge: NotNegative = _must_be(NOT_NEGATIVE)
    selection: Literal["fast", "exact"] = _must_be("fast or exact")
    solver: Literal["fast", "clarabel"] = _must_be("fast or clarabel")
    spread: Positive | Literal["auto"] = _must_be(f"{POSITIVE}, or auto")
    taught: bool | Literal["auto"] = _must_be("true, false or auto")
    tol: NotNegative | None = _must_be(NOT_NEGATIVE)


def check_values(params: Mapping[str, Any]) -> None:
    plain = {
        name: value.item() if isinstance(value, np.generic) else value
        for name, value in params.items()
    }
    try:
        Parameters.model_validate(plain)
    except ValidationError as errors:
        name = str(errors.errors()[0]["loc"][0])
        wanted = Parameters.model_fields[name].description
        raise ValueError(f"{name} must be {wanted}, not {params[name]!r}") from None
