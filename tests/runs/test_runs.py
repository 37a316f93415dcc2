"""Checkpoints, run folders, and what happens when training fails."""

import csv
import errno
import json
import tomllib
from pathlib import Path

import numpy as np
import pytest
import safetensors
import safetensors.numpy
import torch
from numpy.testing import assert_array_equal

import jdrl_gui
from jdrl_gui import JdrlError
from jdrl_gui.agents.deep.autograd.gmm import GmmLearner
from jdrl_gui.runs.preparing import prepare
from jdrl_gui.runs.progress import Progress
from jdrl_gui.runs.training import Training

SHORT = {"env": "CartPole-v1", "agent": "joint-gmm", "steps": 800, "device": "cpu"}


def test_a_run_folder_reopens_and_its_settings_repeat_it(tmp_path):
    trained = jdrl_gui.train(**SHORT, seed=3, out="run", settings={"width": 16})
    reopened = jdrl_gui.load("run")
    assert reopened.step == 800
    assert reopened.settings == trained.settings
    assert_array_equal(reopened.law("@3").covariance, trained.law("@3").covariance)
    assert len(list(tmp_path.glob("run/checkpoints/*.jdrl"))) == 26
    assert tomllib.loads((tmp_path / "run/settings.toml").read_text())["settings"]["width"] == 16
    rows = list(csv.DictReader((tmp_path / "run/metrics.csv").read_text().splitlines()))
    assert float(rows[-1]["greedy_return"]) == trained.curves["greedy_return"][-1]
    assert_array_equal(jdrl_gui.train(config="run/settings.toml").law().mean, trained.law().mean)


def test_a_checkpoint_is_plain_safetensors_with_json_metadata(cartpole):
    cartpole.save("mailed.jdrl")
    with safetensors.safe_open("mailed.jdrl", "numpy") as file:
        header = json.loads(file.metadata()["jdrl"])
        assert file.get_tensor("episode/states").shape[1] == 4
    assert header["format_version"] == 3
    assert header["settings"]["env"] == "CartPole-v1"
    assert header["versions"]["jdrl-gui"] == jdrl_gui.__version__


def test_a_run_overwrites_nothing(tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run/notes.txt").write_text("mine")
    with pytest.raises(JdrlError, match="not empty"):
        jdrl_gui.train("bandit", "jipe", out="run")
    assert [path.name for path in (tmp_path / "run").iterdir()] == ["notes.txt"]


def test_a_failed_save_leaves_the_old_file(gridworld, cartpole, tmp_path, monkeypatch):
    gridworld.save("kept/one.jdrl")

    def disk_is_full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", disk_is_full)
    with pytest.raises(JdrlError, match=r"Cannot write .*No space left"):
        cartpole.save("kept/one.jdrl")
    assert jdrl_gui.load("kept/one.jdrl").settings == gridworld.settings
    assert len(list((tmp_path / "kept").iterdir())) == 1


@pytest.mark.parametrize(
    ("fault", "cause"),
    [(lambda loss: loss * np.nan, "loss is not finite"), (lambda _: 1 / 0, "ZeroDivisionError")],
)
def test_a_fault_stops_the_run_and_keeps_the_last_good_checkpoint(fault, cause, monkeypatch):
    healthy = GmmLearner.loss
    monkeypatch.setattr(
        GmmLearner,
        "loss",
        lambda self, batch: (fault if self.updates > 30 else torch.clone)(healthy(self, batch)),
    )
    with pytest.raises(JdrlError, match=f"stopped at step 512.*{cause}.*last good checkpoint"):
        jdrl_gui.train(**SHORT | {"settings": {"backend": "torch"}}, out="run")
    assert 400 < jdrl_gui.load("run").step <= 512
    assert np.isfinite(jdrl_gui.load("run").law().covariance).all()


def test_the_compiled_loop_stops_before_it_learns_from_what_is_not_finite():
    training = Training(prepare(SHORT), Path("run"))

    def keep_going():
        if training.progress.step > 500:
            training._agent.replay.steps.rewards[:] = np.inf
        return True

    with pytest.raises(JdrlError, match=r"loss is not finite.*last good checkpoint"):
        training.run(keep_going)
    assert all(np.isfinite(each).all() for each in training._agent.arrays().values())
    assert 400 < jdrl_gui.load("run").step < 600


def test_progress_gives_the_pace_since_a_resume():
    progress = Progress(600, 1000, "step", 0.6, 9.99, "cpu", first_step=400, seconds_left=19.5)
    assert str(progress) == "step 600 of 1,000 · 20 steps/s · about 20 s left · cpu"
