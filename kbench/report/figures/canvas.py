"""What all figures share: colours that colour-blind readers can tell apart, and panels."""

import math
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kbench.support.text import printable
from kbench.tuning.metrics import Measure

# From Okabe and Ito's palette and Paul Tol's muted one.
COLOURS = [
    *("#D55E00", "#0072B2", "#009E73", "#CC79A7", "#000000", "#999933"),
    *("#E69F00", "#56B4E9", "#332288", "#882255", "#44AA99", "#888888"),
]
MARKERS = "os^DvPX<>p*"

Look = dict[str, Any]  # a method's colour and marker


def axis_unit(measure: Measure) -> float:
    """Figures show percent, milliseconds and kilobytes."""
    return {"percent": 100, "seconds": 1000, "bytes": 1e-3}.get(measure.unit, 1)


def panelled(titles: Sequence[str], height: float = 2.8) -> tuple[Figure, list[Axes]]:
    columns = 2 if len(titles) == 4 else min(3, len(titles))
    rows = math.ceil(len(titles) / columns)
    figure = Figure((max(3.4 * columns, 5), height * rows + 0.5), layout="constrained")
    places = enumerate(map(printable, titles), 1)
    return figure, [figure.add_subplot(rows, columns, at, title=title) for at, title in places]
