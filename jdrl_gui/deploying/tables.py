"""The policy of a finite environment as tables, with any memory that it needs."""

from typing import NamedTuple

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.envs.policies import Schedule
from jdrl_gui.runs.snapshot import Snapshot


class Automaton(NamedTuple):
    """Each node is a state with a value of the memory. The first S begin an episode in each."""

    actions: Array
    """[nodes]"""
    following: Array
    """[nodes, outcomes]: the node after each outcome of that action, or −1 if none follows."""
    places: Array
    """[nodes]: the environment's own states."""
    rewards: Array
    """[nodes, outcomes]"""


def tabulated(snapshot: Snapshot) -> Array | Schedule | Automaton:
    """Probabilities [states, actions], unless a memory changes some action."""
    table, policy = snapshot.problem.table, snapshot.policy
    probabilities = np.array(policy.probabilities(table.states), dtype=float)
    own = probabilities[: table.base.size]
    if not table.is_augmented:
        return own
    actions = probabilities.argmax(1)
    taken = table.states, actions
    goes_on = (table.probability[taken] > 0) & ~table.base.terminal[table.places, actions]
    following = np.where(goes_on, table.next_state[taken], -1)
    reached, newest = table.states < len(own), table.base.states
    while len(newest):
        after = following[newest][goes_on[newest]]
        reached[newest := np.unique(after[~reached[after]])] = True
    places = table.places[reached]
    if np.array_equal(probabilities[reached], own[places]):
        return own
    if schedule := snapshot.problem.memory.schedule:
        return schedule
    renumbered = np.where(goes_on, reached.cumsum()[following] - 1, -1)
    return Automaton(actions[reached], renumbered[reached], places, table.reward[taken][reached])
