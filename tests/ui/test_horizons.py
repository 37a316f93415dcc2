"""Episodes whose time runs out, and rollouts that give only hindsight."""

from dataclasses import replace

import pytest
from PySide6.QtWidgets import QWidget

import jdrl_gui
from jdrl_gui.analysis.comparison import Comparison
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import Canvas
from jdrl_gui.plots.views.badges import badges
from jdrl_gui.plots.views.registry import VIEWS
from jdrl_gui.ui.state.cursor import episode_step
from jdrl_gui.ui.state.explainer import Explainer
from tests.answers import planted

CANVAS = Canvas(400, 300)
LEASE = {"env": "tests.cases.lease:logged", "policy": "tests.cases.lease:rent"}
LEGACY = {
    "env": "tests.cases.drawn_at_reset:Legacy",
    "policy": "tests.cases.drawn_at_reset:stay_out",
    "gamma": 1,
}


def pin(user, step):
    user.window.pointer.playback.set_playing(False)
    user.window.pointer.cursor.pin(episode_step(user.focus.snapshot, step))
    user.window.pointer._publish()


def sampling(launch, task):
    user = launch(agent="monte-carlo", **task)
    user.press(user.commands.train)
    user.wait(lambda: user.focus.snapshot.is_evaluation)
    return user


def test_the_steps_left_are_shown_and_the_last_step_needs_no_rollouts(launch):
    user = sampling(launch, LEASE)
    pin(user, 25)
    assert user.focus.pair == (0, 1)  # with no law yet, nothing says that 1 is best
    user.wait_for_truth()
    assert user.focus.law.mean == pytest.approx([4.90, -30.20], abs=0.005)
    assert "5 steps left" in user.badges
    pin(user, 30)
    assert user.focus.truth is None
    assert user.focus.law.mean.tolist() == [0, 0]
    [plot] = VIEWS["density"].plots(user.focus, CANVAS)
    assert plot.note.startswith("Time has run out")


def test_the_episodes_behind_hindsight_are_played_with_no_chance_given(launch):
    user = sampling(launch, LEGACY)
    pin(user, 2)
    user.turn_to("decide")
    explainer = user.window.pointer.explainer
    user.wait(lambda: explainer.episodes and not user.window.pointer.answers.busy)
    focus = user.focus
    assert "rollouts" not in VIEWS["pair"].plots(focus, CANVAS)[0].note
    assert "cannot be resampled" in VIEWS["episode"].plots(focus, CANVAS)[0].note
    assert (
        "cannot be resampled"
        in VIEWS["states"].plots(VIEWS["states"].prepared(focus), CANVAS)[0].note
    )
    with pytest.raises(JdrlError, match=r"no region view.*hindsight"):
        VIEWS["region"].require(VIEWS["region"].prepared(focus))
    assert not user.banner


def test_hindsight_is_not_laid_over_a_learned_law():
    learner = jdrl_gui.train(agent="c51", steps=16, **LEGACY)._snapshot
    plain, checked = Focus.at(learner, "@2"), Focus.at(learner, "@2", rollouts=20)
    assert "Rollouts not shown" in [each.label for each in badges(checked)]
    truth = replace(plain, wants_truth=True).with_truth().truth
    sampler = jdrl_gui.train(agent="monte-carlo", **LEGACY)._snapshot
    compared = replace(plain, comparison=Comparison(sampler, "sampled"))
    compared = planted(compared, compared.rival.returns_query, truth)
    for name in ("density", "marginals", "cdf", "gap", "risk", "correlation"):
        [alone] = VIEWS[name].plots(plain, CANVAS)
        [drawn] = VIEWS[name].plots(planted(checked, checked.returns_query, truth), CANVAS)
        assert (drawn.note, drawn.table().header) == (alone.note, alone.table().header)
        VIEWS[name].plots(compared, CANVAS)


def test_a_picked_outcome_is_dropped_when_the_same_state_has_fewer_steps_left(qtbot):
    task = {"env": "tests.cases.stale_table:Shift", "policy": "tests.cases.stale_table:first"}
    run = jdrl_gui.train(agent="monte-carlo", env_args={"max_episode_steps": 4}, **task)._snapshot
    state, parent = run.episode.states[0], QWidget()
    qtbot.addWidget(parent)
    early = Focus(run, state, run.law(state), (0, 1), episode_index=1)
    explainer = Explainer(parent)
    explainer.asking(early)
    explainer.choose((3.0, 2.0))
    assert explainer.asking(early).why.outcome == (3.0, 2.0)
    assert explainer.asking(replace(early, episode_index=3)).why.outcome == "typical"
