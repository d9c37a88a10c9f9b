"""From training rows to a fitted pipeline. A run, `Tuned`, `export` and `explain` all come here."""

import warnings
from contextlib import nullcontext
from dataclasses import dataclass, replace

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from kbench.data.preprocess import Preprocessor
from kbench.data.storage import array_bytes
from kbench.methods.models.calibrator import Calibrator, Scores
from kbench.methods.models.constants import closing_constants, member_constants
from kbench.methods.models.rules import Likeliest, Rule
from kbench.support import thresholds
from kbench.support.errors import FitError
from kbench.support.parallel import threads
from kbench.tuning.aim import Aim, aim_of
from kbench.tuning.calibration import HeldOut, calibrate, refit_on_folds
from kbench.tuning.choice import Choice, choose
from kbench.tuning.clock import CLOCK
from kbench.tuning.deciding import rule_for, threshold_for
from kbench.tuning.fitted import Fitted
from kbench.tuning.folds import Folds
from kbench.tuning.method import global_generators_kept
from kbench.tuning.metrics import METRICS, Predictions
from kbench.tuning.recipe import Recipe
from kbench.tuning.records import FitInfo
from kbench.tuning.sample import Sample


@dataclass(frozen=True)
class Pipeline:
    """Takes raw rows. Classes are positions among the data set's."""

    choice: Choice
    aim: Aim
    preprocessor: Preprocessor
    fitted: Fitted
    converged: bool
    fit_seconds: float
    calibrator: Calibrator | None = None  # None where the model's own probabilities stand
    rule: Rule | None = None  # None where its own labels do
    held_out: Predictions | None = None  # what the calibrator was fitted on
    calibrate_seconds: float | None = None

    def labels(self, raw: np.ndarray) -> np.ndarray:
        return self.fitted.checked(self.decide(self.preprocessor.transform(raw)), len(raw))

    def probabilities(self, raw: np.ndarray) -> np.ndarray:
        return self._probabilities(self.preprocessor.transform(raw))

    def decide(self, X: np.ndarray) -> np.ndarray:
        """The labels of prepared rows, which the method may write to."""
        if self.rule is None:
            return self.fitted.predict(X, copy=False)
        return self.rule.labels(self._probabilities(X))

    def _probabilities(self, X: np.ndarray) -> np.ndarray:
        if self.calibrator is None:
            return self.fitted.probabilities(X)
        return self.calibrator.apply(self.fitted.scores_and_margins, X)

    def info(self) -> FitInfo:
        """Its size is that of the C file's constants, even if a run has left the calibrator out."""
        core, calibrator = self.fitted.portable(), self.calibrator
        if self.aim.calibrates and calibrator is None:
            calibrator = Calibrator.neutral(self.fitted.n_classes, getattr(core, "pairwise", False))
        rule_bytes = array_bytes(closing_constants([1.0], self.rule))
        known_bytes = (
            array_bytes(member_constants(self.preprocessor, core, calibrator)) + rule_bytes
        )
        return replace(self.fitted.info(self.converged, known_bytes), rule_bytes=rule_bytes)


def fit_pipeline(
    recipe: Recipe, sample: Sample, choice: Choice | None = None, is_timed: bool = False
) -> Pipeline:
    """Prepare the rows, learn a geometry, search, fit, calibrate, and choose the decision rule.

    Pipelines that share one search pass its `choice`. A fit that `is_timed` has one thread, so that
    all methods are timed alike, and is repeated if it is short.
    """
    pipeline = fit_calibrated(recipe, sample, choice, is_timed)
    return replace(pipeline, rule=_rule(pipeline, recipe, sample))


@global_generators_kept()
def fit_calibrated(
    recipe: Recipe, sample: Sample, choice: Choice | None = None, is_timed: bool = False
) -> Pipeline:
    """All but the rule, as for the member of a blend."""
    if len(np.unique(sample.y)) < 2:
        raise FitError("the training rows hold one class; use fewer folds or groups")
    choice = choice or choose([recipe], sample)[0]
    method, train = choice.method, choice.preparation.fit(sample)
    with threads(1) if is_timed else nullcontext(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fitted, seconds = CLOCK.measure(lambda: method.prepare_fit(choice.params, train), is_timed)
    converged = not any(issubclass(warning.category, ConvergenceWarning) for warning in caught)
    aim = aim_of(recipe, method)
    pipeline = Pipeline(choice, aim, train.preprocessor, fitted, converged, seconds)
    if not (aim.calibrates and (aim.has_rule or recipe.wants_probabilities)):
        return pipeline
    start = CLOCK.now()
    with warnings.catch_warnings(action="ignore"):
        calibrator, held_out = calibrate(_held_out(pipeline, recipe, sample), len(sample.classes))
    seconds = CLOCK.now() - start
    return replace(pipeline, calibrator=calibrator, held_out=held_out, calibrate_seconds=seconds)


def _rule(pipeline: Pipeline, recipe: Recipe, sample: Sample) -> Rule | None:
    """From the held-out scores that its calibrator was fitted on."""
    aim = pipeline.aim
    if recipe.goal:
        return threshold_for(recipe.goal, pipeline.held_out)
    if not aim.has_rule:
        return None
    if aim.calibrates and pipeline.held_out is None:  # its probabilities are only its scores' order
        return Likeliest()
    return rule_for(aim.metric, pipeline.held_out or sample.truth())


def _held_out(pipeline: Pipeline, recipe: Recipe, sample: Sample) -> list[HeldOut]:
    """The search's own scores, unless they lack pairs' margins or a goal needs every row's in full."""
    choice = pipeline.choice
    folds = Folds(sample, recipe.splits(sample), choice.preparation)
    if recipe.goal:
        return refit_on_folds(choice.method, choice.params, folds, len(folds), rough=False)
    one_row = pipeline.preprocessor.transform(sample.X[:1])
    if choice.scores and pipeline.fitted.scores_and_margins(one_row).by_pair is None:
        tested = (sample.truth(split.test) for split in folds.splits[: len(choice.scores)])
        return list(map(HeldOut, map(Scores, choice.scores), tested, strict=True))
    n_folds = folds.enough_to_test(thresholds.COSTLY_VALIDATION_ROWS, METRICS[recipe.tuning.metric])
    return refit_on_folds(choice.method, choice.params, folds, n_folds, rough=True)
