"""Any table that Python holds or pandas reads, as an Arrow table."""

import json
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from enum import Enum
from numbers import Real
from pathlib import Path
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa

from kbench.data.readers.arrow import datafile_of_table
from kbench.data.readers.datafile import IN_MEMORY, DataFile, Declared, Kind, check_size
from kbench.support.errors import InputError


def is_frame(rows: Any) -> bool:
    """Whether it is a table with typed columns, such as one of pandas, polars or Arrow."""
    return hasattr(rows, "__arrow_c_stream__") and len(getattr(rows, "shape", (0, 0))) == 2


def datafile_of(rows: Any, path: Path = IN_MEMORY, decimal: str = ".") -> DataFile:
    """Columns that are only numbered, as those of an array are, have no names."""
    datafile = datafile_of_table(path, arrow_table(rows), decimal)
    is_numbered = isinstance(rows, pd.DataFrame) and rows.columns.equals(
        pd.RangeIndex(rows.shape[1])
    )
    if is_numbered or not is_frame(rows):
        return replace(datafile, names=[""] * len(datafile.names))
    return datafile


def arrow_table(rows: Any) -> pa.Table:
    """Rows go by their order, whatever their index."""
    if is_frame(rows) and not isinstance(rows, pd.DataFrame):
        try:
            return pa.table(rows)
        except pa.ArrowException as error:
            raise InputError(
                f"a column has a type that Arrow lacks; cast or drop it: {error}"
            ) from error
    if not is_frame(rows):
        rows = pd.DataFrame(dense(rows)).rename(columns=lambda j: j + 1)
    return pa.table([_array(values) for _, values in rows.items()], list(map(str, rows.columns)))


def dense(rows: Any) -> np.ndarray:
    if hasattr(rows, "toarray") and rows.ndim == 2:
        check_size(IN_MEMORY, *rows.shape)
        return rows.toarray()
    if np.ma.isMaskedArray(rows):
        rows = np.where(np.ma.getmaskarray(rows), np.nan, rows)
    if (array := np.asarray(rows, object if isinstance(rows, list | tuple) else None)).ndim != 2:
        raise InputError("expected rows of features: a DataFrame, or an array with two dimensions")
    return array


def with_labels(table: pa.Table, y: Any) -> pa.Table:
    """As the last column."""
    if np.shape(y) not in [(len(table),), (len(table), 1)]:
        raise InputError(
            f"there are {len(table)} rows, but the labels have the shape {np.shape(y)}"
        )
    name = "label"
    while name in table.column_names:
        name += "_"
    return table.append_column(name, _array(pd.Series(np.ravel(y))))


def _array(values: pd.Series) -> pa.Array:
    if isinstance(values.dtype, pd.CategoricalDtype | pd.IntervalDtype):
        return pa.array(values.astype("string"), pa.string()).dictionary_encode()
    if isinstance(values.dtype, pd.SparseDtype):
        values = values.sparse.to_dense()
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.start_time
    if values.dtype == object:
        values = _of_one_type(values)
    try:
        return pa.array(values, from_pandas=True)
    except pa.ArrowException, OverflowError, TypeError:
        return pa.nulls(len(values), pa.list_(pa.int8()))  # which is left out, as any list is


def _of_one_type(objects: pd.Series) -> pd.Series:
    """A mixture of numbers becomes floats, and one of other single values their text."""
    is_present = objects.notna()
    examples = {type(each): each for each in objects[is_present]}.values()
    if all(isinstance(each, Real | Decimal) for each in examples):
        is_exact = len(examples) == 1 and all(isinstance(e, int | np.bool_) for e in examples)
        return objects if is_exact else objects.where(is_present, np.nan).astype(float)
    if all(isinstance(each, Enum) for each in examples):
        return objects.map(lambda each: str(each.value), na_action="ignore")
    if any(isinstance(each, UUID) for each in examples) or (
        len(examples) > 1 and all(map(pd.api.types.is_scalar, examples))
    ):
        return objects.map(str, na_action="ignore")
    return objects


def read_stata(path: Path) -> Iterator[DataFile]:
    """A column with labels for only some values, such as a scale's ends, holds numbers."""
    frame, codes = pd.read_stata(path), pd.read_stata(path, convert_categoricals=False)
    for name, values in frame.select_dtypes("category").items():
        if not all(isinstance(each, str) for each in values.cat.categories):
            frame[name] = codes[name]
    yield datafile_of(frame, path)


def read_json(path: Path, text: str) -> Iterator[DataFile]:
    """An object on each line, or an array of objects. pandas would round IDs that have blanks."""
    problem = f"{path} is not JSON with one object for each row"
    is_array, rows = text.lstrip().startswith("["), []
    for above, document in enumerate([text] if is_array else text.split("\n")):
        try:
            rows += [json.loads(document)] if document.strip() else []
        except json.JSONDecodeError as error:
            raise InputError(f"{problem}: line {above + error.lineno}: {error.msg}") from error
    frame = pd.DataFrame(rows[0] if is_array else rows, dtype=object)
    if len(frame) == 1 and any(isinstance(each, dict | list) for each in frame.iloc[0, :1]):
        raise InputError(f'{problem}; pandas writes that with orient="records"')
    datafile = datafile_of(frame, path)
    # JSON declares no column's type, so its text is read as a CSV file's is.
    kinds = {j: kind for j, kind in datafile.declared.kinds.items() if kind != Kind.TEXT}
    yield replace(datafile, declared=Declared(kinds))
