"""The states at which a policy's distributions are scored."""

import numpy as np

from jdrl_gui.agents.agent import Problem
from jdrl_gui.base.arrays import Array
from jdrl_gui.envs.episodes import LONGEST_WATCHED
from jdrl_gui.envs.stepping import follow

_EPISODES = 100
_SLOW_EPISODES = 4


def visited_states(problem: Problem, count: int, rng: np.random.Generator) -> Array:
    """All that can be reached if they are few enough, or else a sample of the policy's visits."""
    env, policy = problem.simulator, problem.policy
    assert policy is not None
    if env.table and len(env.table.reachable_states) <= count:
        return env.table.reachable_states
    episodes = _SLOW_EPISODES if env.slow else max(count, _EPISODES)
    longest = min(env.time_limit, LONGEST_WATCHED) if env.slow else env.time_limit
    visits = [x.states for x in follow(env, policy, env.starts.varied(episodes, rng), rng, longest)]
    return env.space.distinct(rng.permutation(np.concatenate(visits)))[:count]
