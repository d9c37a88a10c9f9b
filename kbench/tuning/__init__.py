"""From training rows to a fitted pipeline: geometry, search, calibration and the decision rule."""
