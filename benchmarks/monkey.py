"""Seeded clicks, keys, menus and files in a real window. docs/results.md holds the figures.

xvfb-run -a -s "-screen 0 1920x1200x24" python benchmarks/monkey.py [ACTIONS [FIRST_SEED]] [PATH...]

Each seed is a process of its own, which starts as `jdrl app` does and is closed in mid-work. A
close is timed to the end of that process, and a stall is the time between
two turns of the event loop. It exits 1 if any target is missed.
It opens the examples and a policy with continuous actions, or else keeps returning to each PATH,
which should have such actions.
"""

import faulthandler
import json
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections import Counter
from pathlib import Path

ACTIONS_FOR_A_WINDOW, REST_MS = 500, 20
LONGEST_STALL, LONGEST_CLOSE, HUNG_SECONDS = 0.25, 2.0, 30
TYPED = ["@3", "0", "5", "0.1,0,0,0", "1e9", "-1", "x", "", "0.5", "2000", "cvar < 0", "<b>", "1,2"]
FILES = {
    "mdp.csv": "from,action,p,to,r\na,x,0.5,b,1\na,x,0.5,end,0\na,y,1,b,0\nb,x,1,end,2\n",
    "bad.csv": "state,action\n,\n",
    "bad.jdrl": "not a checkpoint",
    "steer.py": "def policy(seen):\n    return [-0.5 * seen[2] - seen[1]]\n",
}


