"""Data sets that are known by name."""

import io
from hashlib import sha256
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np

from kbench.data.dataset import Dataset
from kbench.support.bundled import DATASETS, catalogue
from kbench.support.errors import InputError, unknown


def load_dataset(name: str) -> Dataset:
    """Load a bundled data set, unscaled.

    Parameters
    ----------
    name : str
        As in `kbench list datasets`.

    Returns
    -------
    Dataset
        It has `X_train` and `y_train`. `X_test` and `y_test` are None without an official split.

    Examples
    --------
    >>> import kbench
    >>> kbench.load_dataset("vowel").X_test.shape
    (462, 10)
    """
    if name not in catalogue():
        raise InputError(unknown("data set", name, catalogue()))
    entry = catalogue()[name]
    if "url" in entry:
        return Dataset.of_arrays(name, *_coil(_download(name, entry)), 0, entry["scale"])
    path = DATASETS / f"{name}.npz"
    content = path.read_bytes()
    if sha256(content).hexdigest() != entry["sha256"]:
        raise InputError(f"{path} is damaged; install kbench again")
    with np.load(io.BytesIO(content)) as arrays:
        return Dataset.of_arrays(name, arrays["X"], arrays["y"], entry["test"], entry["scale"])


def _download(name: str, entry: dict[str, Any]) -> Path:
    import pooch

    try:
        cache = pooch.os_cache("kbench")
        return Path(pooch.retrieve(entry["url"], entry["sha256"], f"{name}.zip", cache))
    except (OSError, ValueError) as error:
        raise InputError(f"could not download {name} from {entry['url']}: {error}") from error


def _coil(archive: Path) -> tuple[np.ndarray, np.ndarray]:
    """Images named obj<N>__<angle>.png."""
    from PIL import Image

    with ZipFile(archive) as files:
        names = sorted(name for name in files.namelist() if name.endswith(".png") and "__" in name)
        images = [
            Image.open(files.open(name)).convert("L").resize((32, 32), Image.Resampling.BOX)
            for name in names
        ]
    objects = [Path(name).name.split("__")[0] for name in names]
    return np.array([np.asarray(image).ravel() for image in images]), np.array(objects)
