"""Choosing a scaling, a distance and a map for a training set, with ridge regression as the judge."""

from collections.abc import Sequence
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np

from kbench.data.preprocess import mapped
from kbench.data.splits import Split, sample_for_all_classes
from kbench.kernels import KERNELS
from kbench.solvers.relevance import MAP_WIDTH, RidgeRegression, sample_size
from kbench.support import thresholds
from kbench.support.parallel import pmap, serial_blas
from kbench.tuning.clock import CLOCK
from kbench.tuning.folds import Fold, Folds
from kbench.tuning.preparation import Preparation, mapping_for, sampled, targets_and_weights
from kbench.tuning.recipe import Recipe
from kbench.tuning.records import Geometry
from kbench.tuning.sample import Sample

RIDGES = (0.01, 1.0)
GAUSSIAN_WIDTHS = (0.35, 1.0, 4.0)  # the other kernels hardly depend on their width
PRUNING_MARGIN = 1.5  # standard errors behind the leader
WORTH_A_CHANGE = 1.0  # standard errors ahead of the plain geometry


class _Candidate(NamedTuple):
    geometry: Geometry
    width: float
    ridge: float


class LearntGeometry(NamedTuple):
    preparation: Preparation
    seconds: float


def learn_geometry(
    recipe: Recipe, sample: Sample, splits: Sequence[Split] | None = None
) -> LearntGeometry:
    """For all methods that train on these rows: the choice, and the maps of the folds that they use."""
    start = CLOCK.now()
    folds = Folds(sample, splits or recipe.splits(sample), Preparation.plain(recipe.scale))
    preparation = Preparation(choose_geometry(folds, recipe.geometry_scales))
    if preparation.geometry.mapping != "none":
        preparation.fit(sample)
        for split in folds.splits:
            preparation.fit(sample.take(split.train))
    return LearntGeometry(preparation, CLOCK.now() - start)


def choose_geometry(folds: Folds, scales: Sequence[str]) -> Geometry:
    """The candidates race fold by fold. The plain one, on the first scale, needs a clear defeat."""
    plain = Geometry(scales[0])
    candidates = _candidates(scales)
    losses: dict[_Candidate, list[np.ndarray]] = {candidate: [] for candidate in candidates}
    groups: list[np.ndarray] = []

    def leader_of(rivals: list[_Candidate]) -> _Candidate:
        return min(rivals, key=lambda candidate: np.hstack(losses[candidate]).sum())

    def is_behind(candidate: _Candidate, leader: _Candidate, standard_errors: float) -> bool:
        member = np.unique(np.concatenate(groups), return_inverse=True)[1]
        gaps = np.bincount(member, np.hstack(losses[candidate]) - np.hstack(losses[leader]))
        return gaps.sum() > standard_errors * np.linalg.norm(gaps - gaps.mean())

    for split in folds.splits:
        is_settled = len({candidate.geometry for candidate in candidates}) == 1
        if is_settled or sum(map(len, groups)) >= thresholds.GEOMETRY_VALIDATION_ROWS:
            break
        in_use = dict.fromkeys(candidate.geometry.scale for candidate in candidates)
        small = _sampled_split(folds, split)
        scaled = {scale: Fold.of(folds.sample, small, Preparation.plain(scale)) for scale in in_use}
        groups.append(next(iter(scaled.values())).truth.groups)
        alike = (list(same) for _, same in groupby(candidates, lambda c: (c.geometry, c.width)))
        with serial_blas():
            scored = pmap(_row_losses, [(same, scaled[same[0].geometry.scale]) for same in alike])
        for candidate, own in zip(candidates, chain(*scored), strict=True):
            losses[candidate].append(own)
        leader = leader_of(candidates)
        candidates = [each for each in candidates if not is_behind(each, leader, PRUNING_MARGIN)]

    if not groups:
        return plain
    leader = leader_of(candidates)
    plain_ones = [candidate for candidate in candidates if candidate.geometry == plain]
    if plain_ones and not is_behind(leader_of(plain_ones), leader, WORTH_A_CHANGE):
        return plain
    return leader.geometry


def _candidates(scales: Sequence[str]) -> list[_Candidate]:
    found = []
    for scale in scales:
        found += [(Geometry(scale), width) for width in GAUSSIAN_WIDTHS]
        geometries = [
            Geometry(scale, "laplacian"),
            Geometry(scale, "laplacian", "diagonal"),
            Geometry(scale, "exponential"),
            Geometry(scale, "exponential", "diagonal"),
            Geometry(scale, "exponential", "full"),
        ]
        found += [(geometry, MAP_WIDTH) for geometry in geometries]
    return [_Candidate(geometry, width, ridge) for geometry, width in found for ridge in RIDGES]


def _sampled_split(folds: Folds, split: Split) -> Split:
    y, size = folds.sample.y, sample_size(len(folds.sample.columns))
    return Split(*(rows[sample_for_all_classes(y[rows], size)] for rows in split))


def _row_losses(trial: tuple[list[_Candidate], Fold]) -> np.ndarray:
    """Weighted squared errors, shaped (candidates, validation rows). Overshooting is no error.

    The candidates differ only in their ridge, so they share a map and a kernel matrix.
    """
    candidates, (train, X_valid, truth) = trial
    geometry, width, _ = candidates[0]
    train = sampled(train)  # indicators may have made it wider
    if geometry.mapping != "none":
        mapping = mapping_for(geometry, train)
        train, X_valid = train._replace(X=mapped(train.X, mapping)), mapped(X_valid, mapping)
    fit = RidgeRegression(
        KERNELS[geometry.kernel], width, train.X, *targets_and_weights(train, truth.n_classes)
    )
    targets = truth.labels[:, None] == np.arange(truth.n_classes)
    errors = np.clip(fit.predict(X_valid, [each.ridge for each in candidates]), 0, 1) - targets
    return np.square(errors).sum(axis=2) * truth.weights
