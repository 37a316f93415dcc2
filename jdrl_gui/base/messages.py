"""Warnings as the user reads them in a terminal."""

import re
import warnings

_GYMNASIUMS_MARKS = re.compile(r"\x1b\[\d+m(WARN: )?")


def show_warnings_as_messages() -> None:
    """For jdrl's own processes: without Python's file, line, category and source text."""
    warnings.formatwarning = _message  # type: ignore[assignment]


def _message(message: object, *_: object) -> str:
    return f"Warning: {_GYMNASIUMS_MARKS.sub('', str(message))}\n"
