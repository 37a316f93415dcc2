"""Seeing why, playing policies against each other and choosing by risk, with the mouse alone."""

import csv
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QToolButton

from jdrl_gui.plots.views.deciding.frontier import places
from jdrl_gui.runs.storage.locations import EXAMPLES
from tests import answers
from tests.ui.legibility import is_busy
from tests.ui.user import place_of


def settled(user):
    user.wait(lambda: user.focus.truth and not is_busy(user.window))


def button(card, text):
    return next(each for each in card.findChildren(QToolButton) if each.text() == text)


def remade(user, jdrl, view):
    """The rows that the export dialog's own command writes."""
    user.window.exporting.export(view)
    dialog = user.export_dialog()
    command = user.copied_command(dialog)
    dialog.reject()
    assert jdrl(*command[1:-1], "--out=remade.csv")[0] == 0
    return list(csv.DictReader(Path("remade.csv").read_text("utf-8").splitlines()))


def test_a_click_on_a_stem_plays_its_episodes(launch, jdrl):
    user = launch()
    user.pick_pair("RIGHT", "LEFT")
    settled(user)
    why, explainer, wanted = (
        user.views.pair,
        user.window.pointer.explainer,
        (0.95**4, 0.95**5),
    )
    joint = user.views.joint
    hits = (
        QPoint(x, y)
        for y in range(0, joint.body.height(), 3)
        for x in range(0, joint.body.width(), 3)
    )
    user.click(
        joint.body, next(at for at in hits if np.allclose(joint.pick(at.x(), at.y()) or 0, wanted))
    )
    user.wait(lambda: explainer.episodes)
    assert why.isVisible()
    assert [key.label for key in why.episodes.plot.keys] == [
        "RIGHT earns 0.8145",
        "LEFT earns 0.7738",
    ]
    user.wait(lambda: explainer.why.step == 6)  # it plays by itself, to the longer one's end

    before = user.pixels(why.episodes)
    user.pin(why.running, (2, 0.4))
    assert explainer.why.step == 2
    assert user.pixels(why.episodes) != before
    ends = {row["branch"]: float(row["return_so_far"]) for row in remade(user, jdrl, "pair")}
    assert_allclose([ends["RIGHT"], ends["LEFT"]], wanted)

    user.click(button(user.window.workspaces, "Worst"))
    user.wait(lambda: np.ptp(explainer.episodes.point) == 0)  # RIGHT never loses
    user.pin(user.views.map, 4)
    user.wait(lambda: explainer.episodes and explainer.episodes.episodes[0].states[0] == 4)
    assert not user.banner


def test_a_box_shows_what_its_episodes_have_in_common(launch, jdrl):
    user = launch("example:two-drugs")
    user.pick_pair("old", "new")
    user.turn_to("decide")
    settled(user)
    why = user.views
    user.drag(why.joint.body, place_of(why.joint, (-0.04, 0.8)), place_of(why.joint, (0.2, 1.04)))
    settled(user)
    assert "is 10%." in why.region.caption.note
    shares = {row["trait"]: float(row["inside"]) for row in remade(user, jdrl, "region")}
    assert (shares["old: ends in dies"], shares["old: ends in lives"]) == (1, 0)


def test_the_axes_do_not_swap_with_the_pair_and_the_pointer_still_picks_what_it_is_on(launch):
    user, orders = launch(), set()
    joint, explainer = user.views.joint, user.window.pointer.explainer
    for state in (6, 8):
        user.pin(user.views.map, state)
        settled(user)
        orders.add(user.focus.pair_names)
        assert joint.plot.body.axis_labels[:2] == ("return of RIGHT", "return of UP")
    assert orders == {("RIGHT", "UP"), ("UP", "RIGHT")}

    user.commands.flat.setChecked(True)
    settled(user)
    right, up = 0.95**2, 0.95
    corners = (right - 0.01, up - 0.01), (right + 0.01, up + 0.01)
    user.drag(joint.body, *(place_of(joint, each) for each in corners))
    assert_allclose(explainer.why.region, np.array(corners).T[::-1].ravel(), atol=0.005)
    settled(user)
    user.pin(joint, (right, up))
    user.wait(lambda: explainer.episodes and not isinstance(explainer.why.outcome, str))
    assert_allclose(explainer.why.outcome, (up, right))


def test_the_first_box_follows_the_level_of_risk(launch):
    user = launch("example:two-drugs")
    user.pick_pair("old", "new")
    user.window.arranging.reveal("decide", "region")
    settled(user)
    assert "old earns 0 or less is 20%." in user.views.region.caption.note
    user.window.pointer.viewpoint.set_level(0.25)
    settled(user)
    assert "old earns 1 or less is 100%." in user.views.region.caption.note


def test_each_compared_run_has_one_box_and_one_point(launch):
    user = launch("example:gusty-cartpole")
    views = user.views
    user.window.comparing.compare_with("example:gusty-cartpole")
    user.wait(lambda: user.focus.comparison)
    user.commands.flat.setChecked(True)
    user.window.workspaces.reveal("region")
    sides = user.window.workspaces.panes["joint"].sides
    user.wait(lambda: sides.twin and sides.twin.focus)
    cards = views.joint, sides.twin
    user.wait(lambda: all(answers.found(x.focus, y) for x in cards for y in ("pair", "region")))
    settled(user)
    assert (
        "In the environment, the probability that" in views.region.caption.note
    )  # as the law on show is the learned one
    for chart in (each.plot.body for each in cards):
        assert sum(line.colour.startswith("accent@") for line in chart.lines) == 1
        assert sum(each.colour == "paper@0" for each in chart.markers) == 1


