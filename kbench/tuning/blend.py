"""What is exported, explained or held by `Tuned`: one pipeline, or the weighted mean of several."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np

from kbench.methods.models.rules import Rule
from kbench.support.errors import FitError
from kbench.tuning.averaging import blended_info, mean_held_out
from kbench.tuning.choice import Choice
from kbench.tuning.deciding import rule_for, threshold_for
from kbench.tuning.metrics import METRICS, Predictions
from kbench.tuning.pipeline import Pipeline, fit_calibrated, fit_pipeline
from kbench.tuning.recipe import BlendRecipe
from kbench.tuning.records import FitInfo
from kbench.tuning.sample import Sample


@dataclass(frozen=True)
class Blend:
    """Takes raw rows. With one member it is just that pipeline."""

    members: list[Pipeline]
    weights: list[float]
    rule: Rule | None  # None where its one member's own labels stand
    held_out: Predictions | None

    @classmethod
    def of_one(cls, pipeline: Pipeline) -> Blend:
        return cls([pipeline], [1.0], pipeline.rule, pipeline.held_out)

    @property
    def has_scores(self) -> bool:
        return all(member.fitted.contract.has_scores for member in self.members)

    @property
    def is_thread_safe(self) -> bool:
        return all(member.fitted.contract.thread_safe for member in self.members)

    def probabilities(self, raw: np.ndarray) -> np.ndarray:
        return np.average([member.probabilities(raw) for member in self.members], 0, self.weights)

    def labels(self, raw: np.ndarray) -> np.ndarray:
        if self.rule is None:
            return self.members[0].labels(raw)
        return self.rule.labels(self.probabilities(raw))

    def predict(self, sample: Sample, with_probabilities: bool) -> Predictions:
        scores = self.probabilities(sample.X) if with_probabilities and self.has_scores else None
        return replace(sample.truth(), predicted=self.labels(sample.X), scores=scores)

    def info(self) -> FitInfo:
        infos = [member.info() for member in self.members]
        if len(infos) == 1 or self.rule is None:
            return infos[0]
        return blended_info(infos, self.weights, self.rule)


def fit_blend(recipe: BlendRecipe, sample: Sample, choices: Sequence[Choice] = ()) -> Blend:
    """`choices`, if given, hold each member's setting."""
    first, pairs = recipe.members[0], list(zip_longest(recipe.members, choices))
    if len(pairs) == 1:
        return Blend.of_one(fit_pipeline(first, sample, pairs[0][1]))
    members = [fit_calibrated(own, sample, choice) for own, choice in pairs]
    if not all(member.fitted.contract.has_scores for member in members):
        raise FitError("each member of a blend needs predict_proba or decision_function")
    held_out = mean_held_out([member.held_out for member in members], recipe.weights)
    if first.goal:
        return Blend(members, recipe.weights, threshold_for(first.goal, held_out), held_out)
    rule = rule_for(METRICS[first.tuning.metric], held_out or sample.truth())
    return Blend(members, recipe.weights, rule, held_out)
