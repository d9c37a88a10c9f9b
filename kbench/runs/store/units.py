"""Tested rows as independent units: groups, or blocks of time. A row with no group is its own."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kbench.tuning.metrics import Metric, Predictions

TIME_BLOCKS = 20


def in_blocks_of_time(parts: Sequence[Predictions]) -> list[Predictions]:
    """With blocks in place of groups, since neighbours in time are alike.

    No block divides a group or a moment. A run before format 3 has no times, so the file's order serves.
    """
    tested = Predictions.pooled(parts)
    times = tested.rows if tested.times is None else tested.times
    member = np.unique(tested.groups, return_inverse=True)[1]
    starts = np.full(member.max() + 1, np.inf)
    np.minimum.at(starts, member, times)
    n_earlier = np.searchsorted(np.sort(starts[member]), starts[member])
    ends = np.cumsum([len(part.rows) for part in parts])
    blocks = np.split(TIME_BLOCKS * n_earlier // len(member), ends[:-1])
    return [replace(part, groups=own) for part, own in zip(parts, blocks, strict=True)]


def noise_by_unit(metric: Metric, scored: Sequence[tuple[Predictions, float | None]]) -> np.ndarray:
    """By how much each unit moves the mean of these splits' scores, where they have one."""
    defined = [(part, score) for part, score in scored if score is not None]
    mean = np.mean([score for _, score in defined])
    units, moves = [], []
    for part, score in defined:
        own = metric.contributions(part)
        units.append(own.units)
        moves.append(own.deviations + own.shares * (score - mean))
    member = np.unique(np.concatenate(units), return_inverse=True)[1]
    return np.bincount(member, np.concatenate(moves)) / len(defined)
