"""The figures of a report. A method keeps its colour and marker in all of them."""

import io
import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import cycle
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from kbench.methods import MAIN, YARDSTICKS
from kbench.report.answer import usable_metric
from kbench.report.document import heading
from kbench.report.figures.canvas import COLOURS, MARKERS, Look, axis_unit, panelled
from kbench.report.figures.maps import (
    boundaries,
    confusion_map,
    has_map,
    heat_maps,
    rank_diagram,
    varied,
)
from kbench.report.statistics.comparison import Ranking
from kbench.report.statistics.uncertainty import standard_error
from kbench.runs.store.measures import MODEL_BYTES, PREDICT_SECONDS, VECTORS, Cost
from kbench.runs.store.summary import (
    Result,
    Run,
    best_of,
    by_row,
    distinct,
    grouped,
    having,
    is_suite,
)
from kbench.support.text import printable
from kbench.tuning.metrics import LOG_LOSS, Predictions, cumulative_hits, reliability

STYLE: Any = {
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "pdf.fonttype": 42,
    "svg.hashsalt": "kbench",
}
FRONTIER: Any = {"color": "0.6", "linestyle": "--", "linewidth": 1}
COSTS = {"error-bytes": MODEL_BYTES, "error-size": VECTORS, "error-time": PREDICT_SECONDS}
CURVE_POINTS = 400
FEWEST_BINNED_ROWS = 10


class Drawing(NamedTuple):
    name: str  # safe as a file's name
    title: str
    content: bytes


def draw_all(run: Run, suffix: str) -> list[Drawing]:
    drawings: list[Drawing] = []
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        for name, title, figure in RunFigures(run).figures():
            content = io.BytesIO()
            figure.savefig(content, format=suffix, dpi=150)
            name = re.sub(r"[^\w.-]+", "-", name).strip("-")
            while name in [drawing.name for drawing in drawings]:
                name += "-"
            drawings.append(Drawing(name, title, content.getvalue()))
    return drawings


