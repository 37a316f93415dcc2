"""The states at which a policy's laws are scored."""

import numpy as np

from jdrl_gui.agents.agent import Problem
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.waiting import carry_on
from jdrl_gui.envs.episodes import LONGEST_WATCHED

_EPISODES = 100
_SLOW_EPISODES = 4


def visited_states(problem: Problem, count: int, rng: np.random.Generator) -> Array:
    """All that can be reached if they are few enough, or else a sample of the policy's visits."""
    task, policy = problem.simulator, problem.policy
    assert policy is not None
    if task.table and len(task.table.reachable_states) <= count:
        return task.table.reachable_states
    episodes = _SLOW_EPISODES if task.slow else max(count, _EPISODES)
    states, visits = task.varied_starts(episodes, rng), []
    for _ in range(min(task.time_limit, LONGEST_WATCHED) if task.slow else task.time_limit):
        carry_on()
        visits.append(states)
        draws = rng.random((len(states), 1 + task.draw_count))
        outcome = task.step(states, policy.act(states, draws[:, 0]), draws[:, 1:])
        ended = outcome.terminated | task.is_truncated(outcome.states)
        if not len(states := outcome.states[~ended]):
            break
    return task.space.distinct(rng.permutation(np.concatenate(visits)))[:count]
