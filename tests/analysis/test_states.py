"""The leading pair, the table of states, and the labels of a comparison."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import jdrl_gui
from jdrl_gui.analysis.comparison import compare
from jdrl_gui.analysis.pairs import leading_pair
from jdrl_gui.envs.policies import Policy
from jdrl_gui.laws.mixture import MomentLaw
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import Canvas
from jdrl_gui.plots.views.registry import VIEWS
from jdrl_gui.runs.states import find_state
from tests.exported import column, rows_of, text_of

# At `high`, bet pays 10 or 0 and safe pays 4. At `low`, safe pays 1 and bet pays 2 or −2.
BETS = """state,action,next_state,probability,reward
start,safe,high,0.5,0
start,safe,low,0.5,0
start,bet,low,1,0
high,safe,end,1,4
high,bet,end,0.2,0
high,bet,end,0.8,10
low,safe,end,1,1
low,bet,end,0.25,2
low,bet,end,0.75,-2
"""


def playing(gridworld, probabilities):
    """The gridworld's snapshot, with a policy that is the same at every state."""
    snapshot = gridworld._snapshot
    policy = Policy(lambda states: np.tile(probabilities, (len(states), 1)), deterministic=False)
    problem = replace(snapshot.setup.problem, policy=policy)
    return replace(snapshot, setup=replace(snapshot.setup, problem=problem))


@pytest.mark.parametrize(
    ("policy", "mean", "first_two", "furthest", "expected"),
    [
        ([0.25] * 4, [3, 3, 2, 1], 1.0, False, (0, 2)),  # the second is the first by another name
        ([0.25] * 4, [3, 3, 2, 1], 0.5, False, (0, 1)),
        ([0.25] * 4, [3, 3, 2, 1], np.nan, False, (0, 2)),
        ([0.25] * 4, [1, 0, 2, 5], 0.0, False, (3, 2)),
        ([0.25] * 4, [1, 0, 2, 5], 0.0, True, (3, 1)),
        ([0.25] * 4, [np.nan, -4, np.nan, -9], 0.0, False, (1, 3)),
        ([0.2, 0.4, 0.2, 0.2], [1, 0, 2, 5], 0.0, False, (1, 3)),
        ([0, 1, 0, 0], [1, 0, 2, 5], 0.0, True, (1, 3)),
        ([0, 0, 1, 0], [np.nan] * 4, 0.0, False, (2, 0)),
    ],
)
def test_the_played_action_and_its_best_different_rival(
    gridworld, policy, mean, first_two, furthest, expected
):
    covariance = np.eye(4)
    covariance[0, 1] = covariance[1, 0] = first_two
    law, snapshot = MomentLaw.of(np.array(mean, float), covariance), playing(gridworld, policy)
    assert leading_pair(snapshot, law, find_state(snapshot, None), furthest) == expected


def test_a_pair_is_held_only_if_it_starts_with_the_played_action(gridworld):
    law, snapshot = MomentLaw.of(np.arange(4.0), np.eye(4)), playing(gridworld, [0, 1, 0, 0])
    state = find_state(snapshot, None)
    assert leading_pair(snapshot, law, state, held=(1, 0)) == (1, 0)
    assert leading_pair(snapshot, law, state, held=(2, 0)) == (1, 3)


def test_the_true_table_by_hand(jdrl):
    Path("bets.csv").write_text(BETS)
    jdrl_gui.train("bets.csv", "jipe", gamma=1).save("bets.jdrl")
    jdrl("export", "bets.jdrl", "--view=states", "--sort=-spread", "--level=0.25", "--out=a.csv")
    rows = rows_of("a.csv")
    assert [row["state"] for row in rows] == ["start", "high", "low"]
    # From the start the return is 0, 1 or 10, with chances of 0.1, 0.5 and 0.4.
    assert_allclose(column(rows, "value"), [4.5, 8, 1])
    assert_allclose(column(rows, "spread"), [4.5, 4, 0])
    assert_allclose(column(rows, "cvar"), [0.15 / 0.25, 0.5 / 0.25, 1], atol=0.35)
    assert_allclose(column(rows, "upset"), [0.1, 0.2, 0.25], atol=0.015)
    jdrl("export", "bets.jdrl", "--view=states", "--where=P(beaten) > 15%; H", "--out=a.csv")
    assert [row["state"] for row in rows_of("a.csv")] == ["high"]


def test_a_learners_table_has_its_error_and_marks_its_assumption(jdrl, gridworld):
    run = jdrl_gui.train("windy-gridworld", "joint-dvtd", steps=3000, out="run")
    for out in ("a.csv", "a.pdf"):
        jdrl("export", "run", "--view=states", "--sort=-error", f"--out={out}")
    rows = rows_of("a.csv")
    errors = [
        gridworld.policy(x["state"]) @ (run.law(x["state"]).mean - gridworld.law(x["state"]).mean)
        for x in rows
    ]
    assert_allclose(column(rows, "error"), errors, atol=1e-8)
    assert np.abs(errors).tolist() == sorted(np.abs(errors), reverse=True)
    # A Gaussian's worst tenth averages 1.755 deviations below its mean.
    expected = column(rows, "value") - 1.755 * column(rows, "spread")
    assert_allclose(column(rows, "cvar"), expected, atol=1e-4)
    assert all(each in text_of("a.pdf") for each in ("CVaR*", "assumes Gaussian"))


def test_runs_whose_policies_differ_under_one_name_are_told_apart():
    runs = []
    for action in ("UP", "RIGHT"):
        Path("p.csv").write_text("\n".join(["state,action", *(f"{n},{action}" for n in range(9))]))
        runs.append(jdrl_gui.train("windy-gridworld", "jipe", policy="p.csv", out=action))
    found = compare(runs[0]._snapshot, "RIGHT")
    assert (found.own_label, found.label) == ("this p.csv", "the other p.csv")


def test_pongs_actions_answer_to_both_their_names(jdrl):
    for pair in ("UP,DOWN", "RIGHT,left"):
        jdrl("export", "example:pong", "--view=gap", f"--actions={pair}", "--out=a.pdf")
        assert "return of UP − DOWN" in text_of("a.pdf")
        Path("a.pdf").unlink()


def test_a_bar_of_rollouts_is_as_tall_as_the_stem_that_it_samples():
    focus = Focus.at(jdrl_gui.load("example:two-drugs")._snapshot, None, [0, 1], 4000)
    lines = VIEWS["marginals"].plots(focus, Canvas(400, 300))[0].body.lines
    bars, stems = (
        lines[0].y,
        lines[2].y,
    )  # the first action's: 20% and 80%, beside the other's 90%
    assert_allclose(np.unique(bars)[1:], np.unique(stems[stems > 0]), atol=0.03)
    assert_allclose(np.unique(stems[stems > 0]), [0.2, 0.8])


def test_a_narrow_risk_table_drops_columns_and_keeps_the_mean_and_cvar(gridworld):
    focus = Focus.at(gridworld._snapshot, show="both")
    wide, narrow = (
        {
            getattr(x, "text", "")
            for x in VIEWS["risk"].plots(focus, Canvas(n, 200))[0].body.backdrop
        }
        for n in (400, 240)
    )
    assert {"mean", "CVaR"} <= narrow
    assert "10%" in wide - narrow
