"""The collector's rules for each step, compiled so that Python's loop and numba's share them."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.compiling import compiled, subroutine


class Episodes(NamedTuple):
    """Arrays with an entry for each episode being played, and then the collector's settings."""

    held: Array
    """The exploratory action, or −1 to follow the policy."""
    elapsed: Array
    all_alive: Array
    scores: Array
    continuation: float
    shares_apart: bool
    hold: float
    time_limit: float


@compiled(nogil=False, _nrt=False)
def draw(
    episodes: Episodes, same: Array, main: Generator, shadow: Generator, draws: Array, forked: Array
) -> None:
    """Fill `draws` [episodes, branches, ...], and flag the shadows that are to fork afresh."""
    for i in range(len(draws)):
        for k in range(draws.shape[2]):
            draws[i, 0, k] = draws[i, -1, k] = main.random()
        forked[i] = False
        if draws.shape[1] > 1:
            stops = shadow.random() >= episodes.continuation
            forked[i] = stops or same[i] or not episodes.all_alive[i]
            if not forked[i] and not episodes.shares_apart:  # one that goes on is in another state
                for k in range(draws.shape[2]):
                    draws[i, 1, k] = shadow.random()


@compiled(nogil=False, _nrt=False)
def explore(
    episodes: Episodes,
    probability: float,
    legal: Array,
    forked: Array,
    main: Generator,
    shadow: Generator,
    actions: Array,
    follows: Array,
) -> None:
    """Change the policy's `actions` where the main branch explores, and where a shadow forks."""
    for i in range(len(actions)):
        if main.random() * episodes.hold < 1:
            explores = main.random() < probability
            episodes.held[i] = int(main.random() * legal.shape[1]) if explores else -1
        action = actions[i, 0] if episodes.held[i] < 0 else episodes.held[i]
        if not legal[i, action]:  # drawn again, so that a uniform choice stays uniform
            action = _another(legal[i], action, main.random())
        follows[i] = episodes.all_alive[i] and not forked[i] and action == actions[i, 0]
        actions[i, 0] = action
        if forked[i]:
            actions[i, 1] = _another(legal[i], action, shadow.random())


@subroutine(inlined=True)
def _another(legal: Array, action: int, uniform: float) -> int:
    """Any other legal action, or the same one where there is no other."""
    others = 0
    for other in range(len(legal)):
        others += legal[other] and other != action
    skipped = int(uniform * others)
    for other in range(len(legal)):
        if legal[other] and other != action:
            if not skipped:
                return other
            skipped -= 1
    return action


@compiled(nogil=False)
def finish(episodes: Episodes, rewards: Array, ended: Array) -> Array:
    """The score of each episode that is over and must start again, and NaN for the others."""
    finals = np.empty(len(ended))
    for i in range(len(ended)):
        episodes.elapsed[i] += 1
        episodes.scores[i] += rewards[i, 0]
        over = ended[i, 0] or episodes.elapsed[i] >= episodes.time_limit
        episodes.all_alive[i] = not over and not ended[i, -1]
        finals[i] = episodes.scores[i] if over else np.nan
        if over:
            episodes.elapsed[i] = episodes.scores[i] = 0
    return finals
