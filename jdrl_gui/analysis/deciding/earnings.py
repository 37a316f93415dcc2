"""What a policy has earned on reaching each state, and what it then does."""

from typing import NamedTuple

import numpy as np

from jdrl_gui.base.arrays import Array, merged_rows, up_to_rounding
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.envs.policies import Policy
from jdrl_gui.envs.simulator import Simulator

EPISODES = 2000
LONGEST = 150


class Arrivals(NamedTuple):
    """Each distinct way in which some episodes came to a state."""

    places: Array
    steps: Array
    earned: Array
    """Discounted."""
    actions: Array
    shares: Array
    """Of the episodes."""

    def at(self, place: int) -> "Arrivals":
        return Arrivals(*(each[self.places == place] for each in self))


def arrivals(env: Simulator, policy: Policy, gamma: float) -> Arrivals:
    rng = np.random.default_rng(0)
    states, earned, seen = env.start(EPISODES, rng), np.zeros(EPISODES), []
    for step in range(LONGEST):
        check_cancelled()
        draws = rng.random((len(states), 1 + env.draw_count))
        actions, places = policy.act(states, draws[:, 0]), env.places(states)
        keys = np.column_stack([places, actions, up_to_rounding(earned)])
        kept, counts = merged_rows(keys, np.ones(len(keys)))
        seen.append((places[kept], 0 * kept + step, earned[kept], actions[kept], counts / EPISODES))
        states, rewards, ended = env.step(states, actions, draws[:, 1:])
        states, earned = states[~ended], (earned + gamma**step * rewards)[~ended]
        if not len(states):
            break
    return Arrivals(*map(np.concatenate, zip(*seen, strict=True)))
