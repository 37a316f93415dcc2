"""Keeps MuJoCo quiet, and finds it an OpenGL context in a process of its own."""

import importlib
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.machine.processes import Call, Worker, recipe_for
from jdrl_gui.envs.gym.mujoco_data import is_mujoco_data

_ADVICE = (
    " On Debian or Ubuntu, install libegl1 and libgl1-mesa-dri, or else libosmesa6."
    if sys.platform == "linux"
    else ""
)
_BACKENDS = ["egl", "osmesa", "glfw"] if sys.platform == "linux" else ["glfw"]
_SHADOW_PIXELS = 1024


def silence_mujoco(creator: object) -> None:
    """Before `creator` makes an environment. MuJoCo would print warnings, and log them to a file.

    A user's own code may import it only then.
    """
    if "mujoco" in sys.modules or not getattr(creator, "__module__", "").startswith("gymnasium."):
        with suppress(Exception):  # whatever needs it will say what is wrong
            mujoco = importlib.import_module("mujoco")
            if mujoco.get_mju_user_warning() is None:
                mujoco.set_mju_user_warning(lambda _: None)


def simulated_parts(layers: Iterable[object]) -> Iterator[Any]:
    """The layers that hold an `MjData`, and any such environment that is an attribute of one."""
    for layer in layers:
        for part in (layer, *vars(layer).values()):
            members = getattr(part, "__dict__", {})
            if is_mujoco_data(members.get("data")) and "mujoco_renderer" in members:
                yield part


def opengl_worker() -> tuple[Worker, str]:
    """A process in which MuJoCo can draw, and the name of its OpenGL backend. It holds lists.

    MuJoCo picks that once, as it is imported, and a driver that fails may end the process.
    """
    backends = list(dict.fromkeys(filter(None, [os.environ.get("MUJOCO_GL"), *_BACKENDS])))
    for backend in backends:
        variables = {"MUJOCO_GL": backend, "PYOPENGL_PLATFORM": ""}
        worker = Worker(recipe_for(list), variables, draws=True)
        with suppress(JdrlError):
            worker.send([Call(0, _open_a_context, ())])
            worker.receive("OpenGL")
            return worker, backend
        worker.close()
    raise JdrlError(
        f"MuJoCo found no working OpenGL backend. It tried {', '.join(backends)}.{_ADVICE}"
    )


def _open_a_context(_: object) -> None:
    import mujoco

    model = mujoco.MjModel.from_xml_string("<mujoco/>")
    model.vis.quality.shadowsize = 0
    mujoco.Renderer(model, 8, 8).close()


def prepare_to_draw(part: Any) -> None:
    """For an environment that has just been reset, and is kept for drawing alone."""
    import mujoco

    # Without a GPU, this draws three times as fast.
    quality, renderer = part.model.vis.quality, part.mujoco_renderer
    quality.shadowsize, quality.offsamples = min(quality.shadowsize, _SHADOW_PIXELS), 0
    if renderer.camera_id == -1:  # a free camera, from whose view a robot soon walks away
        renderer.camera_id = mujoco.mj_name2id(part.model, mujoco.mjtObj.mjOBJ_CAMERA, "track")
    if renderer.camera_id == -1:  # it is aimed at the first state that it draws
        renderer.render("rgb_array")


def take_context(part: Any) -> None:
    """Each instance has an OpenGL context, and Gymnasium draws in whichever was used last."""
    if viewer := part.mujoco_renderer.viewer:
        viewer.make_context_current()
