"""Spreadsheets, Parquet, NumPy and MATLAB arrays, folders of images, and OpenML."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile, is_zipfile

import numpy as np
import pyarrow as pa

from kbench.data.readers.layout import SAMPLE_ROWS, extent, filled, find_layout
from kbench.data.readers.table import (
    CHUNK_CELLS,
    Cells,
    Table,
    check_bytes,
    check_size,
    columns_of,
    text_cells,
)
from kbench.errors import InputError

FEATURE_NAMES = ("x", "data", "features", "fea")
LABEL_NAMES = ("y", "label", "labels", "target", "gnd", "class")


def _check_unpacked(path: Path) -> None:
    if is_zipfile(path):
        with ZipFile(path) as archive:
            check_bytes(path, sum(member.file_size for member in archive.infolist()))


def read_sheet(path: Path, known: Collection[str]) -> Iterator[Table]:
    """The first sheet that holds a table."""
    from python_calamine import CalamineWorkbook

    _check_unpacked(path)
    book = CalamineWorkbook.from_path(path)
    rows: list[list[str]] = []
    for name in book.sheet_names:
        rows = [
            [repr(v).removesuffix(".0") if isinstance(v, float) else str(v) for v in row]
            for row in book.get_sheet_by_name(name).to_python(skip_empty_area=False)
        ]
        if sum(filled(row) > 1 for row in rows[:SAMPLE_ROWS]) > 1:
            break
    names, first, decimal = find_layout(path, rows[:SAMPLE_ROWS], known, comma_first=False)
    used = [at for at in range(first, len(rows)) if extent(rows[at])]
    columns = columns_of([rows[at] for at in used], len(names))
    yield Table(path, names, columns, np.array(used, int) + 1, "row", decimal)


def _of_arrow(path: Path, batch: pa.RecordBatch | pa.Table, first_row: int) -> Table:
    columns: list[Cells] = []
    for column in batch.columns:
        if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
            columns.append(column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))
        else:
            columns.append(pa.chunked_array(column.cast(pa.string()).fill_null("")))
    names = ["" if name.startswith("__index_level") else name for name in batch.schema.names]
    declared = frozenset(j for j, c in enumerate(batch.columns) if pa.types.is_dictionary(c.type))
    last_named = max((j for j, name in enumerate(names) if name), default=None)
    lines = first_row + np.arange(len(batch))
    return Table(
        path,
        names,
        columns,
        lines,
        "row",
        nominal=declared,
        label=None if all(names) else last_named,
    )


def read_parquet(path: Path) -> Iterator[Table]:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        row = 1
        for batch in file.iter_batches(max(1000, CHUNK_CELLS // max(1, file.metadata.num_columns))):
            yield _of_arrow(path, batch, row)
            row += len(batch)


def read_openml(identifier: int) -> Table:
    import pooch
    from sklearn.datasets import fetch_openml

    path = Path(f"OpenML {identifier}")
    try:
        bunch = fetch_openml(data_id=identifier, data_home=pooch.os_cache("kbench"), as_frame=True)
    except (OSError, ValueError) as error:
        raise InputError(f"could not fetch {path}: {error}") from error
    table = _of_arrow(path, pa.Table.from_pandas(bunch.frame, preserve_index=False), 1)
    return replace(table, label=table.find(bunch.target_names[0]) if bunch.target_names else None)


def read_npz(path: Path) -> Iterator[Table]:
    _check_unpacked(path)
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
        elif isinstance(value, np.ndarray):  # a cell array of names holds one array per name
            is_cell = value.dtype == object
            arrays[name] = (
                np.array(["".join(map(str, np.ravel(v))) for v in value.flat]) if is_cell else value
            )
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
    return _of_matrix(path, X.reshape(len(X), -1), None if y is None else y.ravel(), "y")


def _of_matrix(path: Path, X: np.ndarray, y: np.ndarray | None, label_name: str) -> Table:
    check_size(path, *X.shape)
    columns: list[Cells] = list(np.ascontiguousarray(X.T))
    if y is None:
        y = np.full(len(X), "")
    text = np.strings.decode(y, "utf-8") if y.dtype.kind == "S" else y.astype(str)
    columns.append(y if y.dtype.kind in "iuf" else text_cells(text.tolist()))
    names = [*map(str, range(1, X.shape[1] + 1)), label_name]
    return Table(path, names, columns, 1 + np.arange(len(X)), "row", label=X.shape[1])


def read_images(folder: Path) -> Iterator[Table]:
    """Grey pixels; an image's class is the subfolder that holds it."""
    from PIL import Image, ImageOps

    suffixes = Image.registered_extensions()
    files = [
        file
        for file in sorted(folder.rglob("*"))
        if file.suffix.lower() in suffixes
        and not any(part.startswith(".") for part in file.relative_to(folder).parts)
    ]
    if not files:
        raise InputError(f"{folder} holds no images; expected a subfolder of images for each class")
    images: list[np.ndarray] = []
    for file in files:
        try:
            with Image.open(file) as image:
                check_size(folder, len(files), image.width * image.height)
                images.append(np.asarray(ImageOps.exif_transpose(image).convert("F")))
        except (OSError, Image.DecompressionBombError) as error:
            raise InputError(f"{file} cannot be read as an image") from error
        if images[-1].shape != images[0].shape:
            sizes = [f"{image.shape[1]} x {image.shape[0]}" for image in (images[-1], images[0])]
            raise InputError(
                f"{file} is {sizes[0]}, but {files[0]} is {sizes[1]}; resize them alike"
            )
    classes = [(*file.relative_to(folder).parts[:-1], "")[0] for file in files]
    yield _of_matrix(folder, np.reshape(images, (len(files), -1)), np.array(classes), "folder")
