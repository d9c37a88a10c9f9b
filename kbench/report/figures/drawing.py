"""Which figures a run has, and their files."""

import io
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from enum import IntEnum
from functools import partial
from typing import Any, NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from kbench.report.document import heading
from kbench.report.figures import curves, maps, scores
from kbench.report.figures.canvas import RING, Looks, panelled
from kbench.report.statistics.gaps import gaps_to_best
from kbench.report.statistics.ranking import Ranking
from kbench.report.statistics.recommendation import usable_metric
from kbench.runs.store.measures import MODEL_BYTES, PREDICT_SECONDS, VECTORS
from kbench.runs.store.summary import Result, Run, best_of, by_row, grouped, having, is_suite
from kbench.support.text import printable
from kbench.tuning.metrics import LOG_LOSS

STYLE: Any = {
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "pdf.fonttype": 42,
    "svg.hashsalt": "kbench",
}
COSTS = {"error-bytes": MODEL_BYTES, "error-size": VECTORS, "error-time": PREDICT_SECONDS}
POINT_KEYS = {"recommended": RING}
LINE_KEYS = {"recommended": {"color": "black", "lw": 2.5}}


class Detail(IntEnum):
    """Each level has the figures of those before it too."""

    DECIDING = 0
    WHOLE_RUN = 1
    EACH_DATASET = 2


class Sketch(NamedTuple):
    """A figure that is not drawn yet."""

    name: str
    title: str
    detail: Detail
    draw: Callable[[], Figure]


class Drawing(NamedTuple):
    name: str  # safe as a file's name
    title: str
    content: bytes


def draw(run: Run, suffix: str, detail: Detail) -> list[Drawing]:
    drawings: list[Drawing] = []
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        for sketch in (each for each in RunFigures(run).sketches() if each.detail <= detail):
            content = io.BytesIO()
            sketch.draw().savefig(content, format=suffix, dpi=150)
            name = re.sub(r"[^\w.-]+", "-", sketch.name).strip("-")
            while name in [drawing.name for drawing in drawings]:
                name += "-"
            drawings.append(Drawing(name, sketch.title, content.getvalue()))
    return drawings


class RunFigures:
    def __init__(self, run: Run) -> None:
        self.metric, self.looks = usable_metric(run.results), Looks(run)
        self.results = having(run.results, self.metric)
        self.is_one_row = len(by_row(self.results)) == 1

    def sketches(self) -> Iterator[Sketch]:
        """The one that sums the run up comes first."""
        if ranking := Ranking.of(self.results, self.metric):
            ranks = partial(scores.rank_diagram, ranking, self.looks, self.results)
            yield Sketch("critical-difference", "Mean ranks", Detail.DECIDING, ranks)
        if self.is_one_row and gaps_to_best(self.results, self.metric):
            gaps = partial(scores.gap_diagram, self.metric, self.looks, self.results)
            yield Sketch("gaps", "Gaps to the best", Detail.DECIDING, gaps)
        if not is_suite(self.results):
            yield from self._of_scores()
            yield from self._of_probabilities()
        for name, row in by_row(self.results).items():
            yield from self._of_one_row(name, row)

    def _of_scores(self) -> Iterator[Sketch]:
        score, shared = heading(self.metric), (self.metric, self.looks)
        if rows := grouped((r for r in self.results if r.training_size), lambda r: r.dataset):
            panels = partial(self._panels, rows, partial(scores.learning_curves, *shared))
            yield Sketch("learning-curves", "Learning curves", Detail.DECIDING, panels)
        swept = (result for result in self.results if result.sweep)
        for name, own in grouped(swept, lambda result: next(iter(result.sweep))).items():
            panels = partial(self._panels, by_row(own), partial(scores.sweep_curves, *shared))
            yield Sketch(f"sweep-{name}", f"{score} against {name}", Detail.DECIDING, panels)
        for name, cost in COSTS.items():
            if rows := by_row(result for result in self.results if result.mean(cost)):
                keys = {"frontier": scores.FRONTIER} | POINT_KEYS
                panels = partial(self._panels, rows, partial(scores.frontier, cost, *shared), keys)
                detail = Detail.DECIDING if cost is MODEL_BYTES else Detail.WHOLE_RUN
                yield Sketch(name, f"{score} against {cost.title}", detail, panels)

    def _of_probabilities(self) -> Iterator[Sketch]:
        if not (rows := by_row(having(self.results, LOG_LOSS))):
            return
        has_one_class = self.is_one_row and self.results[0].predictions[0].positive is not None
        for name, title, curve, decides in [
            (
                "precision-recall",
                "Precision against recall",
                curves.precision_recall,
                has_one_class,
            ),
            ("roc", "ROC curves", curves.roc, False),
            ("reliability", "Reliability of the probabilities", curves.reliability_curves, False),
        ]:
            panels = partial(self._panels, rows, partial(curve, self.looks), LINE_KEYS)
            yield Sketch(name, title, Detail.DECIDING if decides else Detail.WHOLE_RUN, panels)

    def _of_one_row(self, name: str, row: list[Result]) -> Iterator[Sketch]:
        def sketch(kind: str, title: str, make: Callable[[], Figure]) -> Sketch:
            return Sketch(f"{kind}-{name}", title, Detail.EACH_DATASET, make)

        if chosen := next(filter(self.looks.is_recommended, row), best_of(row, self.metric)):
            title = f"Confusion of {chosen.column} on {name}"
            yield sketch("confusion", title, partial(maps.confusion_map, chosen))
        if searched := [result for result in row if len(maps.varied(result)) > 1]:
            title = f"Tuning on {name}, first split; a cross was dropped early or failed"
            yield sketch("tuning", title, partial(maps.heat_maps, searched))
        if mapped := list(filter(maps.has_map, row)):
            title = f"Decision boundaries on {name}; rings are the vectors"
            yield sketch("boundary", title, partial(maps.boundaries, mapped))

    def _panels(
        self,
        rows: Mapping[str, list[Result]],
        fill: Callable[[Axes, list[Result]], None],
        further_keys: Mapping[str, Any] = POINT_KEYS,
    ) -> Figure:
        figure, panels = panelled(list(rows))
        for axes, row in zip(panels, rows.values(), strict=True):
            fill(axes, row)
        shown = [result for row in rows.values() for result in row]
        methods = {r.method: self.looks.of(r) | {"linestyle": ""} for r in shown}
        further = dict(further_keys)
        if not any(map(self.looks.is_recommended, shown)):
            del further["recommended"]
        keys = [*methods.items(), *further.items()]
        handles = [Line2D([], [], **look) for _, look in keys]
        labels = [printable(name) for name, _ in keys]
        room = int(figure.get_figwidth() * 11 / (6 + max(map(len, labels))))
        columns = min(len(labels), max(1, room))
        figure.legend(handles, labels, loc="outside lower center", ncols=columns, frameon=False)
        return figure
