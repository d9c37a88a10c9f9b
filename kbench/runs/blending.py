"""A blend's cell, from its members' stored cells."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from kbench.runs.store.archive import Store
from kbench.runs.store.manifest import DatasetInfo
from kbench.runs.store.records import CellResult, Failure, Finished, Outcome, Timing
from kbench.tuning.averaging import blended_info, mean_held_out
from kbench.tuning.deciding import rule_for
from kbench.tuning.metrics import METRICS, Metric, defined_score
from kbench.tuning.sample import Sample


def blended(
    store: Store,
    members: Mapping[str, str],
    weights: Sequence[float],
    metric: Metric,
    sample: Sample,
    data: DatasetInfo,
) -> Outcome:
    """`members` holds their keys, by name. Its times are the sums of theirs."""
    cells, tested = [], []
    for name, key in members.items():
        if not isinstance(cell := store.read(key) or Failure("pending", "not run yet"), CellResult):
            return Failure(cell.status, f"its member {name}: {cell.message}")
        cells.append(cell)
        tested.append(store.predictions(key, cell, data))
        if tested[-1][0].scores is None:
            return Failure("failed", f"its member {name} gives no probabilities or scores")

    splits, predictions = [], []
    for at, parts in enumerate(zip(*tested, strict=True)):
        own = [cell.splits[at] for cell in cells]
        held_out = mean_held_out(
            [store.held_out(key, at, sample) for key in members.values()], weights
        )
        rule = rule_for(metric, held_out or sample.trained_on_for(parts[0].rows).truth())
        scores = np.average(np.array([part.scores for part in parts], float), 0, weights)
        predictions.append(replace(parts[0], scores=scores, predicted=rule.labels(scores)))
        split = replace(
            own[0],
            scores={name: defined_score(each, predictions[-1]) for name, each in METRICS.items()},
            fit=blended_info([split.fit for split in own], weights, rule),
            timing=Timing(
                sum(split.timing.fit_seconds for split in own),
                sum(split.timing.predict_seconds for split in own),
            ),
            calibrate_seconds=sum(split.calibrate_seconds or 0 for split in own) or None,
        )
        splits.append(split)

    result = CellResult(
        params={"members": list(members), "weights": list(weights)},
        seed=cells[0].seed,
        search=None,
        splits=splits,
        conditions=cells[0].conditions,
        timing_conditions=cells[0].timing_conditions,
        geometry_seconds=max(cell.geometry_seconds or 0 for cell in cells) or None,
        members_tune_seconds=sum(cell.search.seconds for cell in cells if cell.search) or None,
    )
    return Finished(result, predictions)
