"""What stored results mean: summaries, significance tests, and checks on a run."""
