"""Arranging, zooming and reading the views."""

import csv
import subprocess
import sys
from pathlib import Path

import numpy as np
import pypdf
import pytest
from numpy.testing import assert_allclose
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialogButtonBox, QFileDialog, QTabBar

import jdrl_gui
from jdrl_gui.analysis.action_gaps import episode_means
from jdrl_gui.base.scene import Shape
from jdrl_gui.ui.commands import WORKSPACES
from tests.ui.legibility import faults, is_busy, write_many_actions
from tests.ui.user import place_of

EXPLORE = {"map", "joint", "episode", "marginals", "correlation"}


EXACT_FINDING = (
    "At the start, UP beats RIGHT 35% of the time, ties 65% and never loses. This is exact."
)


def at_rest(user):
    user.wait(lambda: not is_busy(user.window))


def cell(user, row, column):
    rows = user.views.states.rows
    return rows.viewport(), rows.visualRect(rows.model().index(row, column)).center()


def sort_by(user, measure):
    states = user.views.states
    header, column = states.rows.horizontalHeader(), states.model.names.index(measure)
    middle = header.sectionViewportPosition(column) + header.sectionSize(column) // 2
    user.click(header.viewport(), QPoint(middle, 8))


@pytest.mark.parametrize("task", ["windy-gridworld", "cartpole", "tamar-chain", "25 actions"])
def test_no_text_is_clipped_and_no_view_is_blank(launch, tmp_path, task):
    user = launch(write_many_actions(tmp_path, 6) if task[0] == "2" else f"example:{task}")
    user.window.banner.hide()
    for workspace in WORKSPACES:
        user.turn_to(workspace)
        for size in ((1280, 720), (1920, 1080)):
            user.window.resize(*size)
            at_rest(user)
            assert user.window.size().toTuple() == size
            assert faults(user.window) == []
        assert (3 if workspace == "review" else 4) <= len(user.on_screen) <= 6


def test_the_pair_follows_the_state_until_one_is_picked(launch, gridworld):
    user = launch()
    assert user.focus.pair_names == ("RIGHT", "UP")
    user.wait_for_truth()
    assert user.headline == EXACT_FINDING
    user.hover(user.views.map, 0)
    assert user.focus.pair[0] == gridworld.law(0).mean.argmax() == 0
    user.pin(user.views.correlation, (3, 1))
    user.hover(user.views.map, 5)
    assert user.focus.pair == (3, 1)
    user.click(user.window.state_bar.pair.best)
    assert user.focus.pair_names == ("RIGHT", "UP")


def test_the_headline_is_exact_over_a_gaussian_fit_once_the_cursor_rests(launch):
    user = launch()
    user.click(user.window.state_bar.showing.buttons["learned"])
    user.wait(lambda: "Plots: Gaussian fit" in user.badges and user.headline == EXACT_FINDING)
    assert user.focus.truth is None
    assert "Gaussian shape assumed" in user.badges


def test_a_slow_environment_is_sampled_for_the_headline_on_request(launch):
    jdrl_gui.train("tests.own_tasks:Stall", "c51", steps=64, out="run")
    user = launch()
    user.window.open("run", trust=True)
    user.wait(lambda: "C51" in user.provenance and not is_busy(user.window))
    assert user.headline.endswith("This is learned, and may be wrong.")
    badges = user.window.headline.badges
    user.click(badges, badges._boxes()[0].center().toPoint())
    user.wait(lambda: "Monte Carlo rollouts" in user.headline)


def test_train_offers_to_learn_from_a_policy_that_was_only_evaluated(launch):
    user = launch("example:shortcut")
    user.turn_to("train")
    assert "untrained" in user.on_screen
    user.click(user.views.untrained.improve)
    user.wait(lambda: user.focus.snapshot.setup.problem.original)


def test_a_double_click_on_a_title_maximises_and_restores(launch):
    user = launch()
    docks = user.window.workspaces
    pane, before = docks.panes["marginals"], docks.panes["marginals"].geometry()
    user.double_click(pane.titleBarWidget(), QPoint(30, 10))
    user.wait(lambda: user.views.marginals.focus)
    assert (user.on_screen, pane.size()) == ({"marginals"}, docks.size())
    user.double_click(pane.titleBarWidget(), QPoint(30, 10))
    assert (user.on_screen, pane.geometry()) == (EXPLORE, before)


def test_each_workspace_remembers_its_arrangement_and_can_be_reset(launch):
    user = launch()
    panes = user.window.workspaces.panes
    usual = panes["map"].width()
    edge = panes["map"].geometry().topRight() + QPoint(3, 60)
    user.move(user.window.workspaces, edge)
    user.drag(user.window.workspaces, edge, edge + QPoint(90, 0))
    user.wait(lambda: panes["map"].width() == usual + 90)
    user.turn_to("train")
    assert "curves" in user.on_screen
    user.click(panes["marginals"].more)
    user.choose_from_menu("Hide")
    user.show("cdf")
    user.turn_to("explore")
    assert (user.on_screen, panes["map"].width()) == (EXPLORE, usual + 90)
    user.window.close()

    user = launch()
    assert user.window.workspaces.panes["map"].width() == pytest.approx(usual + 90, abs=3)
    user.commands.reset_layout.trigger()
    assert user.window.workspaces.panes["map"].width() == usual
    user.turn_to("train")
    assert user.on_screen == {"map", "joint", "episode", "curves", "cdf"}


