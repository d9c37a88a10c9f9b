"""What kbench asks of a classifier, and what one can do. The built-in methods offer it nothing else."""

import inspect
from annotationlib import Format
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import numpy as np
from sklearn.svm import SVC, NuSVC

from kbench.support.space import Space

type PathStep = tuple[int | Sequence[int], np.ndarray | Exception]
"""One or several positions among the settings, with their answers or why there are none."""

BEHAVIOUR = {"fit", "predict", "decision_function", "predict_proba"}
LIBSVM_MEMBERS: dict[str, Any] = {
    "kernel_names": ("rbf", "linear", "poly", "sigmoid", "precomputed"),
    "takes_kernel_function": True,
}
SHORTCUTS = {"path", "label_path", "class_scores", "pair_margins", "portable", "thread_safe"}


class Hook(NamedTuple):
    """A classifier's method. It is passed only the keywords that it names, and none that is None."""

    name: str
    keywords: frozenset[str]

    def __call__(self, estimator: Any, *arguments: Any, **optional: Any) -> Any:
        named = {k: v for k, v in optional.items() if k in self.keywords and v is not None}
        return getattr(estimator, self.name)(*arguments, **named)


@dataclass(frozen=True)
class MethodContract:
    """What a scikit-learn classifier may offer. Only `fit` and `predict` are required.

    It gets scaled, numeric rows, and labels numbered from 0. Its `random_state` is seeded, and the
    keys of its `class_weight` are turned into those numbers. Raising `ConvergenceWarning` marks a fit.
    Once fitted, it may have `n_vectors_` and `model_bytes_` for the tables (otherwise kbench counts
    `support_vectors_` and measures a pickle), figures to store as `diagnostics_`, and a `route_`.
    The bytes are those of its constants in C, usually four a number; `portable` takes their place.

    A subclass that overrides `fit`, `predict`, `predict_proba` or `decision_function` loses the
    shortcuts that it inherited, since they stood for the parent's behaviour. `check_method` tests
    a class against all of this.

    Attributes
    ----------
    fit(X, y, sample_weight=None, held_out=None, rough=False)
        The last three are optional, here and in `path`. A class that holds rows out to make a choice
        should take those that `held_out` marks. It is passed where groups or a time order would make
        random rows too easy. A fit is `rough` if only a calibrator will see it.
    predict_proba(X), decision_function(X)
        The first that it has gives its scores.
    check_params(), check_size(n_features, n_classes)
        Raise `ValueError` for a bad parameter, or for a byte budget that is too small for such data,
        so that a run is refused before any fitting.
    memory_bytes(n_rows)
        What a fit needs beside the data. Name `n_features` or `class_rows` to be told them too.
    search_space(X, y)
        The default values to tune over: an `Axis` or a list for each parameter.
    path(X, y, X_valid, settings)
        Yields (position, scores or an exception) for each setting, in any order, from shared work.
        Scores have a column for each class in `y`, the highest being the prediction. They are logits
        if the class has `predict_proba`. Several positions come with scores stacked on a first axis.
        If it names `rough`, it is told when scores that only rank the settings rightly will do.
    label_path(X, y, X_valid, settings)
        The same with each row's predicted position among the classes, if that is cheaper.
    class_scores(X)
        The scores that `path` would give, from a fitted model.
    pair_margins(X)
        The margins (rows, pairs a < b) of a model that votes by pairs, for a better calibration.
    portable()
        The fitted model as a `KernelModel`, for `kbench export` to write.
    thread_safe : bool, default=False
        Whether several fits may run at once. They may not if they draw from a global generator.
    is_costly : bool, default=False
        Each setting is a long fit of its own. The default search then scores fewer folds, and
        `check_method` allows its `path` to be approximate.
    takes_weights : bool, default=True
        False if its `fit` names `sample_weight` but cannot use it.
    needs_scaling : bool, default=True
        If not, as for trees, it gets numeric columns as they are, with missing values filled.
    takes_geometry : bool, default=True
        If not, it gets a learnt geometry only if its own entry in a config asks for one.
    learns_in_fit : bool, default=False
        Its `fit` learns its own settings and distance, so reports do not call it untuned or plain.
    kernel_names : tuple of str
        The kernels of kbench's that its `kernel` takes. A learnt geometry then sets that parameter.
    takes_kernel_function : bool, default=False
        Its `kernel` may be a `function(A, B)`, as `SVC`'s may. Any other of kbench's kernels, such as a
        learnt one, then reaches it as a function, with its `gamma` built in.
    reserved_bytes : int
        A parameter that makes its `max_bytes` the budget for the whole pipeline. kbench sets it to
        what the other steps take, and sets `max_bytes` to the run's unless the class has its own.
    nested_parameter : str
        A parameter whose values `path` gets from one fit, such as the size of a greedy model.
        A sweep over it shares its fits.
    tunes_itself : tuple of str
        Parameters that `fit` would tune on folds of its own if they are "auto". kbench searches them
        over `search_space` instead, since only its folds keep to groups and time.
    space_for_rare_classes : dict of str to Axis
        More for the default search to try if the classes are skewed and a rule gives the labels.

    Examples
    --------
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> from kbench import MethodContract
    >>> class Neighbours(KNeighborsClassifier):
    ...     is_costly = True
    >>> contract = MethodContract.of(Neighbours())
    >>> contract.is_costly, contract.has_scores, contract.weighs_rows, contract.path
    (True, True, False, None)
    """

    fit: Hook
    predict_proba: Hook | None = None
    decision_function: Hook | None = None
    check_params: Hook | None = None
    check_size: Hook | None = None
    memory_bytes: Hook | None = None
    search_space: Hook | None = None
    path: Hook | None = None
    label_path: Hook | None = None
    class_scores: Hook | None = None
    pair_margins: Hook | None = None
    portable: Hook | None = None
    thread_safe: bool = False
    is_costly: bool = False
    takes_weights: bool = True
    needs_scaling: bool = True
    takes_geometry: bool = True
    learns_in_fit: bool = False
    kernel_names: Sequence[str] = ()
    takes_kernel_function: bool = False
    reserved_bytes: int | None = None
    nested_parameter: str | None = None
    tunes_itself: Sequence[str] = ()
    space_for_rare_classes: Space = field(default_factory=dict)

    @classmethod
    def of(cls, estimator: Any) -> MethodContract:
        """This is the one place that looks for a classifier's members."""
        members = dict(LIBSVM_MEMBERS) if _is_plain_libsvm(estimator) else {}
        for name in (each.name for each in fields(cls)):
            if hasattr(estimator, name) and not _is_outdated(name, type(estimator)):
                members[name] = member = getattr(estimator, name)
                if callable(member):
                    members[name] = Hook(name, frozenset(parameters_of(member)))
        if getattr(estimator, "decision_function_shape", None) == "ovo":  # which is not by class
            members.pop("decision_function", None)
        return cls(**members)

    @property
    def has_scores(self) -> bool:
        return bool(self.predict_proba or self.decision_function)

    @property
    def weighs_rows(self) -> bool:
        return self.takes_weights and "sample_weight" in self.fit.keywords

    @property
    def has_byte_budget(self) -> bool:
        return self.reserved_bytes is not None


def parameters_of(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    """Its annotations may name what is imported only for a type checker."""
    return inspect.signature(function, annotation_format=Format.FORWARDREF).parameters


def _is_plain_libsvm(estimator: Any) -> bool:
    """scikit-learn's SVMs declare nothing. A subclass may have a kernel of its own."""
    if not isinstance(estimator, SVC | NuSVC):
        return False
    kernel = parameters_of(type(estimator)).get("kernel")
    return kernel is not None and kernel.default == "rbf"


def _is_outdated(member: str, kind: type) -> bool:
    """Whether it is a shortcut, and a subclass has since changed what it stands for."""
    changes = BEHAVIOUR | {"path"} if member == "label_path" else BEHAVIOUR
    for cls in kind.__mro__ if member in SHORTCUTS else ():
        if member in vars(cls):
            return False
        if changes & vars(cls).keys():
            return True
    return False
