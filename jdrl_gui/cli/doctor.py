"""`jdrl doctor`'s test of whether the window can open."""

import threading
import time

from jdrl_gui.base.errors import WorkerDied
from jdrl_gui.base.machine.processes import Call, Worker, recipe_for

_PATIENCE_SECONDS = 60


def try_window() -> str:
    """Another process tries, because Qt aborts the one in which it fails."""
    worker, started = Worker(recipe_for(object)), time.monotonic()
    (timer := threading.Timer(_PATIENCE_SECONDS, worker.kill)).start()
    try:
        worker.send([Call(0, _probe, ())])
        return str(worker.receive("Qt")[0])
    except WorkerDied:
        if time.monotonic() - started >= _PATIENCE_SECONDS:
            return "Qt did not answer within a minute."
        return "Qt stopped as it started, with the message above."
    finally:
        timer.cancel()
        worker.close()


def _probe(_: object) -> str:
    from jdrl_gui.ui.display import probe

    return probe()
