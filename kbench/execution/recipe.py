"""A config's keys as the recipe of one method on one data set."""

from kbench.config.schema import MethodSpec, Settings
from kbench.data.dataset import Dataset
from kbench.evaluation.spec import MethodRef, Recipe, TuningSpec


def recipe_for(settings: Settings, spec: MethodSpec, ref: MethodRef, data: Dataset) -> Recipe:
    scales = scales_for(settings, data)
    return Recipe(
        method=ref,
        sweep={},
        scale=scales[0],
        geometry_scales=scales if (spec.geometry or settings.geometry) == "learned" else (),
        insists_on_geometry=spec.geometry == "learned",
        tuning=TuningSpec(settings.tuning.metric, settings.tuning.folds),
        seed=settings.seed,
        decision=settings.decision,
        wants_probabilities=settings.probabilities,
    )


def scales_for(settings: Settings, data: Dataset) -> tuple[str, ...]:
    """The plain scaling, then any other that a learnt geometry may try."""
    return (settings.scale,) if settings.scale else (data.scale, "rank")
