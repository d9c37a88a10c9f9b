"""kbench's own files: the bundled configs and data sets, and checksums of its source."""

import ast
import os
import sysconfig
import tomllib
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).parents[1]
ROOT = PACKAGE if (PACKAGE / "datasets").is_dir() else PACKAGE.parent
CONFIGS, DATASETS = ROOT / "configs", ROOT / "datasets"
INSTALLED = (*sysconfig.get_paths().values(), f"{PACKAGE}{os.sep}")


@cache
def catalogue() -> dict[str, dict[str, Any]]:
    return tomllib.loads((DATASETS / "catalogue.toml").read_text(encoding="utf-8"))


def is_users_file(path: str) -> bool:
    """Python source that is neither kbench's, nor Python's, nor an installed package's."""
    return path.endswith(".py") and not path.startswith(INSTALLED) and "-packages" not in path


def configs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(CONFIGS.glob("*.yaml"))}


@cache
def source_digest(*modules: str) -> str:
    """Of these modules, and of every module of kbench's that they import, however indirectly."""
    reached: set[Path] = set()
    waiting = [path for module in modules if (path := _file_of(module))]
    while waiting:
        if (path := waiting.pop()) not in reached:
            reached.add(path)
            waiting += _imported_by(path)
    return sha256(b"\0".join(path.read_bytes() for path in sorted(reached))).hexdigest()


def _file_of(module: str) -> Path | None:
    """None for what is not below kbench, whose own `__init__` holds only names and a version."""
    top, *parts = module.split(".")
    if top != "kbench" or not parts:
        return None
    path = PACKAGE.joinpath(*parts)
    return next((f for f in (path.with_suffix(".py"), path / "__init__.py") if f.is_file()), None)


@cache
def _imported_by(path: Path) -> list[Path]:
    names: list[str] = []
    statements: list[ast.AST] = [ast.parse(path.read_bytes())]
    while statements:
        match statement := statements.pop():
            case ast.Import():
                names += [alias.name for alias in statement.names]
            case ast.ImportFrom(module=str(module)):
                names += [module, *(f"{module}.{alias.name}" for alias in statement.names)]
            case _:  # expressions hold no imports, and are most of the tree
                parts = ast.iter_child_nodes(statement)
                statements += [part for part in parts if not isinstance(part, ast.expr)]
    return [file for name in names if (file := _file_of(name))]
