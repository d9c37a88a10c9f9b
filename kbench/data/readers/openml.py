"""OpenML: a data set's ARFF file, and the roles that its description gives the columns."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from kbench.data.readers import read_datafile
from kbench.data.readers.datafile import DataFile
from kbench.support.errors import InputError

API = "https://api.openml.org/api/v1/json/data"


def read_openml(identifier: int) -> DataFile:
    name = f"OpenML {identifier}"
    try:
        described = _download(f"{API}/{identifier}", None, f"{identifier}.json")
        about = json.loads(described.read_bytes())["data_set_description"]
        checksum = about.get("md5_checksum")
        file = _download(about["url"], checksum and f"md5:{checksum}", f"{identifier}.arff")
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"could not fetch {name}: {error}") from error
    datafile = replace(read_datafile(file), path=Path(name))

    def columns(key: str) -> list[int]:
        return [at for each in _names(about.get(key)) if (at := datafile.index(each)) is not None]

    declared = datafile.declared._replace(
        labels=columns("default_target_attribute"),
        ignored={*columns("row_id_attribute"), *columns("ignore_attribute")},
    )
    return replace(datafile, declared=declared)


def _download(url: str, checksum: str | None, name: str) -> Path:
    import pooch

    pooch.get_logger().setLevel("WARNING")
    return Path(pooch.retrieve(url, checksum, name, Path(pooch.os_cache("kbench"), "openml")))


def _names(listed: Any) -> list[str]:
    """OpenML gives a list, or text with commas."""
    parts = listed if isinstance(listed, list) else [listed or ""]
    return [name.strip(' "') for part in parts for name in part.split(",") if name.strip()]
