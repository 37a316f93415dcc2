"""Candidate actions, held actions and noise, against closed forms and plain loops."""

import json

import gymnasium
import numpy as np
import pytest
from scipy import stats

import jdrl_gui
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.draws import spread
from jdrl_gui.envs.vector_actions import VectorActions
from tests.cases import continuous as case

CASES = "tests.cases.continuous"
GAMMA = 0.9


def run(env, policy, gamma=GAMMA, **env_args):
    return jdrl_gui.train(env, "monte-carlo", policy=policy, gamma=gamma, env_args=env_args)


def linear(**env_args):
    return run(f"{CASES}:Linear", case.regulator, max_episode_steps=case.STEPS, **env_args)


def quadratic_form(first, hold, action_sd, observation_sd):
    """The return as z' M z, where z is 1 and then all of an episode's standard normal draws."""
    draws = np.eye(1 + 6 * case.STEPS)
    x, form = np.outer(case.START, draws[0]), 0
    for step, (system, acting, seeing) in enumerate(draws[1:].reshape(case.STEPS, 3, 2, -1)):
        u = -case.GAIN @ (x + observation_sd[:, None] * seeing) + action_sd * acting
        u = np.outer(first, draws[0]) if step < hold else u
        form = form - GAMMA**step * (x.T @ x + case.EFFORT * u.T @ u)
        x = case.A @ x + case.B @ u + case.NOISE * system
    return form


@pytest.mark.parametrize(
    "branches", [{}, {"hold": 3}, {"action_noise": 0.5}, {"observation_noise": 1.0}]
)
def test_a_linear_quadratic_system_has_its_closed_form_moments(branches):
    checkpoint, candidates = linear(), [[1.0, 0.5], [-3.0, 2.0]]
    visited = np.array([x.result.raw for x in checkpoint._snapshot.episode.states[:, 0]])
    noise = branches.get("action_noise", 0), branches.get("observation_noise", 0) * visited.std(0)
    firsts = case.regulator(case.START), *candidates
    forms = np.array([quadratic_form(x, branches.get("hold", 1), *noise) for x in firsts])
    squares, crosses = forms[:, 1:, 1:], forms[:, 0, 1:]
    mean = np.trace(forms, axis1=1, axis2=2)
    covariance = 2 * np.einsum("aij,bij->ab", squares, squares) + 4 * crosses @ crosses.T
    std = np.sqrt(np.diag(covariance))

    found = checkpoint.rollouts(count=2000, candidates=candidates, **branches)
    variance_error = ((found.returns - found.mean) ** 2).std(0) / np.sqrt(found.count)
    assert np.all(np.abs(found.mean - mean) < 3.5 * found.mean_error)
    assert np.all(np.abs(found.variance - std**2) < 3.5 * variance_error)
    misses = np.abs(found.correlation - covariance / np.outer(std, std))
    assert np.all(misses < 3.5 * found.correlation_error + 1e-12)


def plain_return(env, policy, seed, before, first, hold, gamma):
    seen, _ = env.reset(seed=seed)
    for action in before:
        seen = env.step(action)[0]
    total, step, over = 0.0, 0, False
    while not over:
        action = np.asarray(first if step < hold else policy(seen), env.action_space.dtype)
        seen, paid, *ends, _ = env.step(action)
        total, step, over = total + gamma**step * paid, step + 1, any(ends)
    return total


def test_pendulum_has_one_return_for_each_action_as_a_plain_loop_does(jdrl):
    checkpoint = run("Pendulum-v1", f"{CASES}:damping", 0.99)
    checkpoint.save("run.jdrl")
    asked = "--state", "@20", "--action=-1.5", "--action", "0.25", "--hold", 4, "--json", "--trust"
    found = json.loads(jdrl("inspect", "run.jdrl", *asked)[1])
    episode = checkpoint._snapshot.episode
    own = case.damping(episode.states[20, 0].result.raw)
    assert found["action_vectors"] == [own.tolist(), [-1.5], [0.25]]
    assert found["actions"] == ["policy", "candidate 1", "candidate 2"]
    start = episode.states[0, 0].trajectory.seed, episode.actions[:20].astype(np.float32)
    expected = [
        plain_return(gymnasium.make("Pendulum-v1"), case.damping, *start, first, 4, 0.99)
        for first in found["action_vectors"]
    ]
    assert found["mean"] == pytest.approx(expected, rel=1e-12)
    assert (found["certain"], found["hold"], found["variance"]) == (True, 4, [0, 0, 0])
    text = jdrl("inspect", "run.jdrl", "--trust")[1]
    assert "One return each" in text
    assert "action noise" in text
    noisy = checkpoint.rollouts("@150", 8, action_noise=0.2)
    assert not noisy.certain
    assert noisy.std.min() > 0


def test_a_stochastic_policy_has_the_same_noise_in_every_branch():
    checkpoint = run(f"{CASES}:Linear", "uniform", max_episode_steps=5, noise=0)
    found = checkpoint.rollouts(count=50, candidates=[checkpoint.policy()])
    assert found.std[0] > 0
    assert np.array_equal(*found.returns.T)