class RunFigures:
    def __init__(self, run: Run) -> None:
        self.metric = usable_metric(run.results, run.metric)
        self.unit = axis_unit(self.metric)
        self.results = [result for result in run.results if result.splits]
        names = distinct(
            [*MAIN, "compact", *YARDSTICKS, *(method.name for method in run.manifest.methods)]
        )
        self.looks: dict[str, Look] = {
            name: {"color": colour, "marker": marker}
            for name, colour, marker in zip(names, cycle(COLOURS), cycle(MARKERS))
        }

    def figures(self) -> Iterator[tuple[str, str, Figure]]:
        """Each one's name, title and drawing. The one that sums the run up comes first."""
        ranking = Ranking.of(self.results, self.metric)
        if ranking and len(ranking.datasets) > 1:
            looks = {result.column: self.looks[result.method] for result in self.results}
            title = "Mean ranks; a bar joins methods that Wilcoxon's test does not tell apart"
            yield "critical-difference", title, rank_diagram(ranking, looks)
        if is_suite(self.results):
            return
        if rows := grouped((r for r in self.results if r.training_size), lambda r: r.dataset):
            yield "learning-curves", "Learning curves", self._panels(rows, self._learning)
        for name, cost in COSTS.items():
            if rows := by_row(r for r in having(self.results, self.metric) if r.mean(cost)):
                title = f"{heading(self.metric)} against {cost.title}"
                yield name, title, self._panels(rows, partial(self._frontier, cost), frontier=True)
        if rows := by_row(having(self.results, LOG_LOSS)):
            yield "roc", "ROC curves", self._panels(rows, self._roc)
            yield (
                "precision-recall",
                "Precision against recall",
                self._panels(rows, self._precision),
            )
            title = "Reliability of the probabilities; of a sweep, the lowest log loss"
            yield "reliability", title, self._panels(rows, self._reliability)
        for name, row in by_row(self.results).items():
            if scored := best_of(row, self.metric):
                yield (
                    f"confusion-{name}",
                    f"Confusion of the best method on {name}",
                    confusion_map(scored),
                )
            if searched := [result for result in row if len(varied(result)) > 1]:
                title = f"Tuning on {name}, first split; a cross was dropped early or failed"
                yield f"tuning-{name}", title, heat_maps(searched)
            if mapped := [result for result in row if has_map(result)]:
                title = f"Decision boundaries on {name}; rings are the vectors"
                yield f"boundary-{name}", title, boundaries(mapped)

    def _panels(
        self,
        rows: Mapping[str, list[Result]],
        draw: Callable[[Axes, list[Result]], None],
        frontier: bool = False,
    ) -> Figure:
        figure, panels = panelled(list(rows))
        for axes, row in zip(panels, rows.values(), strict=True):
            draw(axes, row)
        methods = distinct(result.method for row in rows.values() for result in row)
        handles = [Line2D([], [], linestyle="", **self.looks[method]) for method in methods]
        labels = list(map(printable, methods))
        if frontier:
            handles.append(Line2D([], [], **FRONTIER))
            labels.append("frontier")
        room = int(figure.get_figwidth() * 11 / (6 + max(map(len, labels))))
        columns = min(len(labels), max(1, room))
        figure.legend(handles, labels, loc="outside lower center", ncols=columns, frameon=False)
        return figure

    def _curves(self, axes: Axes, results: Sequence[Result], x: Callable[[Result], Any]) -> None:
        for method, own in grouped(having(results, self.metric), lambda r: r.method).items():
            own.sort(key=x)
            scores = [self.unit * result[self.metric] for result in own]
            errors = [self.unit * (standard_error(result, self.metric) or 0) for result in own]
            look = self.looks[method]
            axes.errorbar(list(map(x, own)), scores, errors, lw=1, elinewidth=0.5, ms=5, **look)
        axes.set(ylabel=heading(self.metric), ylim=(max(0, axes.get_ylim()[0]), None))

    def _frontier(self, cost: Cost, axes: Axes, row: list[Result]) -> None:
        scale = axis_unit(cost)
        x, y = np.array(sorted((scale * r[cost], self.unit * r[self.metric]) for r in row)).T
        better = np.maximum if self.metric.greater_is_better else np.minimum
        axes.step(x, better.accumulate(y), where="post", **FRONTIER)
        self._curves(axes, row, lambda result: scale * result[cost])
        axes.set(
            xscale="log",
            xlabel=heading(cost) + {"seconds": " (ms)", "bytes": " (kB)"}.get(cost.unit, ""),
        )
        span = x[-1] / x[0]
        ticks = LogLocator(subs=(1,) if span > 100 else (1, 2, 5)) if span > 4 else MaxNLocator(4)
        axes.xaxis.set_major_locator(ticks)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter(NullFormatter())

    def _learning(self, axes: Axes, results: list[Result]) -> None:
        self._curves(axes, results, lambda result: result.training_size)
        sizes = distinct(round(result.training_size) for result in results)
        axes.set(xlabel="Training rows" + (" per class" if results[0].per_class else ""))
        axes.set(xscale="log" if max(sizes) > 8 * min(sizes) else "linear")
        axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
        axes.xaxis.set_minor_formatter(NullFormatter())

    def _roc(self, axes: Axes, row: list[Result]) -> None:
        axes.plot([0, 1], [0, 1], color="0.8", lw=1)
        for method, own, others in _hits(row):
            self._line(axes, method, np.append(0, others / others[-1]), np.append(0, own / own[-1]))
        axes.set(xlabel="False positive rate", ylabel=f"Recall of {_class_of_interest(row[0])}")

    def _precision(self, axes: Axes, row: list[Result]) -> None:
        for method, own, others in _hits(row):
            self._line(axes, method, own / own[-1], own / (own + others))
        axes.set(
            xlabel=f"Recall of {_class_of_interest(row[0])}", ylabel="Precision", ylim=(0, 1.03)
        )

    def _line(self, axes: Axes, method: str, x: np.ndarray, y: np.ndarray) -> None:
        length = np.cumsum(np.hypot(np.diff(x, prepend=0), np.diff(y, prepend=0)))
        shown = np.unique(np.searchsorted(length, np.linspace(0, length[-1], CURVE_POINTS)))
        axes.plot(x[shown], y[shown], lw=1, ms=4, markevery=0.25, **self.looks[method])

    def _reliability(self, axes: Axes, row: list[Result]) -> None:
        """Of the class of interest, or else of each class in turn, so that a rare one's bias shows."""
        axes.plot([0, 1], [0, 1], color="0.8", lw=1)
        for method, own in grouped(row, lambda result: result.method).items():
            result = best_of(own, LOG_LOSS) or own[0]
            bins = np.sum(list(map(_reliability_bins, result.predictions)), axis=0)
            rows, claimed, achieved = bins[:, bins[0] >= min(FEWEST_BINNED_ROWS, bins[0].max())]
            axes.plot(claimed / rows, achieved / rows, lw=1, ms=4, **self.looks[method])
        name = _class_of_interest(row[0])
        axes.set(xlabel=f"Probability given to {name}", ylabel="Share of rows in it")


def _class_of_interest(result: Result) -> str:
    positive = result.predictions[0].positive
    return "a class" if positive is None else printable(result.data.classes[positive])


def _hits(row: list[Result]) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """For each method, true and false positives as its threshold falls, over all splits and classes."""
    for method, own in grouped(row, lambda result: result.method).items():
        parts = (best_of(own, LOG_LOSS) or own[0]).predictions
        each = [
            (p.scores_of(c), p.labels == c, p.weights) for p in parts for c in p.classes_of_interest
        ]
        _, true, false = cumulative_hits(*map(np.concatenate, zip(*each, strict=True)))
        if true[-1] and false[-1]:
            yield method, true, false


def _reliability_bins(part: Predictions) -> np.ndarray:
    weights = part.weights / part.weights.mean()
    each = [
        reliability(part.scores_of(c), part.labels == c, weights) for c in part.classes_of_interest
    ]
    return np.sum(each, axis=0)
