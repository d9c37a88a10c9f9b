"""A model as C99: arrays of constants, and the loops of `model.c.jinja` that read them."""

import re
import textwrap
from dataclasses import dataclass, replace
from functools import partialmethod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from kbench.data.preprocess import FARTHEST
from kbench.data.storage import (
    Arrays,
    array_bytes,
    value_precision,
)
from kbench.export.file import ExportedModel
from kbench.kernels import Gaussian
from kbench.methods.models.compact import CompactModel
from kbench.methods.models.constants import pipeline_constants, precision
from kbench.methods.models.kernel import KernelModel
from kbench.methods.models.sgf import LOWEST_SCORE, SGFModel
from kbench.support.errors import InputError
from kbench.support.files import replacing

SIGNATURE = "Written by kbench"
C_TYPES = {
    "int8": "signed char",
    "int16": "short",
    "int32": "int",
    "float32": "float",
    "float64": "double",
}


class Footprint(NamedTuple):
    constant_bytes: int
    stack_bytes: int  # of arrays


def write_c(model: ExportedModel, path: Path) -> Footprint:
    """Writes the header too."""
    arrays = pipeline_constants(model.preprocessor, model.core, model.calibrator, model.rule)
    real, sizes = precision(model.core), _sizes(model, arrays)
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=StrictUndefined,
    )
    environment.filters |= {"string": c_string, "declaration": lambda pair: _declaration(*pair)}
    suffix = "f" if real is np.float32 else ""
    context = {
        "model": model,
        "kind": type(model.core).__name__,
        "name": _identifier(path.stem),
        "header": path.with_suffix(".h").name,
        "signature": SIGNATURE,
        "real": C_TYPES[np.dtype(real).name],
        "raw_type": C_TYPES[np.dtype(value_precision(model.preprocessor, real)).name],
        "f": suffix,
        "arrays": arrays,
        "sizes": sizes,
        **_formula(model.core, suffix),
        "farthest": FARTHEST,
        "lowest_score": LOWEST_SCORE,
    }
    with replacing(path) as source, replacing(path.with_suffix(".h")) as header:  # both or neither
        for partial, template in (header, "model.h.jinja"), (source, "model.c.jinja"):
            partial.write_text(environment.get_template(template).render(context), encoding="ascii")
    return Footprint(array_bytes(arrays), np.dtype(real).itemsize * _stack_numbers(model, sizes))


@dataclass(frozen=True)
class _Expression:
    """C text, for a kernel's formula to be called on."""

    text: str
    suffix: str  # of the functions in this precision

    def _infix(self, sign: str, other: "_Expression") -> "_Expression":
        return replace(self, text=f"({self.text} {sign} {other.text})")

    def _call(self, function: str, *others: int) -> "_Expression":
        arguments = ", ".join(map(str, [self.text, *others]))
        return replace(self, text=f"{function}{self.suffix}({arguments})")

    __add__, __sub__ = partialmethod(_infix, "+"), partialmethod(_infix, "-")
    __mul__, __truediv__ = partialmethod(_infix, "*"), partialmethod(_infix, "/")
    __abs__, exp = partialmethod(_call, "fabs"), partialmethod(_call, "exp")
    tanh, power = partialmethod(_call, "tanh"), partialmethod(_call, "pow")

    def __neg__(self) -> "_Expression":
        return replace(self, text=f"-{self.text}")

    def nonzero(self) -> "_Expression":
        return self + replace(self, text="(real)1e-30")


def _formula(core: Any, suffix: str) -> dict[str, Any]:
    """The other kinds of model measure squared distances, as the Gaussian kernel does."""
    kernel = core.kernel if isinstance(core, KernelModel) else Gaussian()
    assert kernel.formula is not None
    x, z, s = (_Expression(text, suffix) for text in ("x[j]", "vectors[v][j]", "s"))
    term, takes_root, profile = kernel.formula
    return {
        "term": term(x, z).text,
        "takes_root": takes_root,
        "profile": profile(s, kernel.degree).text,
    }


def check_c_path(path: Path) -> None:
    if not re.fullmatch(r"[\w .-]+", path.stem, re.ASCII):
        raise InputError(f"{path.name} names a C function too; use letters, digits and underscores")
    for each in path, path.with_suffix(".h"):
        if each.is_file() and SIGNATURE.encode() not in each.read_bytes()[:200]:
            raise InputError(f"{each} was not written by kbench; choose another name")


def c_string(text: str) -> str:
    """A literal in ASCII that is as harmless inside a comment."""
    is_plain = re.compile(rb"[^\x00-\x1f\x7f-\xff\"\\?*]").fullmatch
    pieces = (chr(byte) if is_plain(bytes([byte])) else f"\\{byte:03o}" for byte in text.encode())
    return f'"{"".join(pieces)}"'


def _identifier(stem: str) -> str:
    return re.sub(r"\W", "_", stem if stem[0].isalpha() else f"model_{stem}")


def _sizes(model: ExportedModel, arrays: Arrays) -> dict[str, int]:
    steps, core = model.preprocessor, model.core
    sizes = {
        "NUMBERS": steps.n_numeric,
        "INPUTS": len(steps.source),
        "FEATURES": steps.n_outputs,
        "DIMENSIONS": arrays["vectors"].shape[1],
        "VECTORS": len(arrays["vectors"]),
        "OUTPUTS": len(arrays.get("intercept", model.classes)),
        "CLASSES": len(model.classes),
    }
    if isinstance(core, SGFModel):
        sizes["NEIGHBOURS"] = min(core.k2, len(core.vectors))
    return sizes


def _stack_numbers(model: ExportedModel, sizes: dict[str, int]) -> int:
    """As if all its arrays were in use at once."""
    count = (
        sizes["FEATURES"] + sizes["OUTPUTS"] + 2 * sizes["CLASSES"] + 2 * sizes.get("NEIGHBOURS", 0)
    )
    if isinstance(model.core, CompactModel):
        count += sizes["DIMENSIONS"]
    if model.preprocessor.mixes_columns:
        count += sizes["INPUTS"]
    if model.calibrator and model.calibrator.sigmoids is not None:
        count += sizes["CLASSES"] ** 2
    return count


def _declaration(name: str, array: np.ndarray) -> str:
    suffix = "f" if array.dtype == np.float32 else ""

    def braced(values: np.ndarray) -> str:
        return ", ".join(f"{value!s}{suffix}" for value in values)

    start = (
        f"static const {C_TYPES[array.dtype.name]} {name}{''.join(f'[{n}]' for n in array.shape)}"
    )
    if array.ndim == 0:
        return f"{start} = {braced(array[None])};"
    rows = [f"{{{braced(row)}}}," for row in array] if array.ndim == 2 else [braced(array)]
    lines = (
        textwrap.fill(
            row,
            100,
            initial_indent=" " * 4,
            subsequent_indent=" " * (3 + array.ndim),
            break_on_hyphens=False,
        )
        for row in rows
    )
    return "\n".join([f"{start} = {{", *lines, "};"])
