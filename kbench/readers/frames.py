"""Typed tables: Parquet and OpenML."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from kbench.errors import InputError
from kbench.readers.table import CHUNK_CELLS, Cells, Table


def _of_arrow(path: Path, batch: pa.RecordBatch | pa.Table, first_row: int) -> Table:
    pandas_index = [name for name in batch.schema.names if name.startswith("__index_level")]
    batch = batch.drop_columns(pandas_index)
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
