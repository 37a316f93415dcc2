"""Standard output carries only a command's results. Everything else goes to standard error."""

import atexit
import codecs
import ctypes
import io
import json
import os
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import partial
from typing import TextIO

from jdrl_gui.base.compile_progress import PROGRESS
from jdrl_gui.base.machine import hangs
from jdrl_gui.base.waiting import watched

PATIENCE_SECONDS = 1.5
_REDRAW_SECONDS, _LOG_SECONDS = 0.2, 5.0
_BAR_WIDTH = 10
_PLAIN = {"−": "-", "–": "-", "×": "x", "·": "|", "…": "...", "±": "+/-", "≈": "~", "⚠": "!"}
_PLAIN |= {"α": "alpha", "γ": "gamma", "κ": "kappa", "λ": "lambda", "ρ": "rho", "σ": "sigma"}


class _Output:
    def __init__(self) -> None:
        self.results: TextIO = sys.stdout
        self.news: tuple[str, float | None] = "Working", None
        self.resting = threading.Event()
        self._lock, self._drawn = threading.RLock(), 0
        self._started = time.monotonic()
        self._due = self._started + PATIENCE_SECONDS

    def write(self, text: str, stream: TextIO) -> None:
        with self._lock:
            self._draw("")
            print(text, file=stream, flush=True)

    def warn(self, usual: Callable[..., None], *warning: object) -> None:
        with self._lock:
            self._draw("")
            usual(*warning)

    def show_life(self) -> None:
        """Show progress from a separate thread, so that no slow import or step can block it."""
        while not self.resting.wait(_REDRAW_SECONDS / 2):
            with self._lock:
                if (now := time.monotonic()) < self._due or self.resting.is_set():
                    continue
                (text, fraction), live = self.news, sys.stderr.isatty()
                if compiling := PROGRESS.status:
                    text, fraction = str(compiling), compiling.fraction
                if silence := hangs.notice():
                    text, fraction = silence, None
                self._due = now + (_REDRAW_SECONDS if live else _LOG_SECONDS)
                line = f"[{now - self._started:,.0f} s] {text}"
                if not live:
                    self.write(line, sys.stderr)
                elif fraction is None:
                    self._draw(line)
                else:
                    self._draw(f"{'#' * round(_BAR_WIDTH * fraction):.<{_BAR_WIDTH}} {text}")

    def rest(self) -> None:
        with self._lock:
            self.resting.set()
            self._draw("")

    def _draw(self, line: str) -> None:
        """Draw a line over the previous one."""
        if line or self._drawn:
            line = line[: (os.get_terminal_size(sys.stderr.fileno()).columns or 80) - 1]
            print(f"{line:<{self._drawn}}", end="\r", file=sys.stderr, flush=True)
            self._drawn = len(line)


_output = _Output()


def result(text: str = "") -> None:
    _output.write(text, _output.results)


def json_result(report: object) -> None:
    result(json.dumps(report, allow_nan=False))


def remark(text: str) -> None:
    _output.write(text, sys.stderr)


def stop_showing_life() -> None:
    _output.rest()


def result_width() -> int | None:
    """Return the terminal's width, or None for a pipe or a file."""
    stream = _output.results
    return (os.get_terminal_size(stream.fileno()).columns or None) if stream.isatty() else None


@contextmanager
def command_output(to_the_end: bool = False) -> Iterator[None]:
    """`to_the_end` also diverts what is printed as the program exits."""
    global _output
    _output = own = _Output()
    clock = threading.Thread(target=own.show_life, daemon=True)
    clock.start()
    usual = warnings.showwarning
    warnings.showwarning = partial(own.warn, usual)
    try:
        with (
            _descriptor_diverted(own, to_the_end),
            redirect_stdout(sys.stderr),
            watched(say=lambda *news: setattr(own, "news", news)),
        ):
            yield
    finally:
        warnings.showwarning = usual
        own.rest()
        clock.join()


@contextmanager
def _descriptor_diverted(own: _Output, to_the_end: bool) -> Iterator[None]:
    """Divert the file descriptor too, for C code and child processes."""
    if not (sys.stderr and (out := sys.__stdout__) and sys.stdout is out):
        yield
        return
    out.flush()
    with os.fdopen(os.dup(1), "w", -1, out.encoding, out.errors) as own.results:
        os.dup2(2, 1)
        try:
            yield
        finally:
            out.flush()
            ctypes.CDLL("ucrtbase" if os.name == "nt" else None).fflush(None)
            os.dup2(own.results.fileno(), 1)
            if to_the_end:
                atexit.register(os.dup2, 2, 1)


def spell_out_what_cannot_be_encoded() -> None:
    """Windows redirects in cp1252, which has no γ, and no minus sign."""
    codecs.register_error("jdrl", _spelled_out)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="jdrl")


def _spelled_out(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    letter = error.object[error.start]
    plain = " " if letter.isspace() else _PLAIN.get(letter)
    return plain or letter.encode("ascii", "backslashreplace").decode(), error.start + 1
