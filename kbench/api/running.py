"""Running an experiment from Python."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from kbench.api.inputs import Inputs
from kbench.api.stored import load_run
from kbench.runs.adhoc import Asked, plan_for_file
from kbench.runs.config import check, locate
from kbench.runs.config.source import Source
from kbench.runs.plan import Plan, plan_again
from kbench.runs.runner import Runner, store_for
from kbench.runs.store.folders import is_run
from kbench.support.errors import InputError
from kbench.support.progress import Progress


def run(
    config: Any,
    y: Any = None,
    *,
    out: str | Path | None = None,
    jobs: int | None = None,
    fresh: bool = False,
    scheduler: str | None = None,
    **keys: Any,
) -> pd.DataFrame:
    """Run an experiment, as `kbench run` does.

    Parameters
    ----------
    config : str, Path, dict, array or DataFrame
        A config's path, a bundled config's name, a run's folder, or a config's keys. Among the keys, a
        data set may be a DataFrame, a pair `(X, y)`, or a dict with `X` and `y` or with `data`; a
        method may be an estimator, and a kernel a function. Rows given here directly are run as a data
        file would be.
    y : array-like, optional
        The labels of those rows, unless a column holds them.
    out : str or Path, optional
        The run's folder; by default `results/<name>`.
    jobs : int, optional
        The cores to use; by default all.
    fresh : bool, default=False
        Discard the folder's stored cells first.
    scheduler : str, optional
        The address of a Dask cluster.
    keys : dict
        With rows: `methods`, `metric`, `decision`, `geometry`, `max_bytes`, and a data set's keys,
        such as `label`.

    Returns
    -------
    DataFrame
        One row for each data set and method, with the fields of the JSON report.

    Examples
    --------
    >>> import kbench
    >>> results = kbench.run({"datasets": ["iris"], "methods": ["sgf"]})
    >>> bool(results["error"].item() < 0.1)
    True
    >>> iris = kbench.load_dataset("iris")
    >>> kbench.run(iris.X_train, iris.y_train, methods=["svm"])["method"].tolist()
    ['svm']
    """
    inputs = Inputs(Path(out or "results") / "inputs")
    if not isinstance(config, str | Path | Mapping):
        options = {name: keys.pop(name) for name in Asked._fields if name in keys}
        options["methods"] = inputs.methods(options.get("methods") or [])
        plan = plan_for_file(inputs.dataset({"X": config, "y": y, **keys}), Asked(**options))
    elif keys or y is not None:
        raise InputError(
            f"{next(iter(keys), 'y')} is for rows; with a config, set it in the config"
        )
    elif not isinstance(config, Mapping) and is_run(config):
        plan, out = plan_again(Path(config)), out or config
    else:
        source = (
            Source(inputs.config(config))
            if isinstance(config, Mapping)
            else Source.read(locate(config))
        )
        plan = Plan(check(source), source)
    store = store_for(plan, Path(out) if out else None)
    with Progress() as progress:
        Runner(plan, store, progress, scheduler).run(jobs, fresh)
    return load_run(store.folder).results
