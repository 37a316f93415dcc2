"""`improve`, against exact solutions and plain loops."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jdrl_gui
from examples.lost_sales import LostSales, base_stock
from jdrl_gui.analysis.survey import EpisodeSurvey
from jdrl_gui.improving.corrections import MEMBERS, WIDTH, Correction
from jdrl_gui.improving.outcome import gain
from jdrl_gui.improving.settings import Objective
from tests.exported import column, rows_of

pytestmark = pytest.mark.usefixtures("brief_rounds")

SALES = "examples.lost_sales:"
FORKS = """state,action,probability,next_state,reward
a,left,0.5,b,0
a,left,0.5,b,2
a,right,0.5,b,1
a,right,0.5,b,3
b,left,1,c,5
b,right,1,c,0
c,left,0.5,end,1
c,left,0.5,end,0
c,right,0.5,end,1
c,right,0.5,end,0
"""


@pytest.fixture
def forks():
    """Right is better by 1 in a, left by 5 in b, and they are the same in c."""
    Path("forks.csv").write_text(FORKS)
    for name, first in (("left", "left"), ("best", "right")):
        Path(f"{name}.csv").write_text(f"state,action\na,{first}\nb,left\nc,left\n")


def daily_cost(act, days=6000):
    env = LostSales()
    seen, total = env.reset(seed=1)[0], 0.0
    for _ in range(days):
        seen, reward, *_ = env.step(act(seen))
        total -= reward
    return total / days


def test_only_the_action_that_can_be_bettered_is_changed(jdrl, forks):
    flags = "--env", "forks.csv", "--steps", 20_000, "--out", "run", "--json"
    code, out, _ = jdrl("improve", "left.csv", *flags)
    found = json.loads(out)
    assert (code, found["improved"], found["gain"], found["original"]) == (
        0,
        True,
        pytest.approx(1),
        pytest.approx(6.5, abs=0.2),
    )
    assert found == jdrl_gui.load("run").improvement
    jdrl("export", "run", "--view", "changes", "--out", "changes.csv")
    rows = rows_of("changes.csv")[:3]
    assert_array_equal([column(rows, "changed"), column(rows, "P(right)")], [[1, 0, 0]] * 2)
    jdrl("export", "run", "--view", "improvement", "--out", "returns.csv")
    rows = rows_of("returns.csv")
    assert len(rows) == found["episodes"]
    assert_allclose(column(rows, "return of improved") - column(rows, "return of original"), 1)

    solved = jdrl_gui.train("forks.csv", "jipe", policy="run", gamma=1)
    assert_allclose(solved.law("a").mean, [6.5, 7.5])
    assert solved.evaluate(2000).mean() == pytest.approx(7.5, abs=0.1)
    assert jdrl_gui.review("run", episodes=5)["mistakes"] == []


def test_an_optimal_policy_is_returned_as_it_was(jdrl, forks):
    _, out, _ = jdrl("improve", "best.csv", "--env", "forks.csv", "--steps", 5000, "--out", "run")
    assert out.startswith("No better policy was found, so the original is kept.")
    kept = jdrl_gui.load("run")
    assert [int(kept.predict(state)[0]) for state in range(3)] == [1, 0, 0]
    assert (kept.improvement["improved"], kept.improvement["changed_share"]) == (False, 0)


def test_a_candidate_that_the_final_episodes_do_not_support_is_given_up(forks, monkeypatch):
    def worse(rows, features, rng):
        """It prefers right everywhere, which loses 4."""
        shapes = [
            (MEMBERS, n, m) for x, m in ((4, WIDTH), (WIDTH, WIDTH), (WIDTH, 2)) for n in (x, 1)
        ]
        *weights, last = map(np.zeros, shapes)
        return Correction(
            *np.array([[0.0], [1], [0], [1]]).repeat(4, 1), *weights, last + np.arange(2)
        )

    monkeypatch.setattr("jdrl_gui.improving.fitting.fit", worse)
    refused = jdrl_gui.improve("left.csv", "forks.csv", steps=3000)
    assert refused.improvement["accepted_rounds"] == 0
    monkeypatch.setattr("jdrl_gui.improving.agent.gain", lambda *_: (1.0, (1.0, 1.0)))
    misled = jdrl_gui.improve("left.csv", "forks.csv", steps=3000)
    assert misled.improvement["gain"] == pytest.approx(-4)
    assert not misled.improvement["improved"]
    assert [int(misled.predict(state)[0]) for state in range(3)] == [0, 0, 0]


def test_a_rule_on_an_endless_environment_is_improved_and_resumes_exactly(jdrl):
    flags = SALES + "base_stock", "--env", SALES + "LostSales", "--steps", 120_000, "--processes", 0
    flags += ("--env-arg", "max_episode_steps=100")
    jdrl("improve", *flags, "--out", "whole")
    whole = jdrl_gui.load("whole", trust=True)
    assert whole.improvement["improved"]
    assert daily_cost(lambda seen: whole.predict(seen)[0]) < 0.98 * daily_cost(base_stock)
    assert whole.improvement["variance_ratio"] > 3

    jdrl("improve", *flags, "--out", "parts", "--until", 15_000)
    for until in (("--until", 33_000), ("--until", 100_000), ()):
        assert jdrl("resume", "parts", "--trust", *until)[0] == 0
    parts = jdrl_gui.load("parts", trust=True)
    assert parts.improvement == whole.improvement
    np.testing.assert_equal(parts._snapshot.arrays, whole._snapshot.arrays)


def test_sampling_along_the_episode_keeps_the_answers_at_the_cursor():
    """They are stored by their `Truth`, so the window would otherwise wait for them for ever."""
    short = {"max_episode_steps": 5}
    run = jdrl_gui.improve(base_stock, LostSales, env_args=short, steps=1, processes=0)._snapshot
    truth, surveyed = run.truth, EpisodeSurvey(run).final()
    assert surveyed.model is not run.model
    assert surveyed.truth is truth


def test_an_endless_environment_is_scored_over_a_stated_horizon():
    found = jdrl_gui.improve(base_stock, LostSales, steps=1, processes=0)
    assert (found.settings["horizon"], found.settings["gamma"]) == (1000, 1)
    assert found.improvement["original"] == pytest.approx(-4640, rel=0.03)


def test_cvar_is_raised_by_a_policy_that_remembers_its_return(jdrl):
    """With no memory the best CVaR is 0. Betting only when behind gives 0.625, and costs 3.75."""
    rows = "".join(f"draw,{x},0.5,choose,{y}\n" for x in ("keep", "bet") for y in (0, 10))
    rows += "choose,keep,1,end,0\nchoose,bet,0.5,end,-5\nchoose,bet,0.5,end,20\n"
    Path("luck.csv").write_text(f"state,action,probability,next_state,reward\n{rows}")
    Path("bets.csv").write_text("state,action\ndraw,keep\nchoose,bet\n")
    flags = "--env", "luck.csv", "--processes", 0
    _, out, _ = jdrl(
        "improve", "bets.csv", *flags, "--objective=cvar:40%", "--steps=7000", "--out=b"
    )
    assert "The CVaR of the worst 40% rose" in out
    assert float(out.partition("That gave up ")[2].split()[0]) == pytest.approx(3.75, abs=1.5)
    assert set(jdrl_gui.load("b", "luck.csv").evaluate(60)) == {-5, 10, 20}


def test_illegal_actions_are_never_chosen():
    rows = "a,safe,1,b,0\na,bold,1,b,1\nb,safe,1,end,0\nb,wait,1,end,-1\n"
    Path("masked.csv").write_text(f"state,action,probability,next_state,reward\n{rows}")
    found = jdrl_gui.improve("uniform", "masked.csv", steps=4000)
    assert_array_equal(found._snapshot.policy.probabilities(np.arange(2)), [[0, 1, 0], [1, 0, 0]])


def test_a_review_s_mistakes_get_rollouts(forks):
    jdrl_gui.review("left.csv", "forks.csv", episodes=3, out="review.jdrl")
    found = jdrl_gui.improve("review.jdrl", steps=20_000)
    assert {x.partition(":")[2] for x in found.settings["settings"]["mistakes"].split(",")} == {"0"}
    assert found.improvement["improved"]


@pytest.mark.parametrize("level", [1.0, 0.25])
def test_the_claim_s_interval_covers_the_true_gain(level):
    """The second return is the first plus independent noise, so both are normal."""
    rng, tail = np.random.default_rng(0), 1.2711 if level < 1 else 0.0  # φ(Φ⁻¹(L)) / L
    true, covered = 0.3 - tail * (2**0.5 - 1), 0
    for _ in range(200):
        first = rng.normal(size=400)
        returns = np.column_stack([first, first + rng.normal(0.3, 1, 400)])
        low, high = gain(Objective(level), returns).interval
        covered += low <= true <= high
    assert 184 <= covered <= 199


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("uniform", "--env", "Pendulum-v1"), "needs a list of discrete ones"),
        (("uniform", "--env", "bandit", "--objective", "median"), "give mean, or cvar:L"),
        (("uniform", "--env", "bandit", "--objective", "cvar:2"), "from 0.01 to 1"),
        (("uniform",), "--env"),
    ],
)
def test_what_cannot_be_improved_is_refused(jdrl, flags, cause):
    code, _, errors = jdrl("improve", *flags, "--out", "run")
    assert (code, Path("run").exists()) == (2, False)
    assert cause in " ".join(errors.split())


def test_a_sweep_improves_on_each_seed(jdrl, forks):
    grid = 'env = "forks.csv"\nagent = "improve"\npolicy = "left.csv"\nsteps = 1\nseeds = 2\n'
    Path("grid.toml").write_text(grid)
    assert jdrl("sweep", "grid.toml", "--out", "sweep", "--workers", 1)[0] == 0
    runs = [jdrl_gui.load(each.parent) for each in Path("sweep").glob("*/checkpoints")]
    assert sorted((x.settings["seed"], x.improvement["finished"]) for x in runs) == [(0, 1), (1, 1)]
