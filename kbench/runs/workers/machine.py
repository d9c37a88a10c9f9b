"""The machine that a run is on."""

import os
import platform
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import psutil

from kbench.runs.store.manifest import Machine
from kbench.support.parallel import usable_cores


@cache
def processor() -> str:
    with suppress(OSError):
        if name := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            return name[1]
    return platform.processor() or platform.machine()


@cache
def memory_bytes() -> int:
    """The machine's memory, or less if a container or a batch job is allowed less."""
    return min([psutil.virtual_memory().total, *_cgroup_limits(Path("/")), *_slurm_limits()])


def _cgroup_limits(root: Path) -> Iterator[int]:
    """Those of this process's group and of every group above it, in either version of cgroups."""
    memberships = root / "proc/self/cgroup"
    for line in memberships.read_text().splitlines() if memberships.exists() else []:
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        own = Path(group.lstrip("/"))
        for folder in own, *own.parents:
            with suppress(OSError, ValueError):  # no limit is spelt "max"
                yield int((root / "sys/fs/cgroup" / controllers / folder / name).read_text())


def _slurm_limits() -> Iterator[int]:
    """SLURM counts in megabytes; 0 stands for the whole node."""
    per_node, per_core = (os.environ.get(f"SLURM_MEM_PER_{unit}", "") for unit in ("NODE", "CPU"))
    cores = os.environ.get("SLURM_CPUS_ON_NODE", "")
    if per_node.isdigit() and int(per_node):
        yield int(per_node) * 2**20
    if per_core.isdigit() and int(per_core):
        yield int(per_core) * (int(cores) if cores.isdigit() else usable_cores()) * 2**20


def memory_limit_gb(asked: float | None) -> float:
    return asked or 0.9 * memory_bytes() / 2**30


def describe_machine() -> Machine:
    blas = np.show_config("dicts")["Build Dependencies"]["blas"]
    return Machine(
        python=platform.python_version(),
        system=f"{platform.system()} {platform.machine()}",
        processor=processor(),
        cores=usable_cores(),
        memory_gb=round(memory_bytes() / 2**30, 1),
        blas=f"{blas.get('name')} {blas.get('version')}",
        blas_threads=1,
    )
