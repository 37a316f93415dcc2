"""Work that is given up part of the way through."""

import itertools
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal

from jdrl_gui.base.waiting import Cancelled, watched
from jdrl_gui.figures.export import export
from jdrl_gui.plots.focus import Focus
from jdrl_gui.runs import training as module
from jdrl_gui.runs.preparing import prepare
from jdrl_gui.runs.storage.lock import read_status
from jdrl_gui.runs.training import Training, completed, resume_training

REQUEST = {"env": "CartPole-v1", "agent": "c51", "steps": 320}


@pytest.mark.parametrize("stopped_at", [160, 320])
def test_an_evaluation_that_a_stop_cuts_short_is_made_on_resuming(stopped_at, monkeypatch):
    monkeypatch.setattr(module, "CHECKPOINTS", 2)
    whole, play = Training(prepare(REQUEST), Path("whole")).run(), module.play
    training = Training(prepare(REQUEST), Path("run"))

    def stopping(*arguments):
        if training.progress.step == stopped_at:
            training.stop()
        return play(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(module, "play", stopping)
        assert training.run().step == stopped_at
    assert read_status(Path("run")) == "stopped"
    assert Path("run/metrics.csv").read_text() != Path("whole/metrics.csv").read_text()
    resumed = resume_training("run", {}).run()
    assert read_status(Path("run")) == "finished"
    assert Path("run/metrics.csv").read_text() == Path("whole/metrics.csv").read_text()
    assert_array_equal(resumed.episode.states, whole.episode.states)


@pytest.mark.parametrize("view", ["calibration", "states", "region", "pair"])
def test_an_export_is_given_up_in_its_slow_work_and_writes_nothing(view, gridworld, monkeypatch):
    monkeypatch.setattr("jdrl_gui.figures.export._Subject.page", None)  # which is never reached
    focus = Focus.at(gridworld._snapshot, None)
    with watched(lambda: False), pytest.raises(Cancelled):
        export(focus, view, Path("out.pdf"))
    assert not Path("out.pdf").exists()


@pytest.mark.parametrize("env", ["MountainCar-v0", "Blackjack-v1", "windy-gridworld"])
def test_a_run_can_be_given_up_while_it_starts(env):
    setup, asked = prepare({"env": env, "agent": "monte-carlo"}), itertools.count()
    with watched(lambda: next(asked) < 2), pytest.raises(Cancelled):
        completed(setup)
