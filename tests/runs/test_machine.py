import sys

import pytest

from kbench.runs.workers import machine
from kbench.support.parallel import usable_cores
from kbench.support.text import quoted


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/job/step/task", {"job/step/task/memory.max": "max", "job/memory.max": "5000"}),
        ("0::/", {"memory.max": "5000"}),
        (
            "5:cpu,cpuacct:/other\n4:memory:/slurm/job",
            {
                "memory/slurm/job/memory.limit_in_bytes": "5000",
                "memory/memory.limit_in_bytes": "9" * 18,
            },
        ),
    ],
    ids=["v2 under SLURM", "v2 container", "v1"],
)
def test_the_least_limit_of_any_enclosing_cgroup_holds(tmp_path, membership, files):
    contents = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (contents | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert min(machine._cgroup_limits(tmp_path)) == 5000


@pytest.mark.parametrize(
    "given", [{"MEM_PER_NODE": "300"}, {"MEM_PER_CPU": "100", "CPUS_ON_NODE": "3"}]
)
def test_slurms_allotment_holds(monkeypatch, given):
    for name, value in (given | {"CPUS_PER_TASK": "1"}).items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert machine.memory_bytes.__wrapped__() == 300 * 2**20
    assert usable_cores.__wrapped__() == 1


def test_a_suggested_command_suits_the_systems_shell(monkeypatch):
    assert quoted("my run") == "'my run'"
    monkeypatch.setattr(sys, "platform", "win32")
    assert (quoted("results\\quick"), quoted("my run")) == ("results\\quick", '"my run"')
