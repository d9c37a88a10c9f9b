"""The model file: a NumPy archive with a JSON header, and no pickles."""

import json
from dataclasses import asdict, dataclass, fields, replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter
from scipy.special import softmax

from kbench import __version__
from kbench.data.dataset import Column, typed
from kbench.data.preprocess import KNOTS, Preprocessor
from kbench.export import format_3
from kbench.kernels import KERNELS, name_of
from kbench.methods.models import count_distinct, is_array, is_index, require
from kbench.methods.models.calibrator import Calibrator, Scores
from kbench.methods.models.rules import Likeliest, Rule, Threshold
from kbench.support.errors import InputError
from kbench.support.files import DAMAGE, write_archive

FORMAT = 4
KINDS_OF_MODEL = {
    "kernel": ("kbench.methods.models.kernel", "KernelModel"),
    "compact": ("kbench.methods.models.compact", "CompactModel"),
    "sgf": ("kbench.methods.models.sgf", "SGFModel"),
    "rbf-network": ("kbench.methods.models.rbf_network", "RBFModel"),
}


@dataclass(frozen=True)
class ExportedModel:
    """Takes raw rows: an array with the feature columns in order, or a DataFrame with their names."""

    core: Any
    preprocessor: Preprocessor
    calibrator: Calibrator | None  # None where the scores are logits
    columns: list[Column]
    classes: list[str]
    label: Column
    file_width: int
    decimal: str
    about: dict[str, Any]
    rule: Rule | None = None  # None where the label is the class that scores highest

    @property
    def classes_(self) -> np.ndarray:
        """The labels, in the order of the probabilities."""
        return typed(self.classes)

    @property
    def n_vectors_(self) -> int:
        return count_distinct(self.core.vectors)

    def predict(self, X: Any) -> np.ndarray:
        """Each row's class, by the model's decision rule."""
        return self.classes_[self.choose(self._encode(X))]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Shaped (n_rows, n_classes)."""
        return self.probabilities(self._encode(X))

    def choose(self, encoded: np.ndarray) -> np.ndarray:
        if self.rule is not None:
            return self.rule.labels(self.probabilities(encoded))
        return self.core.scores(self.preprocessor.transform(encoded)).argmax(axis=1)

    def probabilities(self, encoded: np.ndarray) -> np.ndarray:
        X = self.preprocessor.transform(encoded)
        if self.calibrator is None:
            return softmax(self.core.scores(X), axis=1)
        core = self.core
        return self.calibrator.apply(lambda rows: Scores(core.scores(rows), core.margins(rows)), X)

    def _encode(self, X: Any) -> np.ndarray:
        is_numeric = isinstance(X, np.ndarray) and X.dtype.kind in "biuf"
        is_plain = is_numeric and X.shape[1:] == (len(self.columns),) and not np.isinf(X).any()
        if is_plain and not any(column.categories for column in self.columns):
            return X
        from kbench.export.matching import datafile_of, encode

        return encode(datafile_of(X), self.columns, self.label, self.file_width)

    def check(self) -> None:
        """Raise `ValueError` unless all its parts fit together."""
        steps, k = self.preprocessor, len(self.classes)
        n_inputs = len(steps.source)
        require(
            k > 1,
            self.decimal in (".", ","),
            all(0 <= column.position < self.file_width for column in [*self.columns, self.label]),
            all(
                (column.span is None or len(column.span) == 2) and column.percent > 0
                for column in self.columns
            ),
            is_index(steps.source, len(self.columns)),
            all(is_array(each, n_inputs) for each in (steps.fill, steps.shift, steps.factor)),
            all(each.shape == (n_inputs,) for each in (steps.source, steps.level)),
            steps.low.shape == steps.high.shape == (n_inputs,),
            np.isnan(steps.level[: steps.n_numeric]).all() and (steps.low <= steps.high).all(),
        )
        require(not steps.knots.size or is_array(steps.knots, steps.n_numeric, KNOTS))
        mapping = steps.mapping
        require(not mapping.size or is_array(mapping, n_inputs, *mapping.shape[1:2]))
        self.core.check(steps.n_outputs, k)
        if isinstance(self.rule, Threshold):
            require(self.rule.positive in range(k), 0 <= self.rule.probability <= 1)
        elif self.rule and self.rule.factors is not None:
            require(is_array(np.array(self.rule.factors), k))
        if self.calibrator:
            scale, slopes, offsets, sigmoids = self.calibrator
            require(scale > 0, is_array(slopes, 2), is_array(offsets, k))
            require(sigmoids is None or (is_array(sigmoids, 2, k, k) and self.core.pairwise))

    def save(self, path: Path) -> None:
        stored = {
            f.name: getattr(self.core, f.name)
            for f in fields(self.core)
            if f.name not in ("support", "diagnostics", "route")
        }
        if kernel := stored.get("kernel"):
            stored["kernel"] = {**asdict(kernel), "kind": name_of(kernel)}
        arrays = {name: value for name, value in stored.items() if isinstance(value, np.ndarray)}
        kinds = {name: kind for kind, (_, name) in KINDS_OF_MODEL.items()}
        header = {
            "format": FORMAT,
            "kbench": __version__,
            "kind": kinds[type(self.core).__name__],
            "model": {name: value for name, value in stored.items() if name not in arrays},
            "calibrator": self.calibrator and self.calibrator._asdict(),
            "rule": self.rule and self.rule._asdict(),
            "columns": [column._asdict() for column in self.columns],
            "classes": self.classes,
            "label": self.label._asdict(),
            "file_width": self.file_width,
            "decimal": self.decimal,
            "about": self.about,
        }
        steps = self.preprocessor._asdict()
        header["squashes"] = steps.pop("squashes")
        write_archive(path, header, arrays | steps)


def load_model(path: str | Path) -> ExportedModel:
    """Open a file that `kbench export` wrote.

    Parameters
    ----------
    path : str or Path

    Returns
    -------
    ExportedModel
        It has `predict`, `predict_proba` and `classes_`, and takes rows as the data file held them.

    Examples
    --------
    >>> import kbench
    >>> model = kbench.load_model("trees.npz")
    >>> model.predict([[0.1, 0.2, 0.3, 0.4]]).shape
    (1,)
    """
    if not Path(path).is_file():
        raise InputError(f"{path}: no such file")
    try:
        with np.load(path, allow_pickle=False) as archive:
            header = json.loads(archive["header.json"])
            arrays = {name: archive[name] for name in archive if name != "header.json"}
        if header["format"] > FORMAT:
            raise InputError(f"{path} was written by a newer kbench; upgrade to open it")
        model = _assemble(header, arrays)
        model.check()
        return model
    except InputError:
        raise
    except (*DAMAGE, TypeError, IndexError, AttributeError, MemoryError) as error:
        raise InputError(f"{path} is damaged, or is not a model that kbench exported") from error


def _assemble(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> ExportedModel:
    kind = format_3.upgrade(header, arrays) if header["format"] <= 3 else Calibrator
    steps = [arrays.pop(name) for name in Preprocessor._fields if name != "squashes"]
    preprocessor = Preprocessor._make([*steps, bool(header["squashes"])])
    module, name = KINDS_OF_MODEL[header["kind"]]
    scalars = header["model"]
    if kernel := scalars.get("kernel"):
        scalars["kernel"] = replace(KERNELS[kernel.pop("kind")], **kernel)
    if calibrator := header["calibrator"]:
        lists = {name: each for name, each in calibrator.items() if isinstance(each, list)}
        calibrator = kind(**calibrator | {name: np.array(each) for name, each in lists.items()})
    if rule := header["rule"]:
        rule = TypeAdapter(Threshold if "positive" in rule else Likeliest).validate_python(rule)
    return ExportedModel(
        getattr(import_module(module), name)(**scalars, **arrays),
        preprocessor,
        calibrator,
        TypeAdapter(list[Column]).validate_python(header["columns"]),
        TypeAdapter(list[str]).validate_python(header["classes"]),
        TypeAdapter(Column).validate_python(header["label"]),
        header["file_width"],
        header["decimal"],
        header["about"],
        rule,
    )
