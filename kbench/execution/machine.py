"""The machine that a run is on."""

import platform
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import psutil

from kbench.results.manifest import Machine


@cache
def processor() -> str:
    with suppress(OSError):
        if name := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            return name[1]
    return platform.processor() or platform.machine()


@cache
def memory_bytes() -> int:
    """The machine's memory, or the container's if that is less."""
    total = psutil.virtual_memory().total
    with suppress(OSError, ValueError):
        return min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return total


def memory_limit_gb(asked: float | None) -> float:
    return asked or 0.9 * memory_bytes() / 2**30


def describe_machine() -> Machine:
    blas = np.show_config("dicts")["Build Dependencies"]["blas"]
    return Machine(
        python=platform.python_version(),
        system=f"{platform.system()} {platform.machine()}",
        processor=processor(),
        cores=psutil.cpu_count(),
        memory_gb=round(memory_bytes() / 2**30, 1),
        blas=f"{blas.get('name')} {blas.get('version')}",
        blas_threads=1,
    )
