"""Scores against a cost, a training size or a swept parameter; gaps; and ranks."""

from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from kbench.report.document import heading
from kbench.report.figures.canvas import RING, Looks, axis_label, axis_unit
from kbench.report.scores import size_mark
from kbench.report.statistics.gaps import gaps_to_best
from kbench.report.statistics.ranking import Ranking
from kbench.report.statistics.uncertainty import standard_error
from kbench.runs.store.measures import MODEL_BYTES, Cost
from kbench.runs.store.summary import Result, distinct, grouped, having, show_value
from kbench.support.text import printable
from kbench.tuning.metrics import Metric

FRONTIER: Any = {"color": "0.6", "linestyle": "--", "linewidth": 1}
HOLLOW: Any = {"mfc": "white"}
WIDE_RANGE = 8  # of values, beyond which an axis is logarithmic
MOST_TICKS = 8


def frontier(cost: Cost, metric: Metric, looks: Looks, axes: Axes, row: list[Result]) -> None:
    scale, unit = axis_unit(cost), axis_unit(metric)
    x, y = np.array(sorted((scale * result[cost], unit * result[metric]) for result in row)).T
    better = np.maximum if metric.greater_is_better else np.minimum
    axes.step(x, better.accumulate(y), where="post", **FRONTIER)
    _curves(metric, looks, axes, row, lambda result: scale * result[cost])
    for result in row if cost is MODEL_BYTES else ():
        axes.annotate(size_mark(result), (scale * result[cost], unit * result[metric]), fontsize=7)
    axes.set(xscale="log", xlabel=axis_label(cost))
    span = x[-1] / x[0]
    ticks = LogLocator(subs=(1,) if span > 100 else (1, 2, 5)) if span > 4 else MaxNLocator(4)
    axes.xaxis.set_major_locator(ticks)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter(NullFormatter())


def learning_curves(metric: Metric, looks: Looks, axes: Axes, results: list[Result]) -> None:
    _curves(metric, looks, axes, results, lambda result: result.training_size)
    _tick_at(axes, distinct(round(result.training_size) for result in results))
    axes.set(xlabel="Training rows" + (" per class" if results[0].per_class else ""))


def sweep_curves(metric: Metric, looks: Looks, axes: Axes, results: list[Result]) -> None:
    """The results sweep one parameter. Values that are not all numbers stand in the config's order."""
    (name,) = results[0].sweep
    values = [result.sweep[name] for result in results]
    if all(isinstance(value, Real) and not isinstance(value, bool) for value in values):
        _curves(metric, looks, axes, results, lambda result: result.sweep[name])
        _tick_at(axes, distinct(values))
    else:
        texts = distinct(map(show_value, values))
        _curves(metric, looks, axes, results, lambda r: texts.index(show_value(r.sweep[name])))
        axes.set_xticks(range(len(texts)), list(map(printable, texts)))
    axes.set(xlabel=printable(name))


def _tick_at(axes: Axes, values: list[float]) -> None:
    axes.set(xscale="log" if max(values) > WIDE_RANGE * min(values) > 0 else "linear")
    shown = sorted(values)[:: 1 + (len(values) - 1) // MOST_TICKS]
    axes.set_xticks(shown, list(map(show_value, shown)))
    axes.xaxis.set_minor_formatter(NullFormatter())


def _curves(
    metric: Metric, looks: Looks, axes: Axes, results: Sequence[Result], x: Callable[[Result], Any]
) -> None:
    unit = axis_unit(metric)
    for own in grouped(having(results, metric), lambda result: result.method).values():
        own.sort(key=x)
        scores = [unit * result[metric] for result in own]
        errors = [unit * (standard_error(result, metric) or 0) for result in own]
        look = looks.of(own[0])
        axes.errorbar(list(map(x, own)), scores, errors, lw=1, elinewidth=0.5, ms=5, **look)
    for result in filter(looks.is_recommended, results):
        axes.plot(x(result), unit * result[metric], **RING)
    axes.set(ylabel=heading(metric), ylim=(max(0, axes.get_ylim()[0]), None))


def gap_diagram(metric: Metric, looks: Looks, row: Sequence[Result]) -> Figure:
    gaps, unit = gaps_to_best(row, metric), axis_unit(metric)
    results = sorted((r for r in row if r.column in gaps), key=lambda result: result.loss(metric))
    figure, axes = _one_line_each([result.column for result in results])
    axes.axvline(0, color="0.6", lw=1)
    for place, result in enumerate(results):
        gap, look = gaps[result.column], looks.of(result)
        if gap.interval:
            axes.plot([unit * gap.low, unit * gap.high], [place, place], color=look["color"])
        axes.plot(unit * gap.size, place, **look, **HOLLOW if gap.is_worse else {})
        if looks.is_recommended(result):
            axes.plot(unit * gap.size, place, **RING)
    points = " (points)" if metric.unit == "percent" else ""
    axes.set_xlabel(
        f"Gap in {metric.title}{points}, with its 95% interval\nRinged: recommended"
        + ("; hollow: significantly worse" if any(gap.is_worse for gap in gaps.values()) else "")
    )
    return figure


def rank_diagram(ranking: Ranking, looks: Looks, results: Sequence[Result]) -> Figure:
    named = list(zip(ranking.methods, ranking.mean_ranks, strict=True))
    figure, axes = _one_line_each([f"{method} ({rank:.2f})" for method, rank in named])
    by_column = {result.column: looks.of(result) for result in results}
    for place, (method, rank) in enumerate(named):
        look = by_column[method]
        axes.plot([0.8, rank], [place, place], color=look["color"], lw=0.6, alpha=0.5)
        axes.plot(rank, place, **look, **HOLLOW if method in ranking.ruled_out else {})
    axes.set(xlim=(0.8, len(named) + 0.2))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    verdict = "Any could be the best, by Wilcoxon's test at 5%"
    if ranking.ruled_out:
        verdict = "A hollow method loses to another by Wilcoxon's test at 5%"
    elif not ranking.can_rule_out:
        verdict = "These are too few for a test"
    axes.set_xlabel(f"Mean rank over {len(ranking.datasets)} data sets\n{verdict}")
    return figure


def _one_line_each(names: list[str]) -> tuple[Figure, Axes]:
    figure = Figure((5.2, 1.1 + 0.25 * len(names)), layout="constrained")
    axes = figure.add_subplot(ylim=(len(names) - 0.3, -0.7))
    axes.set_yticks(range(len(names)), list(map(printable, names)))
    return figure, axes
