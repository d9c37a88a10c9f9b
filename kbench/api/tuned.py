"""A run's preparation, tuning and calibration, as a scikit-learn classifier."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from kbench.api.inputs import frame_of
from kbench.api.stored import search_frame
from kbench.config import check
from kbench.config.source import Source
from kbench.data.dataset import Dataset
from kbench.data.protocols import Holdout
from kbench.decisions.dataset import Options, Reading
from kbench.evaluation.cell import fit_tuned
from kbench.evaluation.spec import Cell
from kbench.execution.adhoc import weigh_classes
from kbench.execution.loading import class_of_interest
from kbench.execution.plan import Plan
from kbench.export.matching import encode
from kbench.methods.base import checked_weights
from kbench.methods.code import Code
from kbench.readers.parquet import read_frame

STAND_IN = "svm"  # holds an estimator's place in the config


class Tuned(ClassifierMixin, BaseEstimator):
    """Fills, encodes and scales the rows, learns a geometry, tunes a method and calibrates it.

    Parameters
    ----------
    method : str or estimator, default="svm"
        A name as in a config, or any scikit-learn classifier.
    metric : str, default="error"
        What to tune for. "balanced_error" also weighs the classes.
    geometry : {"learned", "plain"}, default="learned"
    grid : dict of str to list, optional
        Replaces the method's own search space. An estimator that has none needs one to be tuned.
    params : dict, optional
        Parameters that are fixed, and so not searched.
    scale : str, optional
        As in a config. By default it is robust, or by ranks if the learnt geometry prefers them.
    folds : int, optional
        By default five, of which large data scores fewer.
    positive : optional
        The class of interest, for the metrics that have one. By default the rarer of two.
    random_state : int, default=0
        Seeds the folds and the method.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    best_params_ : dict
        The chosen setting, and the fixed one.
    best_estimator_ : estimator
        The fitted method. It takes prepared rows, and gives positions among `classes_`.
    geometry_ : Geometry or None
    search_ : DataFrame
        Every setting that was tried.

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
        geometry: str = "learned",
        grid: dict[str, Any] | None = None,
        params: dict[str, Any] | None = None,
        scale: str | None = None,
        folds: int | None = None,
        positive: Any = None,
        random_state: int | None = 0,
    ) -> None:
        self.method = method
        self.metric = metric
        self.geometry = geometry
        self.grid = grid
        self.params = params
        self.scale = scale
        self.folds = folds
        self.positive = positive
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Rows of one of `groups` stay together in the folds, as repeated rows do."""
        data = self._dataset(X, y, sample_weight, groups)
        self._layout = data.columns, data.label, data.file_width
        self._tuned = fit_tuned(*self._cell(data))
        result, table = self._tuned.result, self._tuned.search_table
        self.best_params_, self.geometry_ = result.params, result.geometry
        self.best_estimator_ = self._tuned.final.fitted.estimator
        self.search_ = (
            search_frame(result.search, table) if result.search and table else pd.DataFrame()
        )
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Each row's class. The rows are raw, as in `fit`."""
        rows = self._rows(X)
        return self.classes_[self._tuned.final.labels(rows)]

    @available_if(lambda self: not hasattr(self, "_tuned") or self._tuned.method.has_scores)
    def predict_proba(self, X: Any) -> np.ndarray:
        """Those of the real class shares, even where the labels are chosen for balanced error."""
        rows = self._rows(X)
        return self._tuned.final.probabilities(rows)

    @available_if(lambda self: not hasattr(self, "_tuned") or self._tuned.method.has_scores)
    def decision_function(self, X: Any) -> np.ndarray:
        """The method's own scores; for two classes, one for each row, positive for the second."""
        rows, (preprocessor, fitted, _) = self._rows(X), self._tuned.final
        scores = fitted.scores(preprocessor.transform(rows))
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def _dataset(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Dataset:
        X, y = self._validated(X, reset=True), column_or_1d(y, warn=True)
        check_classification_targets(y)
        check_consistent_length(X, y, groups)
        weights = checked_weights(sample_weight, len(y))
        kept = np.ones(len(y), bool) if weights is None else weights > 0
        self.classes_, codes = np.unique(y[kept], return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("the training rows hold one class; at least 2 are needed")
        if isinstance(X, pd.DataFrame):
            table = read_frame(frame_of(X[kept], codes))
            data = Reading(table, None, Options(label=table.names[-1], as_is=True)).dataset("data")
        else:
            data = Dataset.of_arrays("data", X[kept], codes, 0, "robust")
        data = replace(data, y=codes, classes=list(map(str, self.classes_)))
        if weights is not None:
            data = replace(data, weights=weights[kept])
        if groups is not None:
            members, _ = pd.factorize(np.ravel(groups)[kept], use_na_sentinel=False)
            data = replace(data, groups=members)
        positive = None if self.positive is None else str(self.positive)
        return replace(data, positive=class_of_interest(positive, data))

    def _cell(self, data: Dataset) -> tuple[Cell, Dataset]:
        """Planned as a run's would be, but training on all rows."""
        is_named = isinstance(self.method, str)
        entry = {
            "method": self.method if is_named else STAND_IN,
            "grid": self.grid,
            "params": self.params or {},
        }
        keys = {
            "datasets": [{"name": data.name, "path": data.name}],
            "methods": [entry],
            "seed": self.random_state,
            "scale": self.scale,
            "geometry": self.geometry,
            "tuning": {"metric": self.metric, "folds": self.folds},
        }
        config = check(source := Source(keys))
        weigh_classes(config)
        plan = Plan(config, source, {data.name: data})
        cell = plan.cells[0].cell._replace(protocol=Holdout())
        if not is_named:
            code = Code("", type(self.method).__name__, "", given=self.method)
            cell = cell._replace(method=cell.method._replace(code=code))
        return cell, plan.datasets[data.name].data

    def _validated(self, X: Any, reset: bool) -> Any:
        """Numbers as an array, and a DataFrame that holds anything else as it is."""
        has_text = isinstance(X, pd.DataFrame) and any(kind.kind not in "iuf" for kind in X.dtypes)
        was_text = not reset and any(column.categories for column in self._layout[0])
        if has_text or was_text:
            return frame_of(validate_data(self, X, reset=reset, skip_check_array=True))
        return validate_data(self, X, reset=reset, dtype=float, ensure_all_finite="allow-nan")

    def _rows(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "best_params_")
        X, (columns, label, width) = self._validated(X, reset=False), self._layout
        assert label is not None
        return encode(read_frame(X), columns, label, width) if isinstance(X, pd.DataFrame) else X
