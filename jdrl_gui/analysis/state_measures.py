"""One number for each of many states, as the map and the table of states show them."""

import numpy as np

from jdrl_gui.analysis.pairs import leading_pairs
from jdrl_gui.base.arrays import Array
from jdrl_gui.laws.distribution import Distribution
from jdrl_gui.laws.law import DrawnLaw, Law
from jdrl_gui.laws.moments import Moments
from jdrl_gui.runs.snapshot import Snapshot

Pair = tuple[int, int] | None
"""None stands for each state's own leading pair."""


def spreads(snapshot: Snapshot, states: Array, laws: Law) -> Array:
    return Moments.of(laws).mixed(snapshot.model.entry_probabilities(states)).std[:, 0]


def correlations(snapshot: Snapshot, laws: Law, pair: Pair) -> Array:
    every = laws.correlation.reshape(-1, *laws.correlation.shape[-2:])
    first, second = pair or leading_pairs(snapshot, laws).T
    return np.asarray(every[np.arange(len(every)), first, second])


def upsets(snapshot: Snapshot, states: Array, laws: DrawnLaw) -> Array:
    greedy = snapshot.model.greedy(states)
    chances = laws.chance_of_losing(greedy)
    chances[np.arange(len(states)), greedy] = 0
    return np.asarray(chances.max(1))


def upset(law: Law, greedy: int) -> float:
    """At one state of a true law, in which a tie is known to be no loss."""
    rivals = (each for each in np.flatnonzero(law.available).tolist() if each != greedy)
    return max((law.gap(each, greedy).odds.wins for each in rivals), default=0.0)


def policy_return(law: Law, chances: Array) -> Distribution:
    """The law of the state's own return, where each entry is taken with its chance."""
    taken = np.flatnonzero(chances).tolist()
    if len(taken) == 1:
        return law.marginal(taken[0])
    parts = [law.marginal(each).steps for each in taken]
    weights = [chances[each] * part.weights for each, part in zip(taken, parts, strict=True)]
    return Distribution(np.concatenate(weights), np.concatenate([each.values for each in parts]))


def believed_values(snapshot: Snapshot, states: Array) -> Array:
    """What an agent from elsewhere expects to earn."""
    if snapshot.beliefs is None:
        return np.full(len(states), np.nan)
    beliefs = snapshot.beliefs(states)
    chances = snapshot.policy.probabilities(states) if beliefs.per_action else 1.0
    return np.where(beliefs.available.any(1), np.nansum(chances * beliefs.mean, 1), np.nan)
