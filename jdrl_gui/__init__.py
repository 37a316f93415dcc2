"""A desktop workbench for joint distributional reinforcement learning.

`__all__` is the public API, which docs/reference/python.md describes. Submodules are internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.version import __version__

if TYPE_CHECKING:
    from jdrl_gui.api import (
        Checkpoint,
        figure,
        frontier,
        improve,
        load,
        make_env,
        refine,
        resume,
        review,
        solve,
        train,
        versus,
    )
    from jdrl_gui.ui.showing import show

__all__ = [
    "Checkpoint",
    "JdrlError",
    "__version__",
    "figure",
    "frontier",
    "improve",
    "load",
    "make_env",
    "refine",
    "resume",
    "review",
    "show",
    "solve",
    "train",
    "versus",
]


def __getattr__(name: str) -> Any:
    """Import on first use, so that `jdrl --help` does not wait for numpy and scipy."""
    if name not in __all__:
        raise AttributeError(f"module 'jdrl_gui' has no attribute '{name}'")
    return getattr(import_module(".ui.showing" if name == "show" else ".api", __name__), name)


def __dir__() -> list[str]:
    return __all__
