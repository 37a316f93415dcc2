"""Joint DVTD's loop, compiled."""

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.compiling import compiled


@compiled(inline="always")
def _choose(ends: Array, uniform: float) -> int:
    index = 0
    while uniform >= ends[index]:
        index += 1
    return index


@compiled(inline="always")
def _pair(first: int, second: int) -> int:
    return max(first, second) * (max(first, second) + 1) // 2 + min(first, second)


@compiled()
def learn_pairs(
    tables: tuple[Array, ...],
    position: Array,
    ends: tuple[Array, ...],
    next_state: Array,
    reward: Array,
    reward_noise: Array,
    terminal: Array,
    time_limit: int,
    gamma: float,
    shares_apart: bool,
    shares_together: bool,
    continuation: float,
    step_sizes: Array,
    rng: np.random.Generator,
) -> None:
    """One step of both branches for each step size. A state of −1 is a branch that has ended.

    A fork plays two random actions and trains the actions' tables. A continued pair follows the
    policy and trains the states' tables.
    """
    value, variance, pair_covariance, mean, covariance = tables
    start_ends, action_ends, outcome_ends = ends
    s, t, elapsed = position
    actions = mean.shape[1]
    for rate in step_sizes:
        if s < 0:
            s, t, elapsed = np.searchsorted(start_ends, rng.random(), "right"), -1, 0
        forked = t < 0 or rng.random() >= continuation
        t = s if forked else t
        shared = forked or shares_apart or (shares_together and s == t)
        uniform = rng.random()
        if forked:
            a = int(uniform * actions)
            b = (a + 1 + int(rng.random() * (actions - 1))) % actions
        else:
            a = _choose(action_ends[s], uniform)
            b = _choose(action_ends[t], uniform if shared else rng.random())
        uniform = rng.random()
        i = _choose(outcome_ends[s, a], uniform)
        j = _choose(outcome_ends[t, b], uniform if shared else rng.random())
        s2, t2, r1, r2 = next_state[s, a, i], next_state[t, b, j], reward[s, a, i], reward[t, b, j]
        for k in range(reward_noise.shape[2]):
            normal = rng.standard_normal()
            r1 += reward_noise[s, a, k] * normal
            r2 += reward_noise[t, b, k] * (normal if shared else rng.standard_normal())

        g1, g2 = gamma * (not terminal[s, a, i]), gamma * (not terminal[t, b, j])
        d1 = r1 + g1 * value[s2] - (mean[s, a] if forked else value[s])
        d2 = r2 + g2 * value[t2] - (mean[t, b] if forked else value[t])
        later = variance[s2] if s2 == t2 and shares_together else pair_covariance[_pair(s2, t2)]
        cross = d1 * d2 + g1 * g2 * later
        own1, own2 = d1 * d1 + g1 * g1 * variance[s2], d2 * d2 + g2 * g2 * variance[t2]
        if forked:
            mean[s, a] += rate * d1
            covariance[s, a, a] += rate * (own1 - covariance[s, a, a])
            if a != b:
                mean[s, b] += rate * d2
                covariance[s, b, b] += rate * (own2 - covariance[s, b, b])
                covariance[s, a, b] += rate * (cross - covariance[s, a, b])
                covariance[s, b, a] = covariance[s, a, b]
        else:
            pair_covariance[_pair(s, t)] += rate * (cross - pair_covariance[_pair(s, t)])
            value[s] += rate * d1
            variance[s] += rate * (own1 - variance[s])
            if s != t:
                value[t] += rate * d2
                variance[t] += rate * (own2 - variance[t])

        elapsed += 1
        over = terminal[s, a, i] or elapsed >= time_limit
        s, t = -1 if over else s2, -1 if terminal[t, b, j] else t2
    position[:] = s, t, elapsed
