"""The folder that holds compiled code. This module does not import numba, which is slow to load."""

import hashlib
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

import platformdirs

_KEPT_SECONDS = 30 * 24 * 3600  # since a folder was last used


def cache_folder() -> Path:
    home = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_path("jdrl", False)
    return Path(home, "jdrl-compiled")


def delete_unused() -> None:
    with suppress(OSError):
        for folder in cache_folder().iterdir():
            if folder.stat().st_mtime < time.time() - _KEPT_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)


def short_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]
