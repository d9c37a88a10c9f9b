"""From training rows to a fitted pipeline. A run, `Tuned`, `export` and `explain` all come here."""

import warnings
from contextlib import nullcontext
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning

from kbench.data.preprocess import Preprocessor
from kbench.data.sample import Sample
from kbench.errors import FitError
from kbench.evaluation.calibration import calibrate
from kbench.evaluation.choice import Choice, choose
from kbench.evaluation.clock import CLOCK
from kbench.evaluation.fitted import Fitted
from kbench.evaluation.folds import Folds
from kbench.evaluation.method import global_generators_kept
from kbench.evaluation.spec import Recipe
from kbench.metrics import Predictions
from kbench.models.calibrator import Calibrator
from kbench.parallel import threads


@dataclass(frozen=True)
class Pipeline:
    """Takes raw rows. Classes are positions among the data set's."""

    choice: Choice
    preprocessor: Preprocessor
    fitted: Fitted
    converged: bool
    fit_seconds: float
    calibrator: Calibrator | None = None  # None where the model's own probabilities stand
    calibrate_seconds: float | None = None

    def labels(self, raw: np.ndarray) -> np.ndarray:
        return self.fitted.labels(self.preprocessor.transform(raw))

    def probabilities(self, raw: np.ndarray) -> np.ndarray:
        return self.probabilities_of_prepared(self.preprocessor.transform(raw))

    def probabilities_of_prepared(self, X: np.ndarray) -> np.ndarray:
        if self.calibrator is None:
            return softmax(self.fitted.scores(X), axis=1)
        return self.calibrator.apply(self.fitted.scores_and_margins, X)

    def predict(self, sample: Sample, with_probabilities: bool) -> Predictions:
        has_scores = with_probabilities and self.choice.method.has_scores
        scores = self.probabilities(sample.X) if has_scores else None
        return replace(sample.truth(), predicted=self.labels(sample.X), scores=scores)


@global_generators_kept()
def fit_pipeline(
    recipe: Recipe, sample: Sample, choice: Choice | None = None, is_timed: bool = False
) -> Pipeline:
    """Prepare the rows, learn a geometry, search, fit and calibrate.

    Pipelines that share one search pass its `choice`. A fit that `is_timed` has one thread, so that
    all methods are timed alike, and is repeated if it is short.
    """
    if len(np.unique(sample.y)) < 2:
        raise FitError("the training rows hold one class; use fewer folds or groups")
    choice = choice or choose([recipe], sample)[0]
    method, train = choice.method, choice.preparation.fit(sample)
    with threads(1) if is_timed else nullcontext(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fitted, seconds = CLOCK.measure(lambda: method.prepare_fit(choice.params, train), is_timed)
    converged = not any(issubclass(warning.category, ConvergenceWarning) for warning in caught)
    pipeline = Pipeline(choice, train.preprocessor, fitted, converged, seconds)
    if not (recipe.wants_probabilities and method.needs_calibration(choice.params)):
        return pipeline

    start, folds = CLOCK.now(), Folds(sample, recipe.splits(sample), choice.preparation)
    with warnings.catch_warnings(action="ignore"):
        calibrator = calibrate(method, choice.params, folds)
    return replace(pipeline, calibrator=calibrator, calibrate_seconds=CLOCK.now() - start)
