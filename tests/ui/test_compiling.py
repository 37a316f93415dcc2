"""The background process that compiles ahead, and the progress bar for a user who has to wait."""

from functools import partial
from pathlib import Path

import psutil
import pytest
from PySide6.QtCore import QObject

from jdrl_gui.base.compile_progress import CompileProgress
from jdrl_gui.ui.panels.compile_card import CompileCard
from jdrl_gui.ui.workers import precompiler

# It stands in for the compiler, and notes its process id.
UNTIL_TOLD = """
import os, time
with open("started", "a") as file:
    print(os.getpid(), file=file)
while not os.path.exists("finish"):
    time.sleep(0.01)
os._exit(0)
"""
PATIENCE_MS = 100_000


@pytest.fixture
def progress(monkeypatch):
    progress = CompileProgress()
    for module in ("workers.precompiler", "panels.compile_card"):
        monkeypatch.setattr(f"jdrl_gui.ui.{module}.PROGRESS", progress)
    return progress


@pytest.fixture
def background(qtbot, monkeypatch, progress):
    """A `Precompiler` that has started, and a list that is not empty while a run is under way."""
    monkeypatch.setattr(precompiler, "compile_in_worker", partial(exec, UNTIL_TOLD))
    monkeypatch.setattr(precompiler, "should_compile_ahead", lambda _: True)
    monkeypatch.setattr(precompiler, "_POLL_MS", 10)
    Path("started").touch()
    runs, parent = [], QObject()
    made = precompiler.Precompiler({}, lambda: runs, parent)
    made.start()
    yield made, runs
    made.stop()


def process_number(count, qtbot):
    qtbot.waitUntil(lambda: Path("started").read_text().count("\n") == count, timeout=PATIENCE_MS)
    return psutil.Process(int(Path("started").read_text().split()[-1]))


def test_the_process_gives_way_to_the_window_and_then_finishes(background, progress, qtbot):
    made, runs = background
    first = process_number(1, qtbot)
    assert first.nice() != psutil.Process().nice() or first.nice() == 19
    runs.append("a run")
    qtbot.waitUntil(lambda: not first.is_running(), timeout=PATIENCE_MS)
    made.poll()
    assert not made._worker
    runs.clear()
    second = process_number(2, qtbot)
    with progress.compiling("rollouts", {"rollouts": 1}):
        qtbot.waitUntil(lambda: not second.is_running(), timeout=PATIENCE_MS)
    third = process_number(3, qtbot)
    Path("finish").touch()
    qtbot.waitUntil(lambda: not made.has_work, timeout=PATIENCE_MS)
    assert not third.is_running()


def test_the_process_ends_with_the_window(background, qtbot):
    process = process_number(1, qtbot)
    background[0].stop()
    assert not process.is_running()


def test_the_bar_is_in_the_main_area_for_as_long_as_the_compiler_works(launch, progress):
    area = launch().window.main_area
    card = CompileCard(area)
    with progress.compiling("caller", {"caller": 300, "callee": 100}):
        card.refresh()
        assert (card.isVisible(), card.bar.maximum(), card.figures.text()) == (True, 0, "")
        with progress.compiling("callee", {"callee": 100}):
            pass
        card.refresh()
        assert card.bar.value() / card.bar.maximum() == 0.25
        assert card.figures.text().startswith("25% done")
        assert area.rect().contains(card.geometry())
    card.refresh()
    assert not card.isVisible()
