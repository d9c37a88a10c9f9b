"""Figures of a single cell: its search table, and its decisions over two features."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from kbench.analysis.results import (
    RATES,
    Result,
    show_value,
)
from kbench.report.canvas import COLOURS, panelled
from kbench.report.tables import heading
from kbench.text import printable


def heat_maps(results: Sequence[Result], metric: str) -> Figure:
    """The two axes with the most values tried, at the best of any others."""
    figure, panels = panelled([result.column for result in results])
    for axes, result in zip(panels, results, strict=True):
        cell, space = (
            result.store.arrays(result.cells[0], "search_points", "search_scores"),
            result.records[0]["axes"],
        )
        points, losses = cell["search_points"], cell["search_scores"][:, 0]
        names = sorted(
            varied(result),
            key=lambda name: -len(np.unique(points[:, list(space).index(name)])),
        )[:2]
        across, up = (
            np.unique(points[:, list(space).index(name)], return_inverse=True) for name in names
        )
        grid = np.full((len(up[0]), len(across[0])), np.nan)
        np.fmin.at(grid, (up[1], across[1]), (100 if metric in RATES else 1) * losses)
        low, high = np.nanmin(grid), np.nanquantile(grid, 0.75)
        image = axes.imshow(
            grid,
            cmap="viridis_r",
            origin="lower",
            aspect="auto",
            vmin=low,
            vmax=max(high, low + 1e-3),
        )
        figure.colorbar(
            image,
            ax=axes,
            extend="max",
            label=heading(metric).replace("Test", "Validation"),
        )
        spot = []
        for axis, name, (used, _) in zip(
            (axes.xaxis, axes.yaxis), names, (across, up), strict=True
        ):
            values, step = [space[name][at] for at in used], 1 + len(used) // 10
            shown = [
                f"{v:.3g}" if isinstance(v, Real) else printable(show_value(v)) for v in values
            ]
            axis.set_ticks(range(0, len(used), step), shown[::step], fontsize=7)
            axis.set_label_text(name)
            spot.append(values.index(result.records[0]["params"][name]))
        axes.tick_params(axis="x", rotation=60)
        axes.plot(*spot, "*", color="white", mec="black", ms=11)
    return figure


def varied(result: Result) -> list[str]:
    return [name for name, values in result.records[0].get("axes", {}).items() if len(values) > 1]


def boundaries(results: Sequence[Result]) -> Figure:
    figure, panels = panelled([result.column for result in results], 3.2)
    for axes, result in zip(panels, results, strict=True):
        cell, count = result.store.arrays(result.cells[0]), len(result.data["classes"])
        palette = ListedColormap(
            [(COLOURS[5:] + COLOURS[:5])[c % len(COLOURS)] for c in range(count)]
        )
        shade: Any = {"cmap": palette, "vmin": -0.5, "vmax": count - 0.5}
        extent = tuple(cell["map_corners"].T.ravel())
        axes.imshow(
            cell["map"],
            origin="lower",
            extent=extent,
            aspect="auto",
            alpha=0.25,
            interpolation="nearest",
            **shade,
        )
        axes.scatter(
            cell["map_points"][:, 0],
            cell["map_points"][:, 1],
            c=cell["map_labels"],
            s=6,
            lw=0,
            rasterized=True,
            **shade,
        )
        few = len(cell["map_vectors"]) < 150
        axes.scatter(
            cell["map_vectors"][:, 0],
            cell["map_vectors"][:, 1],
            s=30 if few else 9,
            fc="none",
            ec="black",
            lw=0.8 if few else 0.15,
            rasterized=True,
        )
        axes.set(
            xlim=extent[:2],
            ylim=extent[2:],
            title=f"{printable(result.column)}: {result.splits[0]['vectors'] or 'no'} vectors",
        )
    return figure
