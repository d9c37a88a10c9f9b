"""Running an experiment from Python."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from kbench.config import check, locate
from kbench.config.source import Source
from kbench.execution.plan import Plan
from kbench.execution.runner import Runner
from kbench.progress import Progress
from kbench.results.store import Store
from kbench.results.summary import Run


def run(
    config: str | Path | Mapping[str, Any],
    *,
    out: str | Path | None = None,
    jobs: int | None = None,
    fresh: bool = False,
    scheduler: str | None = None,
) -> pd.DataFrame:
    """Run a config (a path, a bundled name or a dict); return one row per data set and method."""
    source = Source(dict(config)) if isinstance(config, Mapping) else Source.read(locate(config))
    plan = Plan(check(source), source)
    store = Store(Path(out or Path("results", plan.config.name)))
    with Progress() as progress:
        Runner(plan, store, progress, scheduler).run(jobs, fresh)
    return pd.DataFrame([result.fields() for result in Run.read(store.folder).results])
