"""Garbage collection that stays on the window's thread, and does not make it stutter."""

import gc
import sys

from pyqtgraph.util.garbage_collector import GarbageCollector


class MainThreadGarbageCollector(GarbageCollector):  # type: ignore[misc]
    """Python's own collector could free Qt objects on the training thread."""

    def __init__(self) -> None:
        super().__init__(interval=2.0)
        self._modules = 0

    def check(self) -> None:
        # Libraries live for good, and looking through torch's objects alone takes several frames.
        if len(sys.modules) > self._modules + 100:
            self._modules = len(sys.modules)
            gc.freeze()
        else:
            gc.collect()
