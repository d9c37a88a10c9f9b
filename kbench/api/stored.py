"""A stored run as DataFrames."""

from pathlib import Path

import numpy as np
import pandas as pd

from kbench.data.dataset import typed
from kbench.report.statistics.fields import all_fields
from kbench.report.statistics.recommendation import recommended_results
from kbench.runs.store.summary import Result, Run
from kbench.solvers.search import SearchLog
from kbench.support.errors import InputError
from kbench.tuning.records import SearchResult


class StoredRun:
    """What `load_run` returns. `dataset` and `method` may be left out where there is only one."""

    def __init__(self, run: Run) -> None:
        self._run = run

    @property
    def results(self) -> pd.DataFrame:
        """One row for each data set and method, with the fields of the JSON report."""
        results = self._run.results
        return pd.DataFrame(
            all_fields(results, recommended_results(results, self._run.manifest.max_bytes))
        )

    def predictions(self, dataset: str | None = None, method: str | None = None) -> pd.DataFrame:
        """One row for each tested row of each split. `row` counts the rows that were read, from 0."""
        result = self._result(dataset, method)
        classes, frames = typed(result.data.classes), []
        for split, part in enumerate(result.predictions):
            columns = {
                "split": split,
                "row": part.rows,
                "label": classes[part.labels],
                "prediction": classes[part.predicted],
            }
            if part.scores is not None:
                names = (f"probability_{name}" for name in result.data.classes)
                columns |= zip(names, part.scores.T, strict=True)
            frames.append(pd.DataFrame(columns))
        return pd.concat(frames, ignore_index=True)

    def search(self, dataset: str | None = None, method: str | None = None) -> pd.DataFrame:
        """One row for each setting that each split tried."""
        result = self._result(dataset, method)
        frames = [
            search_frame(cell.search, log).assign(split=split)
            for split, (key, cell) in enumerate(zip(result.cells, result.finished, strict=True))
            if cell.search and (log := result.store.search_log(key))
        ]
        return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()

    def _result(self, dataset: str | None, method: str | None) -> Result:
        first, *others = self._run.finished_on(dataset, method)
        if others:
            raise InputError(f"name one method of: {', '.join(r.column for r in [first, *others])}")
        return first


def search_frame(search: SearchResult, log: SearchLog) -> pd.DataFrame:
    axes = zip(search.axes.items(), np.transpose(log.points), strict=True)
    settings = pd.DataFrame(
        {name: [values[at] for at in places] for (name, values), places in axes}
    )
    losses, errors = log.scores.T
    return settings.assign(validation_loss=losses, validation_error=errors, folds=log.folds)


def load_run(folder: str | Path) -> StoredRun:
    """Open a run's folder.

    Parameters
    ----------
    folder : str or Path

    Returns
    -------
    StoredRun
        Its `results`, `predictions(dataset, method)` and `search(dataset, method)` are DataFrames.

    Examples
    --------
    >>> import kbench
    >>> _ = kbench.run({"datasets": ["iris"], "methods": ["svm"]}, out="iris-run")
    >>> len(kbench.load_run("iris-run").predictions("iris", "svm"))
    150
    """
    return StoredRun(Run.read(Path(folder)))
