"""One model of an exported file, with its own preparation and calibrator. A blend has several."""

from dataclasses import asdict, dataclass, fields, replace
from importlib import import_module
from typing import Any

import numpy as np
from scipy.special import softmax

from kbench.data.preprocess import KNOTS, Preprocessor
from kbench.data.shares import FIRST_SLOT
from kbench.data.storage import Arrays, value_precision
from kbench.kernels import KERNELS, name_of
from kbench.methods.models import is_array, is_index, require
from kbench.methods.models.calibrator import Calibrator, Scores
from kbench.methods.models.constants import member_constants, precision

KINDS_OF_MODEL = {
    "kernel": ("kbench.methods.models.kernel", "KernelModel"),
    "compact": ("kbench.methods.models.compact", "CompactModel"),
    "sgf": ("kbench.methods.models.sgf", "SGFModel"),
    "rbf-network": ("kbench.methods.models.rbf_network", "RBFModel"),
    "trees": ("kbench.methods.models.trees", "TreesModel"),
}

type Header = dict[str, Any]


@dataclass(frozen=True)
class Member:
    """It takes raw rows, with each category as its position."""

    core: Any
    preprocessor: Preprocessor
    calibrator: Calibrator | None  # None where the scores are logits
    weight: float = 1.0  # in the mean of the members' probabilities

    @property
    def kind(self) -> str:
        return next(
            kind for kind, (_, name) in KINDS_OF_MODEL.items() if name == type(self.core).__name__
        )

    @property
    def constants(self) -> Arrays:
        return member_constants(self.preprocessor, self.core, self.calibrator)

    @property
    def needs_float64(self) -> bool:
        return value_precision(self.preprocessor, precision(self.core)) is np.float64

    def labels(self, rows: np.ndarray) -> np.ndarray:
        return self.core.scores(self.preprocessor.transform(rows)).argmax(axis=1)

    def probabilities(self, rows: np.ndarray) -> np.ndarray:
        X, core = self.preprocessor.transform(rows), self.core
        if self.calibrator is None:
            return softmax(core.scores(X), axis=1)
        return self.calibrator.apply(lambda some: Scores(core.scores(some), core.margins(some)), X)

    def check(self, n_columns: int, n_classes: int) -> None:
        """Raise `ValueError` unless all its parts fit together."""
        steps, k = self.preprocessor, n_classes
        n_inputs = len(steps.source)
        require(
            0 < self.weight <= 1,
            is_index(steps.source, n_columns),
            all(is_array(each, n_inputs) for each in (steps.fill, steps.shift, steps.factor)),
            all(each.shape == (n_inputs,) for each in (steps.source, steps.level)),
            steps.low.shape == steps.high.shape == (n_inputs,),
            np.isnan(steps.level[: steps.n_numeric]).all() and (steps.low <= steps.high).all(),
        )
        require(not steps.knots.size or is_array(steps.knots, steps.n_numeric, KNOTS))
        require(steps.shares.ndim == 2, steps.n_numeric <= steps.indicators.stop)
        require(
            not len(steps.shares) or steps.shares.shape[1] > FIRST_SLOT,
            np.isfinite(steps.shares).all(),
        )
        mapping = steps.mapping
        require(not mapping.size or is_array(mapping, n_inputs, *mapping.shape[1:2]))
        self.core.check(steps.n_outputs, k)
        if self.calibrator:
            scale, slopes, offsets, sigmoids = self.calibrator
            require(scale > 0, is_array(slopes, 2), is_array(offsets, k))
            require(sigmoids is None or (is_array(sigmoids, 2, k, k) and self.core.pairwise))

    def stored(self) -> tuple[Header, Arrays]:
        parts = {
            f.name: getattr(self.core, f.name)
            for f in fields(self.core)
            if f.name not in ("support", "diagnostics", "route")
        }
        if kernel := parts.get("kernel"):
            parts["kernel"] = {**asdict(kernel), "kind": name_of(kernel)}
        arrays = {name: value for name, value in parts.items() if isinstance(value, np.ndarray)}
        steps = self.preprocessor._asdict()
        header = {
            "kind": self.kind,
            "model": {name: value for name, value in parts.items() if name not in arrays},
            "calibrator": self.calibrator and self.calibrator._asdict(),
            "squashes": steps.pop("squashes"),
            "weight": self.weight,
        }
        return header, arrays | steps

    @classmethod
    def of_stored(
        cls, header: Header, arrays: Arrays, kind: type[Calibrator] = Calibrator
    ) -> Member:
        steps = [arrays.pop(name) for name in Preprocessor._fields if name != "squashes"]
        (module, name), scalars = KINDS_OF_MODEL[header["kind"]], header["model"]
        if kernel := scalars.get("kernel"):
            scalars["kernel"] = replace(KERNELS[kernel.pop("kind")], **kernel)
        if calibrator := header["calibrator"]:
            lists = {
                key: np.array(each) for key, each in calibrator.items() if isinstance(each, list)
            }
            calibrator = kind(**calibrator | lists)
        core = getattr(import_module(module), name)(**scalars, **arrays)
        return cls(
            core,
            Preprocessor._make([*steps, bool(header["squashes"])]),
            calibrator,
            header["weight"],
        )
