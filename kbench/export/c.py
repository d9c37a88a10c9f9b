"""A model as C99: arrays of constants, and the loops in `templates` that read them."""

import re
import textwrap
from dataclasses import dataclass, replace
from functools import cache, partialmethod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from kbench.data.preprocess import FARTHEST
from kbench.data.storage import Arrays, array_bytes, narrowest, value_precision
from kbench.export.file import ExportedModel
from kbench.export.member import Member
from kbench.kernels import Gaussian
from kbench.methods.models.constants import closing_constants, precision
from kbench.methods.models.kernel import KernelModel
from kbench.methods.models.sgf import LOWEST_SCORE, SGFModel
from kbench.support.errors import InputError
from kbench.support.files import replacing

SIGNATURE = "Written by kbench"
C_TYPES = {"float32": "float", "float64": "double"}
TEST_ROWS, CANDIDATE_ROWS = 6, 200
TOLERANCE = 0.01  # of a probability in the self-test


class Footprint(NamedTuple):
    constant_bytes: int
    stack_bytes: int  # of arrays


def write_c(model: ExportedModel, path: Path) -> Footprint:
    """Writes the header too."""
    n_classes = len(model.classes)
    members = [_member_text(member, n_classes) for member in model.members]
    if len(members) > 1:
        members = [_numbered(text, number) for number, text in enumerate(members, 1)]
    arrays = closing_constants([member.weight for member in model.members], model.rule)
    context = {
        "model": model,
        "name": _identifier(path.stem),
        "header": path.with_suffix(".h").name,
        "signature": SIGNATURE,
        "members": members,
        "arrays": arrays,
        "test": _self_test(model),
        "tolerance": TOLERANCE,
    }
    with replacing(path) as source, replacing(path.with_suffix(".h")) as header:  # both or neither
        for partial, template in (header, "model.h.jinja"), (source, "model.c.jinja"):
            partial.write_text(
                _templates().get_template(template).render(context), encoding="utf-8"
            )
    constants = sum(map(array_bytes, [arrays, *(member.constants for member in model.members)]))
    stack = sum(_stack_bytes(member, n_classes) for member in model.members)
    return Footprint(constants, stack + 2 * np.float32().itemsize * n_classes)


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=StrictUndefined,
    )
    environment.filters |= {
        "string": c_string,
        "comment": _comment,
        "declaration": lambda pair: _declaration(*pair),
    }
    return environment


def _member_text(member: Member, n_classes: int) -> str:
    real = precision(member.core)
    suffix = "f" if real is np.float32 else ""
    return (
        _templates()
        .get_template("member.c.jinja")
        .render(
            member=member,
            kind=member.kind,
            real=_c_type(real),
            raw_type=_c_type(value_precision(member.preprocessor, real)),
            f=suffix,
            arrays=member.constants,
            sizes=_sizes(member, n_classes),
            mixes=member.preprocessor.mixes_columns,
            farthest=FARTHEST,
            lowest_score=LOWEST_SCORE,
            **_formula(member.core, suffix),
        )
    )


def _numbered(text: str, number: int) -> str:
    """With a number on each name that it declares, so that several members can share a file."""
    declared = re.findall(
        r"^(?:typedef \w+|#define|TABLE \w+|static \w+) (\w+)", text, re.MULTILINE
    )
    names_or_comments = re.compile(rf"/\*.*?\*/|\b({'|'.join(declared)})\b", re.DOTALL)
    return names_or_comments.sub(
        lambda found: f"{found[1]}_{number}" if found[1] else found[0], text
    )