def play(seed, count, paths):
    from PySide6.QtCore import QPoint, Qt, QTimer
    from PySide6.QtTest import QTest
    from PySide6.QtWidgets import (
        QAbstractButton,
        QAbstractSpinBox,
        QApplication,
        QComboBox,
        QDialog,
        QFileDialog,
        QLineEdit,
        QMenu,
        QSlider,
        QWidget,
    )

    import jdrl_gui
    from jdrl_gui.base import errors
    from jdrl_gui.evaluation import service
    from jdrl_gui.runs import training
    from jdrl_gui.runs.storage.locations import example_names
    from jdrl_gui.ui import launch
    from jdrl_gui.ui.workers import threads, trainer

    rng, examples = random.Random(seed), [f"example:{name}" for name in example_names()]
    found = {"stalls": [], "errors": [], "actions": Counter()}
    last, worked, doing, stacks = time.monotonic(), 0.0, "starting", Counter()
    for name, text in FILES.items():
        Path(name).write_text(text)
    if paths:
        examples = paths
    else:
        jdrl_gui.load("steer:policy", env="Pendulum-v1").save("continuous.jdrl")
        examples.append("continuous.jdrl")

    def described(error):
        if not isinstance(error, errors.JdrlError):
            found["errors"].append(f"{doing}: {''.join(traceback.format_exception(error))}")
        return errors.describe(error)

    for module in (launch, service, threads, trainer, training):
        module.describe = described

    def look_on():
        main = threading.main_thread()
        while not time.sleep(0.03):
            if time.monotonic() - last > 0.1 and (frame := sys._current_frames().get(main.ident)):
                inner = ((x.f_code.co_filename, line) for x, line in traceback.walk_stack(frame))
                own = [f"{Path(name).stem}:{line}" for name, line in inner if "jdrl_gui" in name]
                stacks[" ".join([frame.f_code.co_name, *own[:6]])] += 1

    def turn():
        nonlocal last, worked
        if (gap := time.monotonic() - last) > 0.1:
            found["stalls"].append(
                [
                    round(gap, 3),
                    f"({time.thread_time() - worked:.2f} s busy)",
                    seed,
                    doing,
                    stacks.copy().most_common(2),
                ]
            )
        stacks.clear()
        last, worked = time.monotonic(), time.thread_time()

    def top():
        return QApplication.activePopupWidget() or QApplication.activeModalWidget() or window

    def some(kind):
        shown = [x for x in top().findChildren(kind) if x.isVisible() and x.isEnabled()]
        return rng.choice(shown) if shown else None

    def place():
        own = top()
        return own.windowHandle(), QPoint(rng.randrange(own.width()), rng.randrange(own.height()))

    def commands(menu):
        menu.aboutToShow.emit()
        for action in menu.actions():
            if action.isEnabled() and not action.isSeparator():
                yield from commands(action.menu()) if action.menu() else [action]

    def move():
        QTest.mouseMove(*place())

    def click():
        handle, at = place()
        QTest.mouseClick(handle, Qt.MouseButton.LeftButton, pos=at)

    def drag():
        handle, at = place()
        QTest.mousePress(handle, Qt.MouseButton.LeftButton, pos=at)
        QTest.mouseMove(handle, to := at + QPoint(rng.randint(-90, 90), rng.randint(-90, 90)))
        QTest.mouseRelease(handle, Qt.MouseButton.LeftButton, pos=to)

    def slide():
        if slider := some(QSlider):
            places = [QPoint(rng.randrange(slider.width()), 8) for _ in range(3)]
            QTest.mousePress(slider, Qt.MouseButton.LeftButton, pos=places[0])
            QTest.mouseMove(slider, places[1])
            QTest.mouseRelease(slider, Qt.MouseButton.LeftButton, pos=places[2])

    def spin():
        if box := some(QAbstractSpinBox):
            box.stepBy(rng.choice([-9, 1, 3]))

    def wheel():
        handle, at = place()
        QTest.wheelEvent(handle, at, QPoint(0, rng.choice([-120, 120])))

    def command():
        menu = rng.choice(window.menuBar().actions()[:5]).menu()
        avoided = window.commands.quit, window.commands.trash
        action = rng.choice([x for x in commands(menu) if x not in avoided] or [None])
        return action and (action.trigger(), action.text())[1]

    def button():
        if chosen := some(QAbstractButton):
            words = chosen.text()
            chosen.click()
            return words

    def choose():
        if (box := some(QComboBox)) and box.count():
            box.setCurrentIndex(row := rng.randrange(box.count()))
            words = box.currentText()
            box.activated.emit(row)
            return words

    def type_():
        if line := some(QLineEdit):
            line.selectAll()
            QTest.keyClicks(line, text := rng.choice(TYPED))
            QTest.keyClick(line, Qt.Key.Key_Return)
            return text

    def open_():
        window.open(location := rng.choice([*examples, *FILES, *map(str, Path().glob("*.jdrl"))]))
        return location

    def has_strayed():
        focus = window.pointer.focus
        return focus and not (focus.snapshot.simulator.vector_actions or window.session.busy)

    def go_back():
        window.open(rng.choice(paths))

    def train():
        rng.choice([window.commands.train, window.commands.stop]).trigger()

    def cancel():
        window.status.cancel.click()

    def escape():
        top().close() if isinstance(top(), QMenu) else QTest.keyClick(top(), Qt.Key.Key_Escape)

    def answer():
        dialog = top()
        if dialog.acceptMode() == QFileDialog.AcceptMode.AcceptSave:
            name = f"saved-{rng.randrange(10**9)}.{dialog.defaultSuffix()}"
        else:
            name = str(rng.choice(sorted(x for x in Path().iterdir() if x.is_file())))
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(Path(name).absolute()))
        dialog.accept()
        return name

    usual = {move: 30, click: 14, drag: 4, wheel: 4, command: 26, button: 5, choose: 5, type_: 4}
    usual |= {open_: 2.5, train: 2, cancel: 1, slide: 3}

    def act():
        nonlocal doing
        faulthandler.dump_traceback_later(HUNG_SECONDS, exit=True)
        if sum(found["actions"].values()) == count:
            turn()
            print(json.dumps(found | {"closed": time.time()}), flush=True)
            turns.stop()
            QTimer.singleShot(1000 * HUNG_SECONDS, lambda: os._exit(1))
            faulthandler.dump_traceback_later(LONGEST_CLOSE)
            window.close()
            return
        weights = usual
        if isinstance(top(), QFileDialog):  # in which a stray click could delete or overwrite
            weights = {answer: 2, escape: 1}
        elif isinstance(top(), QDialog):
            weights = {click: 2, button: 2, choose: 1, type_: 1, escape: 2, move: 2}
        elif top() is not window:
            weights = {escape: 1, spin: 1}
        elif paths and has_strayed():
            weights = usual | {go_back: 8}
        [action] = rng.choices(list(weights), list(weights.values()))
        found["actions"][action.__name__] += 1
        doing = action.__name__
        QTimer.singleShot(0, lambda: rest.start(REST_MS))
        doing = f"{action.__name__} {action() or ''}"
        if (focus := window.pointer.focus) is not None:
            doing += (
                f" on {focus.snapshot.setup.settings.env}, {focus.snapshot.setup.settings.agent}"
            )

    def begin():
        nonlocal window, last
        window = next(x for x in QApplication.topLevelWidgets() if isinstance(x, launch.Window))
        last = time.monotonic()
        threading.Thread(target=look_on, daemon=True).start()
        turns.start(5)
        rest.start(REST_MS)

    launch.application()
    window: QWidget = None
    turns, rest = QTimer(), QTimer(singleShot=True)
    turns.timeout.connect(turn)
    rest.timeout.connect(act)
    QTimer.singleShot(0, begin)
    request = {"env_args": {}, "settings": {}}
    launch.launch(examples[seed % len(examples)], request, False, None, 0, trust=True)


