"""The true distribution in the window."""

import time

import numpy as np
import pytest
from PySide6.QtCore import Qt

from jdrl_gui.evaluation.true_law import Truth
from jdrl_gui.ui.state.cursor import Target


def test_jipe_opens_on_the_truth_and_the_switch_brings_the_gaussian(launch):
    user = launch()
    user.pick_pair("RIGHT", "LEFT")
    user.show("gap", "risk")
    user.wait_for_truth()
    assert user.views.gap.caption.note.startswith("RIGHT wins 65%, ties 35%")
    user.click(user.window.state_bar.showing.buttons["learned"])
    assert "loses 16%" in user.views.gap.caption.note
    assert "* Assumes a Gaussian shape" in user.views.risk.caption.note
    user.key(Qt.Key.Key_V)
    user.key(Qt.Key.Key_V)
    assert user.window.state_bar.showing.buttons["both"].isChecked()
    assert [key.label for key in user.views.gap.plot.keys] == ["exact", "Gaussian fit"]
    user.press(user.commands.export)
    assert "--show=both" in user.copied_command(user.export_dialog())


def test_a_new_state_is_drawn_at_once_and_sharpens_and_is_then_remembered(launch, monkeypatch):
    user = launch("example:frozenlake")
    user.click(user.window.state_bar.showing.buttons["true"])
    user.wait_for_truth()
    first, counts = user.focus.truth, []
    user.window.pointer.changed.connect(lambda focus: counts.append(focus.truth.outcomes.count))
    user.pin(user.views.map, 14)
    user.wait_for_truth()
    assert (counts[0], counts[-1], sorted(counts)) == (2000, 400_000, counts)
    assert user.focus.law.marginal(1).cdf(0.99) == pytest.approx(2 / 3, abs=0.003)
    for name in ("glance", "arriving"):
        monkeypatch.delattr(Truth, name)
    user.pin(user.views.map, 0)
    user.wait_for_truth()
    assert user.focus.truth is first


def test_the_truth_follows_a_what_if(launch):
    user = launch()
    user.wait_for_truth()
    user.views.map.what_if.slider.setValue(0)
    user.wait(lambda: user.focus.snapshot.setup.settings.env_args["wind"] == 0)
    user.wait_for_truth()
    assert user.focus.law.gap(0, 1).odds == (1, 0, 0)


def test_rollouts_leave_every_column_of_the_risk_table_filled_once_jipe_has_converged(launch):
    user = launch(env="windy-gridworld", agent="jipe")
    user.press(user.commands.rollouts)
    user.press(user.commands.train)
    user.wait(lambda: user.focus.snapshot.checkpoint_steps and user.focus.snapshot.model.exact)
    user.wait(lambda: user.focus.check)
    user.wait_for_truth()
    user.show("risk")
    rows = list(user.views.risk.plot.table().rows)
    assert [row[1] for row in rows] == ["exact", "sampled"] * 4
    assert all(cell is not None for row in rows for cell in row)


def test_a_move_does_not_wait_behind_the_last_states_smooth_surface(launch, monkeypatch):
    user = launch()
    user.wait_for_truth()
    card, drawn = user.views.joint, []
    monkeypatch.setattr(card, "display", lambda plot: drawn.append(int(user.focus.state)))
    card.show_focus(user.focus, user.window.theme)
    time.sleep(0.3)  # so the smooth one is due
    drawn.clear()
    user.window.pointer.hover(Target(np.asarray(7)))
    user.settle()
    assert drawn[0] == 7


def test_a_correlation_from_rollouts_comes_with_its_error(launch):
    user = launch("example:gusty-particles")
    assert "interval" not in user.views.correlation.caption.note
    user.click(user.window.state_bar.showing.buttons["true"])
    user.wait_for_truth()
    ends = "({:.3f} to {:.3f})".format(*user.focus.truth.correlation_interval[0, 1])
    assert ends in user.views.joint.caption.note
    assert ends in user.views.correlation.caption.note
