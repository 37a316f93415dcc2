"""From a review to a better policy, in the window."""

import numpy as np
import onnxruntime
import pytest

import jdrl_gui
from jdrl_gui.plots.improvement import outcome_of
from jdrl_gui.plots.plot import Axis, Canvas
from jdrl_gui.plots.theme import LIGHT
from jdrl_gui.plots.views.learning.changes import Changes
from tests.ui.legibility import faults, is_busy
from tests.ui.test_reviewing import review, user  # noqa: F401


def test_improve_starts_from_the_review_s_mistakes(user, monkeypatch, brief_rounds):  # noqa: F811
    """Jumping at the gap earns 5 on average, and the bridge 8."""
    monkeypatch.setattr("jdrl_gui.improving.agent._MOST_EPISODES", 400)
    monkeypatch.setattr("jdrl_gui.improving.agent._ROUND_ENDS", (0.035,))
    found = review(user)
    user.click(user.window.review_bar.improve)
    user.wait(lambda: outcome_of(user.focus.snapshot).is_final)
    user.wait(lambda: not (user.window.session.trainer or is_busy(user.window)))

    setup = user.focus.snapshot.setup
    assert setup.agent_settings.mistaken_steps == [(x.seed, x.step) for x in found.mistakes]
    assert {"changes", "improvement", "curves"} <= set(user.on_screen)
    assert user.headline.startswith("The mean return rose from")
    assert user.focus.snapshot.model.outcome.gain.value == pytest.approx(3, abs=1)
    assert faults(user.window) == []

    user.turn_to("explore")
    user.wait_for_truth()
    assert user.focus.law.mean == pytest.approx([8, 8])


def test_a_saved_improvement_opens_on_its_changes(launch, brief_rounds):
    jdrl_gui.improve("uniform", "windy-gridworld", gamma=0.9, steps=30_000, out="run")
    driver = launch("run")
    assert driver.window.arranging.workspace == "train"
    assert "changes" in driver.on_screen


def test_a_change_shows_the_old_action_and_the_new():
    points, actions = np.array([[0, 0], [0, 0], [1, 0], [2, 0]]), [[2, 0], [2, 0], [1, 1], [0, 1]]
    visits = points, np.array(actions), np.array([True, True, False, True])
    axes = Axis("stock", (-1, 3)), Axis("due", (-1, 1))
    numbered = Changes(*visits, ("0", "1", "2"))
    assert [(x.x, x.text) for x in numbered.labels(*axes, Canvas(400, 300))] == [
        (0, "2→0"),
        (2, "0→1"),
    ]
    assert numbered.readout(*axes, 0.2, 0.1) == "stock  0\ndue  0\n2→0  2 visits"
    (_, less, more), _, scale = numbered.coloured(LIGHT)
    assert (less.colour, scale.limits) == (LIGHT.diverging.stops[0], (-2, 2))
    assert LIGHT.rgba(more.colour) == pytest.approx(LIGHT.rgba(LIGHT.diverging.stops[3]), abs=2)
    _, keys, scale = Changes(*visits, ("stay", "left", "right")).coloured(LIGHT)
    assert ([x.label for x in keys], scale) == (["unchanged", "right → stay", "stay → left"], None)


def test_the_policy_on_screen_is_exported_from_the_menu(launch, gridworld, tmp_path):
    driver = launch()
    driver.window.commands.export_policy.trigger()
    driver.answer_dialog(tmp_path / "policy.onnx")
    driver.wait((tmp_path / "policy.onnx").exists)
    session = onnxruntime.InferenceSession(tmp_path / "policy.onnx")
    [actions] = session.run(["action"], {"observation": np.arange(8)})
    assert actions.tolist() == [gridworld.policy(state).argmax() for state in range(8)]
