"""Running an experiment from Python."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from kbench.config import check, locate
from kbench.config.source import Source
from kbench.execution.plan import Plan
from kbench.execution.runner import Runner, store_for
from kbench.progress import Progress
from kbench.results.fields import fields
from kbench.results.summary import Run


def run(
    config: str | Path | Mapping[str, Any],
    *,
    out: str | Path | None = None,
    jobs: int | None = None,
    fresh: bool = False,
    scheduler: str | None = None,
) -> pd.DataFrame:
    """Run an experiment, as `kbench run` does.

    Parameters
    ----------
    config : str, Path or dict
        A config's path, a bundled config's name, or its keys.
    out : str or Path, optional
        The run's folder; by default `results/<name>`.
    jobs : int, optional
        The cores to use; by default all.
    fresh : bool, default=False
        Discard the folder's stored cells first.
    scheduler : str, optional
        The address of a Dask cluster.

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
    """
    source = Source(dict(config)) if isinstance(config, Mapping) else Source.read(locate(config))
    plan = Plan(check(source), source)
    store = store_for(plan, Path(out) if out else None)
    with Progress() as progress:
        Runner(plan, store, progress, scheduler).run(jobs, fresh)
    return pd.DataFrame([fields(result) for result in Run.read(store.folder).results])
