"""What stored results mean: intervals, significance tests, and checks on a run."""
