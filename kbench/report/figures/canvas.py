"""What all figures share: colours that colour-blind readers can tell apart, and panels."""

import math
from collections.abc import Sequence
from itertools import cycle
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kbench.methods import MAIN, YARDSTICKS
from kbench.report.document import heading
from kbench.report.statistics.recommendation import recommended_results
from kbench.runs.store.summary import Result, Run, distinct
from kbench.support.text import printable
from kbench.tuning.metrics import Measure

# From Okabe and Ito's palette and Paul Tol's muted one.
COLOURS = [
    *("#D55E00", "#0072B2", "#009E73", "#CC79A7", "#000000", "#999933"),
    *("#E69F00", "#56B4E9", "#332288", "#882255", "#44AA99", "#888888"),
]
MARKERS = "os^DvPX<>p*"

RING: Any = {"marker": "o", "ms": 13, "mfc": "none", "mec": "black", "linestyle": ""}


class Looks:
    """A method keeps its colour and marker in all figures, and the recommended one stands out."""

    def __init__(self, run: Run) -> None:
        names = distinct([*MAIN, "compact", *YARDSTICKS, *(m.name for m in run.manifest.methods)])
        self._by_method = {
            name: {"color": colour, "marker": marker}
            for name, colour, marker in zip(names, cycle(COLOURS), cycle(MARKERS))
        }
        self.recommended = recommended_results(run.results, run.manifest.max_bytes)

    def of(self, result: Result) -> dict[str, Any]:
        return self._by_method[result.method]

    def of_line(self, result: Result) -> dict[str, Any]:
        if self.is_recommended(result):
            return self.of(result) | {"lw": 2.5, "ms": 5, "zorder": 3}
        return self.of(result) | {"lw": 0.8, "ms": 3, "alpha": 0.55}

    def is_recommended(self, result: Result) -> bool:
        return any(result is each for each in self.recommended)


def axis_unit(measure: Measure) -> float:
    """Figures show percent, milliseconds and kilobytes."""
    return {"percent": 100, "seconds": 1000, "bytes": 1e-3}.get(measure.unit, 1)


def axis_label(measure: Measure) -> str:
    return heading(measure) + {"seconds": " (ms)", "bytes": " (kB)"}.get(measure.unit, "")


def panelled(titles: Sequence[str], height: float = 2.8) -> tuple[Figure, list[Axes]]:
    columns = 2 if len(titles) == 4 else min(3, len(titles))
    rows = math.ceil(len(titles) / columns)
    figure = Figure((max(3.4 * columns, 5), height * rows + 0.5), layout="constrained")
    places = enumerate(map(printable, titles), 1)
    return figure, [figure.add_subplot(rows, columns, at, title=title) for at, title in places]
