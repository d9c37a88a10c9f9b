"""Spreadsheets, Parquet, NumPy and MATLAB arrays, folders of images, and OpenML."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile, is_zipfile

import numpy as np
import pyarrow as pa

from kbench.data.readers.layout import SAMPLE_ROWS, extent, filled, find_layout
from kbench.data.readers.table import (
    CHUNK_CELLS,
    Cells,
    Expected,
    Table,
    check_bytes,
    check_size,
    columns_of,
    text_cells,
)
from kbench.errors import InputError

IMAGES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".pgm", ".ppm", ".webp")
FEATURE_NAMES = ("x", "data", "features", "fea")
LABEL_NAMES = ("y", "label", "labels", "target", "gnd", "class")


def _check_unpacked(path: Path) -> None:
    if is_zipfile(path):
        with ZipFile(path) as archive:
            check_bytes(path, sum(member.file_size for member in archive.infolist()))


def read_sheet(path: Path, known: Expected) -> Iterator[Table]:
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
    path = Path(f"{path}, sheet {name}") if len(book.sheet_names) > 1 else path
    names, first, decimal, notes = find_layout(path, rows[:SAMPLE_ROWS], known, comma_first=False)
    notes += [f"read {path}, the first with a table"] * (len(book.sheet_names) > 1)
    used = [at for at in range(first, len(rows)) if extent(rows[at])]
    if known.empty_rows and used:
        used = list(range(used[0], used[-1] + 1))
    columns = columns_of([rows[at] for at in used], len(names))
    yield Table(path, names, columns, np.array(used, int) + 1, "row", decimal, notes=notes)


def _of_arrow(path: Path, batch: pa.RecordBatch | pa.Table, first_row: int) -> Table:
    batch = batch.drop_columns(
        [name for name in batch.schema.names if name.startswith("__index_level")]
    )
    columns: list[Cells] = [
        column.to_numpy(zero_copy_only=False)
        if pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
        else pa.chunked_array(column.cast(pa.string()).fill_null(""))
        for column in batch.columns
    ]
    declared = frozenset(j for j, c in enumerate(batch.columns) if pa.types.is_dictionary(c.type))
    lines = first_row + np.arange(len(batch))
    return Table(path, batch.schema.names, columns, lines, "row", nominal=declared)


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
    return _of_matrix(path, X.reshape(len(X), -1), None if y is None else y.ravel())


def _of_matrix(path: Path, X: np.ndarray, y: np.ndarray | None) -> Table:
    check_size(path, *X.shape)
    columns: list[Cells] = list(np.ascontiguousarray(X.T))
    if y is None:
        y = np.full(len(X), "")
    text = np.strings.decode(y, "utf-8") if y.dtype.kind == "S" else y.astype(str)
    columns.append(y if y.dtype.kind in "iuf" else text_cells(text.tolist()))
    names = [*map(str, range(1, X.shape[1] + 1)), "y"]
    return Table(path, names, columns, 1 + np.arange(len(X)), "row", label=X.shape[1])


def read_images(path: Path) -> Iterator[Table]:
    """Grey pixels; an image's class is the subfolder that holds it."""
    from PIL import Image, ImageOps

    found, folder = (sorted(path.rglob("*")), path) if path.is_dir() else ([path], path.parent)
    files = [
        file
        for file in found
        if file.suffix.lower() in IMAGES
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
    table = _of_matrix(path, np.reshape(images, (len(files), -1)), np.array(classes))
    # Named pixels let a model refuse images of another size.
    height, width = images[0].shape
    names = [f"pixel {at + 1} of {width} x {height}" for at in range(width * height)]
    yield replace(table, names=[*names, "folder"], files=[str(file) for file in files])
