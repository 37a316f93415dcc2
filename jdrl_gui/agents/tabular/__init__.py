"""Agents that keep a number for each pair of a finite environment's states."""