def test_a_floating_view_follows_the_cursor(launch):
    user = launch()
    pane = user.window.workspaces.panes["marginals"]
    user.click(pane.more)
    user.choose_from_menu("Float")
    user.window.pointer.cursor.pin_text("4")
    user.settle()
    assert (pane.isWindow(), user.views.marginals.focus.state) == (True, 4)
    user.turn_to("decide")
    assert not pane.isVisible()
    user.turn_to("explore")
    assert (pane.isWindow(), pane.isVisible()) == (True, True)


def test_the_episode_zooms_about_the_pointer_pans_and_tells_its_values(launch, cartpole):
    user = launch("example:cartpole")
    card = user.views.episode
    height = np.mean(card.chart.y.limits)
    at = place_of(card, (300, height))

    def step_at(pixel):
        return card.body.painted.to_data(QPointF(pixel))[0]

    wide, here = step_at(at + QPoint(50, 0)) - step_at(at), step_at(at)
    user.scroll(card.body, 6, at)
    assert step_at(at) == pytest.approx(here, abs=0.5)
    assert step_at(at + QPoint(50, 0)) - step_at(at) == pytest.approx(wide / 1.2**6, rel=0.01)
    user.drag(card.body, at, at - QPoint(40, 0), Qt.MouseButton.MiddleButton)
    assert step_at(at - QPoint(40, 0)) == pytest.approx(here, abs=0.5)
    assert not user.window.pointer.cursor.pinned
    user.hover(card, (310, height))
    assert f"LEFT  {cartpole.law('@310').mean[0]:.3g}" in card.body.values.text()
    assert user.focus.episode_index == 310
    user.click(card.unzoom)
    assert step_at(at) == pytest.approx(here)


def test_the_views_of_a_law_zoom_together_and_tell_its_chances(launch, gridworld):
    user = launch()
    user.wait_for_truth()
    wide = np.ptp(user.focus.framing.returns)
    user.scroll(user.views.marginals.body, 2)
    assert np.ptp(user.views.joint.focus.framing.returns) == pytest.approx(wide / 1.44)
    user.hover(user.views.marginals, (0.75, 0.2))
    chance = gridworld.law().marginal(0).cdf(0.75)
    assert user.views.marginals.body.values.text().splitlines()[0].endswith(f"{chance:.0%}")


def test_small_tiles_get_their_names_as_the_map_is_zoomed(launch):
    user = launch(env="Taxi-v4", agent="monte-carlo")
    user.press(user.commands.train)
    user.wait(lambda: user.focus.snapshot.simulator.space.size == 500)
    card = user.views.map

    def texts():
        return sum(hasattr(each, "text") for each in card.plot.body.backdrop)

    at = place_of(card, 263)
    assert 5 < texts() < 40
    user.scroll(card.body, 8, at)
    assert texts() >= 500
    user.click(card.body, at)
    assert user.focus.state == card.pick(*card.body.painted.to_data(QPointF(at)))


