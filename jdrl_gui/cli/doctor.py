"""What this machine can do."""

import platform
import subprocess
import sys
from collections.abc import Iterator
from importlib import metadata

from jdrl_gui.base.errors import describe
from jdrl_gui.base.version import __version__

_PACKAGES = (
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
    for package in _PACKAGES:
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
        from jdrl_gui.agents.devices import available_devices
    except (ImportError, OSError) as error:
        return f"torch does not load. {describe(error)}"
    return ", ".join(available_devices())


def _window() -> str:
    """Asked of another process, because Qt aborts the one in which it fails."""
    command = [sys.executable, "-m", "jdrl_gui.ui.display"]
    try:
        probe = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    except subprocess.TimeoutExpired:
        return "Qt did not answer within a minute."
    return probe.stdout.strip() or probe.stderr.strip()
