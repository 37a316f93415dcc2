"""`jdrl_gui.show`, which is apart from the rest of the API since it needs the window."""

import sys

from jdrl_gui.api import Checkpoint, load
from jdrl_gui.ui.display import require_display


def show(checkpoint: Checkpoint | str) -> None:
    """Open the window on a checkpoint.

    It returns when the window closes, or at once under IPython's `%gui qt`.

    Args:
        checkpoint: A `Checkpoint`, or a path that `load` accepts.
    """
    checkpoint = checkpoint if isinstance(checkpoint, Checkpoint) else load(checkpoint)
    require_display()
    from jdrl_gui.ui import launch  # only now, as Qt would end a program that has no display

    ipython = sys.modules.get("IPython")
    loop = getattr(ipython and ipython.get_ipython(), "active_eventloop", None)
    launch.show(checkpoint._snapshot, block=not str(loop).startswith("qt"))