def test_spread_uniforms_are_uniform_and_independent():
    for uniforms in (np.random.default_rng(0).random(4000), (np.arange(4000) + 0.5) / 4000):
        draws = spread(uniforms, 5)
        assert stats.kstest(draws.ravel(), "uniform").pvalue > 0.01
        assert np.abs(np.corrcoef(np.c_[uniforms, draws].T) - np.eye(6)).max() < 0.06


def test_few_binary_actions_are_listed_and_many_are_candidates():
    few = run(f"{CASES}:Switches", case.two_ones, 1)
    assert few.actions == ("0-0", "0-1", "1-0", "1-1")
    assert few.law().mean.tolist() == [22, 32, 23, 33]
    assert few.inspect("@1")["certain"]
    assert few.law(hold=2).mean.tolist() == [11, 31, 13, 33]
    many = run(f"{CASES}:Switches", case.seven_ones, 1, size=7)
    vectors = many.action_vectors()
    assert (np.abs(vectors[1:] - 1).sum(1) == 1).all()
    assert many.law().mean.tolist() == (vectors @ 10 ** np.arange(7) + 2 * 1_111_111).tolist()


def test_the_policy_takes_over_where_a_held_action_is_masked():
    checkpoint = run(f"{CASES}:Switches", case.two_ones, 1, kind="digits", masked=True)
    assert checkpoint.law(candidates=["8,2", "7,2"], hold=3).mean.tolist() == [33, 28 + 22, 81]
    later = checkpoint.law("@1", candidates=["8,2", "7,2"])
    assert later.available.tolist() == [True, False, True]


@pytest.mark.parametrize("agent", ["monte-carlo", "jipe"])
def test_a_held_action_on_a_finite_environment_matches_its_table(agent):
    checkpoint = jdrl_gui.train("FrozenLake-v1", agent, policy="uniform", gamma=0.7)
    table = gymnasium.make("FrozenLake-v1").unwrapped.P
    moves, rewards = np.zeros((4, 16, 16)), np.zeros((4, 16))
    for state, action in np.ndindex(16, 4):
        for probability, reached, paid, over in table[state][action]:
            moves[action, state, reached] += 0.7 * probability * (not over)
            rewards[action, state] += probability * paid
    values = np.tile(np.linalg.solve(np.eye(16) - moves.mean(0), rewards.mean(0)), (4, 1))
    for _ in range(3):
        values = rewards + np.einsum("ast,at->as", moves, values)
    found = checkpoint.law(14, hold=3)
    assert np.all(np.abs(found.mean - values[:, 14]) < 3.5 * found.std / np.sqrt(4000) + 1e-9)
    assert np.abs(found.mean - checkpoint.law(14).mean).max() > 0.04


def test_discrete_action_noise_plays_a_random_action_that_often():
    checkpoint = run(f"{CASES}:Switches", case.two_ones, 1)
    returns = checkpoint.evaluate(600, action_noise=0.4)
    assert abs(returns.mean() - 3 * (0.6 * 11 + 0.4 * 5.5)) < 3.5 * stats.sem(returns)


@pytest.mark.parametrize("seed", range(20))
def test_the_usual_candidates_are_legal_distinct_and_as_many_anywhere(seed):
    rng, dtype = np.random.default_rng(seed), np.dtype(["float32", "int64"][seed % 2])
    low = rng.integers(-3, 3, size := rng.integers(1, 8)).astype(float)
    high = low + rng.choice([1, 2, 7, 100], size)
    space, counts = VectorActions(low, high, tuple("abcdefg"[:size]), dtype), set()
    for action in (low, high, *space.random(rng.random(20))):
        found = space.around(action)
        assert np.array_equal(found, space.nearest(found))
        assert len(np.unique(np.vstack([action, found]), axis=0)) == 1 + len(found) > 1
        assert np.array_equal(space.parse(space.text(found[0])), found[0])
        counts.add(len(found))
    assert len(counts) == 1


@pytest.mark.parametrize(
    ("branches", "message"),
    [
        ({"candidates": ["1,2"]}, "An action here is one number"),
        ({"candidates": ["nan"]}, "An action here is one number"),
        ({"candidates": [2.5]}, "a must be a number from -2 to 2"),
        ({"candidates": [0] * 16}, "at most 15"),
        ({"hold": 0}, "The hold must be"),
        ({"action_noise": float("nan")}, "from 0 to 1"),
    ],
)
def test_bad_branches_are_refused(branches, message):
    with pytest.raises(JdrlError, match=message):
        run("Pendulum-v1", case.damping, max_episode_steps=5).law(**branches)


def test_what_needs_discrete_actions_points_to_what_works(cartpole, gridworld):
    for agent in ("c51", "joint-gmm", "td", "jipe"):
        with pytest.raises(JdrlError, match=r"continuous actions\. Monte Carlo rollouts work"):
            jdrl_gui.train("Pendulum-v1", agent)
    with pytest.raises(JdrlError, match="are already compared"):
        cartpole.law(candidates=[1])
    with pytest.raises(JdrlError, match="Use --show true"):
        cartpole.inspect(hold=2, show="learned")
    with pytest.raises(JdrlError, match="finite environment"):
        gridworld.law(action_noise=0.1)
