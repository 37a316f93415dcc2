"""Environments that hang or warn once a file in the current folder tells them to."""

import sys
import threading
import time
import warnings
from pathlib import Path

from tests.own_tasks import Stall


def in_worker():
    return "--worker" in sys.argv


class Troubled(Stall):
    def demand(self):
        trouble = Path("trouble").read_text() if Path("trouble").exists() else ""
        if trouble in ("sleep", "lock", "loop"):
            Path("hanging").touch()
        if trouble == "sleep":
            time.sleep(1000)
        if trouble == "lock":
            with (lock := threading.Lock()), lock:
                pass
        while trouble == "loop":
            pass
        if trouble == "slow" and in_worker():
            time.sleep(0.05)
        if trouble == "warn":
            warnings.warn("The oven is cold.", stacklevel=1)
        return super().demand()
