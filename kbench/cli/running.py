"""kbench run"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kbench.cli import reading
from kbench.cli.common import emit, split_list
from kbench.support import bundled
from kbench.support.errors import InputError
from kbench.support.progress import Progress, note
from kbench.support.text import quoted

if TYPE_CHECKING:
    from kbench.runs.adhoc import Asked
    from kbench.runs.plan import Plan
    from kbench.runs.store.archive import Store


def run(
    context: typer.Context,
    target: Annotated[
        str,
        typer.Argument(
            metavar="CONFIG|DATAFILE|RUN",
            help="A YAML file, a bundled config's name, a data file, or a run's folder.",
        ),
    ],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The run's folder; by default results/<name>."),
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Cores to use; by default all.")
    ] = None,
    dry_run: Annotated[
        bool,
        typer.Option("--dry-run", help="List the cells, what is cached, and the memory needed."),
    ] = False,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Discard this folder's stored cells first.")
    ] = False,
    retime: Annotated[
        bool, typer.Option("--retime", help="Time the chosen settings again, one at a time.")
    ] = False,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    label: reading.Label = None,
    test: reading.Test = None,
    group: reading.Group = None,
    time: reading.Time = None,
    weight: reading.Weight = None,
    drop: reading.Drop = None,
    keep: reading.Keep = None,
    types: reading.Types = None,
    header: reading.Header = None,
    sheet: reading.Sheet = None,
    as_is: reading.AsIs = False,
    positive: Annotated[
        str | None,
        typer.Option(
            metavar="CLASS", help="Data file: the class of interest; by default the rarer."
        ),
    ] = None,
    geometry: Annotated[
        str | None,
        typer.Option(metavar="learned|plain", help="Data file: by default learned."),
    ] = None,
    max_bytes: Annotated[
        str | None,
        typer.Option(metavar="N", help="Data file: find the best model within this size."),
    ] = None,
    methods: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Data file: the methods to compare.")
    ] = None,
    metric: Annotated[
        str | None,
        typer.Option(metavar="M", help="Data file: what counts, such as error or auc."),
    ] = None,
    decision: Annotated[
        str | None,
        typer.Option(
            metavar="probabilities|method",
            help="Data file: where labels come from; by default calibrated probabilities.",
        ),
    ] = None,
) -> None:
    """Tune, fit and measure. A rerun does only what is missing."""
    from kbench.report.tables import View, brief_tables, build_report
    from kbench.runs.adhoc import Asked
    from kbench.runs.runner import Runner, store_for
    from kbench.runs.store.folders import is_run
    from kbench.runs.store.summary import Run

    asked = Asked(split_list(methods), metric, geometry, max_bytes, decision)
    plan = _plan(target, reading.dataset_keys(context), asked)
    store = store_for(plan, out or (Path(target) if is_run(target) else None))
    if dry_run:
        _list_cells(plan, store, fresh)
        return
    try:
        with Progress() as progress:
            Runner(plan, store, progress, scheduler).run(jobs, fresh, retime)
    except KeyboardInterrupt:
        note("stopped; finished cells are kept, and the same command carries on")
        raise typer.Exit(130) from None

    stored, folder = Run.read(store.folder), quoted(store.folder)
    emit(build_report(stored, brief_tables(stored), View(is_brief=True)))
    can_export = len(stored.manifest.datasets) == 1 and any(
        r.splits and r.is_portable for r in stored.results
    )
    step = f"export {folder} -o model.npz" if can_export else f"compare {folder}"
    note(f"Next: kbench {step}")
    note(f"More: kbench report {folder}" + ", or kbench explain" * can_export)
    if any(result.status != "ok" for result in stored.results):
        raise typer.Exit(1)


def _plan(target: str, dataset: dict[str, Any], asked: Asked) -> Plan:
    from kbench.runs.adhoc import plan_for_file
    from kbench.runs.config import check, locate
    from kbench.runs.config.source import Source
    from kbench.runs.plan import Plan, plan_again
    from kbench.runs.store.folders import is_run

    path = Path(target)
    is_bundled = target in bundled.configs() and not path.is_file()
    is_config = is_bundled or is_run(path) or path.suffix.lower() in (".yaml", ".yml")
    if not is_config and (path.exists() or target in bundled.catalogue()):
        origin = "path" if path.exists() else "name"
        return plan_for_file({origin: target, **dataset}, asked)
    source = None if is_run(path) else Source.read(locate(target))
    if given := [*dataset, *(name for name, value in asked._asdict().items() if value)]:
        option = "type" if given[0] == "types" else given[0].replace("_", "-")
        raise InputError(f"--{option} is for a data file; with a config, set it in the config")
    return Plan(check(source), source) if source else plan_again(path)


def _list_cells(plan: Plan, store: Store, fresh: bool) -> None:
    from kbench.report.document import Document, Entry, Table
    from kbench.runs.runner import pending_cells
    from kbench.runs.scheduling import Scheduler
    from kbench.runs.workers.local import expected_bytes

    due = {cell.key for cell in (plan.cells if fresh else pending_cells(plan, store))}
    needs = {
        key: expected_bytes(task, plan.datasets[task.dataset].data) / 2**30
        for task in Scheduler(plan).tasks(plan.cells)
        for key in task.keys
    }
    rows = [
        [
            Entry(plan.describe(cell)),
            Entry("to run" if cell.key in due else "cached"),
            Entry(f"{needs[cell.key]:,.1f} GB", 0),
        ]
        for cell in plan.cells
    ]
    for line in plan.notes():
        note(line)
    emit(Document("", [Table("Cells", ["cell", "state", "memory"], rows, [plan.tally(len(due))])]))
