"""The best policy for CVaR, against trying every policy that a history allows."""

import itertools
import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

import jdrl_gui
from jdrl_gui import JdrlError
from jdrl_gui.envs.policies import Memory, Policy
from jdrl_gui.envs.tabular import cvar, needs
from jdrl_gui.envs.tabular.simulator import FiniteSimulator
from jdrl_gui.policies.augmented import augmented
from jdrl_gui.runs.storage.locations import EXAMPLES

VENTURES = EXAMPLES / "ventures.csv"


def tail_mean(atoms, level):
    total, left = 0.0, level
    for value, chance in sorted(atoms):
        total, left = total + min(chance, left) * value, max(left - chance, 0)
    return total / level


def acyclic(seed, path, depth=3):
    """Two states in each layer, with two actions of two outcomes. Every other seed's are whole."""
    rng, table, rows = (
        np.random.default_rng(seed),
        {},
        ["state,action,probability,next_state,reward"],
    )
    for layer, place, action in itertools.product(range(depth), range(2), range(2)):
        state, chance = f"s{layer}{place}", rng.uniform(0.05, 0.95)
        for p in (chance, 1 - chance):
            after = (
                "end"
                if layer == depth - 1 or rng.random() < 0.1
                else f"s{layer + 1}{rng.integers(2)}"
            )
            reward = float(rng.integers(-3, 4) if seed % 2 else rng.normal())
            table.setdefault(state, [[], []])[action].append((p, after, reward))
            rows.append(f"{state},a{action},{p!r},{after},{reward!r}")
    path.write_text("\n".join(rows))
    return table


def every_law(table, state, gamma):
    """One for each way of choosing an action after each history."""
    if state == "end":
        return [[(0.0, 1.0)]]
    return [
        [
            (r + gamma * x, p * q)
            for (p, _, r), law in zip(outcomes, laws, strict=True)
            for x, q in law
        ]
        for outcomes in table[state]
        for laws in itertools.product(*(every_law(table, after, gamma) for _, after, _ in outcomes))
    ]


def brute_force_errors(seed, gamma, path, depth=3):
    laws, levels = every_law(acyclic(seed, path, depth), "s00", gamma), (0.05, 0.3, 0.7)
    planned = jdrl_gui.frontier(path, levels, gamma=gamma)["points"]
    played = jdrl_gui.versus(path, [f"cvar:{x}" for x in levels], gamma=gamma).law()
    for index, level in enumerate(levels):
        best = max(tail_mean(law, level) for law in laws)
        yield abs(planned[index]["cvar"] - best), abs(played.marginal(index).cvar(level) - best)


@pytest.mark.parametrize("gamma", [1, 0.8])
@pytest.mark.parametrize("seed", range(8))
def test_no_policy_does_better_and_it_earns_what_it_plans(seed, gamma, tmp_path):
    assert np.max(list(brute_force_errors(seed, gamma, tmp_path / "mdp.csv"))) < 1e-9


@pytest.mark.parametrize("agent", ["jipe", "monte-carlo"])
@pytest.mark.parametrize(("level", "best"), [(0.5, 7.9088), (0.25, 5.58176), (0.1, 5)])
def test_the_ventures(jdrl, agent, level, best):
    """Found by trying every whole target on a table of rounds and earnings."""
    run = "--env", VENTURES, "--gamma", 1, "--agent", agent, "--policy", f"cvar:{level}"
    assert jdrl("train", *run, "--out", "run")[0] == 0
    found = json.loads(jdrl("inspect", "run", "--level", level, "--json")[1])
    assert_allclose(max(found["cvar"]), best, atol=1e-9)
    assert jdrl_gui.load("run").policy().argmax() == np.argmax(found["cvar"])


