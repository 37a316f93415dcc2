"""The pair of actions that is worth looking at, until the user picks one."""

from functools import cache

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.laws.law import ZERO_STD, Law
from jdrl_gui.runs.snapshot import Snapshot

_SAME_SHARE = 1e-8  # of the two variances. A gap with a smaller mean square is rounding error.
_TIED = 1e-9
_TWIN_HANDICAP = 0.25  # of the means' range, so that the simplest of equivalent actions is chosen


def leading_pairs(
    snapshot: Snapshot, laws: Law, states: Array, furthest: bool = False, step: int | None = None
) -> Array:
    """[states, 2]: the action that the policy plays, and the best of those that differ from it.

    A stochastic policy plays its likeliest action, and the best of any that are equally likely.
    At a `step` of the stored episode, it plays the action that it drew there.
    With `furthest`, the second is the one whose mean is furthest from the first's. Whole policies
    keep their order. An action with no known mean is taken last.
    """
    mean, variance = np.atleast_2d(laws.mean, laws.variance)
    rows, count = np.arange(len(mean)), mean.shape[1]
    if count == 1 or snapshot.setup.problem.branches:
        return np.tile([0, min(1, count - 1)], (len(mean), 1))
    are_twins, is_later = _twins(tuple(snapshot.simulator.presentation.twins), count)
    handicap = np.where(is_later, _TWIN_HANDICAP * np.ptp(mean, axis=1, keepdims=True), 0)
    available = snapshot.model.available(states)
    played = _first_highest(mean, _played(snapshot, states, step) & available)
    own_mean, own_variance = mean[rows, played, None], variance[rows, played, None]
    covariance = laws.covariance.reshape(-1, count, count)[rows, played]
    # Where the dependence is unknown, equal moments are the only sign of sameness.
    covariance = np.where(np.isnan(covariance), np.sqrt(own_variance * variance), covariance)
    mean_square = (mean - own_mean) ** 2 + own_variance + variance - 2 * covariance
    same = mean_square <= _SAME_SHARE * (own_variance + variance) + (ZERO_STD * mean) ** 2
    same |= are_twins[played]
    others = available & (np.arange(count) != played[:, None])
    for wanted in (np.isfinite(mean), ~same):
        others = np.where((others & wanted).any(1, keepdims=True), others & wanted, others)
    rival = _first_highest((np.abs(mean - own_mean) if furthest else mean) - handicap, others)
    return np.column_stack([played, np.where(others.any(1), rival, played)])


def leading_pair(
    snapshot: Snapshot,
    law: Law,
    state: Array,
    furthest: bool = False,
    held: tuple[int, int] | None = None,
    step: int | None = None,
) -> tuple[int, int]:
    """The same at one state.

    While an estimate is being refined, give the pair on screen as `held`. It is kept if it starts
    with an action that the policy plays, so that sampling noise does not make the pair flicker.
    """
    first, second = leading_pairs(snapshot, law, state[None], furthest, step)[0].tolist()
    if held is None or held == (first, second) or snapshot.setup.problem.branches:
        return first, second
    usable = held[0] != held[1] and snapshot.model.available(state[None])[0, list(held)].all()
    return held if usable and _played(snapshot, state[None], step)[0, held[0]] else (first, second)


@cache
def _twins(groups: tuple[tuple[int, ...], ...], count: int) -> tuple[Array, Array]:
    """Flag the pairs of equivalent actions, and each action that is not its group's first."""
    together, later = np.zeros((count, count), bool), np.zeros(count, bool)
    for group in groups:
        together[np.ix_(group, group)] = later[list(group[1:])] = True
    return together, later


def _played(snapshot: Snapshot, states: Array, step: int | None) -> Array:
    """[states, actions]. A greedy policy is left to the means, to save a pass of its network."""
    policy = snapshot.setup.problem.policy
    if policy is None or policy.missing:
        return np.ones((len(states), len(snapshot.entries)), dtype=bool)
    probabilities, drawn = policy.probabilities(states), snapshot.episode.actions
    if step is not None and step < len(drawn) and probabilities[:, drawn[step]].all():
        return np.broadcast_to(np.arange(len(snapshot.entries)) == drawn[step], probabilities.shape)
    return np.asarray(probabilities >= probabilities.max(1, keepdims=True) - _TIED)


def _first_highest(values: Array, allowed: Array) -> Array:
    """Rounding does not break a tie."""
    values = np.where(allowed, np.fmin(np.fmax(values, -1e299), 1e299), -1e300)
    top = values.max(1, keepdims=True)
    return np.asarray((values >= top - _TIED * np.abs(top)).argmax(1))
