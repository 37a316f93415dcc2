"""Runs are named by what differs between them."""

import pytest

from jdrl_gui.runs.naming import distinguishing_names
from jdrl_gui.runs.settings import RunSettings


def run(**changes):
    return RunSettings(**{"env": "bandit", "agent": "c51", "policy": "greedy"} | changes)


@pytest.mark.parametrize(
    ("runs", "names"),
    [
        ([run(), run()], ["", ""]),
        ([run(), run(device="cpu", processes=3)], ["", ""]),
        ([run(), run(seed=1)], ["seed 0", "seed 1"]),
        ([run(), run(coupling="first-step")], ["shared coupling", "first-step coupling"]),
        (
            [run(settings={"width": 8}), run(agent="dvtd", steps=9, seed=2, settings={"width": 4})],
            ["C51", "DVTD"],
        ),
        ([run(), run(agent="dvtd", gamma=0.5)], ["C51, γ 0.99", "DVTD, γ 0.5"]),
        ([run(policy="a/p.csv"), run(policy="b/q.csv")], ["policy p.csv", "policy q.csv"]),
        ([run(policy="a/p.csv"), run(policy="b/p.csv")], ["policy a/p.csv", "policy b/p.csv"]),
        (
            [run(settings={"width": 8}), run(settings={"width": 4}, seed=1), run(agent="dvtd")],
            ["C51, width 8", "C51, width 4", "DVTD"],
        ),
        (
            [run(steps=1000), run(steps=1000, seed=1), run(steps=2000)],
            ["1,000 steps, seed 0", "1,000 steps, seed 1", "2,000 steps"],
        ),
    ],
)
def test_the_names(runs, names):
    assert distinguishing_names(runs) == names


def test_a_name_is_cut_short_only_if_the_runs_can_still_be_told_apart():
    many = [run(settings=dict.fromkeys("abcd", value)) for value in (0, 1)]
    assert distinguishing_names(many) == ["a 0, b 0, c 0, …", "a 1, b 1, c 1, …"]
    many.append(run(settings=many[0].settings | {"d": 2}))
    assert distinguishing_names(many)[2] == "a 0, b 0, c 0, d 2"
