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

from kbench.methods import MAIN
from kbench.metrics import LOG_LOSS, Predictions, reliability
from kbench.report.canvas import COLOURS, MARKERS, Look, axis_unit, panelled
from kbench.report.document import heading
from kbench.report.maps import boundaries, has_map, heat_maps, varied
from kbench.report.ranks import rank_diagram
from kbench.results.comparison import Ranking
from kbench.results.measures import PREDICT_SECONDS, VECTORS, Cost
from kbench.results.summary import Result, Run, best_of, by_row, distinct, grouped, having
from kbench.results.uncertainty import standard_error
from kbench.text import printable

STYLE: Any = {
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "pdf.fonttype": 42,
    "svg.hashsalt": "kbench",
}
FRONTIER: Any = {"color": "0.6", "linestyle": "--", "linewidth": 1}
FEWEST_BINNED_ROWS = 10


class Drawing(NamedTuple):
    name: str  # safe as a file's name
    title: str
    content: bytes


def draw_all(run: Run, suffix: str) -> list[Drawing]:
    drawings: list[Drawing] = []
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        for name, title, figure in Artist(run).figures():
            content = io.BytesIO()
            figure.savefig(content, format=suffix, dpi=150)
            name = re.sub(r"[^\w.-]+", "-", name).strip("-")
            while name in [drawing.name for drawing in drawings]:
                name += "-"
            drawings.append(Drawing(name, title, content.getvalue()))
    return drawings


class Artist:
    def __init__(self, run: Run) -> None:
        self.metric, self.unit = run.metric, axis_unit(run.metric)
        self.results = [result for result in run.results if result.splits]
        names = distinct([*MAIN, *(method.name for method in run.manifest.methods)])
        self.looks: dict[str, Look] = {
            name: {"color": colour, "marker": marker}
            for name, colour, marker in zip(names, cycle(COLOURS), cycle(MARKERS))
        }

    def figures(self) -> Iterator[tuple[str, str, Figure]]:
        """Each one's name, title and drawing."""
        ranking = Ranking.of(self.results, self.metric)
        if ranking and len(ranking.datasets) > 1:
            looks = {result.column: self.looks[result.method] for result in self.results}
            title = "Mean ranks; a bar joins methods that Wilcoxon's test does not tell apart"
            yield "critical-difference", title, rank_diagram(ranking, looks)
        for name, cost in ("error-size", VECTORS), ("error-time", PREDICT_SECONDS):
            if rows := by_row(r for r in having(self.results, self.metric) if r.mean(cost)):
                title = f"{heading(self.metric)} against {cost.title}"
                yield name, title, self._panels(rows, partial(self._frontier, cost), frontier=True)
        if rows := grouped((r for r in self.results if r.per_class), lambda r: r.dataset):
            yield "learning-curves", "Learning curves", self._panels(rows, self._learning)
        if rows := by_row(having(self.results, LOG_LOSS)):
            title = "Reliability of the probabilities; of a sweep, the lowest log loss"
            yield "reliability", title, self._panels(rows, self._reliability)
        for name, row in by_row(self.results).items():
            if searched := [result for result in row if len(varied(result)) > 1]:
                title = f"Tuning on {name}, first split"
                yield f"tuning-{name}", title, heat_maps(searched, self.metric)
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
        axes.set(xscale="log", xlabel=heading(cost) + (" (ms)" if cost.unit == "seconds" else ""))
        span = x[-1] / x[0]
        ticks = LogLocator(subs=(1,) if span > 100 else (1, 2, 5)) if span > 4 else MaxNLocator(4)
        axes.xaxis.set_major_locator(ticks)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter(NullFormatter())

    def _learning(self, axes: Axes, results: list[Result]) -> None:
        self._curves(axes, results, lambda result: result.per_class)
        axes.set(xlabel="Training rows per class", xticks=distinct(r.per_class for r in results))

    def _reliability(self, axes: Axes, row: list[Result]) -> None:
        """Of the class of interest, or else of each class in turn, so that a rare one's bias shows."""
        axes.plot([0, 1], [0, 1], color="0.8", lw=1)
        for method, own in grouped(row, lambda result: result.method).items():
            result = best_of(own, LOG_LOSS) or own[0]
            bins = np.sum(list(map(_reliability_bins, result.predictions)), axis=0)
            rows, claimed, achieved = bins[:, bins[0] >= min(FEWEST_BINNED_ROWS, bins[0].max())]
            axes.plot(claimed / rows, achieved / rows, lw=1, ms=4, **self.looks[method])
        positive = row[0].predictions[0].positive
        name = "a class" if positive is None else printable(row[0].data.classes[positive])
        axes.set(xlabel=f"Probability given to {name}", ylabel="Share of rows in it")


def _reliability_bins(part: Predictions) -> np.ndarray:
    weights = part.weights / part.weights.mean()
    each = [
        reliability(part.scores_of(c), part.labels == c, weights) for c in part.classes_of_interest
    ]
    return np.sum(each, axis=0)
