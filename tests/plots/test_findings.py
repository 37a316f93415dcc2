"""What the headline says, and from which source."""

import csv
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import jdrl_gui
from jdrl_gui.base.numbers import number, percent
from jdrl_gui.evaluation.query import Answer
from jdrl_gui.laws.samples import SampleLaw
from jdrl_gui.laws.true import Sampled, TrueLaw
from jdrl_gui.plots.findings import finding
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import Canvas
from jdrl_gui.plots.views.badges import badges
from jdrl_gui.plots.views.registry import VIEWS
from tests.answers import found, planted, without_truth

STEPS = 4


class Noisy(gym.Env):
    """Each step pays 1 on average."""

    observation_space, action_space = gym.spaces.Discrete(STEPS + 1), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return 0, {}

    def step(self, action):
        self.time += 1
        return self.time, self.np_random.normal(1), self.time == STEPS, False, {}


def showing(gaps, refining):
    """A focus on rollouts in which LEFT earns `gaps` more than RIGHT."""
    snapshot = jdrl_gui.train("gusty-cartpole", "monte-carlo")._snapshot
    focus, base = Focus.of(snapshot, None, [0, 1]), np.linspace(0, 1, len(gaps))
    rollouts = SampleLaw(np.column_stack([base + gaps, base]), np.zeros(len(gaps), dtype=bool))
    answer = Answer(focus.returns_query, TrueLaw(Sampled.of(rollouts)), is_final=not refining)
    return replace(focus, showing="true").given(focus.returns_query, answer).fitted()


@pytest.mark.parametrize(
    ("gaps", "refining", "words"),
    [
        ([1, 1, 1, -1], True, "4 Monte Carlo rollouts so far cannot tell LEFT from RIGHT."),
        ([1, 1, 1, -1], False, "4 Monte Carlo rollouts are too few to name a winner"),
        ([0] * 4, True, "so far cannot tell"),
        ([1, 1, 1, -1] * 25, True, "LEFT beats RIGHT in 75% (66 to 82%) of 100 Monte Carlo"),
        ([-1, -1, -1, 1] * 25, False, "RIGHT beats LEFT in 75% (66 to 82%) of 100 Monte Carlo"),
        ([1, -9] * 100, False, "RIGHT earns 4.00 (3.30 to 4.70) more than LEFT"),
    ],
)
def test_the_headline_names_a_winner_only_on_evidence(gaps, refining, words):
    assert words in finding(showing(np.array(gaps, dtype=float), refining))


def test_the_headline_prefers_exact_then_monte_carlo_then_learned():
    """In truth a earns 1 more than b half the time, and the same otherwise."""
    rows = "s,a,0.5,end,0\ns,a,0.5,end,2\ns,b,0.5,end,0\ns,b,0.5,end,1\n"
    Path("coins.csv").write_text(f"state,action,probability,next_state,reward\n{rows}")
    snapshot = jdrl_gui.train("coins.csv", "c51", policy="uniform", steps=64)._snapshot
    every = Focus.at(snapshot, actions=["a", "b"], rollouts=200)
    assert every.law is every.learned
    exact = "At the start, a beats b 50% of the time, ties 50% and never loses. This is exact."
    assert finding(every) == exact
    wins = np.mean(np.subtract(*every.check.rollouts.returns.T) > 0)
    assert f"a beats b in {percent(wins)} (" in (sampled := finding(without_truth(every)))
    assert "200 Monte Carlo rollouts" in sampled
    learned = finding(replace(without_truth(every), rollouts=None))
    assert f"earns {number(np.ptp(every.learned.mean))} more than" in learned
    assert learned.endswith("This is learned, and may be wrong.")
    assert "%" not in learned


def test_four_rollouts_are_an_estimate_in_every_view():
    focus = showing(np.array([1.0, 2, 3, -1]), refining=True)
    assert [each.label for each in badges(focus)] == ["Sampling: 4 rollouts", "Few rollouts"]
    for name in ("advice", "risk", "cdf", "correlation", "coupling", "surface"):
        [plot] = VIEWS.find(name).plots(focus, Canvas(500, 300))
        assert "Monte Carlo estimate from 4 rollouts" in plot.note
        assert any(each.endswith("_high") for each in plot.table().header)
    [plot] = VIEWS.find("advice").plots(focus, Canvas(500, 300))
    said = [getattr(each, "text", "") for each in plot.body.items]
    assert said.count("Sampling: 4 rollouts so far") == 3


@pytest.mark.parametrize(
    ("view", "column"), [("map", "value"), ("states", "value"), ("episode", "mean of 0")]
)
def test_figures_at_many_states_have_intervals_that_cover(jdrl, view, column):
    jdrl_gui.train(f"{__name__}:Noisy", "monte-carlo", gamma=1, out="run")
    jdrl("export", "run", "--view", view, "--out", "a.csv", "--trust")
    rows = [row for row in csv.DictReader(Path("a.csv").read_text().splitlines()) if row[column]]
    low, found, high = np.array(
        [[float(x[column + end]) for end in ("_low", "", "_high")] for x in rows]
    ).T
    left = np.array([STEPS - int(row["state"]) for row in rows])
    assert ((low < found) & (found < high) & (high - low < left + 1)).all()
    assert ((low < left) & (left < high)).sum() >= STEPS - 1


def test_a_figures_default_pair_starts_with_the_played_action_though_it_is_the_worst(jdrl):
    rows = "state,action,probability,next_state,reward", "s,a,1,end,2", "s,b,1,end,3", "s,c,1,end,1"
    Path("mdp.csv").write_text("\n".join(rows))
    Path("policy.csv").write_text("state,action\ns,c")
    jdrl_gui.train("mdp.csv", "monte-carlo", policy="policy.csv", out="run")
    jdrl("export", "run", "--view", "gap", "--out", "a.csv")
    assert Path("a.csv").read_text().startswith("return of c − b,")


def test_at_a_step_of_the_episode_the_pair_starts_with_the_action_that_was_drawn():
    snapshot = jdrl_gui.train("windy-gridworld", "jipe", policy="uniform")._snapshot
    drawn = snapshot.episode.actions[:8].tolist()
    assert len(set(drawn)) > 2
    assert [Focus.at(snapshot, f"@{step}").pair[0] for step in range(len(drawn))] == drawn


def test_episodes_from_an_early_estimate_are_counted_among_its_own_rollouts():
    run = jdrl_gui.train("tests.own_tasks:Stall", "monte-carlo", gamma=1, settings={"rollouts": 64})
    final = Focus.at(run._snapshot)
    query = final.returns_query
    early = planted(final, query, next(iter(query.estimates())))
    episodes = found(VIEWS["pair"].prepared(early), "pair")
    assert (count := early.truth.outcomes.count) < 64
    note = VIEWS["pair"].plots(planted(final, "pair", episodes), Canvas(600, 300))[0].note
    assert f"came in {round(episodes.chance * count)} of {count} rollouts" in note
