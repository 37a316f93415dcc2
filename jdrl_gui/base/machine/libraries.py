"""Loads the slow libraries in a worker, so that the window does not stop for them."""

import ctypes
import os
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path


def preload_torch() -> None:
    """An import would hold the GIL for half a second. Any failure is left for it to report."""
    if sys.platform == "linux" and "torch" not in sys.modules:
        spec, libc = find_spec("torch"), ctypes.CDLL(None)
        if spec and spec.origin and hasattr(libc, "dlopen"):
            folder = Path(spec.origin).with_name("lib")
            libc.dlopen(bytes(folder / "libtorch_global_deps.so"), os.RTLD_NOW | os.RTLD_GLOBAL)
            libc.dlopen(bytes(folder / "libtorch_cpu.so"), os.RTLD_NOW)


def preload_for_views() -> list[object]:
    names = "scipy.special", "scipy.stats", "scipy.ndimage", "scipy.sparse.linalg", "contourpy"
    return [import_module(name) for name in names]
