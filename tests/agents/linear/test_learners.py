"""Each compiled learner against its equations, written out one step at a time."""

import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from jdrl_gui.agents.agent import Budget
from jdrl_gui.agents.linear.representation import Representation
from jdrl_gui.runs.preparing import prepare
from tests.oracles import DATA

STEPS = 600
SETTINGS = {
    "lambda": 0.8,
    "lambda_bar": 0.6,
    "kappa": 0.7,
    "alpha": 0.03,
    "alpha_bar": 0.02,
    "alpha_c51": 0.4,
    "step_decay": 20,
    "moments": 4,
    "raw_moments": True,
    "atoms": 11,
    "runs": 2,
}
CASES = {
    "chain": ("tamar-chain", {}, {"features": "tamar"}),
    "no traces": ("tamar-chain", {}, {"features": "tabular", "lambda": 0, "lambda_bar": 0}),
    "projected": ("tamar-chain", {}, {"projection": 1.5}),
    "cut off": (
        DATA / "ferry.csv",
        {"time_limit": 3},
        {"discounts": "reef:0.5", "variance_features": "rbf"},
    ),
    "car": (
        "MountainCar-v0",
        {},
        {"features": "rbf", "variance_features": "tiles", "resolution": 8},
    ),
}


class Unchanged:
    """Features that are the states themselves."""

    of = staticmethod(np.asarray)


def trained(case, chunk, **changes):
    """The agent, and the last run's transitions as (state, reward, discount, next state, began)."""
    env, env_args, settings = CASES[case]
    request = {
        "env": env,
        "agent": "side-by-side",
        "env_args": env_args,
        "settings": SETTINGS | settings | changes,
    }
    setup = prepare(request)
    agent, seen = setup.new_agent(Budget(STEPS)), []
    take = agent.stream.take

    def recording(start, count):
        steps = take(start, count)
        states = steps.table(Unchanged)
        columns = (
            states[steps.rows[-1]],
            steps.rewards[-1],
            steps.discounts[-1],
            states[steps.next_rows[-1]],
        )
        seen.extend(zip(*columns, steps.previous_discounts[-1] == 0, strict=True))
        return steps

    agent.stream.take = recording
    while agent.progress < 1:
        agent.advance(chunk)
    return agent, seen


def plainly(agent, transitions):
    chosen, task = agent.settings, agent.problem.simulator
    features, atoms, kappa = Representation.of(task, chosen), agent.arrays()["atoms"], chosen.kappa
    bound = chosen.projection or np.inf
    theta, z = np.zeros((2, features.value.size))
    direct, direct_z, second, second_z = np.zeros((4, features.second.size))
    higher, higher_z = np.zeros((2, 5, features.second.size))
    logits, gamma_now = np.zeros((len(atoms), features.second.size)), 0.0

    def vectors(kind, *states):
        return kind.of(np.array(states)).dense(kind.size)

    def softmax(x):
        return np.exp(logits @ x) / np.exp(logits @ x).sum()

    for t, (state, r, gamma, after, began) in enumerate(transitions):
        (x, x2), (y, y2) = (vectors(each, state, after) for each in features[:2])
        gamma_now *= not began
        rate = chosen.step_decay ** -max((t / STEPS - 0.3) / 0.7, 0)
        v2, alpha_bar = theta @ x2, rate * chosen.alpha_bar
        delta = r + gamma * v2 - theta @ x

        direct_z = y + (gamma_now * kappa) ** 2 * chosen.lambda_bar * direct_z
        error = delta**2 + (gamma * kappa) ** 2 * direct @ y2 - direct @ y
        direct = np.clip(direct + alpha_bar * error * direct_z, -bound, bound)

        second_z = y + (gamma_now * kappa) ** 2 * chosen.lambda_bar * second_z
        cumulant = r**2 + 2 * gamma * r * v2 + gamma**2 * (1 - kappa**2) * v2**2
        second = (
            second
            + alpha_bar * (cumulant + (gamma * kappa) ** 2 * second @ y2 - second @ y) * second_z
        )

        for n in (4, 3, 2):
            lower = [1, v2, *(higher[2:] @ y2)]
            cumulant = sum(math.comb(n, k) * gamma**k * r ** (n - k) * lower[k] for k in range(n))
            higher_z[n] = y + gamma_now**n * chosen.lambda_bar * higher_z[n]
            higher[n] += (
                alpha_bar * (cumulant + gamma**n * higher[n] @ y2 - higher[n] @ y) * higher_z[n]
            )

        targets = np.clip(r + gamma * atoms, atoms[0], atoms[-1])
        m = np.clip(1 - abs(targets - atoms[:, None]) / (atoms[1] - atoms[0]), 0, 1) @ softmax(y2)
        logits -= rate * chosen.alpha_c51 * np.outer(softmax(y) - m, y)

        z = x + gamma_now * chosen.lambda_ * z
        theta = np.clip(theta + rate * chosen.alpha * delta * z, -bound, bound)
        gamma_now = gamma
    return {
        "td": theta,
        "dvtd": direct,
        "vtd": second,
        "moment-td": higher[2:].T,
        "linear-c51": logits.T,
    }