def test_a_stored_episode_keeps_its_memory():
    """With a target of 17, the last round banks at 16, lends from 11 to 14, and gambles below."""
    seen = set()
    for seed in range(12):
        jdrl_gui.train(VENTURES, "monte-carlo", policy="cvar:0.5", gamma=1, seed=seed).save(
            "run.jdrl"
        )
        run = jdrl_gui.load("run.jdrl")
        earned = run._snapshot.episode.rewards[:4].sum()
        choice = run.actions[run.policy("@4").argmax()]
        assert choice == ("bank" if earned == 16 else "lend" if 11 <= earned <= 14 else "venture")
        assert (
            run.actions[run.policy("round5").argmax()] == "lend"
        )  # afresh: (0.3 × 3 − 0.4) / 0.5 = 1
        seen.add(choice)
    assert len(seen) == 3


def test_a_drawn_start_shares_one_target(tmp_path):
    """From the rich start nothing reaches the worst half, so it gambles for the mean."""
    chances, rewards = np.zeros((2, 2, 4, 4))
    chances[:, 2:, 2:] = np.eye(2)
    for start, base in enumerate((0, 100)):
        chances[:, start, 2:], rewards[:, start, 2:] = 0.5, base + np.array([[1, 1], [0, 4]])
    np.savez(tmp_path / "mdp.npz", P=chances, R=rewards, start=[0.5, 0.5, 0, 0])
    quarter, half = jdrl_gui.frontier("mdp.npz", [0.25, 0.5], gamma=1)["points"]
    assert_allclose([quarter["cvar"], quarter["mean"]], [1, (1 + 102) / 2])
    assert_allclose([half["cvar"], half["mean"]], [2, (2 + 102) / 2])


@pytest.mark.parametrize("seed", [0, 2, 4])
def test_a_grid_stays_within_its_stated_error(seed, tmp_path, monkeypatch):
    laws = every_law(acyclic(seed, tmp_path / "mdp.csv"), "s00", 0.9)
    monkeypatch.setattr(cvar, "_latest", {})
    monkeypatch.setattr(
        needs.Needs, "_add_returns", lambda self: (_ for _ in ()).throw(needs.TooMany)
    )
    monkeypatch.setattr(needs, "MOST_ON_A_GRID", 240)
    for point in jdrl_gui.frontier("mdp.csv", [0.1, 0.5], gamma=0.9)["points"]:
        best = max(tail_mean(law, point["level"]) for law in laws)
        assert 0 < point["grid_error"] < 1
        assert best - 2 * point["grid_error"] <= point["cvar"] <= best + 1e-12
        assert any(abs(tail_mean(law, point["level"]) - point["cvar"]) < 1e-12 for law in laws)
    run = jdrl_gui.train("mdp.csv", "monte-carlo", policy="cvar:0.5", gamma=0.9)
    assert "rounded to a grid" in run.inspect()["caveat"]


@pytest.mark.parametrize(
    ("env", "gamma"), [("FrozenLake8x8-v1", 0.95), ("CliffWalkingSlippery-v1", 1)]
)
def test_rollouts_confirm_a_frontier(env, gamma):
    report = jdrl_gui.frontier(env, [0.3, 0.6, 1], gamma=gamma)
    assert report["grid_error"] == 0
    for point in report["points"]:
        assert point["cvar"] >= point["optimal_cvar"] - 1e-9
        for name in ("mean", "cvar"):
            sampled = point["rollouts"]
            assert abs(point[name] - sampled[name]) < 4 * sampled[f"{name}_standard_error"]


def test_it_may_stop_playing_at_discount_1(tmp_path):
    """Waiting for ever keeps 0. The bet has a mean of 1.79, and a worst tenth of −0.1."""
    rows = "t,wait,1,t,0", "t,bet,0.1,end,-0.1", "t,bet,0.9,end,2"
    (tmp_path / "mdp.csv").write_text(
        "\n".join(["state,action,probability,next_state,reward", *rows])
    )
    law = jdrl_gui.versus("mdp.csv", ["cvar:0.1", "cvar:1"], gamma=1).law()
    assert_allclose(law.mean, [0, 1.79], atol=1e-9)


