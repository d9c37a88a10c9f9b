"""Where the bundled configs and data sets are: inside a wheel, or beside the package in a checkout."""

import os
import sysconfig
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).parent
ROOT = PACKAGE if (PACKAGE / "datasets").is_dir() else PACKAGE.parent
CONFIGS, DATASETS = ROOT / "configs", ROOT / "datasets"


@cache
def catalogue() -> dict[str, dict[str, Any]]:
    return tomllib.loads((DATASETS / "catalogue.toml").read_text(encoding="utf-8"))


def is_users_file(path: str) -> bool:
    """Python source that is neither kbench's, nor Python's, nor an installed package's."""
    installed = (*sysconfig.get_paths().values(), f"{PACKAGE}{os.sep}")
    return path.endswith(".py") and not path.startswith(installed) and "-packages" not in path


def configs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(CONFIGS.glob("*.yaml"))}
