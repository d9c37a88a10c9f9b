"""The network of spherical Gaussian functions of Oyang, Hwang, Ou, Chen and Chen."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import validate_data

from kbench.methods.base import Classifier, checked_weights, group_settings
from kbench.methods.contract import PathStep
from kbench.methods.gaussian_rows import GaussianRows
from kbench.methods.models.sgf import SGFModel
from kbench.methods.training_set import TrainingSet
from kbench.solvers.neighbours import Neighbours, nearest
from kbench.support.parallel import blocks, pmap, serial_blas
from kbench.support.space import Axis, Setting, Space

THREADED_VALIDATION_ROWS = 500


class SGFNetwork(Classifier):
    """One Gaussian per training row, as wide as its neighbours suggest, after Oyang et al.

    Parameters
    ----------
    k1 : int, default=10
        The rows of the same class that a Gaussian's width is measured from.
    k2 : int, default=20
        The nearest Gaussians that a prediction sums over.
    m_hat : float, default=2
        The dimension that the data is taken to have.
    beta : float, default=0.7
        A factor on every width. The default search leaves it at the paper's value.
    reduce : bool, default=False
        First delete the rows that lie deep inside their class.
    class_weight : dict or "balanced", optional
        A factor on the Gaussians of each class, as a sample weight is on one row's.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, in the order of the scores.
    n_vectors_, model_bytes_ : int
        The distinct points that the model stores, and the bytes needed to predict.
    support_ : ndarray
        The training rows that the model keeps.
    converged_ : bool
        Whether the solver met its stopping rule.

    Examples
    --------
    >>> from kbench import SGFNetwork, load_dataset
    >>> iris = load_dataset("iris")
    >>> model = SGFNetwork(k1=5, k2=10).fit(iris.X_train, iris.y_train)
    >>> model.score(iris.X_train, iris.y_train) > 0.9
    True
    """

    def __init__(
        self,
        k1: int = 10,
        k2: int = 20,
        m_hat: float = 2,
        *,
        beta: float = 0.7,
        reduce: bool = False,
        class_weight: Any = None,
    ) -> None:
        self.k1 = k1
        self.k2 = k2
        self.m_hat = m_hat
        self.beta = beta
        self.reduce = reduce
        self.class_weight = class_weight

    def search_space(self, X: np.ndarray, y: np.ndarray) -> Space:
        return {
            "k2": Axis([1, 2, 3, 5, 8, 13, 20, 30, 50, 80, 130], slice(9)),
            "k1": Axis([30, 16, 8, 4, 2, 1]),
            "m_hat": Axis([1, 2, 3, 5, 10]),
        }

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add rows. The network is the one that `fit` would give on all the rows so far.

        Only the neighbours that the new rows change are found again. With `reduce`, which rows are
        deleted depends on all of them, so it takes as long as `fit`.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
        y : array-like of shape (n_rows,)
        classes : array-like, optional
            All the labels that are to come. Without it, classes are added as they appear.
        sample_weight : array-like of shape (n_rows,), optional

        Returns
        -------
        self
        """
        self.check_params()
        earlier = self._centres if hasattr(self, "model_") else None
        X, y = validate_data(self, X, y, dtype=np.float64, order="C", reset=earlier is None)
        check_classification_targets(y)
        weights = checked_weights(sample_weight, len(y))
        if classes is not None and len(unlisted := np.setdiff1d(y, classes)):
            raise ValueError(f"y holds {unlisted[0]}, which is not among the classes")
        if earlier is None:
            training = TrainingSet(X, y, weights, classes=classes)
        else:
            unique_labels(self.classes_, y)  # which refuses to mix text and numbers
            training = earlier.training.extended(X, y, weights, classes)
        with serial_blas():
            self.model_ = self._fit(training, earlier)
        self.classes_, self.converged_ = training.classes, True
        return self

    def _fit(self, training: TrainingSet, earlier: GaussianRows | None = None) -> SGFModel:
        self._centres = GaussianRows(training, self.reduce, self.k1, earlier)
        self.support_ = training.order[self._centres.rows]
        return self._model(self._centres)

    def path(
        self,
        X: np.ndarray,
        y: np.ndarray,
        X_valid: np.ndarray,
        settings: Sequence[Setting],
        sample_weight: np.ndarray | None = None,
    ) -> Iterator[PathStep]:
        """The validation scores of every setting, from one neighbour search."""
        return self._path(TrainingSet(X, y, sample_weight), X_valid, settings, with_scores=True)

    def label_path(
        self,
        X: np.ndarray,
        y: np.ndarray,
        X_valid: np.ndarray,
        settings: Sequence[Setting],
        sample_weight: np.ndarray | None = None,
    ) -> Iterator[PathStep]:
        """Only each row's best class, which saves writing a score for every class."""
        return self._path(TrainingSet(X, y, sample_weight), X_valid, settings, with_scores=False)

    def _path(
        self,
        training: TrainingSet,
        X_valid: np.ndarray,
        settings: Sequence[Setting],
        with_scores: bool,
    ) -> Iterator[PathStep]:
        k2s = [setting.get("k2", self.k2) for setting in settings]
        groups = [sorted(group, key=k2s.__getitem__) for group in group_settings(settings, "k2")]
        variants = [(self._variant(settings[group[0]]), group) for group in groups]

        def score(
            centres: GaussianRows, found: Neighbours, work: tuple[Self, list[int]]
        ) -> PathStep:
            variant, group = work
            return group, variant._model(centres).read(
                found, [k2s[at] for at in group], with_scores
            )

        at_once = 2 if with_scores else 16  # scores take much memory
        on_threads = len(X_valid) > THREADED_VALIDATION_ROWS
        for reduce in {variant.reduce for variant, _ in variants}:
            alike = [(variant, group) for variant, group in variants if variant.reduce == reduce]
            with serial_blas():
                centres = GaussianRows(training, reduce, max(variant.k1 for variant, _ in alike))
                found = nearest(centres.X, X_valid, max(k2s))
            for part in blocks(len(alike), at_once):
                yield from pmap(partial(score, centres, found), alike[part], on_threads)

    def _model(self, centres: GaussianRows) -> SGFModel:
        m, training = self.m_hat, centres.training
        k1 = np.minimum(self.k1, centres.n_same_class)
        mean_distance = centres.summed_distances[np.arange(len(k1)), k1] / np.maximum(k1, 1)
        radius = mean_distance * (m + 1) / m
        unit_ball = math.sqrt(math.pi) * math.exp(-math.lgamma(m / 2 + 1) / m)
        spacing = (np.arange(k1.max() + 1) + 1.0) ** (-1 / m)  # for each k1, to save powers
        widths = self.beta * unit_ball * radius * spacing[k1]
        if not k1.all():  # a class of one row
            widths[k1 == 0] = np.median(widths[k1 > 0]) if k1.any() else centres.spread
        widths = np.maximum(widths, 1e-6 * centres.spread)  # copied rows would have none
        heights = centres.log_weights(self.class_weight) - m * np.log(widths)
        return SGFModel(centres.X, centres.y, widths, heights, int(self.k2), training.n_classes)
