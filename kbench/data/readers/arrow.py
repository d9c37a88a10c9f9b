"""Columns that carry their types, as Arrow holds them: in Parquet, Feather and ORC, or in memory."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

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
    require_distinct,
)
from kbench.data.readers.fields import decimal_mark, split_unit

SAMPLED = (
    50  # columns of text, and fields of each, that tell the decimal mark of any numbers in them
)
FORMATS = {
    ".parquet": "parquet",
    ".pq": "parquet",
    ".feather": "ipc",
    ".arrow": "ipc",
    ".orc": "orc",
}


def read_arrow(path: Path, format: str, known: Expected) -> Iterator[DataFile]:
    """One file, or a folder of parts."""
    from pyarrow.dataset import dataset

    parts, first_row = dataset(path, format=format, partitioning="hive"), 1
    width = max(1, len(parts.schema))
    check_size(path, 1 if known.is_streamed else parts.count_rows(), width)
    for batch in parts.to_batches(batch_size=max(1000, CHUNK_FIELDS // width), batch_readahead=1):
        yield datafile_of_table(
            path, pa.Table.from_batches([batch], parts.schema), known.decimal or ".", first_row
        )
        first_row += len(batch)


def datafile_of_table(
    path: Path, table: pa.Table, decimal: str = ".", first_row: int = 1
) -> DataFile:
    """With what pandas records beside it: the index, and categories that are numbers."""
    pandas = table.schema.pandas_metadata or {}
    index = pandas.get("index_columns", ())
    described = pandas.get("columns", ())
    categorical = {each["field_name"] for each in described if each["pandas_type"] == "categorical"}
    table = table.select([j for j, field in enumerate(table.schema) if not _is_row_numbers(field)])
    names, columns, kinds = [name.strip() for name in table.column_names], [], {}
    require_distinct(path, names)
    for j, (name, column) in enumerate(zip(table.column_names, table.columns, strict=True)):
        own, kinds[j] = _typed(column)
        columns.append(own)
        if name in categorical and kinds[j] != Kind.UNUSABLE:
            kinds[j] = Kind.VERBATIM
    declared = Declared(kinds, ignored={j for j, name in enumerate(names) if name in index})
    rows = first_row + np.arange(len(table))
    texts = (columns[j] for j, kind in kinds.items() if kind == Kind.TEXT)
    fields = (
        split_unit(str(field))[0] for text in islice(texts, SAMPLED) for field in text[:SAMPLED]
    )
    return DataFile(
        path, names, columns, rows, "row", decimal_mark(fields, decimal) or ".", declared
    )


def _is_row_numbers(field: pa.Field) -> bool:
    return field.name.startswith("__index_level") and pa.types.is_integer(field.type)


def _typed(column: pa.ChunkedArray) -> tuple[Fields, Kind]:
    """Dates are spelt as pandas writes them to a CSV file, and durations are in seconds."""
    types, own = pa.types, column.type
    if types.is_decimal(own):  # by its text, which gives the float that a CSV file would
        return column.cast(pa.string()).cast(pa.float64()).to_numpy(), Kind.NUMBER
    if types.is_integer(own) and column.null_count:  # floats would merge long IDs
        return _text(column), Kind.NUMBER
    if types.is_integer(own) or types.is_floating(own):
        return column.to_numpy(), Kind.NUMBER
    if types.is_duration(own):
        return column.to_numpy() / np.timedelta64(1, "s"), Kind.DURATION
    if types.is_timestamp(own):
        return _text(pa.chunked_array([column.to_pandas().astype("string")])), Kind.DATE
    kinds = (
        (types.is_boolean, Kind.CATEGORY),
        (types.is_dictionary, Kind.VERBATIM),
        (types.is_date, Kind.DATE),
        (types.is_time, Kind.DURATION),
    )
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):  # lists, or bytes that are no text
        return _text(column), next((kind for is_it, kind in kinds if is_it(own)), Kind.TEXT)
    return _text(pa.chunked_array([pa.nulls(len(column))])), Kind.UNUSABLE


def _text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_dictionary(column.type):  # Arrow cannot expand the views that polars uses
        column = column.cast(pa.dictionary(column.type.index_type, pa.string()))
    return column.cast(pa.string()).fill_null("")
