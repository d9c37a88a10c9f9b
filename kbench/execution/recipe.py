"""A config's keys as the recipe of one method on one data set."""

from kbench.config.schema import MethodSpec, Settings
from kbench.data.dataset import Dataset
from kbench.data.preprocess import PRECOMPUTED
from kbench.evaluation.spec import MethodRef, Recipe, TuningSpec, named_kernels
from kbench.methods import REGISTRY

KERNELS_OF_RAW_ROWS = {PRECOMPUTED, "chi2"}  # which no map may come before


def recipe_for(settings: Settings, spec: MethodSpec, ref: MethodRef, data: Dataset) -> Recipe:
    scales = scales_for(settings, data)
    return Recipe(
        method=ref,
        sweep={},
        scale=scales[0],
        geometry_scales=scales if _learns_geometry(settings, spec) else (),
        tuning=TuningSpec(settings.tuning.metric, settings.tuning.folds),
        seed=settings.seed,
        decision=settings.decision,
        wants_probabilities=settings.probabilities,
    )


def scales_for(settings: Settings, data: Dataset) -> tuple[str, ...]:
    """The plain scaling, then any other that a learnt geometry may try."""
    return (settings.scale,) if settings.scale else (data.scale, "rank")


def _learns_geometry(settings: Settings, spec: MethodSpec) -> bool:
    if named_kernels(spec.params, spec.grid, spec.sweep) & KERNELS_OF_RAW_ROWS:
        return False
    follows_the_run = spec.method not in REGISTRY or REGISTRY[spec.method].takes_geometry
    return (spec.geometry or (settings.geometry if follows_the_run else "plain")) == "learned"