def test_a_checkpoint_of_it_is_a_policy_only_where_it_was_planned():
    plain = jdrl_gui.versus(VENTURES, ["example:ventures", "cvar:50%"], gamma=1).law()
    assert plain.ties[0, 1] == 1
    with pytest.raises(JdrlError, match="plan a new policy"):
        jdrl_gui.versus(VENTURES, ["example:ventures", "optimal"], gamma=0.9)


@pytest.mark.parametrize(
    ("env", "agent", "policy", "cause"),
    [
        ("windy-gridworld", "jipe", "cvar:0", "from 0.001 to 1"),
        ("windy-gridworld", "jipe", "cvar:10", "from 0.001 to 1"),
        ("windy-gridworld", "jipe", "cvar:0,1", "as in cvar:0.1"),
        ("windy-gridworld", "jipe", "cvar", "cvar:L"),
        ("windy-gridworld", "c51", "cvar:0.1", "return so far"),
        ("FrozenLake8x8-v1", "jipe", "cvar:0.1", "Use the monte-carlo agent"),
        ("gusty-cartpole", "monte-carlo", "cvar:0.1", "only on finite environments"),
        ("bandit", "jipe", "cvar:0.1", "Gaussian noise"),
    ],
)
def test_what_cannot_be_planned_is_refused(env, agent, policy, cause):
    with pytest.raises(JdrlError, match=cause):
        jdrl_gui.train(env, agent, policy=policy)


def random_task(states, seed=0):
    """Endless, with four actions of three outcomes and normal rewards."""
    rng, shape = np.random.default_rng(seed), (states, 4, 3)
    parts = rng.dirichlet(np.ones(3), shape[:2]), rng.integers(states, size=shape)
    entries = np.stack([*parts, rng.normal(size=shape), np.zeros(shape)], -1)
    return FiniteSimulator(entries, list("abcd"), np.eye(1, states)[0])


def planned(env, gamma, levels, *arguments, **options):
    """The augmented environment, and its policy."""
    policies = [Policy.from_memory(Memory(level=level)) for level in levels]
    return augmented(env, gamma, policies, *arguments, **options)


def sampled_cvars(plans, gamma, levels, state, count=20_000):
    """[plans, levels], by a plain loop in which all plans share their random numbers."""
    rng, table = np.random.default_rng(0), plans[0].table
    states = (state + table.base.size * np.arange(len(levels)))[:, None].repeat(count, 1)
    actions, ends = plans[1].probabilities(table.states).argmax(1), table.probability.cumsum(-1)
    returns, ends = np.zeros(states.shape), ends[table.states, actions]
    for step in range(int(np.log(1e-4) / np.log(gamma))):
        taken = states, actions[states], (rng.random((count, 1)) > ends[states, :-1]).sum(-1)
        returns, states = returns + gamma**step * table.reward[taken], table.next_state[taken]
    return np.array([np.sort(returns)[:, : int(x * count)].mean(1) for x in levels]).T


def test_a_grid_with_few_points_for_each_state_never_does_worse_than_optimal(monkeypatch):
    """As few as a table of many thousands of states gets."""
    monkeypatch.setattr(cvar, "_latest", {})
    monkeypatch.setattr(needs, "MOST_EXACT", 100_000)
    monkeypatch.setattr(needs, "MOST_ON_A_GRID", 12 * 60 * 40)
    levels = [0.05, 0.5, 0.9, 1.0]
    plans = planned(random_task(60), 0.8, levels)
    for state in (0, 1):
        found = sampled_cvars(plans, 0.8, levels, state)
        assert (np.diagonal(found) >= found[-1]).all()


def test_a_thousand_states_get_a_grid_that_beats_optimal(monkeypatch):
    monkeypatch.setattr(cvar, "_latest", {})
    plans = planned(random_task(1000), 0.8, [0.1, 1.0], only_from_starts=True)
    assert plans[1].memory.grid_error < 0.1
    found = sampled_cvars(plans, 0.8, [0.1, 1.0], 0)
    assert found[0, 0] > found[1, 0] + 0.1
