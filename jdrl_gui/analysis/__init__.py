"""Rollouts, and the plot-ready data that the screen and the exporter share."""
