"""NumPy and MATLAB arrays."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from zipfile import is_zipfile

import numpy as np

from kbench.errors import InputError
from kbench.readers.limits import check_size, check_unpacked
from kbench.readers.table import Cells, Table, text_cells

FEATURE_NAMES = ("x", "data", "features", "fea")
LABEL_NAMES = ("y", "label", "labels", "target", "gnd", "class")


def read_npz(path: Path) -> Iterator[Table]:
    check_unpacked(path)
    if not is_zipfile(path):
        raise InputError(f"{path} is not an npz file; save it with numpy.savez(path, X=X, y=y)")
    arrays = {}
    with np.load(path, allow_pickle=False) as file:
        for name in file:
            try:
                arrays[name] = file[name]
            except ValueError as error:
                raise InputError(
                    f"{path}: array {name} holds Python objects, which kbench never unpickles; "
                    f"save it again as {name}.astype(str), or astype(float) for numbers"
                ) from error
    yield _of_arrays(path, arrays)


def read_mat(path: Path) -> Iterator[Table]:
    from scipy.io import loadmat
    from scipy.sparse import issparse

    try:
        stored = loadmat(path)
    except NotImplementedError as error:
        raise InputError(f"{path} is a MATLAB v7.3 file; save it again with -v7") from error
    arrays = {}
    for name, value in stored.items():
        if issparse(value):
            check_size(path, *value.shape)
            arrays[name] = value.toarray()
        elif isinstance(value, np.ndarray) and value.dtype == object:  # a cell array of names
            arrays[name] = np.array(["".join(map(str, np.ravel(cell))) for cell in value.flat])
        elif isinstance(value, np.ndarray):
            arrays[name] = value
    yield _of_arrays(path, arrays)


def _of_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> Table:
    def pick(wanted: tuple[str, ...], is_vector: bool) -> np.ndarray | None:
        named = [array for name, array in arrays.items() if name.lower() in wanted]
        shaped = [array for array in arrays.values() if (array.squeeze().ndim == 1) == is_vector]
        return next(iter(named or (shaped if len(shaped) == 1 else [])), None)

    X, y = pick(FEATURE_NAMES, False), pick(LABEL_NAMES, True)
    if X is None or X.dtype.kind not in "biuf" or X.ndim == 0:
        raise InputError(
            f"{path}: expected numbers in X and labels in y, found {', '.join(arrays)}"
        )
    if y is not None and X.ndim == 2 and len(X) != y.size == X.shape[1]:
        X = X.T
    if y is not None and len(X) != y.size:
        raise InputError(f"{path}: X has {len(X)} rows, but y has {y.size} labels")
    return table_of_matrix(path, X.reshape(len(X), -1), None if y is None else y.ravel())


def table_of_matrix(path: Path, X: np.ndarray, y: np.ndarray | None) -> Table:
    check_size(path, *X.shape)
    columns: list[Cells] = list(np.ascontiguousarray(X.T))
    if y is None:
        y = np.full(len(X), "")
    text = np.strings.decode(y, "utf-8") if y.dtype.kind == "S" else y.astype(str)
    columns.append(y if y.dtype.kind in "iuf" else text_cells(text.tolist()))
    names = [*map(str, range(1, X.shape[1] + 1)), "y"]
    return Table(path, names, columns, 1 + np.arange(len(X)), "row", label=X.shape[1])
