"""A policy's return so far on reaching each state, and the action that it then takes."""

from typing import NamedTuple

import numpy as np

from jdrl_gui.base.arrays import Array, merged_rows, up_to_rounding
from jdrl_gui.envs.policies import Policy
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.envs.stepping import follow

EPISODES = 2000
LONGEST = 150


class Arrivals(NamedTuple):
    """Each distinct way in which some episodes came to a state."""

    places: Array
    steps: Array
    earned: Array
    """The discounted return so far."""
    actions: Array
    shares: Array
    """The fraction of the episodes that arrive in this way."""

    def at(self, place: int) -> "Arrivals":
        return Arrivals(*(each[self.places == place] for each in self))


def arrivals(env: Simulator, policy: Policy, gamma: float) -> Arrivals:
    rng = np.random.default_rng(0)
    earned, seen = np.zeros(EPISODES), []
    for step in follow(env, policy, env.start(EPISODES, rng), rng, LONGEST):
        places, actions, so_far = env.places(step.states), step.actions, earned[step.rows]
        keys = np.column_stack([places, actions, up_to_rounding(so_far)])
        kept, counts = merged_rows(keys, np.ones(len(keys)))
        steps = np.full(len(kept), step.number)
        seen.append((places[kept], steps, so_far[kept], actions[kept], counts / EPISODES))
        earned[step.rows] += gamma**step.number * step.rewards
    return Arrivals(*map(np.concatenate, zip(*seen, strict=True)))