def _self_test(model: ExportedModel) -> Arrays:
    """Rows of each class in turn, half of them with missing values, and none near a boundary."""
    assert model.profile is not None
    rows = model.profile.typical_rows(CANDIDATE_ROWS).astype(np.float32)
    rows[::2][np.random.default_rng(0).random(rows[::2].shape) < 0.3] = np.nan
    labels, probabilities = model.choose(rows), model.probabilities(rows)
    scores = np.sort(model.rule.scores(probabilities) if model.rule else probabilities)
    is_close = scores[:, -2] > 0.9 * scores[:, -1]
    if model.rule is None:
        is_close |= probabilities.argmax(axis=1) != labels
    kinds = 2 * labels + np.arange(len(rows)) % 2
    n_earlier_of_its_kind = np.tril(kinds[:, None] == kinds, -1) @ (1 - is_close)
    chosen = np.lexsort((n_earlier_of_its_kind, is_close))[:TEST_ROWS]
    return {
        "test_rows": rows[chosen].view(np.int32),
        "test_labels": narrowest(labels[chosen], float),
        "test_probabilities": probabilities[chosen].round(4).astype(np.float32),
    }


@dataclass(frozen=True)
class _Expression:
    """C text, for a kernel's formula to be called on."""

    text: str
    suffix: str  # of the functions in this precision

    def _infix(self, sign: str, other: _Expression) -> _Expression:
        return replace(self, text=f"({self.text} {sign} {other.text})")

    def _call(self, function: str, *others: int) -> _Expression:
        arguments = ", ".join(map(str, [self.text, *others]))
        return replace(self, text=f"{function}{self.suffix}({arguments})")

    __add__, __sub__ = partialmethod(_infix, "+"), partialmethod(_infix, "-")
    __mul__, __truediv__ = partialmethod(_infix, "*"), partialmethod(_infix, "/")
    __abs__, exp = partialmethod(_call, "fabs"), partialmethod(_call, "exp")
    tanh, power = partialmethod(_call, "tanh"), partialmethod(_call, "pow")

    def __neg__(self) -> _Expression:
        return replace(self, text=f"-{self.text}")

    def nonzero(self) -> _Expression:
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


def _comment(text: str) -> str:
    """The same, but letters of any script stay readable."""
    return '"' + "".join(char if char.isalnum() else c_string(char)[1:-1] for char in text) + '"'


def _identifier(stem: str) -> str:
    return re.sub(r"\W", "_", stem if stem[0].isalpha() else f"model_{stem}")


def _c_type(kind: Any) -> str:
    name = np.dtype(kind).name
    return C_TYPES.get(name, f"{name}_t")


def _sizes(member: Member, n_classes: int) -> dict[str, int]:
    steps, core, arrays = member.preprocessor, member.core, member.constants
    sizes = {
        "NUMBERS": steps.n_numeric,
        "INPUTS": len(steps.source),
        "FEATURES": steps.n_outputs,
        "OUTPUTS": len(arrays["intercept"]) if "intercept" in arrays else n_classes,
    }
    if "vectors" in arrays:
        sizes["VECTORS"], sizes["DIMENSIONS"] = arrays["vectors"].shape
    if isinstance(core, SGFModel):
        sizes["NEIGHBOURS"] = min(core.k2, len(core.vectors))
    return sizes


def _stack_bytes(member: Member, n_classes: int) -> int:
    """As if all its arrays were in use at once."""
    sizes = _sizes(member, n_classes)
    count = sizes["FEATURES"] + sizes["OUTPUTS"] + 2 * n_classes + 2 * sizes.get("NEIGHBOURS", 0)
    if member.kind == "compact":
        count += sizes["DIMENSIONS"]
    if member.preprocessor.mixes_columns:
        count += sizes["INPUTS"]
    if member.calibrator and member.calibrator.sigmoids is not None:
        count += n_classes**2
    return count * np.dtype(precision(member.core)).itemsize


def _declaration(name: str, array: np.ndarray) -> str:
    suffix = "f" if array.dtype == np.float32 else ""

    def braced(values: np.ndarray) -> str:
        return ", ".join(f"{value!s}{suffix}" for value in values)

    start = f"TABLE {_c_type(array.dtype)} {name}{''.join(f'[{n}]' for n in array.shape)}"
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
