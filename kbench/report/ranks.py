"""The critical-difference diagram."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from kbench.report.canvas import Look
from kbench.results.comparison import Ranking
from kbench.text import printable


def rank_diagram(ranking: Ranking, looks: Mapping[str, Look]) -> Figure:
    ranks, count, gap = ranking.mean_ranks, len(ranking.methods), ranking.critical_difference
    figure = Figure((6, 1.3 + 0.28 * count), layout="constrained")
    axes, labels = figure.add_subplot(), []
    for place, (column, rank) in enumerate(zip(ranking.methods, ranks, strict=True)):
        colour = looks[column]["color"]
        axes.plot([0.8, rank, rank], [place, place, count], color=colour, lw=0.6, alpha=0.5)
        axes.plot(rank, place, **looks[column])
        labels.append(f"{printable(column)} ({rank:.2f})")
    reach = np.searchsorted(ranks, ranks + gap, "right") - 1
    groups = [(a, b) for a, b in enumerate(reach) if b > a and (a == 0 or b > reach[a - 1])]
    for level, (a, b) in enumerate(groups):
        height = count - 0.2 - 0.22 * level
        axes.plot([ranks[a] - 0.03, ranks[b] + 0.03], [height, height], color="black", lw=2.5)
    axes.set_yticks(range(count), labels)
    axes.set(xlim=(0.8, count + 0.2), ylim=(count, -0.6), xticks=range(1, count + 1))
    axes.set_xlabel(
        f"Mean rank over {len(ranking.datasets)} data sets; critical difference {gap:.2f}"
    )
    return figure
