"""No command loses a file, and what it writes is what its name says."""

import os
import shutil
import stat
import threading
from pathlib import Path

import pytest

CLEAN = Path(__file__).parent / "data/cases/clean.csv"
CONFIG = {"datasets": ["data.csv"], "methods": [{"method": "svm", "grid": {}}]}


@pytest.fixture
def project(kbench):
    shutil.copy(CLEAN, "data.csv")
    kbench.run(CONFIG)
    return kbench


def test_output_goes_through_a_link_and_keeps_its_mode(project):
    Path("real.md").write_text("old")
    Path("real.md").chmod(0o600)
    Path("link.md").symlink_to("real.md")
    project("report", "-o", "link.md")
    assert Path("link.md").is_symlink()
    assert "Test error" in Path("real.md").read_text()
    assert stat.S_IMODE(Path("real.md").stat().st_mode) == 0o600


def test_output_goes_into_a_pipe(project):
    os.mkfifo("pipe")
    received = []
    reader = threading.Thread(target=lambda: received.append(Path("pipe").read_text()), daemon=True)
    reader.start()
    project("report", "-o", "pipe")
    reader.join(10)
    assert Path("pipe").is_fifo()
    assert "Test error" in received[0]
