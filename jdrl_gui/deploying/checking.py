"""Holds an exported file to jdrl's own actions, or measures what a distilled copy earns."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.deploying.playing import Answer, Session, longest_episode, play
from jdrl_gui.runs.snapshot import Snapshot

_CHECKING, _MEASURING = 2901, 2902  # seeds that nothing else draws from
_STATES, _IMAGES, _EPISODES_AT_ONCE = 2000, 300, 8
_NEAR_TIE = 2e-5  # of the best score, which float32 has summed in another order
_MOST_TIES, _TIPPED, _TIPPED_IMAGES = 0.05, 0.0005, 0.01  # shares of the states
_TOLERANCE = 1e-3  # of a probability
_MEASURED_STEPS, _MOST_EPISODES, _MEASURED_AT_ONCE = 30_000, 4000, 40


def check(snapshot: Snapshot, session: Session) -> tuple[int, int]:
    """How many states it was tried on, and on how many it agreed. It refuses more than rounding."""
    env, tried, missed, faults = snapshot.simulator, 0, 0, []
    for states, wanted, answer in _comparisons(snapshot, session):
        own = wanted if answer.probabilities is None else answer.probabilities
        differs = answer.actions != wanted.argmax(1)
        differs |= ~np.isclose(own, wanted, 0, _TOLERANCE).all(1)
        tried, missed = tried + len(states), missed + int(differs.sum())
        for row in np.flatnonzero(differs):
            theirs, ours = (env.actions[x] for x in (answer.actions[row], wanted[row].argmax()))
            gives = f"plays {theirs} in place of {ours}"
            if theirs == ours:
                gives = "gives other probabilities"
            elif answer.scores is not None and _nearly_tie(answer.scores[row]):
                continue
            faults.append(f"At {env.space.label(states[row])} it {gives}.")
    # Rounding in the preprocessing, as of a shrunk pixel, can tip a choice that is not quite a tie.
    share = 0 if env.table else _TIPPED_IMAGES if env.space.has_images else _TIPPED
    if len(faults) > share * tried or missed > _MOST_TIES * tried:
        raise JdrlError(
            f"Nothing was written, as the file would differ from jdrl on {missed:,} of {tried:,} "
            f"states. {faults[0] if faults else 'Its actions have nearly equal values there.'}"
        )
    return tried, tried - missed


def _nearly_tie(scores: Array) -> bool:
    second, best = np.sort(scores)[-2:]
    return bool(best - second <= _NEAR_TIE * max(abs(best), 1))


def _comparisons(snapshot: Snapshot, session: Session) -> Iterator[tuple[Array, Array, Answer]]:
    env, longest = snapshot.simulator, longest_episode(snapshot)
    if env.table:
        live = env.table.base.live_states
        answer = session(live, np.zeros((len(live), session.memory_size)), np.zeros(len(live)))
        yield live, snapshot.policy.probabilities(live), answer
        if not session.memory_size:
            return
    wanted = left = _IMAGES if env.space.has_images else _STATES
    episodes = 2 if env.space.has_images else _EPISODES_AT_ONCE
    longest = longest if env.table else min(longest, wanted // episodes)
    for batch in count():
        for each in play(snapshot, session, False, episodes, (_CHECKING, batch), longest):
            left -= len(each.states)
            yield each.states, each.wanted, each.answer
        if left <= 0:
            return


def measure(
    snapshot: Snapshot, session: Session, gamma: float, episodes: int | None
) -> tuple[Array, int, int]:
    """The returns [episodes, 2] of the policy and the file, the file's steps, and how many agree.

    Unless it is given, the number of `episodes` depends only on how long the policy's are.
    """
    batches, done, own_steps, steps, agreeing = list[Array](), 0, 0, 0, 0
    most, longest = episodes or _MOST_EPISODES, longest_episode(snapshot)
    while done < most and (episodes or own_steps < _MEASURED_STEPS):
        check_cancelled("Playing episodes to compare the exported copy with the policy")
        size, seed = min(_MEASURED_AT_ONCE, most - done), (_MEASURING, done)
        batches.append(returns := np.zeros((size, 2)))
        for each in play(snapshot, None, False, size, seed, longest):
            returns[each.rows, 0] += gamma**each.number * each.rewards
            own_steps += len(each.rows)
        for each in play(snapshot, session, True, size, seed, longest):
            returns[each.rows, 1] += gamma**each.number * each.rewards
            steps += len(each.rows)
            agreeing += int((each.answer.actions == each.wanted.argmax(1)).sum())
        done += size
    return np.concatenate(batches), steps, agreeing
