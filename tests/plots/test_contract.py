"""What every view promises, on each kind of environment and distribution."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import jdrl_gui
from jdrl_gui.analysis.comparison import earlier_self
from jdrl_gui.analysis.queries import CalibrationQuery
from jdrl_gui.base.scene import Scene, Text
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import Canvas
from jdrl_gui.plots.theme import DARK
from jdrl_gui.plots.views.registry import VIEWS
from tests.answers import found, planted

RUNS = {
    "moments on a grid": ("windy-gridworld", "jipe", 100),
    "a mixture on a plane": ("gusty-cartpole", "joint-gmm", 8),
    "particles": ("FrozenLake-v1", "joint-particles", 8),
    "histograms on tiles": ("bandit", "c51", 8),
    "one return": ("tamar-chain", "side-by-side", 500),
    "one return with no grid": ("Acrobot-v1", "td", 50),
    "images": ("tests.own_tasks:Spot", "joint-gmm", 8),
    "an outside law": ("harvest", "extremes", 100),
    "continuous actions": ("tests.cases.continuous:Linear", "monte-carlo", 1),
}

pytestmark = pytest.mark.usefixtures("extended", "few_evaluations")


@cache
def trained(run):
    env, agent, steps = RUNS[run]
    own = {"settings": {"rollouts": 8}} if agent == "monte-carlo" else {"steps": steps}
    snapshot = jdrl_gui.train(env, agent, policy="uniform", gamma=0.5, **own)._snapshot
    return snapshot, None if snapshot.is_evaluation else CalibrationQuery(snapshot, 2, 5).final()


@cache
def focus_of(run, show=None):
    snapshot, calibration = trained(run)
    focus = Focus.at(snapshot, rollouts=5, show=None if snapshot.is_evaluation else show)
    focus = planted(focus, "calibration", calibration) if calibration else focus
    return (
        focus if show == "both" else replace(focus, comparison=earlier_self(snapshot))
    ).with_truth()


def words_of(plot):
    words = [plot.title, plot.note, *(key.label for key in plot.keys)]
    if isinstance(plot.body, Scene):
        words += [
            each.text for each in (*plot.body.items, *plot.body.backdrop) if isinstance(each, Text)
        ]
    return " ".join(words).split()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("run", RUNS)
@pytest.mark.parametrize("name", [*VIEWS, "ranges"])
@pytest.mark.parametrize("show", ["learned", "both"])
def test_a_view_draws_and_tabulates_or_says_what_it_needs(name, run, show):
    view, focus = VIEWS[name], focus_of(run, show)
    if name == "compare":
        focus = replace(focus, comparison=earlier_self(focus.snapshot)).with_truth()
    if (
        name in ("pair", "region", "sweep", "episode") and view.suits(focus) and show == "both"
    ) or (name in ("states", "earned") and show == "learned"):
        focus = view.ready(focus)
    assert view.title
    assert view.help.endswith(".")
    for canvas in (Canvas(500, 400, detail=0.3), Canvas(120, 62, DARK, live=True)):
        plots = view.plots(focus, canvas)
        assert all(plot.title and "nan" not in words_of(plot) for plot in plots)
    header, rows = view.table(focus, plots)
    first = next(iter(rows), None)
    if need := view.unmet_need(focus):
        assert ([plot.note for plot in plots], first) == ([need.otherwise], None)
    elif name == "region" and not found(focus, name).found:
        assert first is None
    elif name != "curves" or len(focus.snapshot.curves["step"]):
        assert len(first) == len(header) == len(set(header))
    assert focus.snapshot.setup.settings.env in view.footer(focus)[0]


@pytest.mark.parametrize("name", VIEWS)
def test_a_view_draws_a_terminal_state(name):
    focus = focus_of("moments on a grid")
    goal = np.array(2)
    focus = replace(
        focus, state=goal, learned=focus.snapshot.law(goal), episode_index=None, rollouts=None
    )
    focus = focus.with_truth()
    for plot in VIEWS[name].plots(focus, Canvas(300, 200, detail=0.3)):
        assert "nan" not in words_of(plot)
