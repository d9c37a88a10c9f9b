"""The figures of a report. A method keeps its colour and marker in all of them."""

import io
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from kbench.analysis.comparison import Ranking
from kbench.analysis.results import (
    METRICS,
    RATES,
    Result,
    Run,
    best_of,
    by_row,
    distinct,
)
from kbench.methods import MAIN
from kbench.report.canvas import COLOURS, MARKERS, panelled
from kbench.report.maps import boundaries, heat_maps, varied
from kbench.report.tables import heading
from kbench.text import printable

STYLE: Any = {
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "pdf.fonttype": 42,
    "svg.hashsalt": "kbench",
}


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
        self.metric, self.unit = run.metric, 100 if run.metric in RATES else 1
        self.results = [result for result in run.results if result.splits]
        names = distinct([*MAIN, *(method["name"] for method in run.manifest["config"]["methods"])])
        self.looks: dict[str, dict[str, Any]] = {
            name: {"color": colour, "marker": marker}
            for name, colour, marker in zip(names, cycle(COLOURS), cycle(MARKERS))
        }

    def figures(self) -> Iterator[tuple[str, str, Figure]]:
        score = METRICS[self.metric].capitalize()
        ranking = Ranking.of(self.results, self.metric)
        if ranking and len(ranking.datasets) > 1:
            yield (
                "critical-difference",
                "Mean ranks; a bar joins methods within the critical difference",
                self._ranks(ranking),
            )
        for name, cost in ("error-size", "vectors"), ("error-time", "predict_seconds"):
            usable = [r for r in self.results if r.mean(cost) and r.scores(self.metric)]
            if rows := list(by_row(usable).values()):
                draw = lambda axes, row, cost=cost: self._frontier(axes, row, cost)  # noqa: E731
                yield (
                    name,
                    f"{score} against {METRICS[cost]}",
                    self._per_row(rows, draw, frontier=True),
                )
        curves = [
            [r for r in self.results if r.per_class and r.dataset == name]
            for name in distinct(r.dataset for r in self.results)
        ]
        if curves := [curve for curve in curves if curve]:
            yield "learning-curves", "Learning curves", self._per_row(curves, self._learning)
        if rows := list(by_row(r for r in self.results if "reliability" in r.splits[0]).values()):
            yield (
                "reliability",
                "Reliability of the top probability",
                self._per_row(rows, self._reliability),
            )
        for name, row in by_row(self.results).items():
            if searched := [r for r in row if len(varied(r)) > 1]:
                yield (
                    f"tuning-{name}",
                    f"Tuning on {name}, first split",
                    heat_maps(searched, self.metric),
                )
            if row[0].data["n_features"] == 2 and (
                mapped := [r for r in row if r.store.arrays(r.cells[0], "map")]
            ):
                yield (
                    f"boundary-{name}",
                    f"Decision boundaries on {name}; rings are the vectors",
                    boundaries(mapped),
                )

    def _per_row(
        self,
        rows: Sequence[list[Result]],
        draw: Callable[[Axes, list[Result]], None],
        frontier: bool = False,
    ) -> Figure:
        figure, panels = panelled([row[0].row for row in rows])
        for axes, row in zip(panels, rows, strict=True):
            draw(axes, row)
        methods = distinct(result.method for row in rows for result in row)
        handles = [Line2D([], [], linestyle="", **self.looks[method]) for method in methods]
        handles += [Line2D([], [], color="0.6", linestyle="--")] * frontier
        labels = [*map(printable, methods), *["frontier"] * frontier]
        columns = min(
            len(labels), int(figure.get_figwidth() * 11 / (6 + max(map(len, labels)))) or 1
        )
        figure.legend(handles, labels, loc="outside lower center", ncols=columns, frameon=False)
        return figure

    def _curves(self, axes: Axes, results: Sequence[Result], x: Callable[[Result], Any]) -> None:
        for method in distinct(result.method for result in results):
            own = sorted(
                (r for r in results if r.method == method and r.scores(self.metric)), key=x
            )
            scores = [self.unit * (r.mean(self.metric) or 0) for r in own]
            errors = [self.unit * (r.standard_error(self.metric) or 0) for r in own]
            axes.errorbar(
                list(map(x, own)), scores, errors, lw=1, elinewidth=0.5, ms=5, **self.looks[method]
            )
        axes.set(ylabel=heading(self.metric), ylim=(max(0, axes.get_ylim()[0]), None))

    def _frontier(self, axes: Axes, row: list[Result], cost: str) -> None:
        scale = 1 if cost == "vectors" else 1000
        points = np.array(
            sorted(
                (scale * (r.mean(cost) or 0), self.unit * (r.mean(self.metric) or 0)) for r in row
            )
        )
        axes.step(
            points[:, 0],
            np.minimum.accumulate(points[:, 1]),
            where="post",
            color="0.6",
            ls="--",
            lw=1,
        )
        self._curves(axes, row, lambda result: scale * (result.mean(cost) or 0))
        axes.set(xscale="log", xlabel="Vectors" if cost == "vectors" else "Predict time (ms)")
        span = points[-1, 0] / points[0, 0]
        axes.xaxis.set_major_locator(
            LogLocator(subs=(1,) if span > 100 else (1, 2, 5)) if span > 4 else MaxNLocator(4)
        )
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())

    def _learning(self, axes: Axes, results: list[Result]) -> None:
        self._curves(axes, results, lambda result: result.per_class)
        axes.set(title=printable(results[0].dataset), xlabel="Training rows per class")
        axes.set_xticks(distinct(result.per_class or 0 for result in results))

    def _reliability(self, axes: Axes, row: list[Result]) -> None:
        axes.plot([0, 1], [0, 1], color="0.8", lw=1)
        for method in distinct(result.method for result in row):
            result = best_of([r for r in row if r.method == method], "log_loss") or row[0]
            rows, claimed, achieved = np.sum(
                [split["reliability"] for split in result.splits], axis=0
            )
            enough = rows >= min(10, rows.max())
            axes.plot(
                claimed[enough] / rows[enough],
                achieved[enough] / rows[enough],
                lw=1,
                ms=4,
                **self.looks[method],
            )
        axes.set(xlabel="Probability given", ylabel="Share correct")

    def _ranks(self, ranking: Ranking) -> Figure:
        ranks, count, gap = ranking.mean_ranks, len(ranking.methods), ranking.critical_difference
        figure = Figure((6, 1.3 + 0.28 * count), layout="constrained")
        axes, methods = (
            figure.add_subplot(),
            {result.column: result.method for result in self.results},
        )
        for place, (column, rank) in enumerate(zip(ranking.methods, ranks, strict=True)):
            look = self.looks[methods[column]]
            axes.plot(
                [0.8, rank, rank], [place, place, count], color=look["color"], lw=0.6, alpha=0.5
            )
            axes.plot(rank, place, **look)
        reach = [int(np.searchsorted(ranks, rank + gap, "right")) - 1 for rank in ranks]
        groups = [(a, b) for a, b in enumerate(reach) if b > a and (a == 0 or b > reach[a - 1])]
        for level, (a, b) in enumerate(groups):
            axes.plot(
                [ranks[a] - 0.03, ranks[b] + 0.03],
                [count - 0.2 - 0.22 * level] * 2,
                color="black",
                lw=2.5,
            )
        axes.set_yticks(
            range(count),
            [f"{printable(m)} ({r:.2f})" for m, r in zip(ranking.methods, ranks, strict=True)],
        )
        label = f"Mean rank over {len(ranking.datasets)} data sets; critical difference {gap:.2f}"
        axes.set(
            xlim=(0.8, count + 0.2), ylim=(count, -0.6), xlabel=label, xticks=range(1, count + 1)
        )
        return figure
