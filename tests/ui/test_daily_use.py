"""What the window keeps: the pinned state, the last run, the form, and the list of runs."""

import shutil
import sys

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QMessageBox

import jdrl_gui
from jdrl_gui.runs.folders import user_runs
from jdrl_gui.ui.dialogs import prompts
from jdrl_gui.ui.launch import FIRST_EXAMPLE
from jdrl_gui.ui.state.draft import Draft
from jdrl_gui.ui.state.listed_runs import listed

ENV, AGENT = (None, "env"), (None, "agent")


def after(user, act):
    before = user.window.pointer.newest.setup
    act()
    user.wait(lambda: user.window.pointer.newest.setup is not before or user.banner)


def highlighted(user):
    return [item.text() for item in user.window.sidebar.runs.selectedItems()]


def test_the_state_and_the_pair_stay_on_one_environment_and_no_further(launch):
    user = launch(env="windy-gridworld", agent="jipe", steps=3, env_args={"p_wind": 0.1})
    user.pin(user.views.map, 7)
    user.pick_pair("LEFT", "DOWN")
    after(user, lambda: user.press(user.commands.train))
    cursor = user.window.pointer.cursor
    assert (user.focus.state, user.focus.pair_names, cursor.mode) == (7, ("LEFT", "DOWN"), "pinned")
    after(user, lambda: user.window.open("example:cliff"))
    assert (cursor.pinned, cursor.pair) == (None, None)


def test_a_continuous_state_stays_but_is_no_step_of_the_new_episode(launch):
    user = launch("example:cartpole", agent="monte-carlo")
    user.type(user.window.state_bar.entry, "@30")
    state = user.focus.state.tolist()
    after(user, lambda: user.press(user.commands.train))
    assert (user.focus.state.tolist(), user.focus.episode_index) == (state, None)


def test_the_last_run_reopens_unless_it_is_gone(launch):
    user = launch(env="bandit", agent="jipe", steps=3)
    user.press(user.commands.train)
    user.wait(lambda: user.window.session.trainer is None)
    folder, last = user.window.session.run.folder, prompts.preferences().value("last_run")
    assert last == str(folder)
    after(user, lambda: user.window.opening.reopen(FIRST_EXAMPLE, adopt=True))
    assert (user.window.session.run.folder, user.focus.snapshot.step) == (folder, 3)
    shutil.rmtree(folder / "checkpoints")
    after(user, lambda: user.window.opening.reopen(FIRST_EXAMPLE, adopt=True))
    assert (highlighted(user), user.banner) == (["windy-gridworld"], "")


def test_reopening_runs_no_code_and_asks_nothing(launch, tmp_path, monkeypatch):
    (tmp_path / "last_rule.py").write_text("def act(observation):\n    return 0\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("jdrl_gui.envs.gym.user_modules._trusted", trusted := set())
    jdrl_gui.train("bandit", "jipe", policy="last_rule:act", steps=2, out=tmp_path / "run")
    trusted.clear()
    del sys.modules["last_rule"]
    user = launch("example:cliff")
    for last in (tmp_path / "run", "last_rule:act"):
        prompts.preferences().setValue("last_run", str(last))
        after(user, lambda: user.window.opening.reopen(FIRST_EXAMPLE, adopt=True))
        assert (highlighted(user), user.banner) == (["windy-gridworld"], "")
    assert ("last_rule" in sys.modules, user.window.findChild(QMessageBox)) == (False, None)


def test_typed_values_apply_where_they_belong_and_come_back():
    draft = Draft({"env": "bandit", "agent": "c51"})
    typed = {"gamma": "0.5", "seed": "3", "steps": "700", "policy": "greedy"}
    for name, value in typed.items():
        draft.set((None, name), value)
    draft.set(("settings", "atoms"), "11")
    draft.set(("env_args", "arms"), "2")
    whole = draft.request
    draft.set(AGENT, "jipe")  # which counts iterations, and cannot learn a greedy policy
    assert {name for _, name in draft.values} == {"gamma", "seed", "arms"}
    draft.set(AGENT, "joint-gmm")
    draft.set(ENV, "cliff")
    assert draft.values == {(None, "seed"): "3", (None, "steps"): "700"}
    draft.set((None, "steps"), "9")
    draft.set(ENV, "bandit")
    draft.set(AGENT, "c51")
    assert draft.request == whole


def test_an_opened_runs_further_settings_stay_with_its_agent_and_environment():
    draft = Draft({"env": "cliff", "agent": "c51", "device": "cpu"})
    run = {"env": "bandit", "agent": "dvtd", "policy": "uniform", "seed": 4, "gamma": 0.3}
    draft.adopt(run := run | {"steps": 9, "settings": {"alpha": 0.2}, "env_args": {}}, {})
    assert draft.request == run
    draft.set(AGENT, "vtd")
    assert draft.values == {(None, "policy"): "uniform"}
    draft.set(ENV, "cliff")
    draft.set(AGENT, "dvtd")
    assert draft.values == {}


def test_the_form_shows_whatever_is_set_and_every_name_whole(launch):
    user = launch(env="tamar-chain", agent="side-by-side", seed=5, settings={"alpha": 0.02})
    form = user.window.sidebar.form
    hidden = {name for (_, name), field in form.fields.items() if field.visibleRegion().isEmpty()}
    assert (hidden & {"seed", "alpha"}, "gamma" in hidden) == (set(), True)
    user.click(form.more)
    for agent in ("side-by-side", "joint-gmm"):
        user.choose(user.field("agent"), agent)
        for label in filter(QLabel.isVisible, form.findChildren(QLabel)):
            needed = label.fontMetrics().horizontalAdvance(label.text())
            assert needed <= label.width() or label.wordWrap(), label.text()
            assert label.geometry().right() <= form.parentWidget().width()
    user.choose(user.field("agent"), "side-by-side")
    assert user.field("alpha", "settings").text() == "0.02"


def test_the_list_has_the_run_in_progress_and_highlights_the_one_on_screen(launch):
    user = launch(env="bandit", agent="jipe")
    assert highlighted(user) == ["windy-gridworld"]
    after(user, lambda: user.press(user.commands.step))
    [text] = highlighted(user)
    assert (text.startswith("bandit · JIPE\n"), text.endswith("paused")) == (True, True)
    runs = user.window.sidebar.runs
    user.click(runs.viewport(), runs.visualItemRect(runs.item(1)).center())
    user.key(Qt.Key.Key_Down)
    assert highlighted(user) == [text]


@pytest.mark.parametrize(
    ("changes", "lines"),
    [
        ({"gamma": 0.5}, ["γ 0.9", "γ 0.5"]),
        ({"seed": 2}, ["seed 0", "seed 2"]),
        ({}, ["2020-01-01 10:00:00", "2020-01-01 10:00:01"]),
    ],
)
def test_similar_runs_are_told_apart(changes, lines):
    folders = [user_runs() / f"2020-01-01_10-00-0{n}_bandit_jipe" for n in range(2)]
    for folder, own in zip(folders, ({}, changes), strict=True):
        jdrl_gui.train("bandit", "jipe", steps=1, out=folder, **{"gamma": 0.9} | own)
    assert [each.label.splitlines()[1] for each in listed(folders, {})] == lines
