"""Finite environments, each given by a table of outcomes."""
