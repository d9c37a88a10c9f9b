"""The figures that are not curves: a search, a confusion, and decisions over two features."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from kbench.report.document import heading
from kbench.report.figures.canvas import COLOURS, axis_unit, panelled
from kbench.runs.store.records import DecisionMap
from kbench.runs.store.summary import Result, show_value
from kbench.support.text import printable

MOST_NAMED_CLASSES, MOST_COUNTED_CLASSES = 30, 12


def varied(result: Result) -> list[str]:
    """The parameters that the first split's search had a choice of."""
    search = result.finished[0].search
    return [name for name, values in search.axes.items() if len(values) > 1] if search else []


def heat_maps(results: Sequence[Result]) -> Figure:
    figure, panels = panelled([result.column for result in results])
    for axes, result in zip(panels, results, strict=True):
        metric = result.objective
        label = heading(metric).replace("Test", "Validation")
        label = f"1 - {label}" if metric.greater_is_better else label
        _heat_map(axes, result, axis_unit(metric))
        figure.colorbar(axes.images[0], ax=axes, extend="max", label=label)
    return figure


def _heat_map(axes: Axes, result: Result, unit: float) -> None:
    """The two parameters with the most values tried, at the best of any others."""
    cell, log = result.finished[0], result.store.search_log(result.cells[0])
    assert cell.search is not None and log is not None
    space, chosen = cell.search.axes, cell.params
    tried = {
        name: np.unique(positions, return_inverse=True)
        for name, positions in zip(space, log.points.T, strict=True)
    }
    names = sorted(varied(result), key=lambda name: -len(tried[name][0]))[:2]
    (across, x), (up, y) = (tried[name] for name in names)
    grid = np.full((len(up), len(across)), np.nan)
    is_whole = log.folds == log.folds.max()  # a mean over fewer folds is not comparable
    np.fmin.at(grid, (y[is_whole], x[is_whole]), unit * log.scores[is_whole, 0])
    is_dropped = np.isnan(grid[y, x])
    axes.plot(x[is_dropped], y[is_dropped], "x", color="0.6", ms=4)
    low = np.nanmin(grid)
    high = max(np.nanquantile(grid, 0.75), low + 1e-3)
    axes.imshow(grid, cmap="viridis_r", origin="lower", aspect="auto", vmin=low, vmax=high)
    spot = []
    for axis, name in zip((axes.xaxis, axes.yaxis), names, strict=True):
        values = [space[name][at] for at in tried[name][0]]
        shown = [printable(show_value(value)) for value in values]
        step = 1 + len(values) // 10
        axis.set_ticks(range(0, len(values), step), shown[::step], fontsize=7)
        axis.set_label_text(name)
        spot.append(values.index(chosen[name]))
    axes.tick_params(axis="x", rotation=60)
    axes.plot(*spot, "*", color="white", mec="black", ms=11)


def confusion_map(result: Result) -> Figure:
    counts, names = result.confusion, list(map(printable, result.data.classes))
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)
    figure, (axes,) = panelled([result.column], 3.6)
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    figure.colorbar(image, ax=axes, label="Share of the true class")
    step = 1 + len(names) // MOST_NAMED_CLASSES
    for axis in axes.xaxis, axes.yaxis:
        axis.set_ticks(
            range(0, len(names), step), [name[:16] for name in names[::step]], fontsize=7
        )
    axes.tick_params(axis="x", rotation=90 if max(map(len, names)) > 3 else 0)
    axes.set(xlabel="Prediction", ylabel="True class")
    for true, given in np.argwhere(counts) if len(names) <= MOST_COUNTED_CLASSES else ():
        colour = "white" if shares[true, given] > 0.6 else "black"
        axes.text(
            given,
            true,
            f"{counts[true, given]:.0f}",
            color=colour,
            ha="center",
            va="center",
            fontsize=7,
        )
    return figure


def has_map(result: Result) -> bool:
    return result.data.n_features == 2 and bool(result.store.decision_map(result.cells[0]))


def boundaries(results: Sequence[Result]) -> Figure:
    titles = [f"{r.column}: {r.splits[0].split.fit.vectors or 'no'} vectors" for r in results]
    figure, panels = panelled(titles, 3.2)
    for axes, result in zip(panels, results, strict=True):
        if drawn := result.store.decision_map(result.cells[0]):
            _boundary(axes, drawn, len(result.data.classes))
    return figure


def _boundary(axes: Axes, drawn: DecisionMap, n_classes: int) -> None:
    palette = ListedColormap([COLOURS[(6 + c) % len(COLOURS)] for c in range(n_classes)])
    shade: Any = {"cmap": palette, "vmin": -0.5, "vmax": n_classes - 0.5}
    extent = tuple(drawn.corners.T.ravel())
    plane: Any = {"origin": "lower", "extent": extent, "aspect": "auto", "interpolation": "nearest"}
    axes.imshow(drawn.classes, alpha=0.25, **plane, **shade)
    x, y = drawn.points.T
    axes.scatter(x, y, c=drawn.labels, s=6, lw=0, rasterized=True, **shade)
    size, line = (30, 0.8) if len(drawn.vectors) < 150 else (9, 0.15)
    x, y = drawn.vectors.T
    axes.scatter(x, y, s=size, fc="none", ec="black", lw=line, rasterized=True)
    axes.set(xlim=extent[:2], ylim=extent[2:])
