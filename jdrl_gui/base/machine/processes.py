"""Processes that each hold objects of their own, and call functions on them when asked.

The standard pools cannot send a job to the process that holds its object. Those of multiprocessing
also run the user's main script again, which few scripts are written to bear.
"""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import sysconfig
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
import psutil

from jdrl_gui.base.errors import JdrlError, WorkerDied, describe
from jdrl_gui.base.machine import hangs
from jdrl_gui.base.messages import show_warnings_as_messages

_BEAT_SECONDS = 0.2
_PIPE_BYTES = 1 << 20  # so that sending to one worker does not hold up the next


class Call(NamedTuple):
    """`function(held, *arguments)`. The object with that number is made when first called for."""

    number: int
    function: Callable[..., Any]
    arguments: tuple[Any, ...]


class CallFailed(JdrlError):
    pass


def usable_cores() -> int:
    """A cluster's job may have only some of the machine's."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def recipe_for(make: Callable[[], object]) -> bytes:
    """The user's own modules go as they are in memory, which their files may no longer match."""
    own = [module for module in list(sys.modules.values()) if _is_users(module)]
    try:
        for module in own:
            cloudpickle.register_pickle_by_value(module)
        return bytes(cloudpickle.dumps(make))
    finally:
        for module in own:
            with suppress(ValueError):  # one that has two names
                cloudpickle.unregister_pickle_by_value(module)


class Worker:
    """One thread at a time sends it calls, and then receives their results."""

    def __init__(
        self, recipe: bytes, variables: dict[str, str] | None = None, draws: bool = False
    ) -> None:
        """`variables` are added to its environment.

        One that `draws` is waited for, so it keeps our priority. Its driver's output is discarded.
        """
        program = [] if getattr(sys, "frozen", False) else ["-P", "-m", "jdrl_gui"]
        threads = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"), "1")
        folders = [*map(os.path.abspath, sys.path), str(Path(__file__).parents[3])]
        self._process = subprocess.Popen(
            [sys.executable, *program, "--worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL if draws else None,
            env=os.environ | threads | {"PYTHONPATH": os.pathsep.join(folders)} | (variables or {}),
            **_apart(),
        )
        if sys.platform == "linux":
            import fcntl

            for pipe in filter(None, (self._process.stdin, self._process.stdout)):
                with suppress(OSError):  # a user's pipes have a quota, which 32 workers fill
                    fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        self._preamble = pickle.dumps((os.getpid(), recipe, draws))
        atexit.register(self.close)

    def send(self, calls: Sequence[Call]) -> None:
        assert self._process.stdin
        message, self._preamble = self._preamble + pickle.dumps(calls), b""
        with suppress(OSError):  # if it has died, that shows in `receive`
            self._process.stdin.write(message)
            self._process.stdin.flush()

    def receive(self, name: str) -> list[Any]:
        """`name` is what has stopped responding, if the worker falls silent."""
        assert self._process.stdout
        results: list[Any] | str | None = None
        try:
            while results is None:  # None is a heartbeat: the worker is still busy
                with hangs.Call(name, self.kill):
                    results = pickle.load(self._process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            code = self.close(patience=1.0)
            how = f"exit code {code}" if code >= 0 else signal.Signals(-code).name
            raise WorkerDied(f"A worker process died, with {how}.") from None
        if isinstance(results, str):
            raise CallFailed(results)
        return results

    @property
    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def kill(self) -> None:
        """From any thread. A `receive` that is waiting then raises `WorkerDied`."""
        self._process.kill()

    def close(self, patience: float = 0.0) -> int:
        """Gives its exit code."""
        atexit.unregister(self.close)
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(patience)
        self._process.kill()
        with suppress(OSError):
            self._process.__exit__(None, None, None)  # which closes the pipes
        return self._process.wait()


def serve() -> None:
    """The worker's main loop. It ends with the program that started it, even during a call."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that an environment may print
    if getattr(sys, "frozen", False):  # which ignores the variable
        sys.path += os.environ["PYTHONPATH"].split(os.pathsep)
    for number in (signal.SIGINT, signal.SIGTERM):  # a scheduler sends these to a whole job
        signal.signal(number, signal.SIG_IGN)
    show_warnings_as_messages()
    busy, sending = threading.Event(), threading.Lock()

    def send(message: bytes) -> None:
        with sending:
            replies.write(message)
            replies.flush()

    def beat() -> None:
        """Send a heartbeat, so that many short steps are not mistaken for one that hangs."""
        with suppress(OSError):
            while busy.wait():
                time.sleep(_BEAT_SECONDS)
                call = hangs.longest_call()
                if busy.is_set() and not (call and call.seconds > 2 * _BEAT_SECONDS):
                    send(pickle.dumps(None))

    with suppress(EOFError, OSError, pickle.UnpicklingError):
        parent, recipe, draws = pickle.load(requests)
        if sys.platform != "win32" and not draws:
            os.nice(5)  # the window and the thread that feeds the workers come first
        threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
        threading.Thread(target=beat, daemon=True).start()
        held: defaultdict[int, object] = defaultdict(lambda: pickle.loads(recipe)())
        while True:
            calls = pickle.load(requests)
            busy.set()
            try:
                reply = pickle.dumps([call(held[number], *given) for number, call, given in calls])
            except Exception as error:
                reply = pickle.dumps(describe(error))
            busy.clear()
            send(reply)
    os._exit(0)


def _apart() -> dict[str, Any]:
    """Ctrl-C is for the run, which must still save. Windows ignores `process_group`."""
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.BELOW_NORMAL_PRIORITY_CLASS
        return {"creationflags": flags}
    return {"process_group": 0}


def _end_with(parent: int) -> None:
    with suppress(psutil.Error):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    os._exit(0)


def _is_users(module: object) -> bool:
    members = getattr(module, "__dict__", {})
    if not isinstance(file := members.get("__file__"), str):
        return False
    return sys.modules.get(members.get("__name__", "")) is module and _is_users_file(file)


@cache  # as each new candidate action asks about thousands
def _is_users_file(file: str) -> bool:
    installed = {"site-packages", "dist-packages"} & set(Path(file).parts)
    library = getattr(sys, "_MEIPASS", None) or sysconfig.get_path("stdlib")  # a bundle has its own
    ours = file.startswith((library, str(Path(__file__).parents[2])))
    return Path(file).is_absolute() and not (installed or ours)
