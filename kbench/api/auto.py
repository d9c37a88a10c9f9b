"""`Tuned("auto")` has no outer folds, so it judges the blend on its members' held-out rows."""

from dataclasses import replace

import numpy as np

from kbench.report.statistics.gaps import gaps_among
from kbench.report.statistics.uncertainty import spread_on_folds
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
    losses = [metric.as_loss(metric.score(part)) for part in parts]
    if not gaps_among(losses, spread_on_folds(parts, metric))[-1].is_worse:
        return None
    best = int(np.argmin(losses))
    return best, Blend.of_one(replace(blend.members[best], rule=rules[best]))