@pytest.mark.parametrize("case", CASES)
def test_the_compiled_learners_equal_their_equations(case):
    agent, transitions = trained(case, chunk=37)
    assert len(transitions) == STEPS
    for name, expected in plainly(agent, transitions).items():
        assert_allclose(agent._weights()[name][-1], expected, rtol=1e-9, atol=1e-9, err_msg=name)


@pytest.mark.parametrize("case", CASES)
def test_moments_about_the_value_equal_their_equations(case):
    rates = {"lambda_moments": 0.0 if case == "no traces" else 0.7, "alpha_moments": 0.01}
    agent, transitions = trained(case, 37, raw_moments=False, decay_moments=5, **rates)
    chosen, orders = agent.settings, range(5)
    features, bound = (
        Representation.of(agent.problem.simulator, chosen),
        chosen.projection or np.inf,
    )
    theta, z = np.zeros((2, features.value.size))
    weights, traces = np.zeros((features.second.size, 4)), np.zeros((features.second.size, 4, 4))
    shift, gamma_now = np.zeros((5, 5)), 0.0
    for t, (state, r, gamma, after, began) in enumerate(transitions):
        states, late = np.array([state, after]), max((t / STEPS - 0.3) / 0.7, 0)
        (x, x2), (y, y2) = (each.of(states).dense(each.size) for each in features[:2])
        delta = r + gamma * theta @ x2 - theta @ x
        traces = (0 if began else chosen.lambda_moments) * traces @ shift[1:, 1:]
        traces += y[:, None, None] * np.eye(4)
        shift = np.array(
            [[math.comb(n, k) * delta ** max(n - k, 0) * gamma**k for k in orders] for n in orders]
        )
        errors = (shift @ [1, *y2 @ weights])[1:] - y @ weights
        weights += 0.01 * 5**-late * traces @ errors
        z = x + (0 if began else gamma_now) * chosen.lambda_ * z
        theta = np.clip(theta + 20**-late * chosen.alpha * delta * z, -bound, bound)
        gamma_now = gamma
    # The compiled loop drops a trace once it is negligible.
    assert_allclose(agent._weights()["moments-about-value"][-1], weights, rtol=1e-3, atol=1e-6)


def test_a_time_limit_starts_an_episode_but_keeps_the_discount():
    _, transitions = trained("cut off", chunk=50)
    age = 0
    for (_, _, gamma, after, _), (state, *_, began) in itertools.pairwise(transitions):
        age += 1
        assert gamma == [0.95, 0.95, 0.5, 0, 0][after]
        assert began == (gamma == 0 or age == 3)
        assert began or state == after
        age *= not began


@pytest.mark.parametrize("coupling", ["shared", "same-state", "first-step"])
def test_joint_dvtd_equals_its_equations(coupling):
    request = {"env": DATA / "ferry.csv", "policy": DATA / "ferry-policy.csv", "coupling": coupling}
    setup = prepare(
        request | {"agent": "joint-dvtd", "settings": {"step_decay": 1, "random_starts": 0}}
    )
    agent = setup.new_agent(Budget(STEPS))
    while agent.progress < 1:
        agent.advance()

    task, policy, rng = setup.simulator, setup.problem.policy, np.random.default_rng(0)
    v, u, pairs = np.zeros(5), np.zeros(5), np.zeros((5, 5))
    mean, covariance, states = np.zeros((5, 2)), np.zeros((5, 2, 2)), [None, None]
    for _ in range(STEPS):
        if states[0] is None:
            rng.random()  # the draw of the start, which is always the first state
            states = [0, None]
        forked = states[1] is None or rng.random() >= 0.7
        s, t = states = np.array([states[0], states[0] if forked else states[1]])
        shared = forked or coupling == "shared" or (coupling == "same-state" and s == t)

        def draws(shared=shared):
            first = rng.random()
            return np.array([first, first if shared else rng.random()])

        if forked:
            actions = (int(2 * rng.random()) + np.array([0, 1 + int(rng.random())])) % 2
        else:
            actions = policy.act(states, draws())
        after, rewards, ended = task.step(states, actions, draws()[:, None])
        gammas = 0.95 * ~ended
        deltas = rewards + gammas * v[after] - (mean[s, actions] if forked else v[states])
        merged = after[0] == after[1] and coupling != "first-step"
        cross = deltas.prod() + gammas.prod() * (
            u[after[0]] if merged else pairs[after[0], after[1]]
        )
        own = deltas**2 + gammas**2 * u[after]
        if forked:
            mean[s, actions] += 0.05 * deltas
            target = np.full((2, 2), cross)
            target[actions, actions] = own
            covariance[s] += 0.05 * (target - covariance[s])
        else:
            pairs[s, t] = pairs[t, s] = pairs[s, t] + 0.05 * (cross - pairs[s, t])
            for branch in range(1 + (s != t)):
                v[states[branch]] += 0.05 * deltas[branch]
                u[states[branch]] += 0.05 * (own[branch] - u[states[branch]])
        states = [None if over else state for state, over in zip(after, ended, strict=True)]
    assert_allclose(agent.arrays()["mean"], mean, atol=1e-9)
    assert_allclose(agent.arrays()["covariance"], covariance, atol=1e-9)
