"""Calibration, comparisons, surveys and reviews, as numbers."""
