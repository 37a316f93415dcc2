"""Exports, drawn with matplotlib."""
