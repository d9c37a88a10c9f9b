"""A config's entry as a data set. The readers are imported only if it names a file."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from kbench.data.catalogue import load_dataset
from kbench.data.dataset import Dataset, find_class, rarer_class
from kbench.runs.config.schema import DatasetSpec
from kbench.support.errors import InputError

if TYPE_CHECKING:
    from kbench.data.columns.reading import Reading


def load(spec: DatasetSpec, folder: Path) -> Dataset:
    if spec.path or spec.openml:
        data = read(spec, folder).dataset(spec.name)
    else:
        data = replace(load_dataset(spec.name), label=None)
    if spec.rows == "train":
        data = data.without_test_rows()
    elif spec.rows == "all":
        data = replace(data, n_test=0)
    return replace(data, positive=class_of_interest(spec.positive, data))


def class_of_interest(name: str | None, data: Dataset) -> int | None:
    if name is None:
        return rarer_class(data.training_totals)
    try:
        return find_class(name, data.classes)
    except InputError as error:
        raise InputError(f"positive: {error}") from error


def read(spec: DatasetSpec, folder: Path) -> Reading:
    from kbench.data.columns.reading import Options, Reading
    from kbench.data.readers import read_datafile
    from kbench.data.readers.datafile import Expected
    from kbench.data.readers.openml import read_openml

    if spec.openml:
        train = read_openml(spec.openml)
    else:
        asked = Expected(header=spec.header, sheet=spec.sheet)
        train = read_datafile(folder / Path(spec.path or "").expanduser(), asked)
    test = None
    if spec.test:
        names = list(filter(None, train.names))
        header = False if spec.header is not None and not spec.header else None
        known = Expected(names, decimal=train.decimal, header=header)
        test = read_datafile(folder / Path(spec.test).expanduser(), known)
    return Reading(train, test, Options(**spec.model_dump(include=set(Options._fields))))
