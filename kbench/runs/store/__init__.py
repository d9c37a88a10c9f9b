"""A run's folder: writing it, reading any released format, and summing up its cells."""
