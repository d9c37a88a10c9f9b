"""The compact kernel machine: the most accurate model that fits in some bytes."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state

from kbench.data import splits
from kbench.methods.base import Classifier
from kbench.methods.contract import PathStep
from kbench.methods.models.compact import CompactModel, compact_bytes, n_outputs
from kbench.methods.training_set import TrainingSet
from kbench.solvers import prototypes
from kbench.solvers.search import Search, ValidationLoss
from kbench.solvers.teacher import Teacher
from kbench.support import thresholds
from kbench.support.budget import Budget
from kbench.support.errors import FitError
from kbench.support.parallel import pmap, serial_blas
from kbench.support.space import Axis, Setting, Space

NOISES = Axis([1.5, 1.0, 0.7, 0.45, 0.3, 0.2, 0.12, 0.07, 0.03], slice(1, 8, 3))
SPREADS = Axis([0.25, 1.0, 4.0, 16.0, 64.0], slice(2, 3))
COMPONENTS = (3, 6, 10, 16, 24, 36, 54)
USUAL_COMPONENTS = 16
PROJECTION_SHARE = 0.75  # of the budget, at most
ROWS_PER_PROTOTYPE = 8  # at least
TUNING_EFFORT = 0.3  # a shorter descent ranks the settings as the whole one would
TAUGHT_EFFORT = 0.5
TUNING_FOLDS = 5
USUAL_BYTES, USUAL_BYTES_PER_FEATURE, USUAL_BYTES_PER_PAIR_OF_CLASSES = 8000, 24, 4
LARGEST_INTEGER = 127
FARTHEST = 1e5  # deviations from the origin


class CompactKernelMachine(Classifier):
    """Gaussians around free prototypes behind a learnt projection, stored as 8-bit integers.

    What is left at "auto" is tuned inside `fit`, on folds of the training rows.

    Parameters
    ----------
    max_bytes : int, optional
        The most that the model may take. By default 8,000, or more for many features or classes.
    n_components : int or "auto", default="auto"
        The dimensions of the projection. The prototypes get the rest of the budget.
    noise : float or "auto", default="auto"
        The deviation of the noise that is added to the rows in training, in units of the features'.
    spread : float or "auto", default="auto"
        The total variance of the projected rows at the start. Larger makes the Gaussians narrower.
    taught : bool or "auto", default="auto"
        Learn from a larger model's answers on mixtures of rows, which helps where rows are few.
        `noise` then sets how much they are mixed.
    reserved_bytes : int, default=0
        The part of `max_bytes` that goes to something else, such as the scaling.
    class_weight : dict or "balanced", optional
        How much the rows of each class count.
    random_state : int, RandomState or None, default=0
        Seeds the start, the batches and the noise.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, in the order of the scores.
    n_vectors_, model_bytes_ : int
        The prototypes, and the bytes of the rounded model, which is the one that predicts.
    best_params_ : dict
        What tuning chose.

    Examples
    --------
    >>> from kbench import CompactKernelMachine, load_dataset
    >>> iris = load_dataset("iris")
    >>> model = CompactKernelMachine(max_bytes=200).fit(iris.X_train, iris.y_train)
    >>> model.model_bytes_ <= 200 and model.score(iris.X_train, iris.y_train) > 0.9
    True
    """

    _scores_are_logits = True
    is_costly = True
    takes_geometry = False
    tunes_itself = ("noise", "spread", "n_components", "taught")

    def __init__(
        self,
        max_bytes: int | None = None,
        *,
        n_components: int | str = "auto",
        noise: float | str = "auto",
        spread: float | str = "auto",
        taught: bool | str = "auto",
        reserved_bytes: int = 0,
        class_weight: Any = None,
        random_state: Any = 0,
    ) -> None:
        self.max_bytes = max_bytes
        self.n_components = n_components
        self.noise = noise
        self.spread = spread
        self.taught = taught
        self.reserved_bytes = reserved_bytes
        self.class_weight = class_weight
        self.random_state = random_state

    def check_size(self, n_features: int, n_classes: int) -> None:
        """Raise `ValueError` if no model of this shape fits the budget."""
        self._n_prototypes(n_features, self._fixed_components or 1, n_classes)

    def search_space(self, X: np.ndarray, y: np.ndarray) -> Space:
        n_features, n_classes = X.shape[1], len(np.unique(y))
        room = PROJECTION_SHARE * self._room(n_features, n_classes)
        sizes = range(1, min(n_features, COMPONENTS[-1]) + 1)
        most = max(
            (p for p in sizes if compact_bytes(n_features, p, n_classes, n_classes) <= room),
            default=1,
        )
        counts = sorted({min(count, most) for count in COMPONENTS})
        usual = counts.index(min(USUAL_COMPONENTS, most))
        components = Axis(counts, slice(usual, usual + 1), is_complete=True)
        is_small = len(y) <= thresholds.TAUGHT_ROWS and X.size <= thresholds.TAUGHT_VALUES
        taught = Axis([True, False] if is_small else [False], slice(1))
        return {"noise": NOISES, "spread": SPREADS, "n_components": components, "taught": taught}

    def path(
        self,
        X: np.ndarray,
        y: np.ndarray,
        X_valid: np.ndarray,
        settings: Sequence[Setting],
        sample_weight: np.ndarray | None = None,
        rough: bool = False,
    ) -> Iterator[PathStep]:
        """The validation scores of every setting, if `rough` after a short descent."""
        training = TrainingSet(X, y, sample_weight)
        shared = _Standardised(training, self.class_weight)

        def answer(at: int) -> PathStep:
            try:
                variant = self._variant(settings[at])._tuned(training)
                is_alike = variant.class_weight == self.class_weight
                own = shared if is_alike else _Standardised(training, variant.class_weight)
                model = variant._train(own, TUNING_EFFORT if rough else 1.0)
            except FitError as error:
                return at, error
            return at, model.scores(X_valid)

        with serial_blas():
            steps = pmap(answer, range(len(settings)))
        return iter(steps)

    @property
    def _fixed_components(self) -> int | None:
        return None if self.n_components == "auto" else int(self.n_components)

    def _room(self, n_features: int, n_classes: int) -> int:
        ample = (
            USUAL_BYTES_PER_FEATURE * n_features + USUAL_BYTES_PER_PAIR_OF_CLASSES * n_classes**2
        )
        return (self.max_bytes or max(USUAL_BYTES, ample)) - self.reserved_bytes

    def _n_prototypes(self, n_features: int, n_components: int, n_classes: int) -> int:
        least = compact_bytes(n_features, n_components, n_classes, n_classes)
        if (spare := self._room(n_features, n_classes) - least) < 0:
            needed = least + self.reserved_bytes
            raise FitError(f"max_bytes is too small for this data: the least is {needed}")
        return n_classes + spare // (n_components + n_outputs(n_classes))

    def _fit(self, training: TrainingSet) -> CompactModel:
        self.check_size(training.X.shape[1], training.n_classes)
        tuned = self._tuned(training)
        self.best_params_ = {name: vars(tuned)[name] for name in self.tunes_itself}
        return tuned._train(_Standardised(training, self.class_weight), effort=1.0)

    def _tuned(self, training: TrainingSet) -> Self:
        """A copy with nothing left at "auto"."""
        X, y = training.X, training.y
        space = {
            name: axis
            for name, axis in self.search_space(X, y).items()
            if vars(self)[name] == "auto"
        }
        if not space:
            return self
        weights = training.weights(self.class_weight)
        budget = Budget.of(len(y), races=True, is_costly=True)
        unweighted = self._variant({"class_weight": None})  # `weights` has the classes' too
        folds = [fold for fold in splits.folds(y, None, TUNING_FOLDS, [0]) if np.ptp(y[fold.train])]

        def mistakes(fold: splits.Split, settings: list[Setting]) -> list[np.ndarray | Exception]:
            train, test = fold
            steps = unweighted.path(
                X[train], y[train], X[test], settings, weights[train], budget.is_rough
            )
            seen = np.unique(y[train])
            return [
                scores if isinstance(scores, Exception) else seen[scores.argmax(axis=1)] != y[test]
                for _, scores in steps
            ]

        def judge(answers: list[list[np.ndarray]]) -> list[ValidationLoss]:
            tested = np.concatenate([fold.test for fold in folds[: len(answers[0])]])
            return [_error(np.concatenate(own), weights[tested]) for own in answers]

        search = Search(
            space,
            lambda which, settings: [mistakes(folds[at], settings) for at in which],
            judge,
            splits.folds_that_test(folds, budget.validation_rows or len(y)),
        )
        coarse = search.coarse()
        best = search.local_search(search.race(coarse)) if folds else coarse[0]
        return self._variant(search.setting(best))

    def _train(self, training: _Standardised, effort: float) -> CompactModel:
        rows = training.rows
        (n_rows, n_features), n_classes = rows.X.shape, rows.targets.shape[1]
        n_components = min(int(self.n_components), n_features, n_rows)
        n_prototypes = self._n_prototypes(n_features, n_components, n_classes)
        n_prototypes = min(n_prototypes, max(2 * n_classes, n_rows // ROWS_PER_PROTOTYPE))
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        relevance = training.teacher.relevance if self.taught else np.ones(n_features)
        learnt = prototypes.start(
            rows, relevance, n_components, n_prototypes, float(self.spread), rng
        )
        noise = float(self.noise)
        if self.taught:
            rows = training.teacher.labelled_mixtures(noise, rng)
            noise, effort = 0.0, effort * TAUGHT_EFFORT
        prototypes.train(rows, learnt, noise, *prototypes.schedule(n_rows, effort), rng)
        learnt.projection[np.ptp(training.rows.X, axis=0) == 0] = 0  # only noise has moved these
        return _rounded(learnt, training.mean, training.unit)


class _Standardised:
    """A training set as the solver takes it, which many settings share."""

    def __init__(self, training: TrainingSet, class_weight: Any) -> None:
        self.mean, self.unit = training.mean, float(np.sqrt(training.X.var(axis=0).mean())) or 1.0
        if np.abs(self.mean[np.ptp(training.X, axis=0) > 0]).max(initial=0) > FARTHEST * self.unit:
            raise FitError("the rows lie too far from the origin for a float32 model; centre them")
        weights = training.weights(class_weight)
        self.rows = prototypes.Examples(
            ((training.X - self.mean) / self.unit).astype(np.float32),
            np.eye(training.n_classes, dtype=np.float32)[training.y],
            (weights / weights.mean()).astype(np.float32),
        )

    @cached_property
    def teacher(self) -> Teacher:
        return Teacher(self.rows)


def _error(is_wrong: np.ndarray, weights: np.ndarray) -> ValidationLoss:
    shares = weights / weights.sum()
    error = float(is_wrong @ shares)
    return ValidationLoss(error, np.square((is_wrong - error) * shares).sum(), error)


def _rounded(learnt: prototypes.Prototypes, mean: np.ndarray, unit: float) -> CompactModel:
    """For rows as they were given. Lengths are measured in steps of the rounded prototypes."""
    P, V, A, intercept = (part.astype(float) for part in learnt)
    if A.shape[1] == 2:
        A, intercept = np.diff(A), np.diff(intercept)
    middle = (V.min(axis=0) + V.max(axis=0)) / 2
    vectors, step = _integers(V - middle, axis=None)
    projection, scales = _integers(P / unit / step, axis=0)
    weights, weight_scale = _integers(A, axis=None)
    offsets = -mean @ projection * scales - middle / step
    return CompactModel(
        projection,
        scales,
        offsets.astype(np.float32),
        vectors,
        float(step**2),
        weights,
        float(weight_scale),
        intercept[0].astype(np.float32),
    )


def _integers(values: np.ndarray, axis: int | None) -> tuple[np.ndarray, np.ndarray]:
    largest = np.abs(values).max(axis=axis)
    scale = np.where(largest > 0, largest / LARGEST_INTEGER, 1).astype(np.float32)
    return np.rint(values / scale).astype(np.int8), scale