def test_a_learned_law_gives_way_to_the_true_one(launch):
    user = launch("example:gusty-cartpole")
    user.click(user.views.joint.body)
    assert "pair" not in user.on_screen  # nothing lies behind a learned law
    user.click(user.window.state_bar.see_why)
    user.wait(lambda: user.window.pointer.explainer.episodes)
    assert user.focus.law is user.focus.truth


def test_two_clicks_play_a_listed_run_against_the_one_on_screen(launch, jdrl):
    user = launch("example:gusty-cartpole")
    runs = user.window.sidebar.runs
    user.right_click(runs.viewport(), runs.visualItemRect(runs.item(0)).center())
    user.choose_from_menu("Play against the run on screen")
    user.wait(lambda: user.focus.actions == ("default", "cartpole"))
    settled(user)
    assert user.window.state_bar.entry.text() == "any start"
    assert "times the variance of common ones" in user.window.headline.contest.text()
    whole = user.focus.law.mean
    assert_allclose([float(row["mean"]) for row in remade(user, jdrl, "risk")], whole)
    user.pin(user.views.map, (0.18, 2.0))
    settled(user)
    assert (user.focus.law.mean < whole / 3).all()
    assert not user.banner


def test_the_slider_moves_the_route_and_the_frontier_sets_the_policy(launch, jdrl):
    user = launch("example:ledge")
    user.turn_to("decide")
    user.show("frontier")
    settled(user)
    page = user.views.frontier

    def move_by_the_first_hole():
        return user.focus.actions[user.focus.snapshot.policy.probabilities(np.array([18])).argmax()]

    assert move_by_the_first_hole() == "RIGHT"
    before, slider = user.pixels(user.views.map), page.level.slider
    user.drag(
        slider, QPoint(slider.width() - 6, slider.height() // 2), QPoint(2, slider.height() // 2)
    )
    user.wait(lambda: user.focus.snapshot.setup.settings.policy == "cvar:0.05")
    assert move_by_the_first_hole() == "UP"
    assert user.pixels(user.views.map) != before

    cvar, mean, *_ = places(answers.found(user.focus, "frontier"), 0.1)[5]
    user.pin(page.frontier, (cvar, mean))
    user.wait(lambda: user.focus.snapshot.setup.settings.policy == "cvar:0.4")
    settled(user)
    assert user.focus.snapshot.model.values(user.focus.state[None])[0] == pytest.approx(mean)
    assert page.level.label.text() == "Plan for the worst 40%"
    assert float(remade(user, jdrl, "frontier")[5]["mean"]) == pytest.approx(mean)
    assert not user.banner


def test_the_frontier_starts_from_the_selected_state(launch, jdrl):
    user = launch("example:ventures")
    user.turn_to("decide")
    user.show("frontier")
    page = user.views.frontier
    user.window.pointer.cursor.pin_text("round5")
    page.from_here.click()
    user.wait(lambda: (found := answers.found(user.focus, "frontier")) and found.state == "round5")
    half = next(each for each in answers.found(user.focus, "frontier").points if each.level == 0.5)
    assert half.cvar[0] == pytest.approx(1)  # one round of lending: (0.3 × 3 − 0.4) / 0.5
    [row] = (each for each in remade(user, jdrl, "frontier") if each["level"] == "0.5")
    assert float(row["cvar"]) == pytest.approx(1)
    assert not user.banner


def test_a_level_can_be_changed_from_a_step_that_has_a_memory(launch):
    user = launch("example:ventures")
    user.turn_to("decide")
    user.show("frontier")
    user.window.pointer.cursor.pin_text("@3")
    settled(user)
    assert user.focus.state_label.startswith("round4, ")
    assert {key.label for key in user.views.frontier.earned.plot.keys} == {
        "bank",
        "lend",
        "venture",
    }
    user.views.frontier.level.slider.setValue(1)
    user.wait(lambda: user.focus.snapshot.problem.memory.level == 0.1)
    assert user.focus.state_label == "round4"


def test_the_coupling_is_switched_in_place(launch, jdrl):
    user = launch()
    user.turn_to("decide")
    user.show("frontier")
    page = user.views
    user.pick_pair("RIGHT", "LEFT")
    user.show("coupling")
    user.pin(page.map, 3)
    settled(user)
    shared = user.focus.law.correlation[0, 1]
    user.click(page.switch)
    user.choose_from_menu("First-step")
    user.wait(lambda: user.focus.problem.coupling == "first-step")
    settled(user)
    assert user.focus.state == 3
    assert user.focus.law.correlation[0, 1] < shared - 0.3
    row = remade(user, jdrl, "coupling")[2]
    assert float(row["value"]) == pytest.approx(user.focus.law.correlation[0, 1])


def test_a_table_without_noise_is_warned_of_once(launch):
    user = launch(EXAMPLES / "two-drugs.csv")
    user.wait(lambda: user.banner)
    assert "order of the rows" in user.banner
    first = user.focus.snapshot
    user.window.open(EXAMPLES / "two-drugs.csv")
    user.wait(lambda: user.focus.snapshot.setup is not first.setup)
    assert not user.banner
