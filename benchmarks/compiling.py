"""The time that compiling takes, and the wait after a click on Start training.

    python benchmarks/compiling.py [OTHER_CHECKOUT] [--repeats N] [--only compile|click]

Compile time is the CPU time of a short default run with an empty cache, less that of the same run
with a full one. The checkouts take turns, each from a fresh copy. The click comes 3 s after the
window opens, once `jdrl compile` has finished. It is timed to the first view of the run, and to the
first view of something learned.
"""

import argparse
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
CLICK_MS = 3000


def seconds_of(command, **options):
    """CPU time."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, *command], check=True, capture_output=True, **options)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def compile_seconds(checkout, request):
    with tempfile.TemporaryDirectory() as home:
        for name in ("jdrl_gui", "resources"):
            ignore = shutil.ignore_patterns("__pycache__")
            shutil.copytree(checkout / name, Path(home, name), ignore=ignore)
        own = {"cwd": home, "env": os.environ | {"PYTHONPATH": home, "NUMBA_CACHE_DIR": home}}
        seconds_of(["-m", "compileall", "-q", "jdrl_gui"], **own)  # as pip does
        flags = [f"--{name}={value}" for name, value in (request | {"steps": 4000}).items()]
        train = ["-m", "jdrl_gui", "train", *flags, "--out"]
        return seconds_of([*train, "first"], **own) - seconds_of([*train, "second"], **own)


def click():
    """Open the window as the command does, and print the times as JSON."""
    from PySide6.QtCore import QTimer

    from jdrl_gui.cli import main
    from jdrl_gui.ui.launch import application
    from jdrl_gui.ui.window import Window

    app, times = application(), {}

    def start():
        [window] = (each for each in app.topLevelWidgets() if isinstance(each, Window))
        started = time.perf_counter(), time.process_time()

        def note(name):
            window.repaint()
            times.setdefault(
                name, (time.perf_counter() - started[0], time.process_time() - started[1])
            )

        def look(focus):
            if "first view" not in times:
                note("first view")
            if "first learning" not in times and "moment_loss" in focus.snapshot.curves:
                note("first learning")
                print(json.dumps(times), flush=True)
                os._exit(0)

        window.pointer.changed.connect(look)
        window.commands.train.trigger()

    QTimer.singleShot(0, lambda: QTimer.singleShot(CLICK_MS, start))
    sys.argv = ["jdrl"]
    main()


def click_seconds():
    with tempfile.TemporaryDirectory() as home:
        own = {"XDG_CONFIG_HOME": home, "XDG_DATA_HOME": home, "OPENBLAS_NUM_THREADS": "1"}
        variables = {"QT_QPA_PLATFORM": "offscreen"} | os.environ | own
        command = [sys.executable, "-c", "import compiling; compiling.click()"]
        return json.loads(subprocess.check_output(command, cwd=HERE, env=variables))


def main():
    from jdrl_gui.ui.state.draft import FIRST_RUN

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, nargs="?")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", choices=["compile", "click"])
    arguments = parser.parse_args()
    if arguments.other and not (arguments.other / "jdrl_gui").is_dir():
        parser.error(f"{arguments.other} is not a checkout of jdrl.")
    for _ in range(arguments.repeats if arguments.only != "click" else 0):
        this = compile_seconds(HERE.parent, FIRST_RUN)
        line = f"Compiling: {this:.1f} s of CPU time"
        if arguments.other:
            other = compile_seconds(arguments.other, FIRST_RUN)
            line += f", against {other:.1f} s in the other checkout, a ratio of {this / other:.2f}"
        print(line, flush=True)
    if arguments.only != "compile":
        seconds_of(["-m", "jdrl_gui", "compile"])
        for _ in range(arguments.repeats):
            found = click_seconds().items()
            parts = (f"{name} {wall:.1f} s ({cpu:.1f} s of CPU)" for name, (wall, cpu) in found)
            print(f"After the click: {', '.join(parts)}", flush=True)


if __name__ == "__main__":
    main()
