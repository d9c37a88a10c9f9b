"""kbench list and kbench init"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from kbench.cli.common import emit
from kbench.methods import BLEND, BLEND_WEIGHTS, REGISTRY
from kbench.support import bundled
from kbench.support.errors import InputError
from kbench.support.progress import note
from kbench.support.text import listed


class Listing(StrEnum):
    datasets = "datasets"
    methods = "methods"
    configs = "configs"


def list_things(
    kind: Annotated[Listing | None, typer.Argument(help="Left out, all three.")] = None,
) -> None:
    """List the bundled data sets, methods or configs."""
    from kbench.report.document import Document, Entry, Table

    shape = ("train", "test", "features", "classes")
    datasets = [
        [
            Entry(name),
            *(Entry(str(entry[key] or "-"), entry[key]) for key in shape),
            Entry(entry["creators"]),
        ]
        for name, entry in bundled.catalogue().items()
    ]
    configs = [
        [Entry(name), Entry(path.read_text(encoding="utf-8").partition("\n")[0].lstrip("# "))]
        for name, path in bundled.configs().items()
    ]
    methods = [[Entry(name), Entry(entry.summary)] for name, entry in REGISTRY.items()]
    methods.append([Entry(BLEND), Entry(f"the mean probabilities of {listed([*BLEND_WEIGHTS])}")])
    tables = {
        Listing.datasets: Table("Data sets", ["name", *shape, "credit"], datasets),
        Listing.methods: Table("Methods", ["name", "what it is"], methods),
        Listing.configs: Table("Configs", ["name", "what it runs"], configs),
    }
    emit(Document("", [tables[kind]] if kind else list(tables.values())))


def init(
    file: Annotated[Path, typer.Argument(help="Where to write it.")] = Path("config.yaml"),
) -> None:
    """Write a commented config that runs as it is."""
    if file.exists():
        raise InputError(f"{file} exists already; name another file")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(bundled.configs()["example"].read_bytes())
    note(f"wrote {file}; edit it, or go straight on with: kbench run {file}")
