"""Folders of images."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from kbench.data.readers.arrays import datafile_of_matrix
from kbench.data.readers.datafile import DataFile, check_size
from kbench.support.errors import InputError

IMAGES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".pgm", ".ppm", ".webp")


def _files_below(folder: Path, above: set[Path]) -> Iterator[Path]:
    """Linked folders are followed, unless they lead back up."""
    above = above | {folder.resolve()}
    for path in folder.iterdir():
        if not path.is_dir():
            yield path
        elif path.resolve() not in above:
            yield from _files_below(path, above)


def read_images(path: Path) -> Iterator[DataFile]:
    """Grey pixels; an image's class is the subfolder that holds it."""
    from PIL import Image, ImageOps

    found, folder = (
        (sorted(_files_below(path, set())), path) if path.is_dir() else ([path], path.parent)
    )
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
    datafile = datafile_of_matrix(path, np.reshape(images, (len(files), -1)), np.array(classes))
    # Named pixels let a model refuse images of another size.
    height, width = images[0].shape
    names = [f"pixel {at + 1} of {width} x {height}" for at in range(width * height)]
    yield replace(datafile, names=[*names, "folder"], files=[str(file) for file in files])
