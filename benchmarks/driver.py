"""A window for the benchmarks to drive, with its runs and preferences in a temporary folder."""

import os
import tempfile
import time

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):  # as the jdrl command does
    os.environ.setdefault(name, "1")
_home = tempfile.TemporaryDirectory()
os.environ["XDG_CONFIG_HOME"] = os.environ["XDG_DATA_HOME"] = _home.name

import numpy as np
from PySide6.QtCore import QEvent, QEventLoop, QObject, QPoint, Qt, QTimer
from PySide6.QtTest import QTest
from threadpoolctl import threadpool_limits

from jdrl_gui.ui.launch import application
from jdrl_gui.ui.window import Window
from jdrl_gui.ui.workers.garbage import MainThreadGarbageCollector
from jdrl_gui.ui.workers.precedence import Precedence

threadpool_limits(1)  # for a benchmark that has loaded numpy already
APP = application()
COLLECTOR, PRECEDENCE = MainThreadGarbageCollector(), Precedence()


def rest(seconds):
    loop = QEventLoop()
    QTimer.singleShot(round(1000 * seconds), loop.quit)
    loop.exec()


def wait_for(condition):
    while not condition():
        rest(0.05)


def open_window(**request):
    window = Window({"env": "CartPole-v1", "agent": "joint-gmm"} | request)
    window.session.training.set_slowness(0)
    window.resize(1600, 900)
    window.show()
    window.open("example:cartpole", adopt=False)
    wait_for(lambda: window.pointer.focus and not window.workspaces.pending)
    return window


def start_training(window):
    """The run's thread. The window prepares a run in the background, so `train` returns first."""
    window.train()
    while window.session.training.preparer.busy and not window.session.trainer:
        rest(0.005)
    if not window.session.trainer:
        raise RuntimeError("Training did not start.")
    return window.session.trainer


def close_window(window):
    """Waits for its threads, which must not outlive the benchmark."""
    window.session.shut_down(wait=True)
    APP.processEvents()
    window.close()


class Hand(QObject):
    """Moves the pointer over the state map, or else the episode, and times each move to paint."""

    def __init__(self, window):
        super().__init__()
        self.window, self.painted, self.moves, self.place = window, False, 0, None
        window.views.joint.body.painted.installEventFilter(self)

    def eventFilter(self, watched, event):
        self.painted |= (
            event.type() == QEvent.Type.Paint and self.window.pointer.cursor.mode == "preview"
        )
        return False

    def stir(self):
        """One move, with no wait for its picture."""
        self.moves += 1
        views, turn = self.window.views, 0.23 * self.moves
        body = (views.map if views.map.isVisible() else views.episode).body
        x, y = 0.55 + 0.3 * np.cos(turn), 0.42 + 0.25 * np.sin(0.7 * turn)
        place = body.mapTo(self.window, QPoint(int(x * body.width()), int(y * body.height())))
        if place == self.place:
            return self.stir()
        self.place = place
        return QTest.mouseMove(self.window.windowHandle(), place)

    def wave(self, seconds, rate):
        """So many moves a second. Those that fall due while the window is busy are sent late."""
        first, started = self.moves, time.perf_counter()

        def catch_up():
            for _ in range(int(rate * (time.perf_counter() - started)) - (self.moves - first)):
                self.stir()

        timer = QTimer(interval=1000 // rate, timerType=Qt.TimerType.PreciseTimer)
        timer.timeout.connect(catch_up)
        timer.start()
        rest(seconds)
        timer.stop()

    def move(self):
        self.painted, started = False, time.perf_counter()
        self.stir()
        while not self.painted and time.perf_counter() - started < 1:
            APP.processEvents()  # one pass paints every dirty view, the surface among them
        return 1000 * (time.perf_counter() - started)

    def sweep(self, moves):
        times = []
        for _ in range(moves):
            times.append(self.move())
            rest(0.02)
        return times
