"""Refine: fits a frozen policy's joint return distribution to paired rollouts."""
