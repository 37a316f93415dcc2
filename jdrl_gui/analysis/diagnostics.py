"""The versions and devices of this machine, for `jdrl doctor` and the window."""

import platform
from collections.abc import Callable, Iterator
from importlib import metadata
from importlib.util import find_spec

from jdrl_gui.base.errors import JdrlError, describe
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
_EXTRAS = {"mujoco": "mujoco", "Box2D": "box2d", "onnx": "onnx", "onnxruntime": "onnx"}


def diagnostics(try_window: Callable[[], str]) -> Iterator[str]:
    """The lines of the report. `try_window` says whether the window can open."""
    return (f"{name:<20}{finding}" for name, finding in _findings(try_window))


def _findings(try_window: Callable[[], str]) -> Iterator[tuple[str, str]]:
    yield "jdrl", __version__
    yield "Python", f"{platform.python_version()} on {platform.platform()}"
    for package in (*PACKAGES, *_EXTRAS):
        try:
            yield package, metadata.version(package)
        except metadata.PackageNotFoundError:
            extra = f". It comes with jdrl-gui[{_EXTRAS[package]}]" if package in _EXTRAS else ""
            yield package, f"not installed{extra}"
    yield "Devices", _devices()
    yield "Window", try_window()
    if find_spec("mujoco"):
        yield "MuJoCo's frames", _opengl()
    from jdrl_gui.runs.folders import user_runs

    yield "The window's runs", str(user_runs())


def _devices() -> str:
    try:
        from jdrl_gui.agents.deep.autograd.devices import available_devices
    except (ImportError, OSError) as error:
        return f"torch does not load. {describe(error)}"
    return ", ".join(available_devices())


def _opengl() -> str:
    from jdrl_gui.envs.gym.mujoco_setup import opengl_worker

    try:
        worker, backend = opengl_worker()
    except JdrlError as error:
        return f"cannot be drawn. {error}"
    worker.close()
    return f"can be drawn, with {backend}"
