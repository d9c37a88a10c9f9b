"""NumPy and MATLAB arrays."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from zipfile import is_zipfile

import numpy as np

from kbench.data.readers.datafile import (
    DataFile,
    Declared,
    Fields,
    check_size,
    check_unpacked,
    text_fields,
)
from kbench.support.errors import InputError

FEATURE_NAMES = ("x", "data", "features", "fea", "images")
LABEL_NAMES = ("y", "label", "labels", "target", "targets", "gnd", "class")
PART = re.compile(r"_?((?P<train>train(ing)?)|(?P<val>val(id(ation)?)?(?![a-z]))|(?P<test>test))_?")


def read_npz(path: Path) -> Iterator[DataFile]:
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


def read_mat(path: Path) -> Iterator[DataFile]:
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
            arrays[name] = np.array(["".join(map(str, np.ravel(field))) for field in value.flat])
        elif isinstance(value, np.ndarray):
            arrays[name] = value
    yield _of_arrays(path, arrays)


def _of_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> DataFile:
    """Arrays such as X_test or test_labels are the test part. Validation rows join the training."""
    parts: dict[str, dict[str, np.ndarray]] = {"train": {}, "val": {}, "test": {}}
    for name, array in arrays.items():
        part = PART.search(name.lower())
        which = next((each for each in parts if part and part[each]), "train")
        parts[which][PART.sub("", name.lower())] = array
    present = [own for name, own in parts.items() if own and (name == "train" or len(own) > 1)]
    if not present:
        present = [own for own in parts.values() if own] or [{}]
    pairs = [_rows_and_labels(path, own, list(arrays)) for own in present]
    if len({X.shape[1] for X, _ in pairs}) > 1:
        raise InputError(f"{path}: its training and test arrays have different numbers of columns")
    datafile = datafile_of_matrix(path, *map(np.concatenate, zip(*pairs, strict=True)))
    n_test = len(pairs[-1][0]) if len(pairs) > 1 and present[-1] is parts["test"] else 0
    notes = [f"{path}: its validation rows join the training rows"] if len(parts["val"]) > 1 else []
    if len(parts["test"]) == 1 and parts["train"]:
        notes.append(f"{path}: its test rows have no labels, so they are not used")
    return replace(datafile, declared=datafile.declared._replace(n_test=n_test), notes=notes)


def _rows_and_labels(
    path: Path, arrays: Mapping[str, np.ndarray], found: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    def pick(wanted: tuple[str, ...], is_vector: bool) -> np.ndarray | None:
        named = [array for name, array in arrays.items() if name in wanted]
        shaped = [array for array in arrays.values() if (array.squeeze().ndim == 1) == is_vector]
        return next(iter(named or (shaped if len(shaped) == 1 else [])), None)

    X, y = pick(FEATURE_NAMES, False), pick(LABEL_NAMES, True)
    if X is None or X.dtype.kind not in "biuf" or X.ndim == 0:
        raise InputError(f"{path}: expected numbers in X and labels in y, found {', '.join(found)}")
    if y is None:
        y = np.full(len(X), "")
    elif y.squeeze().ndim == 2:
        y = _from_indicators(path, y.squeeze())
    if X.ndim == 2 and len(X) != y.size == X.shape[1]:
        X = X.T
    if len(X) != y.size:
        raise InputError(f"{path}: X has {len(X)} rows, but y has {y.size} labels")
    return X.reshape(len(X), -1), y.ravel()


def _from_indicators(path: Path, y: np.ndarray) -> np.ndarray:
    for each in y, y.T:
        if np.isin(each, (0, 1)).all() and (each.sum(axis=1) == 1).all():
            return each.argmax(axis=1)
    raise InputError(f"{path}: y has the shape {y.shape}; expected one class for each row")


def datafile_of_matrix(path: Path, X: np.ndarray, y: np.ndarray) -> DataFile:
    check_size(path, *X.shape)
    columns: list[Fields] = list(np.ascontiguousarray(X.T))
    text = np.strings.decode(y, "utf-8") if y.dtype.kind == "S" else y.astype(str)
    columns.append(y if y.dtype.kind in "iuf" else text_fields(text.tolist()))
    names = [*map(str, range(1, X.shape[1] + 1)), "y"]
    declared = Declared(labels=[X.shape[1]])
    return DataFile(path, names, columns, 1 + np.arange(len(X)), "row", declared=declared)
