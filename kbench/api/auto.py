"""`Tuned("auto")` has no outer folds, so it judges the blend on its members' held-out rows."""

from dataclasses import replace

import numpy as np

from kbench.report.statistics.significance import dunnett_quantile
from kbench.report.statistics.uncertainty import IMAGINED_ROWS, SHARED_TRAINING_FACTOR
from kbench.tuning.averaging import on_common_rows
from kbench.tuning.blend import Blend
from kbench.tuning.deciding import rule_for
from kbench.tuning.metrics import Metric

AUTO = "auto"


def better_member(blend: Blend, metric: Metric) -> tuple[int, Blend] | None:
    """The position of the best member, and that member alone, if it is clearly ahead of the blend."""
    held_out = [member.held_out for member in blend.members if member.held_out]
    if blend.held_out is None or len(held_out) < len(blend.members):
        return None
    parts = on_common_rows([*held_out, blend.held_out])
    rules = [rule_for(metric, part) for part in parts]
    parts = [
        replace(part, predicted=rule.labels(np.asarray(part.scores)))
        for part, rule in zip(parts, rules, strict=True)
    ]
    *losses, own_loss = (metric.as_loss(metric.score(part)) for part in parts)
    best = int(np.argmin(losses))
    noise = (
        metric.contributions(parts[best]).deviations - metric.contributions(parts[-1]).deviations
    )
    variance = SHARED_TRAINING_FACTOR * noise @ noise + IMAGINED_ROWS / len(parts[0].rows) ** 2
    quantile = dunnett_quantile(len(losses), max(1, len(noise) - 1))
    if own_loss - losses[best] > quantile * np.sqrt(variance):
        return best, Blend.of_one(replace(blend.members[best], rule=rules[best]))
    return None
