"""Measurements behind docs/performance.md. Run them on an idle machine."""
