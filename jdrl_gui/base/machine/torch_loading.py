"""torch's library takes half a second to load, and an import would hold the GIL throughout."""

import ctypes
import os
import sys
from importlib.util import find_spec
from pathlib import Path


def preload_torch() -> None:
    """A call through ctypes lets the window go on. Any failure is left for the import to report."""
    if sys.platform == "linux" and "torch" not in sys.modules:
        spec, libc = find_spec("torch"), ctypes.CDLL(None)
        if spec and spec.origin and hasattr(libc, "dlopen"):
            folder = Path(spec.origin).with_name("lib")
            libc.dlopen(bytes(folder / "libtorch_global_deps.so"), os.RTLD_NOW | os.RTLD_GLOBAL)
            libc.dlopen(bytes(folder / "libtorch_cpu.so"), os.RTLD_NOW)
