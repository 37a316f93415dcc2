"""Paired rollouts: the referee for any learned law."""

import math

import numpy as np

from jdrl_gui.agents.agent import Problem
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.draws import coupled_draws
from jdrl_gui.laws.samples import SampleLaw

MOST_ROLLOUTS = 1_000_000
LONGEST_ROLLOUT = 10_000
# A rollout stops once the discount has fallen to this, and the rest of its return is dropped.
NEGLIGIBLE_DISCOUNT = 1e-5


def roll_out(problem: Problem, state: Array, count: int, rng: np.random.Generator) -> SampleLaw:
    """Force each first action in turn, then follow the problem's policy under its coupling.

    The returns are what an agent estimates: discounted, and with no time limit.
    """
    if not 2 <= count <= MOST_ROLLOUTS:
        raise JdrlError(f"The number of rollouts must be from 2 to {MOST_ROLLOUTS:,}, not {count}.")
    simulator, policy, gamma = problem.simulator, problem.policy, problem.gamma
    assert policy is not None
    branches, draw_count = len(simulator.actions), 1 + simulator.draw_count
    # Where nothing is drawn, every rollout is the same one.
    distinct = 1 if simulator.draw_count == 0 and policy.deterministic else count
    states = np.repeat(state[None], distinct * branches, axis=0)
    returns = np.zeros(len(states))
    alive = np.flatnonzero(~simulator.is_terminal(states))
    needed = math.log(NEGLIGIBLE_DISCOUNT) / math.log(max(gamma, 1e-300)) if gamma < 1 else math.inf

    for step in range(math.ceil(min(needed, LONGEST_ROLLOUT))):
        if not len(alive):
            break
        grouped = states.reshape(distinct, branches, *state.shape)
        coupling = problem.coupling if step else "shared"
        draws = coupled_draws(coupling, grouped, draw_count, rng).reshape(-1, draw_count)
        draws, current = draws.take(alive, axis=0), states.take(alive, axis=0)
        actions = policy.act(current, draws[:, 0]) if step else alive % branches
        states[alive], rewards, terminated = simulator.step(current, actions, draws[:, 1:])
        returns[alive] += gamma**step * rewards
        alive = alive[~terminated]

    cut = np.zeros(distinct, dtype=bool)
    cut[alive // branches] = needed > LONGEST_ROLLOUT
    copies = count // distinct
    return SampleLaw(returns.reshape(distinct, branches).repeat(copies, 0), cut.repeat(copies))
