"""Where the bundled configs and data sets are: inside a wheel, or beside the package in a checkout."""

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


def configs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(CONFIGS.glob("*.yaml"))}
