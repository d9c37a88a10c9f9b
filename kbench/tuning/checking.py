"""Testing a classifier against `MethodContract`."""

import warnings
from collections.abc import Iterator
from itertools import islice, product
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.datasets import make_classification

from kbench.methods.code import Code
from kbench.support.space import Setting
from kbench.tuning.fitted import Fitted
from kbench.tuning.method import Method
from kbench.tuning.preparation import TrainingRows
from kbench.tuning.recipe import MethodRef

N_ROWS, N_SETTINGS = 150, 6
EXACT, ROUGH = 0.02, 0.35  # how far a path's scores may be from a fit's, as a share of their size


def check_method(cls: Any) -> None:
    """Fit a classifier on small generated data, and test each member of the contract that it has.

    Parameters
    ----------
    cls : class or estimator
        A class must be able to do without arguments.

    Raises
    ------
    AssertionError
        It lists all that was found wrong.

    Examples
    --------
    >>> import kbench
    >>> kbench.check_method(kbench.SupportVectorMachine)
    """
    problems: list[str] = []
    for n_classes in 2, 3:
        shape = {"n_features": 4, "n_informative": 3, "n_redundant": 0, "n_classes": n_classes}
        X, y = make_classification(2 * N_ROWS, **shape, random_state=0)
        ref = MethodRef(Code("", "it", "", given=cls), {}, None)
        method = Method(ref, list(map(str, range(n_classes))))
        train = TrainingRows(X[:N_ROWS], y[:N_ROWS])
        with warnings.catch_warnings(action="ignore"):
            problems += _of_declarations(method, train) or _of_behaviour(method, train, X[N_ROWS:])
    if problems:
        raise AssertionError("; ".join(dict.fromkeys(problems)))


def _of_declarations(method: Method, train: TrainingRows) -> list[str]:
    contract = method.contract
    named = {
        "search_space": method.spaces(None, train.X, train.y, {})[0],
        "space_for_rare_classes": contract.space_for_rare_classes,
        "nested_parameter": filter(None, [contract.nested_parameter]),
        "kernel_names": ["kernel"]
        if contract.kernel_names or contract.takes_kernel_function
        else [],
        "reserved_bytes": ["max_bytes"] if contract.has_byte_budget else [],
    }
    return [
        f"{member} needs a parameter {name}, which the class lacks"
        for member, names in named.items()
        for name in names
        if name not in method.parameters
    ]


def _of_behaviour(method: Method, train: TrainingRows, X: np.ndarray) -> Iterator[str]:
    contract, settings = method.contract, _some_settings(method, train)
    fits = [method.fit(setting, train) for setting in settings]
    labels = fits[0].labels(X)
    if (method.fit(settings[0], train).labels(X) != labels).any():
        yield "two fits with the same seed predict differently"
    if contract.has_scores and np.mean(fits[0].scores(X).argmax(axis=1) == labels) < 0.98:
        yield "predict does not give the class with the highest score"
    if contract.predict_proba and not np.allclose(fits[0].probabilities(X).sum(axis=1), 1):
        yield "the rows of predict_proba do not sum to 1"
    if (model := fits[0].portable()) and np.mean(model.scores(X).argmax(axis=1) == labels) < 0.98:
        yield "the model of portable() does not predict as the class does"
    if contract.weighs_rows:
        leaning = method.fit(settings[0], train._replace(weights=np.where(train.y, 0.02, 2.0)))
        if np.array_equal(leaning.labels(X), labels) and labels.any():
            yield "fit ignores sample_weight; use it, or set takes_weights = False"
    for hook in filter(None, [contract.path, contract.label_path]):
        found = _of_path(method, train, X, settings, fits, with_scores=hook is contract.path)
        yield from (f"{hook.name} {problem}" for problem in found)


def _of_path(
    method: Method,
    train: TrainingRows,
    X: np.ndarray,
    settings: list[Setting],
    fits: list[Fitted],
    with_scores: bool,
) -> Iterator[str]:
    answered, tolerance = [], ROUGH if method.contract.is_costly else EXACT
    for positions, answers in method.path(train, X, settings, with_scores):
        answered += positions
        if isinstance(answers, Exception):
            yield f"fails where fit does not: {answers}"
            continue
        for at, answer in zip(positions, answers, strict=True):
            if _distance(answer, fits[at], X) > tolerance:
                yield f"does not score {settings[at]} as a separate fit does"
    if sorted(answered) != list(range(len(settings))):
        yield "must answer each setting once"


def _distance(answer: np.ndarray, fitted: Fitted, X: np.ndarray) -> float:
    if answer.ndim == 1 or not fitted.contract.has_scores:
        labels = answer if answer.ndim == 1 else answer.argmax(axis=1)
        return float(np.mean(labels != fitted.labels(X)))
    both = [answer, fitted.scores(X)]
    if fitted.contract.predict_proba:
        both = [softmax(scores, axis=1) for scores in both]
    ours, theirs = (scores - scores.mean(axis=1, keepdims=True) for scores in both)
    if not (fitted.contract.class_scores or fitted.contract.predict_proba):  # any scale will do
        ours = ours * np.linalg.norm(theirs) / np.linalg.norm(ours)
    return float(np.linalg.norm(ours - theirs) / np.linalg.norm(theirs))


def _some_settings(method: Method, train: TrainingRows) -> list[Setting]:
    """From its coarse grid; or, if it has none, with each numeric parameter changed in turn."""
    (space,) = method.spaces(None, train.X, train.y, {})
    if not space:
        numbers = {
            name: v for name, v in method.parameters.items() if type(v) in (int, float) and v
        }
        numbers.pop("random_state", None)
        changes = [{name: 4 * value} for name, value in numbers.items()]
        return [{}, *changes] if method.contract.path else [{}]
    grid = list(product(*(axis.values[axis.coarse] for axis in space.values())))[::-1]
    some = islice(grid, len(grid) // 3, None, 1 + len(grid) // N_SETTINGS)
    return [dict(zip(space, values, strict=True)) for values in some]