def test_eight_clicks_find_the_riskiest_state_see_why_and_export_a_titled_figure(launch, gridworld):
    user, clicks = launch(), []
    click = user.click
    user.click = lambda *target: (clicks.append(target), click(*target))
    user.show("states")
    at_rest(user)
    sort_by(user, "cvar")
    user.click(*cell(user, 0, 0))
    user.click(user.window.state_bar.see_why)
    user.wait(lambda: user.window.pointer.explainer.episodes)
    user.press(user.commands.export)
    dialog = user.export_dialog()
    user.click(dialog.choices.titled, QPoint(8, dialog.choices.titled.height() // 2))
    user.click(user.export_dialog().save)
    saving = next(each for each in dialog.findChildren(QFileDialog) if each.isVisible())
    user.wait(lambda: saving.windowHandle().isExposed())
    user.click(saving.findChild(QDialogButtonBox).button(QDialogButtonBox.StandardButton.Save))
    user.wait(lambda: user.news.startswith("Exported"))

    live = [0, 1, 3, 4, 5, 6, 7, 8]
    tails = [gridworld.law(x).marginal(gridworld.policy(x).argmax()).cvar(0.1) for x in live]
    assert (user.focus.state, len(clicks)) == (live[np.argmin(tails)], 8)
    [figure] = Path().glob("*-pair.pdf")
    assert "In state 6, UP beats RIGHT" in pypdf.PdfReader(figure).pages[0].extract_text()


def test_the_table_of_states_points_filters_and_saves(launch, gridworld):
    user = launch()
    user.show("states")
    at_rest(user)
    states = user.views.states
    user.type(states.filter, "value > 0.9; value <= 0.95")
    sort_by(user, "spread")
    listed = [states.model.index(row, 0).data() for row in range(states.model.rowCount())]
    assert sorted(listed) == ["0", "4", "8"]
    user.move(*cell(user, 1, 2))
    assert (user.focus.state_label, user.window.pointer.cursor.mode) == (listed[1], "preview")
    states.save.trigger()
    user.answer_dialog("rows.csv")
    user.wait(lambda: user.news.startswith("Exported"))
    rows = list(csv.DictReader(Path("rows.csv").read_text("utf-8").splitlines()))
    assert [row["state"] for row in rows] == listed
    assert_allclose([float(row["value"]) for row in rows], gridworld.law(4).mean[0])
    user.type(states.filter, "valeu > 1")
    assert "value" in states.note.text()
    assert not user.banner


def test_pong_opens_in_mid_rally_and_a_critical_step_picks_the_pair_that_matters(launch):
    user = launch("example:pong")
    assert user.focus.episode_index > 20
    assert sum(isinstance(each, Shape) for each in user.views.frame.plot.body.items) == 8
    user.pick_pair("NOOP", "FIRE")
    for _ in range(4):
        user.key(Qt.Key.Key_BracketRight)
        found = episode_means(user.focus.snapshot)
        means = found.means[found.steps == user.focus.episode_index][0]
        assert np.ptp(means[list(user.focus.pair)]) >= 0.5 * np.ptp(means)
        x, y, _ = user.views.joint.plot.body.axis_labels
        assert [x, y] == [f"return of {user.focus.actions[n]}" for n in sorted(user.focus.pair)]
        assert {"UP", "DOWN", "UP+FIRE", "DOWN+FIRE"} & set(user.focus.pair_names)


def test_a_level_and_a_colouring_stay_true_to_the_run_that_is_opened(launch):
    jdrl_gui.train("windy-gridworld", "c51", steps=64, out="c51")
    user = launch()
    user.show("risk")
    user.choose(user.views.risk_level, "worst 25%")
    user.choose(user.views.map.colour, "correlation")
    user.window.open("c51")
    user.wait(lambda: "C51" in user.provenance)
    assert user.views.risk_level.currentText() == "worst 25%"
    assert next(iter(user.views.risk.plot.table().rows))[7] == 0.25
    box = user.views.map.colour
    assert (box.currentText(), box.findText("correlation")) == ("value", -1)


def test_show_opens_the_window_on_a_checkpoint_and_returns_when_it_closes(tmp_path):
    script = """
import jdrl_gui
from PySide6.QtCore import QTimer
from jdrl_gui.ui.launch import Window, application

def look():
    shown = [x for x in application().topLevelWidgets() if x.isVisible()]
    [window] = (x for x in shown if isinstance(x, Window))
    print(window.headline.badges.provenance.split()[0])
    window.close()

application()
for name in ("cliff", "cartpole"):
    QTimer.singleShot(0, look)
    jdrl_gui.show(jdrl_gui.load(f"example:{name}"))
print("done")
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.split() == ["CliffWalkingSlippery-v1", "CartPole-v1", "done"], done.stderr
    assert done.returncode == 0


def test_a_tab_can_be_held_while_its_views_are_rearranged(launch):
    user = launch()
    user.turn_to("decide")
    handle, button = user.window.windowHandle(), Qt.MouseButton.LeftButton
    bar = max(user.window.workspaces.findChildren(QTabBar), key=lambda x: x.count() * x.isVisible())
    at = bar.mapTo(user.window, bar.tabRect(bar.count() - 1).center())
    QTest.mousePress(handle, button, pos=at)
    user.window.open("example:tamar-chain")
    user.wait(lambda: len(user.focus.actions) == 1)
    for step in (30, 60):
        QTest.mouseMove(handle, at - QPoint(step, 0))
    QTest.mouseRelease(handle, button, pos=at)
    assert user.on_screen == {"map", "marginals", "states", "risk"}
    assert not any(each.isMovable() for each in user.window.workspaces.findChildren(QTabBar))


@pytest.mark.parametrize("held", [False, True])
def test_the_views_can_be_rearranged_while_a_gap_is_under_the_pointer(launch, held):
    """Qt would go on with a gap that is gone, and crash."""
    user, left = launch(), Qt.MouseButton.LeftButton
    docks, handle = user.window.workspaces, user.window.windowHandle()
    shapes = set()
    for name in docks.on_screen:
        for inside in (QPoint(-3, 40), QPoint(40, -3)):
            QTest.mouseMove(handle, at := docks.panes[name].mapTo(user.window, inside))
            if held:
                QTest.mousePress(handle, left, pos=at)
            shapes.add(docks.cursor().shape())
            docks.toggle_maximised(name)
            assert docks.cursor().shape() == Qt.CursorShape.ArrowCursor  # so it is forgotten
            QTest.mouseMove(handle, docks.mapTo(user.window, QPoint(1, 1)))
            QTest.mouseRelease(handle, left, pos=at)
            assert docks.on_screen == [name]
            docks.toggle_maximised(name)
            user.settle()
    assert Qt.CursorShape.SplitHCursor in shapes
