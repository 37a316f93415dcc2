import threading
import time
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PySide6.QtWidgets import QApplication

import jdrl_gui
from jdrl_gui.agents.deep.autograd.gmm import GmmLearner
from jdrl_gui.analysis import device_check
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.runs.folders import recent_runs
from jdrl_gui.ui.dialogs.report import ReportDialog
from jdrl_gui.ui.state.cursor import Target
from tests.ui.user import ENDLESS


def test_jipe_steps_one_sweep_at_a_time_and_then_converges(launch):
    user = launch()
    user.choose(user.field("env"), "bandit")
    user.choose(user.field("agent"), "jipe")
    user.choose(user.field("coupling"), "first-step")
    for sweep, mean in enumerate([0.2, 0.38, 0.542], start=1):
        user.press(user.commands.step)
        user.wait(lambda sweep=sweep: user.focus.snapshot.step == sweep)
        assert user.focus.law.mean[1] == pytest.approx(mean)
    assert "of the first 3 rewards" in user.views.joint.caption.note
    user.press(user.commands.train)
    user.wait(lambda: user.news.startswith("Converged"))
    assert user.views.joint.caption.note.endswith("correlation is 0.116.")


def test_pause_holds_the_run_and_stop_saves_it(launch, monkeypatch):
    user = launch(**ENDLESS)
    user.press(user.commands.train)
    user.wait(lambda: "steps/s" in user.window.status.progress.text())
    wake, held = user.window.session.trainer._wake, threading.Event()
    monkeypatch.setattr(wake, "wait", lambda *limit: held.set() or type(wake).wait(wake, *limit))
    user.press(user.commands.train)
    user.wait(held.is_set)
    paused_at = user.focus.snapshot.step
    assert user.commands.train.text() == "Resume"

    held.clear()
    user.press(user.commands.step)
    user.wait(held.is_set)
    assert (stepped_to := user.focus.snapshot.step) > paused_at
    user.press(user.commands.stop)
    user.wait(lambda: user.news.startswith("Stopped"))
    assert jdrl_gui.load(recent_runs(1)[0]).step == stepped_to


def test_the_form_explains_a_bad_value_and_starts_nothing(launch):
    user = launch()
    user.click(user.window.sidebar.form.more)
    user.type(user.field("components", "settings"), 0)
    assert "components = 0" in user.window.sidebar.problem.text()
    user.press(user.commands.train)
    assert "components = 0" in user.banner
    assert user.window.session.trainer is None


@pytest.mark.parametrize(
    ("fault", "cause"),
    [(lambda loss: loss * np.inf, "not finite"), (lambda _: [][0], "IndexError")],
)
def test_a_fault_in_the_worker_is_shown_with_the_last_good_step(launch, monkeypatch, fault, cause):
    healthy = GmmLearner.loss
    monkeypatch.setattr(
        GmmLearner,
        "loss",
        lambda self, batch: (fault if self.updates >= 30 else torch.clone)(healthy(self, batch)),
    )
    user = launch(steps=1000, settings={"backend": "torch"})
    user.press(user.commands.train)
    user.wait(lambda: user.banner)
    assert cause in user.banner
    assert 400 < user.focus.snapshot.step == jdrl_gui.load(recent_runs(1)[0]).step
    assert user.commands.train.text() == "Start training"


def test_a_damaged_file_and_an_unwritable_folder_lose_nothing(launch, tmp_path):
    (tmp_path / "data").write_text("a file where the runs should go")
    (tmp_path / "bad.jdrl").write_text("<b>not a checkpoint</b>")
    user = launch()
    user.press(user.commands.open)
    user.answer_dialog(tmp_path / "bad.jdrl")
    user.wait(lambda: "not a jdrl checkpoint" in user.banner)
    user.press(user.commands.train)
    user.wait(lambda: "Cannot create the folder" in user.banner)
    assert user.views.joint.caption.note.endswith("correlation is 0.866.")


def test_the_first_compile_is_told_of_and_stop_does_not_wait_for_it(launch, monkeypatch):
    def compile_for_ever(*_):
        while not time.sleep(0.01):
            check_cancelled("Compiling")

    user = launch()
    monkeypatch.setattr("jdrl_gui.ui.workers.trainer.Training", compile_for_ever)
    user.press(user.commands.train)
    user.wait(lambda: "Compiling" in user.news)
    user.press(user.commands.stop)
    user.wait(lambda: user.window.session.trainer is None)
    assert (user.news, user.banner) == ("Stopped before training began.", "")


def test_moves_between_two_refreshes_of_the_screen_are_drawn_once(launch, monkeypatch):
    user = launch("example:cartpole")
    pointer, drawn = user.window.pointer, []
    states = user.focus.snapshot.episode.states
    monkeypatch.setattr(pointer, "_screen", lambda: SimpleNamespace(refreshRate=lambda: 1e-3))
    pointer.changed.connect(drawn.append)
    for state in states[1:20]:
        pointer.hover(Target(state))
        QApplication.processEvents()
    assert not drawn
    user.settle()
    assert [each.state.tolist() for each in drawn] == [states[19].tolist()]


def test_the_gpu_is_checked_from_the_menu(launch, monkeypatch):
    user = launch()
    trial = device_check.Trial("c51", "gusty-cartpole", "cuda", 0.5, 900.0, 300.0)
    monkeypatch.setattr(device_check, "compare_with_cpu", lambda _: [trial])
    user.commands.check_device.trigger()
    report = user.window.findChild(ReportDialog)
    user.wait(lambda: not report.work.busy)
    assert "Do not trust cuda: 1 of 1" in report.text.toPlainText()
