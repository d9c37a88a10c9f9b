"""Where a method's code is: built in, in an installed package, or in the user's own files.

The user's files are read once and travel as text, so every worker runs what the key was made from.
"""

import ast
import sys
from collections.abc import Mapping
from functools import cache
from hashlib import sha256
from importlib import import_module
from importlib.abc import MetaPathFinder, SourceLoader
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, spec_from_loader
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from kbench.methods import REGISTRY
from kbench.support.bundled import is_users_file
from kbench.support.errors import InputError, unknown


class File(NamedTuple):
    module: str
    path: str
    text: bytes


class Code(NamedTuple):
    module: str
    class_name: str
    fingerprint: str  # of the user's files or the installed package
    files: tuple[File, ...] = ()
    packages: tuple[str, ...] = ()  # optional ones that a built-in method needs
    given: Any = None  # the class or estimator itself, where it never leaves this process

    @property
    def is_built_in(self) -> bool:
        return self.module.startswith("kbench.")


def folder_digest(root: Path) -> str:
    files = sorted(root.rglob("*.py")) if root.is_dir() else [root]
    return sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()


def find_code(method: str, folder: Path) -> Code:
    if method in REGISTRY:
        entry = REGISTRY[method]
        module, name = entry.target.split(":")
        return Code(f"kbench.methods.{module}", name, "", packages=entry.packages)
    where, _, name = method.rpartition(":")
    files: dict[str, File] = {}
    if where.endswith(".py"):
        if not (path := folder / where).is_file():
            raise InputError(f"{path}: no such file")
        # Under a name of its own, in case the file is called svm.py or random.py.
        where = f"kbench_user_{path.stem.replace('.', '_')}"
        _collect(where, path, path.parent, files)
    else:
        _collect_named(where.split(".")[0], folder, files)
    if files:
        texts = b"\0".join(files[module].text for module in sorted(files))
        return Code(where, name, sha256(texts).hexdigest(), tuple(files.values()))
    if not where or where.startswith(".") or (spec := find_spec(where.split(".")[0])) is None:
        raise InputError(f"no module named '{where}'; write file.py:Class or package.module:Class")
    places = spec.submodule_search_locations or ([str(spec.origin)] if spec.has_location else [])
    return Code(where, name, "".join(folder_digest(Path(place)) for place in places))


def _collect_named(top: str, folder: Path, files: dict[str, File]) -> None:
    if top in files or not top.isidentifier():
        return
    if (folder / top / "__init__.py").is_file():
        for path in sorted((folder / top).rglob("*.py"), key=lambda p: p.name != "__init__.py"):
            module = ".".join(path.relative_to(folder).with_suffix("").parts)
            _collect(module.removesuffix(".__init__"), path, folder, files)
    elif (folder / f"{top}.py").is_file():
        _collect(top, folder / f"{top}.py", folder, files)


def _collect(module: str, path: Path, folder: Path, files: dict[str, File]) -> None:
    """A file, and the files beside it that it imports."""
    if module in files:
        return
    files[module] = File(module, str(path.resolve()), path.read_bytes())
    try:
        tree = ast.parse(files[module].text)
    except SyntaxError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}") from error
    for node in ast.walk(tree):
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        names += [node.module] if isinstance(node, ast.ImportFrom) and node.module else []
        for top in {name.split(".")[0] for name in names} - {"kbench"}:
            _collect_named(top, folder, files)


class _TextImporter(MetaPathFinder, SourceLoader):  # type: ignore[misc]  # the stubs disagree
    """Imports modules from the text that came with a task."""

    def __init__(self) -> None:
        self.files: dict[str, File] = {}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return spec_from_loader(name, self) if name in self.files else None

    def get_filename(self, name: str | None = None) -> str:
        return self.files[str(name)].path

    def get_data(self, path: str) -> bytes:
        return next(file.text for file in self.files.values() if file.path == path)


_importer = _TextImporter()


def load_class(code: Code) -> Any:
    """Or an estimator, or a kernel's function."""
    if code.given is not None:
        return code.given
    files = {file.module: file for file in code.files}
    if any(_importer.files.get(module) != file for module, file in files.items()):
        for module in files:
            if module in _importer.files:
                sys.modules.pop(module, None)
        _importer.files |= files
        if _importer not in sys.meta_path:
            sys.meta_path.insert(0, _importer)
    try:
        loaded = import_module(code.module)
    except (Exception, SystemExit) as error:
        name = code.files[0].path if code.files else code.module
        raise InputError(f"importing {name} failed: {type(error).__name__}: {error}") from error
    if not hasattr(loaded, code.class_name):
        offered = [
            name for name, value in vars(loaded).items() if callable(value) or hasattr(value, "fit")
        ]
        raise InputError(unknown("class", code.class_name, offered))
    return getattr(loaded, code.class_name)


def file_digest(path: str) -> str | None:
    return folder_digest(Path(path)) if Path(path).is_file() else None


def changed_files(digests: Mapping[str, str | None], folder: Path) -> list[str]:
    """Their paths start from `folder`. One that only a cluster's workers have cannot be checked."""
    now = {path: file_digest(str(folder / path)) for path in digests}
    return [path for path, known in digests.items() if now[path] not in (known, None)]


@cache
def stray_imports(module_count: int) -> dict[str, str | None]:
    """The checksums of loaded modules that neither a version nor a fingerprint accounts for.

    The count only keys the cache.
    """
    paths = [
        vars(module).get("__file__") or ""
        for name, module in sys.modules.copy().items()
        if isinstance(module, ModuleType) and name not in _importer.files
    ]
    return {path: file_digest(path) for path in filter(is_users_file, paths)}
