"""A model for use: fitted on all rows, with its scaling and its calibration."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from kbench.data.preprocess import Preprocessor
from kbench.evaluation.calibration import calibrate
from kbench.evaluation.fitted import Fitted
from kbench.evaluation.folds import Folds, truth
from kbench.evaluation.method import Method
from kbench.metrics import Predictions
from kbench.models.calibrator import Calibrator
from kbench.space import Setting


class FinalModel(NamedTuple):
    preprocessor: Preprocessor
    fitted: Fitted
    calibrator: Calibrator | None

    def labels(self, raw: np.ndarray) -> np.ndarray:
        return self.fitted.labels(self.preprocessor.transform(raw))

    def probabilities(self, raw: np.ndarray) -> np.ndarray:
        return probabilities(self.fitted, self.calibrator, self.preprocessor.transform(raw))


def probabilities(fitted: Fitted, calibrator: Calibrator | None, X: np.ndarray) -> np.ndarray:
    if calibrator is None:
        return softmax(fitted.scores(X), axis=1)
    return calibrator.apply(fitted.scores_and_margins, X)


def fit_final(method: Method, setting: Setting, rows: np.ndarray, folds: Folds) -> FinalModel:
    """`folds` are splits of these rows."""
    train = folds.preparation.fit(folds.data, rows)
    calibrator = calibrate(method, setting, folds) if method.needs_calibration(setting) else None
    return FinalModel(train.preprocessor, method.fit(setting, train), calibrator)


def held_out_predictions(
    method: Method, setting: Setting, calibrator: Calibrator | None, folds: Folds
) -> Predictions:
    """Each row's probabilities from the fold that did not train on it."""
    tested = np.concatenate([split.test for split in folds.splits])
    parts = [
        probabilities(method.fit(setting, fold.train), calibrator, fold.X_test)
        for fold in map(folds.__getitem__, range(len(folds)))
    ]
    return replace(truth(folds.data, tested), scores=np.vstack(parts))
