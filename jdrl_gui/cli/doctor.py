"""What this machine can do."""

import multiprocessing
import platform
from collections.abc import Iterator
from importlib import metadata
from multiprocessing.connection import Connection
from typing import Any

from jdrl_gui.base.errors import describe
from jdrl_gui.base.version import __version__

PACKAGES = (
    "numpy",
    "scipy",
    "torch",
    "gymnasium",
    "ale-py",
    "PySide6-Essentials",
    "pyqtgraph",
    "matplotlib",
)


def findings() -> Iterator[tuple[str, str]]:
    yield "jdrl", __version__
    yield "Python", f"{platform.python_version()} on {platform.platform()}"
    for package in PACKAGES:
        try:
            yield package, metadata.version(package)
        except metadata.PackageNotFoundError:
            yield package, "not installed"
    yield "Devices", _devices()
    yield "Window", _window()
    from jdrl_gui.runs.folders import user_runs

    yield "The window's runs", str(user_runs())


def _devices() -> str:
    try:
        from jdrl_gui.agents.deep.autograd.devices import available_devices
    except (ImportError, OSError) as error:
        return f"torch does not load. {describe(error)}"
    return ", ".join(available_devices())


def _window() -> str:
    """Asked of another process, because Qt aborts the one in which it fails."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe(duplex=False)
    process = context.Process(target=_answer, args=(theirs,))
    process.start()
    theirs.close()
    try:
        return str(ours.recv()) if ours.poll(60) else "Qt did not answer within a minute."
    except EOFError:
        return "Qt stopped as it started, with the message above."
    finally:
        process.kill()
        process.join()


def _answer(pipe: "Connection[Any, Any]") -> None:
    from jdrl_gui.ui.display import probe

    pipe.send(probe())
