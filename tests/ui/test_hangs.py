"""The window, when the environment's step() never returns."""

from pathlib import Path

import pytest

import jdrl_gui
from jdrl_gui.base.machine import hangs
from jdrl_gui.runs.storage.lock import has_crashed, lock, read_status

TASK = "tests.troubled_tasks:Troubled"


@pytest.mark.filterwarnings("ignore:.*has stopped responding")
@pytest.mark.parametrize("closing", [False, True])
def test_it_says_so_and_can_be_stopped_or_closed(launch, monkeypatch, closing):
    user = launch(env=TASK, agent="c51", policy="greedy", steps=10**6, processes=0)
    session, status = user.window.session, user.window.status
    user.press(user.commands.train)
    user.wait(lambda: "steps/s" in status.progress.text())
    folder = session.trainer.folder
    monkeypatch.setattr(hangs, "NOTICE_SECONDS", 0.3)
    monkeypatch.setattr(hangs, "GIVE_UP_SECONDS", 0.3)
    Path("trouble").write_text("lock")
    user.wait(lambda: f"{TASK} has not responded" in status.progress.text())
    Path("trouble").unlink()
    if closing:
        closed = []
        user.window.closed.connect(lambda: closed.append(True))
        user.window.close()
        user.wait(lambda: closed)
    else:
        user.press(user.commands.stop)
        user.wait(lambda: "has stopped responding" in user.banner)
    assert (read_status(folder), has_crashed(folder)) == ("stopped", False)
    with lock(folder):
        assert len(jdrl_gui.load(folder).evaluate(2)) == 2  # the environment can be played again
    assert hangs.notice() == ""
