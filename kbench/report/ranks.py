"""The diagram of mean ranks, with bars from the same tests that `compare` reports."""

from collections.abc import Mapping
from itertools import combinations

from matplotlib.figure import Figure

from kbench.report.canvas import Look
from kbench.results.comparison import Ranking
from kbench.text import printable


def bars(ranking: Ranking) -> list[tuple[int, ...]]:
    """The largest sets of methods within which no pair differs significantly.

    Such methods need not be neighbours in rank, so a bar marks its members.
    """
    alike = {pair for pair, test in ranking.pairwise().items() if not test.is_significant}
    found: list[tuple[int, ...]] = []
    for pair in sorted(alike):
        if any(set(pair) <= set(bar) for bar in found):
            continue
        members = set(pair)
        for other in range(len(ranking.methods)):
            if alike.issuperset(combinations(sorted({*members, other}), 2)):
                members.add(other)
        found.append(tuple(sorted(members)))
    return found


def rank_diagram(ranking: Ranking, looks: Mapping[str, Look]) -> Figure:
    ranks, count, joined = ranking.mean_ranks, len(ranking.methods), bars(ranking)
    bottom = count + 0.3 * len(joined)
    figure = Figure((6, 1.3 + 0.28 * bottom), layout="constrained")
    axes, labels = figure.add_subplot(), []
    for place, (column, rank) in enumerate(zip(ranking.methods, ranks, strict=True)):
        colour = looks[column]["color"]
        axes.plot([0.8, rank, rank], [place, place, bottom], color=colour, lw=0.6, alpha=0.5)
        axes.plot(rank, place, **looks[column])
        labels.append(f"{printable(column)} ({rank:.2f})")
    for level, members in enumerate(joined):
        heights = [count - 0.2 + 0.3 * level] * len(members)
        axes.plot(ranks[list(members)], heights, "o-", color="black", lw=2, ms=4)
    axes.set_yticks(range(count), labels)
    axes.set(xlim=(0.8, count + 0.2), ylim=(bottom, -0.6), xticks=range(1, count + 1))
    axes.set_xlabel(f"Mean rank over {len(ranking.datasets)} data sets")
    return figure
