"""What this machine can do."""

import platform
import threading
import time
from collections.abc import Iterator
from importlib import metadata
from importlib.util import find_spec

from jdrl_gui.base.errors import JdrlError, WorkerDied, describe
from jdrl_gui.base.version import __version__

_PATIENCE_SECONDS = 60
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


def findings() -> Iterator[tuple[str, str]]:
    yield "jdrl", __version__
    yield "Python", f"{platform.python_version()} on {platform.platform()}"
    for package in (*PACKAGES, *_EXTRAS):
        try:
            yield package, metadata.version(package)
        except metadata.PackageNotFoundError:
            extra = f". It comes with jdrl-gui[{_EXTRAS[package]}]" if package in _EXTRAS else ""
            yield package, f"not installed{extra}"
    yield "Devices", _devices()
    yield "Window", _window()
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


def _window() -> str:
    """Asked of another process, because Qt aborts the one in which it fails."""
    from jdrl_gui.base.machine.processes import Call, Worker, recipe_for

    worker, started = Worker(recipe_for(object)), time.monotonic()
    (timer := threading.Timer(_PATIENCE_SECONDS, worker.kill)).start()
    try:
        worker.send([Call(0, _probe, ())])
        return str(worker.receive("Qt")[0])
    except WorkerDied:
        if time.monotonic() - started >= _PATIENCE_SECONDS:
            return "Qt did not answer within a minute."
        return "Qt stopped as it started, with the message above."
    finally:
        timer.cancel()
        worker.close()


def _probe(_: object) -> str:
    from jdrl_gui.ui.display import probe

    return probe()
