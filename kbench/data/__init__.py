"""Data sets: the catalogue, readers of files, preprocessing and splits."""
