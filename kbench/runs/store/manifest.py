"""What a run was asked to do, as its folder records it. No path in it is absolute."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kbench.support.bundled import CONFIGS
from kbench.support.files import relative


@dataclass(frozen=True)
class DatasetInfo:
    name: str
    spec: dict[str, Any]  # the config's keys for reading it
    checksum: str
    n_rows: int
    n_test: int
    n_features: int
    classes: list[str]
    positive: int | None
    scale: str
    protocol: str
    is_optimistic: bool
    description: str  # completes "scored on ..."
    shared_rows: int  # test rows that are also training rows
    notes: list[str]
    in_time_order: bool = False
    other_scales: list[str] = field(default_factory=list)  # that a learnt geometry may choose
    cautions: list[str] = field(default_factory=list)  # the notes that a user should check
    problem: str | None = None  # why a file of a suite could not be read
    is_in_suite: bool = False

    @classmethod
    def of_unreadable(cls, name: str, path: str | None, problem: str) -> DatasetInfo:
        spec = {"name": name, "path": path}
        return cls(
            name, spec, "", 0, 0, 0, [], None, "", "", False, "nothing", 0, [], problem=problem
        )


@dataclass(frozen=True)
class MethodInfo:
    name: str
    method: str
    params: dict[str, Any]
    grid: dict[str, list[Any]] | None
    sweep: dict[str, list[Any]]
    code: str  # a checksum of the user's files or the installed package
    is_portable: bool = False  # only a run of format 1 says so here; later ones, in each cell
    decision: str | None = None  # if it has its own


@dataclass(frozen=True)
class ResultInfo:
    """One figure of a table, and the cells that it is the mean of."""

    dataset: str
    method: str
    entry: int  # among the manifest's methods
    sweep: dict[str, Any]
    per_class: int | None
    cells: list[str]
    train_size: float | None = field(default=None, kw_only=True)  # in a learning curve


@dataclass(frozen=True)
class Machine:
    python: str
    system: str
    processor: str
    cores: int | None
    memory_gb: float
    blas: str
    blas_threads: int


@dataclass(frozen=True)
class PublishedFigure:
    """Errors and accuracies are in percent, as printed."""

    source: str
    dataset: str
    method: str
    at: Any  # the sweep value or training size
    error: float | None
    accuracy: float | None
    vectors: float | None
    fit_seconds: float | None
    standing: str
    reason: str | None


@dataclass(frozen=True)
class TableInfo:
    """A table that the config asks for. If it names no data sets, it has them all."""

    title: str
    measures: list[str]
    methods: list[str]
    datasets: list[str]
    accuracy: bool
    against: str | None


@dataclass(frozen=True)
class Manifest:
    kbench: str
    started: str
    name: str
    seed: int
    metric: str
    tuning_folds: int | None
    config: dict[str, Any]  # with its suites listed and its defaults filled in; it can be run again
    folder: str | None  # that its paths start from, as seen from the run; None for a bundled config
    folder_from_start: str  # the same from the working directory, for a run that has moved alone
    origin: str | None  # the config or data file that it was started from
    label: str | None  # the column predicted, if that was a data file
    inputs: list[str]  # every file that it read
    versions: dict[str, str | None]
    machine: Machine
    methods: list[MethodInfo]
    datasets: list[DatasetInfo]
    published: list[PublishedFigure]
    results: list[ResultInfo]
    max_bytes: int | None = None  # the largest model that may be recommended
    decision: str = "method"  # as the config's key; before format 3 there was no other
    tables: list[TableInfo] = field(default_factory=list)

    def folders(self, run_folder: Path) -> list[Path]:
        """Where its paths may start from, now that the run is here: moved along, or left behind."""
        if self.folder is None:
            return [CONFIGS]
        return [(run_folder / self.folder).resolve(), Path(self.folder_from_start).resolve()]

    def locations(self, path: str, run_folder: Path) -> list[Path]:
        places = (folder / Path(path).expanduser() for folder in self.folders(run_folder))
        return list(dict.fromkeys(places))

    def project_folder(self, run_folder: Path) -> Path:
        """The one of its `folders` that holds the most of its inputs."""

        def n_found(folder: Path) -> int:
            return sum((folder / Path(name).expanduser()).exists() for name in self.inputs)

        return max(self.folders(run_folder), key=n_found)


def with_relative_paths(keys: dict[str, Any], folder: Path) -> dict[str, Any]:
    """A config's or a data set's keys."""
    paths = {
        key: relative(keys[key], folder) for key in ("path", "test", "splits") if keys.get(key)
    }
    if "evaluation" in keys:
        return keys | paths | {"evaluation": with_relative_paths(keys["evaluation"], folder)}
    return keys | paths
