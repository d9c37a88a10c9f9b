"""Does the default search, as users get it, score on test rows as a full search does?

The full search scores every fold for every other value of each default axis, and for all of SGF's.
The tables are those that no default was developed on, and two of 4,000 training rows, on which
the full search of the hyperdisk would take too long.
"""

import time
import warnings

import numpy as np
from joblib import Parallel, delayed

from benchmarks.common import row
from benchmarks.tables import Table, tables
from kbench import Tuned
from kbench.methods import MAIN

LONG_AXIS = 10
QUICK_BOUNDS = 4  # up to 256 margins; beyond that, one fit on noisy rows can take minutes


def compare(table: Table, method: str) -> list[float]:
    """The test error in % and the seconds, of the default search and then of the full one."""
    figures, grid = [], None
    for _ in range(2):
        start = time.perf_counter()
        with warnings.catch_warnings(action="ignore"):
            model = Tuned(method, geometry="plain", decision="method", grid=grid)
            error = 1 - model.fit(table.X, table.y).score(table.X_test, table.y_test)
        figures += [100 * error, time.perf_counter() - start]
        axes = model._model.members[0].choice.search.axes
        grid = {
            name: values[:: 2 if len(values) > LONG_AXIS and method != "sgf" else 1]
            for name, values in axes.items()
            if name != "max_vectors"
        }
        if method == "hyperdisk":
            grid["bound"] = grid["bound"][:QUICK_BOUNDS]
    return figures


def main() -> None:
    chosen = [*list(tables("timed"))[:2], *list(tables("usual"))[1::2]]
    names = "default error, %", "full", "gap", "its standard error", "seconds", "full"
    row("method", *names, header=True)
    for method in MAIN:
        own = chosen[2:] if method == "hyperdisk" else chosen
        found = Parallel(-1)(delayed(compare)(table, method) for table in own)
        errors, seconds, full_errors, full_seconds = np.transpose(found)
        gaps = errors - full_errors
        noise = gaps.std(ddof=1) / len(gaps) ** 0.5
        means = (f"{each:.2f}" for each in (errors.mean(), full_errors.mean(), gaps.mean(), noise))
        row(method, *means, seconds.sum(), full_seconds.sum())
