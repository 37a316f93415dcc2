"""Keeps compiled code on disk, as one zip for each hash of all that went into it.

numba's own cache overlooks changes in other files, and trusts files that a failed write or another
process has left inconsistent. So numba is only ever given a private, temporary copy of one entry.
An entry is written atomically, and the zip's checksums show any damage.
"""

import os
import shutil
import time
import zipfile
from contextlib import suppress
from pathlib import Path

import platformdirs

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.files import replacing

_KEPT_SECONDS = 30 * 24 * 3600  # since an entry was last used


def restore(key: str, folder: Path) -> bool:
    """Fills the empty `folder` from an entry, and says whether there was a sound one."""
    try:
        with zipfile.ZipFile(_entry(key)) as archive:
            archive.extractall(folder)
    except Exception:  # damage can raise almost anything
        shutil.rmtree(folder, ignore_errors=True)
        return False
    with suppress(OSError):
        os.utime(_entry(key))
    return True


def keep(key: str, folder: Path) -> None:
    """Stores the files in `folder` if it can, and deletes the entries that are no longer used."""
    with suppress(OSError):
        for old in _entry(key).parent.iterdir():
            if old.stat().st_mtime < time.time() - _KEPT_SECONDS:
                old.unlink()
    with (
        suppress(JdrlError),
        replacing(_entry(key)) as partial,
        zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        for file in folder.iterdir():
            archive.write(file, file.name)


def _entry(key: str) -> Path:
    home = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_path("jdrl", False)
    return Path(home, "jdrl-compiled", f"{key}.zip")
