"""A run's preparation, tuning and calibration, as a scikit-learn classifier."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import ParameterGrid
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import (
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from kbench.api.auto import AUTO, better_member
from kbench.api.conventions import METRIC_NAMES, cv_results
from kbench.api.stored import search_frame
from kbench.data.columns.label import ONLY_CLASSIFIES
from kbench.data.columns.reading import Options, Reading
from kbench.data.copies import with_copies_together
from kbench.data.dataset import Dataset
from kbench.data.readers.arrow import datafile_of_table
from kbench.data.readers.datafile import IN_MEMORY
from kbench.data.readers.frames import (
    arrow_table,
    dense,
    is_frame,
    with_labels,
)
from kbench.export.assembly import Schema, exported
from kbench.export.file import encode_rows
from kbench.export.profile import Profile
from kbench.export.writing import checked_path, write
from kbench.kernels import KERNELS
from kbench.methods import BLEND, check_name
from kbench.methods.base import checked_weights
from kbench.runs.config.blend import BlendParams
from kbench.runs.config.schema import MethodSpec, Settings
from kbench.runs.config.source import Source
from kbench.runs.loading import class_of_interest
from kbench.runs.prepared import recipe_for
from kbench.support.errors import InputError
from kbench.tuning.blend import fit_blend
from kbench.tuning.metrics import METRICS
from kbench.tuning.pipeline import Pipeline
from kbench.tuning.recipe import BlendRecipe, Recipe, find_method, named_kernels
from kbench.tuning.sample import Sample


class Tuned(ClassifierMixin, BaseEstimator):
    """Fills, encodes and scales the rows, learns a geometry, tunes a method and calibrates it.

    Parameters
    ----------
    method : str or estimator, default="svm"
        A name as in a config, or any scikit-learn classifier. "auto" is what a run with no config
        would recommend: the blend, unless one of its members is clearly better on held-out rows.
    metric : str, default="error"
        What the labels, or the probabilities, will be judged by. scikit-learn's names do too, such as
        "accuracy", "roc_auc" and "f1_macro".
    decision : {"probabilities", "method"}, default="probabilities"
        The method is tuned for good probabilities, and the metric's rule turns those into labels.
        With "method", or with class weights, it is tuned for the metric and gives its own labels.
    geometry : {"learned", "plain"}, default="learned"
    grid : dict of str to list, or a list of such, optional
        Replaces the method's own search space. An estimator that has none needs one to be tuned.
    params : dict, optional
        Parameters that are fixed, and so not searched. Those of "blend" are `members` and `weights`.
    scale : str, optional
        As in a config. By default it is robust, or by ranks if the learnt geometry prefers them.
    folds : int, optional
        By default five, of which large data scores fewer.
    positive : optional
        The class of interest, for the metrics that have one. By default the rarer of two.
    random_state : int or RandomState, default=0
        Seeds the folds and the method.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    method_ : str
        The name of what was fitted.
    best_params_ : dict
        The chosen setting, and the fixed one. For a blend, this and the next two are by member.
    best_estimator_ : estimator
        The fitted method. It takes prepared rows, and gives positions among `classes_`.
    geometry_ : Geometry or None
    search_ : DataFrame
        Every setting that was tried.
    best_score_ : float
        The metric on the validation rows, with higher being better, so error is given as accuracy.
    cv_results_, best_index_ : dict, int
        As in `GridSearchCV`: `params`, `mean_test_score` and `rank_test_score`. The ranks follow what
        was tuned for, which is log loss unless `decision` is "method".

    Examples
    --------
    >>> from kbench import Tuned, load_dataset
    >>> iris = load_dataset("iris")
    >>> model = Tuned("svm").fit(iris.X_train, iris.y_train)
    >>> "C" in model.best_params_, model.predict_proba(iris.X_train[:2]).shape
    (True, (2, 3))
    """

    def __init__(
        self,
        method: Any = "svm",
        *,
        metric: str = "error",
        decision: str = "probabilities",
        geometry: str = "learned",
        grid: dict[str, Any] | list[dict[str, Any]] | None = None,
        params: dict[str, Any] | None = None,
        scale: str | None = None,
        folds: int | None = None,
        positive: Any = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.method = method
        self.metric = metric
        self.decision = decision
        self.geometry = geometry
        self.grid = grid
        self.params = params
        self.scale = scale
        self.folds = folds
        self.positive = positive
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        own = {"kernel": getattr(self.method, "kernel", None), **(self.params or {})}
        grids = _grids(self.grid)
        kernels = {name for grid in grids for name in named_kernels(own, grid, {})} & KERNELS.keys()
        tags.input_tags.pairwise = any(KERNELS[name].takes_matrix for name in kernels)
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Rows of one of `groups` stay together in the folds, as repeated rows do."""
        data = self._dataset(X, y, sample_weight, groups)
        self._layout = Schema.of(data)
        (names, recipe), sample = self._recipe(data), Sample.of(with_copies_together(data))
        if sample.weights is not None:
            sample = sample.take(np.flatnonzero(sample.weights))
        self._model, self.method_ = fit_blend(recipe, sample), BLEND if names[1:] else names[0]
        metric = METRICS[recipe.members[0].tuning.metric]
        if self.method == AUTO and (found := better_member(self._model, metric)):
            at, self._model = found
            names, self.method_ = [names[at]], names[at]
        self._describe(members := dict(zip(names, self._model.members, strict=True)))
        self.cv_results_ = cv_results(self._model, metric, self.best_params_)
        self.best_index_ = int(self.cv_results_["rank_test_score"].argmin())
        self.best_score_ = float(self.cv_results_["mean_test_score"][self.best_index_])
        for name in (name for name, member in members.items() if member.fitted.ignored_weights):
            warnings.warn(
                f"{name} cannot take weights, so they count only in its tuning", stacklevel=2
            )
        self._profile, self._about = (
            Profile.of(sample.X),
            {"method": self.method_, "rows": len(sample.y)},
        )
        if not all(member.converged for member in self._model.members):
            warnings.warn("the fit at the chosen setting did not converge", ConvergenceWarning, 2)
        return self

    def _describe(self, members: dict[str, Pipeline]) -> None:
        def of_each(read: Callable[[Pipeline], Any]) -> Any:
            by_name = {name: read(member) for name, member in members.items()}
            return by_name if len(by_name) > 1 else by_name.popitem()[1]

        self.best_params_ = of_each(lambda member: member.choice.params)
        self.best_estimator_ = of_each(lambda member: member.fitted.estimator)
        self.geometry_ = of_each(lambda member: member.choice.learnt_geometry)
        searches = {
            name: search_frame(member.choice.search, member.choice.log)
            for name, member in members.items()
            if member.choice.search and member.choice.log
        }
        frames = [
            each.assign(member=name) if len(members) > 1 else each
            for name, each in searches.items()
        ]
        self.search_ = pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()

    def export(self, path: str | Path) -> None:
        """Write the fitted model as `kbench export` does: the suffix is .npz, .c or .onnx."""
        check_is_fitted(self, "best_params_")
        model = exported(self._model, self._layout, self._profile, self._about)
        target = checked_path(Path(path))
        target.parent.mkdir(parents=True, exist_ok=True)
        write(model, target)

    def _has_scores(self) -> bool:
        return not hasattr(self, "_model") or self._model.has_scores

    def predict(self, X: Any) -> np.ndarray:
        """Each row's class. The rows are raw, as in `fit`."""
        rows = self._rows(X)
        return self.classes_[self._model.labels(rows)]

    @available_if(_has_scores)
    def predict_proba(self, X: Any) -> np.ndarray:
        """Those of the real class shares, even where the labels are chosen for balanced error."""
        rows = self._rows(X)
        return self._model.probabilities(rows)

    @available_if(_has_scores)
    def decision_function(self, X: Any) -> np.ndarray:
        """The highest score is the label's; for two classes, one score, positive for the second."""
        rows, model = self._rows(X), self._model
        if model.rule is None:
            (pipeline,) = model.members
            scores = pipeline.fitted.scores(pipeline.preprocessor.transform(rows))
        else:
            scores = np.log(np.maximum(model.rule.scores(model.probabilities(rows)), 1e-300))
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def _dataset(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Dataset:
        X, y = self._validated(X, reset=True), column_or_1d(y, warn=True)
        if y.dtype.kind == "f" and type_of_target(y, "y") == "continuous":
            raise InputError(
                f"Unknown label type: continuous. {ONLY_CLASSIFIES}; cut y into ranges"
            )
        check_classification_targets(y)
        check_consistent_length(X, y, groups)
        weights = checked_weights(sample_weight, len(y))
        self.classes_ = np.unique(y if weights is None else y[weights > 0])
        if len(self.classes_) < 2:
            raise ValueError("the training rows hold one class; at least 2 are needed")
        codes = np.searchsorted(self.classes_[:-1], y)  # any will do for a row of no weight
        if _is_numeric_array(X):
            data = Dataset.of_arrays("data", X, codes, 0, "robust")
        else:
            datafile = datafile_of_table(IN_MEMORY, with_labels(arrow_table(X), codes))
            label = datafile.names[-1]
            options = Options(label=label, types={label: "verbatim"}, as_is=True)
            data = Reading(datafile, None, options).dataset("data")
            for caution in data.cautions:
                warnings.warn(caution, stacklevel=3)
        data = replace(data, y=codes, classes=list(map(str, self.classes_)), weights=weights)
        if groups is not None:
            members, _ = pd.factorize(np.ravel(groups), use_na_sentinel=False)
            data = replace(data, groups=members)
        if self.metric == "f1_macro":
            return data
        positive = None if self.positive is None else str(self.positive)
        return replace(data, positive=class_of_interest(positive, data))

    def _recipe(self, data: Dataset) -> tuple[list[str], BlendRecipe]:
        """With its members' names, from the keys that a config would have."""
        seed = self.random_state
        keys = {
            "seed": seed.randint(2**31 - 1) if isinstance(seed, np.random.RandomState) else seed,
            "scale": self.scale,
            "geometry": self.geometry,
            "decision": self.decision,
            "tuning": {"metric": METRIC_NAMES.get(self.metric, self.metric), "folds": self.folds},
        }
        settings = Source(keys).parse(Settings)
        if not (isinstance(self.method, str) and self.method in (AUTO, BLEND)):
            name, recipe = _member(
                {"method": self.method, "grid": self.grid, "params": self.params or {}},
                settings,
                data,
            )
            return [name], BlendRecipe([recipe._replace(wants_trials=True)], [1.0])
        if self.grid:
            raise InputError("a blend is not tuned; give it members that are")
        params = Source(self.params or {}).parse(BlendParams)
        members = [_member(each, settings, data) for each in params.members]
        names = [name for name, _ in members]
        names = [
            name if names.count(name) == 1 else f"{name}-{at}" for at, name in enumerate(names, 1)
        ]
        return names, BlendRecipe([recipe for _, recipe in members], params.weights)

    def _validated(self, X: Any, reset: bool) -> Any:
        """A DataFrame stays as it is, and anything else becomes a dense array."""
        if is_frame(X):
            if reset and not len(X):
                raise InputError("there are no rows to fit on")
            return validate_data(self, X, reset=reset, skip_check_array=True)
        if issparse(X) or np.ma.isMaskedArray(X) or (isinstance(X, list) and np.ndim(X) == 2):
            X = dense(X)
        dtype = None if np.asarray(X).dtype.kind in "OSUmM" else float
        finite = "allow-nan" if dtype else False
        return validate_data(self, X, reset=reset, dtype=dtype, ensure_all_finite=finite)

    def _rows(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "best_params_")
        X, (columns, _, label, width, decimal) = self._validated(X, reset=False), self._layout
        assert label is not None
        return encode_rows(X, columns, label, width, decimal)


def _grids(grid: Any) -> list[Any]:
    grid = grid.param_grid if isinstance(grid, ParameterGrid) else grid
    return list(grid or [{}]) if isinstance(grid, list | tuple) else [grid]


def _is_numeric_array(X: Any) -> bool:
    return isinstance(X, np.ndarray) and X.dtype == float


def _member(entry: Any, settings: Settings, data: Dataset) -> tuple[str, Recipe]:
    """From a name, an estimator, or the keys of a config's entry."""
    entry = entry if isinstance(entry, dict) else {"method": entry}
    if is_named := isinstance(method := entry.get("method"), str):
        check_name(method)
    keys = entry | {"method": method if is_named else type(method).__name__}
    spec, *_ = specs = [
        Source(keys | {"grid": g}).parse(MethodSpec) for g in _grids(entry.get("grid"))
    ]
    parts = tuple(each.grid or {} for each in specs)
    names = dict.fromkeys(name for part in parts for name in part)
    whole = {name: [value for part in parts for value in part.get(name, ())] for name in names}
    ref = find_method(method, spec.params, whole if specs[1:] else spec.grid, {}, Path())
    return spec.name, recipe_for(settings, spec, ref._replace(parts=parts), data)
