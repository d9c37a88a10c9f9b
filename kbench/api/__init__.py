"""kbench from Python: running an experiment, reading a run, and tuning as an estimator."""
