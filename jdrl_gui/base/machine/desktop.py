"""Adds jdrl to a Linux desktop's menu, for this user, and makes it open .jdrl files."""

import re
import shutil
import subprocess
import sys

import platformdirs

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.files import RESOURCES, explained, write_atomically

_FILES = {
    "applications/jdrl.desktop": "desktop/jdrl.desktop",
    "mime/packages/jdrl.xml": "desktop/jdrl.xml",
    "icons/hicolor/scalable/apps/jdrl.svg": "icons/jdrl.svg",
}
_INDEXERS = {"update-mime-database": "mime", "update-desktop-database": "applications"}


def install_desktop(remove: bool) -> list[str]:
    """Returns a line about each file that it changed."""
    if sys.platform != "linux":
        raise JdrlError("The desktop entry is for Linux only.")
    home = platformdirs.user_data_path()
    for place, source in _FILES.items():
        if remove:
            with explained("remove", home / place):
                (home / place).unlink(missing_ok=True)
        else:
            text = (RESOURCES / source).read_text(encoding="utf-8")
            write_atomically(home / place, text.replace("Exec=jdrl", f"Exec={_program()}").encode())
    for indexer, folder in _INDEXERS.items():
        if shutil.which(indexer):
            subprocess.run([indexer, home / folder], capture_output=True, check=False)
    return [f"{'Removed' if remove else 'Wrote'} {home / place}" for place in _FILES]


def _program() -> str:
    """Escaped once as an argument and once as a string, as the specification asks."""
    path = re.sub(r'["`$\\]', r"\\\g<0>", sys.executable).replace("\\", "\\\\").replace("%", "%%")
    return f'"{path}"' if getattr(sys, "frozen", False) else f'"{path}" -m jdrl_gui'
