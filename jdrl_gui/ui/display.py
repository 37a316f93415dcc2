"""Finds out whether a window can open before Qt tries: Qt aborts, and blames the wrong library."""

import ctypes
import importlib
import importlib.util
import os
import sys
from contextlib import suppress
from pathlib import Path

from jdrl_gui.base.errors import JdrlError

_INSTALL = (
    "On Debian and Ubuntu, `python3 packaging/bootstrap.py run` installs Qt's system libraries, "
    "or prints the line that does."
)
_WITHOUT_DISPLAY = (
    "Start jdrl from a desktop, or through `ssh -X`. The other commands need no display, and "
    "QT_QPA_PLATFORM=offscreen is enough for `jdrl app --screenshot`."
)


def require_display() -> None:
    if sys.platform == "win32":
        _load_torchs_runtime()
    try:
        widgets = importlib.import_module("PySide6.QtWidgets")
    except ImportError as error:
        raise JdrlError(f"Qt cannot load: {error}. {_INSTALL}") from None
    chosen = os.environ.get("QT_QPA_PLATFORM") or ("WAYLAND_DISPLAY" in os.environ and "wayland")
    if sys.platform != "linux" or (chosen or "xcb") != "xcb":
        return
    display = os.environ.get("DISPLAY")
    if not display:
        raise JdrlError(f"There is no display: DISPLAY is not set. {_WITHOUT_DISPLAY}")
    plugin = Path(str(widgets.__file__)).parent / "Qt/plugins/platforms/libqxcb.so"
    try:
        if plugin.exists():
            ctypes.CDLL(str(plugin))
        xcb = ctypes.CDLL("libxcb.so.1")
    except OSError as error:
        raise JdrlError(f"Qt cannot use X11: {error}. {_INSTALL}") from None
    xcb.xcb_connect.restype = ctypes.c_void_p
    connection = ctypes.c_void_p(xcb.xcb_connect(None, None))
    refused = xcb.xcb_connection_has_error(connection)
    xcb.xcb_disconnect(connection)
    if refused:
        raise JdrlError(f"The display {display} does not answer. {_WITHOUT_DISPLAY}")


def _load_torchs_runtime() -> None:
    """On Windows torch is reported to fail if Qt loads first. Its core library is quick to load."""
    if (spec := importlib.util.find_spec("torch")) and spec.origin:
        with suppress(OSError):
            ctypes.CDLL(str(Path(spec.origin).parent / "lib" / "c10.dll"))


def probe() -> str:
    try:
        require_display()
    except JdrlError as error:
        return str(error)
    from jdrl_gui.ui.launch import application

    return f"can open, on Qt's {application().platformName()} platform"
