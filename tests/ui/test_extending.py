"""An environment, agent, distribution and view from outside, each registered with one call."""

import json

import pytest
from numpy.testing import assert_allclose
from PySide6.QtWidgets import QTextBrowser

import jdrl_gui
from jdrl_gui.agents.registry import AGENTS
from jdrl_gui.plots.views.registry import VIEWS
from tests import extensions
from tests.answers import found
from tests.exported import column, rows_of, text_of

pytestmark = pytest.mark.usefixtures("extended")


def test_they_train_save_and_are_described_in_the_window_and_its_export(launch):
    user = launch(steps=3000)
    user.choose(user.field("env"), "harvest")
    user.choose(user.field("agent"), "extremes")
    user.type(user.field("price", "env_args"), 5)
    user.type(user.field("steps"), 3000)
    user.press(user.commands.train)
    user.wait(lambda: user.news.startswith("Finished"))

    user.window.pointer.cursor.pin_text("@0")  # the episode played on while it trained
    user.show("ranges")
    [card] = user.views.by_name["ranges"].cards
    assert "harvest · extremes, step 3,000" in user.provenance
    assert user.views.joint.caption.note.startswith(
        "Learned straight line. The correlation is −1.0"
    )
    assert user.views.marginals.caption.note == card.caption.note == "Learned straight line."
    assert [each.caption.title for each in user.views.curves.cards[:2]] == [
        "Shape error",
        "Draws not yet seen",
    ]
    assert user.views.frame.plot.title == "Observation"
    assert (card.isVisible(), card.caption.title) == (True, "Ranges")
    assert_allclose([line.x for line in card.plot.body.lines], [[0, 5], [1, 2]], atol=0.02)

    user.press(user.commands.save)
    user.answer_dialog("kept.jdrl")
    user.wait(lambda: user.news.startswith("Saved"))
    assert_allclose(jdrl_gui.load("kept.jdrl").law().mean, [2.5, 1.5], atol=0.01)

    next(each for each in user.commands.export_view.actions() if each.data() == "ranges").trigger()
    user.click(user.export_dialog().save)
    user.answer_dialog("ranges.pdf")
    user.wait(lambda: user.news.startswith("Exported"))
    assert {"Ranges", "straight"} <= set(text_of("ranges.pdf").split())
    user.commands.guide.trigger()
    assert extensions.RANGES.help in user.window.findChild(QTextBrowser).toPlainText()
    assert not user.banner


def test_an_added_view_is_shown_only_while_its_needs_are_met(launch):
    user = launch()
    user.show("ranges")
    user.window.open("example:tamar-chain")
    user.wait(lambda: len(user.focus.actions) == 1)
    assert "ranges" not in user.on_screen
    user.window.open("example:cliff")
    user.wait(lambda: "ranges" in user.on_screen)


def test_the_commands_know_them(jdrl):
    assert all(name in jdrl("list")[1] for name in ("harvest", "extremes", "ranges"))
    run = "train --env harvest --agent extremes --steps 3000 --until 1000 --out run"
    assert jdrl(*run.split())[0] == 0
    assert "trials determines what was learned" in jdrl("resume", "run", "--set", "trials=3")[2]
    assert jdrl("resume", "run")[0] == 0

    report = json.loads(jdrl("inspect", "run", "--rollouts", 2000, "--json")[1])
    assert (report["step"], report["shape"]) == (3000, "segment")
    for law in (report, report["rollouts"]):  # 4U > 2 − U where U > 0.4
        assert law["superiority"][0][1] == pytest.approx(0.6, abs=0.03)
    jdrl("export", "run", "--view", "ranges", "--out", "ranges.csv")
    assert_allclose(column(rows_of("ranges.csv"), "high"), [4, 2], atol=0.01)
    jdrl("export", "run", "--out", "panel.pdf")
    text = text_of("panel.pdf")
    assert "(b, c) Learned straight line" in " ".join(text.split())
    assert not {"histograms.", "mixture.", "Gaussian"} & set(text.split())


def test_the_task_suits_a_shipped_agent_and_gymnasium():
    assert jdrl_gui.train("harvest", "td", steps=2000).law().mean[0] == pytest.approx(1.75, abs=0.3)
    env = jdrl_gui.make_env("harvest", price=1)
    env.reset(seed=0)
    assert 1 < env.step(1)[1] < 2


def test_a_name_is_not_taken_over():
    with pytest.raises(jdrl_gui.JdrlError, match="agent 'extremes' is registered already"):
        AGENTS.register(extensions.EXTREMES)


def test_a_new_question_takes_one_query_and_one_view(launch, jdrl):
    VIEWS.register(extensions.BY_HORIZON)
    user = launch("example:frozenlake")
    user.show("by-horizon")
    grid = user.views.by_name["by-horizon"]

    def shown_at(state):
        user.pin(user.views.map, state)
        user.wait(lambda: not user.window.pointer.answers.busy)
        return found(grid.focus, "by-horizon")

    beside_the_goal = shown_at(14)
    # On slippery ice, each action but LEFT reaches the goal with probability 1/3.
    assert_allclose(beside_the_goal[0], [0, 1 / 3, 1 / 3, 1 / 3], atol=0.015)
    assert_allclose([line.y for line in grid.cards[0].chart.lines], beside_the_goal.T)
    assert not shown_at(0).any()
    assert shown_at(14) is beside_the_goal

    jdrl("export", "example:frozenlake", "--state", 14, "--view", "by-horizon", "--out", "h.csv")
    assert_allclose(column(rows_of("h.csv"), "RIGHT"), beside_the_goal[:, 2])
    figure = jdrl_gui.figure(jdrl_gui.load("example:frozenlake"), "by-horizon", state=14)
    assert "horizon" in {axes.get_xlabel() for axes in figure.axes}
