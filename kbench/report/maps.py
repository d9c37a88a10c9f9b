"""Figures of a single cell: its search table, and its decisions over two features."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from kbench.report.canvas import COLOURS, panelled
from kbench.report.document import heading
from kbench.results.summary import RATES, Result, show_value
from kbench.text import printable


def varied(result: Result) -> list[str]:
    return [name for name, values in result.records[0].get("axes", {}).items() if len(values) > 1]


def heat_maps(results: Sequence[Result], metric: str) -> Figure:
    figure, panels = panelled([result.column for result in results])
    label = heading(metric).replace("Test", "Validation")
    for axes, result in zip(panels, results, strict=True):
        _heat_map(axes, result, 100 if metric in RATES else 1)
        figure.colorbar(axes.images[0], ax=axes, extend="max", label=label)
    return figure


def _heat_map(axes: Axes, result: Result, unit: float) -> None:
    """The two parameters with the most values tried, at the best of any others."""
    cell = result.store.arrays(result.cells[0], "search_points", "search_scores")
    space, chosen = result.records[0]["axes"], result.records[0]["params"]
    tried = {
        name: np.unique(positions, return_inverse=True)
        for name, positions in zip(space, cell["search_points"].T, strict=True)
    }
    names = sorted(varied(result), key=lambda name: -len(tried[name][0]))[:2]
    (across, x), (up, y) = (tried[name] for name in names)
    grid = np.full((len(up), len(across)), np.nan)
    np.fmin.at(grid, (y, x), unit * cell["search_scores"][:, 0])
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


def has_map(result: Result) -> bool:
    return result.data["n_features"] == 2 and bool(result.store.arrays(result.cells[0], "map"))


def boundaries(results: Sequence[Result]) -> Figure:
    titles = [f"{r.column}: {r.splits[0]['vectors'] or 'no'} vectors" for r in results]
    figure, panels = panelled(titles, 3.2)
    for axes, result in zip(panels, results, strict=True):
        _boundary(axes, result.store.arrays(result.cells[0]), len(result.data["classes"]))
    return figure


def _boundary(axes: Axes, cell: dict[str, Any], n_classes: int) -> None:
    palette = ListedColormap([COLOURS[(6 + c) % len(COLOURS)] for c in range(n_classes)])
    shade: Any = {"cmap": palette, "vmin": -0.5, "vmax": n_classes - 0.5}
    extent = tuple(cell["map_corners"].T.ravel())
    plane: Any = {"origin": "lower", "extent": extent, "aspect": "auto", "interpolation": "nearest"}
    axes.imshow(cell["map"], alpha=0.25, **plane, **shade)
    x, y = cell["map_points"].T
    axes.scatter(x, y, c=cell["map_labels"], s=6, lw=0, rasterized=True, **shade)
    size, line = (30, 0.8) if len(cell["map_vectors"]) < 150 else (9, 0.15)
    x, y = cell["map_vectors"].T
    axes.scatter(x, y, s=size, fc="none", ec="black", lw=line, rasterized=True)
    axes.set(xlim=extent[:2], ylim=extent[2:])
