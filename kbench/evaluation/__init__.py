"""Tuning, fitting, calibrating and scoring one method on one split."""
