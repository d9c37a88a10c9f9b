"""The scores so far, for a terminal to show while a run goes on."""

from collections import defaultdict
from statistics import fmean

from kbench.runs.plan import Plan, PlannedCell
from kbench.runs.store.records import CellResult
from kbench.tuning.metrics import METRICS

MOST_LINES = 12


class Standings:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.metric = plan, METRICS[plan.config.tuning.metric]
        self.scores: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))

    def after(self, planned: PlannedCell, result: CellResult) -> list[list[str]]:
        """A header, and the best methods on this cell's data set by their mean over finished splits."""
        metric, by_method = self.metric, self.scores[planned.dataset]
        sweep = "".join(f" {name}={value}" for name, value in planned.cell.recipe.sweep.items())
        for split in result.splits:
            if (score := split.scores[metric.name]) is not None:
                by_method[self.plan.config.methods[planned.entry].name + sweep].append(score)
        best = sorted(by_method, key=lambda name: metric.as_loss(fmean(by_method[name])))
        form = ".1%" if metric.unit == "percent" else ".3f"
        return [
            [f"{planned.dataset}, so far", metric.title, "splits"],
            *(
                [name, format(fmean(by_method[name]), form), str(len(by_method[name]))]
                for name in best[:MOST_LINES]
            ),
        ]
