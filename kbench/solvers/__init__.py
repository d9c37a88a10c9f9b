"""Numerical algorithms: arrays in, a named solution out."""
