"""Parquet, with what pandas records in it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from kbench.data.readers.datafile import (
    CHUNK_FIELDS,
    DataFile,
    Declared,
    Expected,
    Fields,
    Kind,
    check_size,
    join,
)
from kbench.support.errors import InputError


def read_parquet(path: Path, known: Expected) -> Iterator[DataFile]:
    return _read(path, path, known)


def parquet_of(frame: Any) -> bytes:
    """A DataFrame's columns, with their types. A column of mixed objects becomes text."""
    frame = frame.infer_objects().rename(columns=str)
    if frame.columns.has_duplicates:
        raise InputError(f"two columns are named {frame.columns[frame.columns.duplicated()][0]}")
    mixed = {name: "string" for name, kind in frame.dtypes.items() if kind == np.dtype(object)}
    return frame.astype(mixed).to_parquet(index=False)


def read_frame(frame: Any) -> DataFile:
    """As if it had been saved, so that it means what its file would."""
    source = pa.BufferReader(parquet_of(frame))
    return join(list(_read(source, Path("the input"), Expected())))


def _read(source: Any, path: Path, known: Expected) -> Iterator[DataFile]:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(source) as file:
        pandas = file.schema_arrow.pandas_metadata or {}
        index = [name for name in pandas.get("index_columns", ()) if isinstance(name, str)]
        categorical = [c["field_name"] for c in pandas.get("columns", ()) if _is_categorical(c)]
        fields = [field for field in file.schema_arrow if not _is_row_numbers(field)]
        names, row = [field.name for field in fields], 1
        kinds = [Kind.VERBATIM if f.name in categorical else _kind(f.type) for f in fields]
        declared = Declared(
            kinds=dict(enumerate(kinds)),
            ignored={j for j, name in enumerate(names) if name in index},
        )
        check_size(path, 1 if known.is_streamed else file.metadata.num_rows, len(names))
        for batch in file.iter_batches(
            max(1000, CHUNK_FIELDS // max(1, len(names))), columns=names
        ):
            columns = [_fields(batch[name]) for name in names]
            yield DataFile(
                path, names, columns, row + np.arange(len(batch)), "row", declared=declared
            )
            row += len(batch)


def _is_categorical(column: dict[str, str]) -> bool:
    """Parquet itself keeps categories only if they are text."""
    return column["pandas_type"] == "categorical"


def _is_row_numbers(field: pa.Field) -> bool:
    return field.name.startswith("__index_level") and pa.types.is_integer(field.type)


def _is_plain_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind)


def _kind(kind: pa.DataType) -> Kind:
    if _is_plain_number(kind) or pa.types.is_decimal(kind) or pa.types.is_duration(kind):
        return Kind.NUMBER
    if pa.types.is_boolean(kind):
        return Kind.CATEGORY
    return Kind.DATE if pa.types.is_temporal(kind) else Kind.VERBATIM


def _fields(column: pa.Array) -> Fields:
    if _is_plain_number(column.type):
        return column.to_numpy(zero_copy_only=False)
    return pa.chunked_array([column.cast(pa.string()).fill_null("")])
