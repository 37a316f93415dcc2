"""The speed of training, Step, and the timeline."""

import math

import pytest
from numpy.testing import assert_array_equal, assert_equal
from PySide6.QtCore import Qt

import jdrl_gui
from jdrl_gui.runs.storage.locations import saved_steps
from jdrl_gui.ui.state.redraws import interval
from jdrl_gui.ui.workers import pacing
from jdrl_gui.ui.workers.pacing import Pace

CHAIN = {"env": "tamar-chain", "agent": "dvtd", "steps": 5000}


def frames(pace):
    step, found = 0, {}
    while step < (pace.total or math.inf):
        following, found[step] = pace.frame(step)
        step = following
    return found


def drawn_steps(user):
    steps = []
    user.window.pointer.changed.connect(lambda focus: steps.append(focus.snapshot.step))
    return steps


def finish(user):
    user.wait(lambda: user.window.session.trainer is None)
    assert not user.banner


@pytest.mark.parametrize("total", [None, 30, 5000, 20_000_000, 10**12])
def test_a_run_of_any_length_is_held_back_for_some_seconds_and_mostly_at_first(total):
    seconds = frames(Pace(total))
    assert sum(seconds.values()) == pytest.approx(8 if total else 12)
    assert sum(x for step, x in seconds.items() if step < (total / 5 if total else 50)) > 4
    assert len(seconds) < 250
    assert total or list(seconds)[:50] == list(range(50))


def test_each_early_iteration_is_drawn_even_under_a_moving_hand(launch, monkeypatch):
    monkeypatch.setitem(pacing.SPEEDS, "Normal", 1e-6)
    user = launch(env="windy-gridworld", agent="jipe", steps=20)
    user.window.speed.choose("Normal")
    user.window.pointer.stirred_at = math.inf
    steps = drawn_steps(user)
    user.press(user.commands.train)
    finish(user)
    assert set(steps) >= set(range(21))


@pytest.mark.parametrize(
    ("env", "agent"),
    [("tamar-chain", "dvtd"), ("windy-gridworld", "joint-dvtd"), ("gusty-cartpole", "joint-gmm")],
)
def test_neither_the_speed_nor_step_changes_a_result(launch, monkeypatch, env, agent):
    run = {"env": env, "agent": agent, "steps": 5000}
    monkeypatch.setattr(pacing, "_FRAME_SECONDS_FOR_NETWORKS", 2)
    monkeypatch.setitem(pacing.SPEEDS, "Fast", 1e-6)
    monkeypatch.setattr(pacing, "_FRAME_SECONDS", 0.5)
    user = launch(**run)
    user.window.speed.choose("Fast")
    user.press(user.commands.step)
    user.wait(lambda: user.focus.snapshot.setup.settings.steps == 5000 and user.focus.snapshot.step)
    user.press(user.commands.train)
    finish(user)
    alone = jdrl_gui.train(run["env"], run["agent"], steps=5000)._snapshot
    assert_equal(dict(user.focus.snapshot.arrays), dict(alone.arrays))
    assert_equal(dict(user.focus.snapshot.curves), dict(alone.curves))


@pytest.mark.parametrize("escape", ["full speed", "stop", "step", "close"])
def test_a_slow_speed_holds_up_nothing_else(launch, monkeypatch, escape):
    monkeypatch.setitem(pacing.SPEEDS, "Slow", 1e6)
    user = launch(env="bandit", agent="jipe", steps=5)
    user.window.speed.choose("Slow")
    user.press(user.commands.train)
    user.wait(lambda: user.focus.snapshot.setup.settings.env == "bandit")
    assert user.focus.snapshot.step == 0
    if escape == "step":
        user.press(user.commands.train)
        user.press(user.commands.step)
        user.wait(lambda: user.focus.snapshot.step == 1)
        return
    {
        "full speed": user.commands.speeds.actions()[-1].trigger,
        "stop": user.commands.stop.trigger,
        "close": user.window.close,
    }[escape]()
    finish(user)
    assert user.window.pointer.newest.step == (5 if escape == "full speed" else 0)


def test_the_speed_is_remembered_and_a_slow_environment_ignores_it(launch, monkeypatch):
    monkeypatch.setitem(pacing.SPEEDS, "Fast", 1e6)
    launch().key(Qt.Key.Key_Minus)
    user = launch(env="Blackjack-v1", agent="c51", steps=320)
    assert user.window.speed.button.text() == "Speed: fast"
    user.press(user.commands.train)
    finish(user)
    assert user.focus.snapshot.step >= 320


@pytest.mark.parametrize(
    "run", [CHAIN, {"env": "bandit", "agent": "c51", "settings": {"warm_up_share": 0.02}}]
)
def test_the_first_step_already_shows_a_change(launch, run):
    user = launch(**run)
    shown = []
    user.window.pointer.changed.connect(lambda focus: shown.append(focus.snapshot))
    user.press(user.commands.step)
    trainer = user.window.session.trainer
    user.wait(lambda: trainer._steps_allowed == 0 and trainer._released_at < math.inf)
    user.wait(lambda: trainer._stride is None and user.focus.snapshot.step)
    first = next(each for each in shown if each.step == 0)
    start = first.episode.states[0]
    user.wait(lambda: (user.focus.snapshot.law(start).mean != first.law(start).mean).any())
    assert user.focus.snapshot.step < first.setup.settings.steps / 10


def test_step_comes_back_from_an_earlier_iteration(launch):
    user = launch(env="bandit", agent="jipe")
    user.press(user.commands.step)
    user.wait(lambda: user.focus.snapshot.step == 1)
    user.key(Qt.Key.Key_PageUp)
    user.wait(lambda: user.focus.snapshot.step == 0)
    user.press(user.commands.step)
    user.wait(lambda: user.focus.snapshot.step == 2)


def test_the_timelines_arrows_and_its_marks_reach_every_saved_step(launch, tmp_path):
    jdrl_gui.train("windy-gridworld", "joint-dvtd", steps=100_000, out=tmp_path / "run")
    user, steps = launch(tmp_path / "run"), saved_steps(tmp_path / "run")
    track, state = user.window.timeline.track, user.focus.state

    def at(step):
        user.wait(lambda: not user.window.timeline.loading)
        assert user.focus.snapshot.step == step

    for step in (steps[2], steps[1], steps[0]):
        user.click(track, track.place_of(step).toPoint())
        at(step)
    for step in steps[1:5]:
        user.key(Qt.Key.Key_Right)
        at(step)
    user.key(Qt.Key.Key_End)
    user.key(Qt.Key.Key_Left)
    at(steps[-2])
    assert_array_equal(user.focus.state, state)


@pytest.mark.parametrize(
    ("cpu_seconds", "cores", "pictures"),
    [(0, 2, 60), (0.008, 2, 25), (0.008, 16, 60), (0.5, 2, 15)],
)
def test_a_moving_pointer_leaves_most_of_the_cores_to_training(cpu_seconds, cores, pictures):
    assert 1 / interval(60, cpu_seconds, cores) == pytest.approx(pictures)
