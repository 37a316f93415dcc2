"""Warnings and commands as the user reads them in a terminal."""

import re
import shlex
import subprocess
import sys
import warnings
from collections.abc import Iterable

_GYMNASIUMS_MARKS = re.compile(r"\x1b\[\d+m(WARN: )?")


def command_line(words: Iterable[object]) -> str:
    """A command for the user to paste into a shell."""
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return join([str(word) for word in words])


def show_warnings_as_messages() -> None:
    """For jdrl's own processes: without Python's file, line, category and source text."""
    warnings.formatwarning = _message  # type: ignore[assignment]


def _message(message: object, *_: object) -> str:
    return f"Warning: {_GYMNASIUMS_MARKS.sub('', str(message))}\n"