def main(paths, total=20_000, first=0):
    stalls, errors, closes, actions = [], [], [], Counter()
    for seed in range(first, first + -(-total // ACTIONS_FOR_A_WINDOW)):
        with tempfile.TemporaryDirectory() as home:
            own = dict.fromkeys(("XDG_CONFIG_HOME", "XDG_DATA_HOME"), f"{home}/home")
            own |= dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"), "1")
            command = [
                sys.executable,
                "-X",
                "faulthandler",
                Path(__file__).absolute(),
                "--play",
                str(seed),
                *paths,
            ]
            with Path(home, "log").open("w+") as log:
                done = subprocess.run(
                    command, cwd=home, env=os.environ | own, stdout=subprocess.PIPE, stderr=log
                )
                ended, said = time.time(), Path(log.name).read_text()
        if done.returncode or "Traceback" in said:
            errors.append(f"Seed {seed} exited with {done.returncode}: {said[-9000:]}")
            print(errors[-1], flush=True)
            continue
        found = json.loads(done.stdout.splitlines()[-1])
        closes.append(ended - found["closed"])
        actions.update(found["actions"])
        stalls += found["stalls"]
        errors += found["errors"]
        print(*found["errors"], f"Seed {seed} closed in {closes[-1]:.2f} s", sep="\n", flush=True)
        if closes[-1] > LONGEST_CLOSE:
            print(said.partition("Timeout (")[2], flush=True)
        for stall in (each for each in found["stalls"] if each[0] > LONGEST_STALL):
            print("   ", *stall, flush=True)
    long = [each[0] for each in stalls if each[0] > LONGEST_STALL]
    print(f"{actions.total():,} actions: {dict(actions.most_common())}")
    print(
        f"{len(errors)} exceptions. {len(stalls)} stalls over 100 ms, {len(long)} over 250 ms, "
        f"and the longest {1000 * max(stalls, default=[0])[0]:.0f} ms. "
        f"The slowest of {len(closes)} closes took {max(closes, default=0):.2f} s."
    )
    sys.exit(bool(errors or long or max(closes) > LONGEST_CLOSE))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--play"]:
        play(int(sys.argv[2]), ACTIONS_FOR_A_WINDOW, sys.argv[3:])
    else:
        given = [str(Path(each).absolute()) for each in sys.argv[1:] if not each.isdigit()]
        main(given, *(int(each) for each in sys.argv[1:] if each.isdigit()))
