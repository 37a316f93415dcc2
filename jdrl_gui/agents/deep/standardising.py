"""Scales observations by how they really vary, since declared bounds are often loose."""

import numpy as np

from jdrl_gui.agents.agent import Budget, Problem
from jdrl_gui.base.arrays import Array, Arrays

NAMES = ("input.centre", "input.spread")
_FEWEST_STEPS, _MOST_STEPS, _SHARE_OF_THE_RUN = 100, 4000, 0.1
_EPISODES_AT_ONCE = 8


def measure(problem: Problem, budget: Budget) -> Arrays:
    """Measure the observations over a few episodes. Empty if the environment scales its own."""
    env, rng = problem.simulator, np.random.default_rng([budget.seed, 2])
    if not env.space.standardised:
        return {}
    policy, states = problem.policy or env.uniform_policy, env.start(_EPISODES_AT_ONCE, rng)
    steps = int(np.clip(_SHARE_OF_THE_RUN * budget.steps, _FEWEST_STEPS, _MOST_STEPS))
    seen, elapsed = [], np.zeros(len(states), dtype=int)
    for _ in range(steps // len(states)):
        seen.append(env.observe(states))
        draws = rng.random((len(states), 1 + env.draw_count))
        states, _, ended = env.step(states, policy.act(states, draws[:, 0]), draws[:, 1:])
        elapsed += 1
        if (over := ended | env.is_truncated(states) | (elapsed >= env.time_limit)).any():
            states[over], elapsed[over] = env.starts.following(states[over], rng), 0
    values = np.concatenate(seen).astype(np.float64)
    # The range keeps a rare value within a few units. Flags are left as they are.
    spread = np.maximum(values.std(0), np.ptp(values, axis=0) / 4)
    flags = np.isin(values, (-1, 0, 1)).all(0)
    fixed = spread <= 1e-7 * np.abs(values).max(0)
    spread = np.where(fixed, np.maximum(np.abs(values[0]), 1.0), spread)
    found = np.where(flags, 0.0, values.mean(0)), np.where(flags, 1.0, spread)
    return {name: each.astype(np.float32) for name, each in zip(NAMES, found, strict=True)}


def stored(arrays: Arrays) -> Arrays:
    """Pick the statistics out of an agent's arrays. Empty if it does not standardise."""
    return {name: arrays[name] for name in NAMES if NAMES[0] in arrays}


def standardised(observations: Array, units: Arrays) -> Array:
    if not units:
        return observations
    return np.asarray((observations - units[NAMES[0]]) / units[NAMES[1]], dtype=np.float32)
