"""Which steps of an episode to try first, and which other actions to try there."""

import itertools
from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from jdrl_gui.analysis.reviewing.judging import Alternative, Judge
from jdrl_gui.analysis.reviewing.records import Mistake, Standing, StoredAction
from jdrl_gui.base.arrays import Array

HOLDS, LONGEST_HOLD = (1, 10), 40
_MOST_HELD, _MOST_AXES, _RANDOM_VECTORS = 6, 3, 2
_GOLDEN = (5**0.5 - 1) / 2
_LAGS = (1, 3, 2, 6, 10, 4, 16, 24, 8, 36, 13, 20, 30, 50, 70)


def steps_to_try(
    judge: Judge, curve: Sequence[Standing], known: Sequence[Mistake]
) -> Iterator[list[int]]:
    """Each is a step and then its repeats, which have the same observation and action.

    They come in turn from before the falls in the curve, from all over the episode, from before
    its worst rewards, and from near the mistakes that are already known.
    """
    count, alike = len(judge.episode.actions), dict[Hashable, list[int]]()
    keys = [
        (judge.problem.simulator.space.format(judge.state(x)), judge.played(x))
        for x in range(count)
    ]
    for step, key in enumerate(keys):
        alike.setdefault(key, []).append(step)
    evenly = (np.arange(1, 3 * count + 1) * _GOLDEN % 1 * count).astype(int).tolist()
    orders = [
        _before_falls(curve, count),
        [*evenly, *range(count)],
        _before_losses(judge),
        _near(judge, known),
    ]
    queues = [iter(each) for each in orders]
    while alike:
        for queue in queues:
            if (found := next((x for x in queue if keys[x] in alike), None)) is not None:
                yield [found, *(each for each in alike.pop(keys[found]) if each != found)]


def _before_falls(curve: Sequence[Standing], count: int) -> list[int]:
    """Choose steps between points of the curve, in proportion to how far it falls there."""
    weights = np.zeros(count)
    for before, after in itertools.pairwise(curve):
        first = max(before.step - HOLDS[-1], 0)
        fall = max(before.expected.value - after.expected.value, 0)
        weights[first : after.step] += fall / max(after.step - first, 1)
    if not weights.any():
        return []
    shares = np.arange(1, count + 1) * _GOLDEN % 1
    return list(
        np.searchsorted(weights.cumsum(), shares * weights.sum()).clip(0, count - 1).tolist()
    )


def _before_losses(judge: Judge) -> list[int]:
    """The end of an episode that terminated counts as the first of them."""
    rewards = judge.episode.rewards
    worst = np.argsort(rewards, kind="stable")[: max(len(rewards) // 20, 1)].tolist()
    events = [len(rewards) - 1] * (judge.listed.ending == "terminated") + worst
    ranked = sorted(
        itertools.product(enumerate(events), enumerate(_LAGS)),
        key=lambda x: (x[0][0] + 1) * (x[1][0] + 3),
    )
    return [step - lag + 1 for (_, step), (_, lag) in ranked if step + 1 >= lag]


def _near(judge: Judge, known: Sequence[Mistake]) -> list[int]:
    space, count = judge.problem.simulator.space, len(judge.episode.actions)
    if space.has_images or not known:
        return []
    seen = np.array([np.ravel(space.coordinates(judge.state(x))) for x in range(count)], float)
    scale, nearest = np.where(seen.std(0) > 0, seen.std(0), 1), np.full(count, np.inf)
    for each in known:
        same = np.array(
            [
                not isinstance(each.action, int) or judge.played(x) == each.action
                for x in range(count)
            ]
        )
        distances = np.linalg.norm((seen - np.array(each.observation)) / scale, axis=1)
        nearest = np.minimum(nearest, np.where(same, distances, np.inf))
    return list(np.argsort(nearest, kind="stable")[: np.isfinite(nearest).sum()].tolist())


def alternatives_at(judge: Judge, step: int) -> list[Alternative]:
    """Other actions for one step, and some of them held for longer."""
    env, played, rng = judge.problem.simulator, judge.played(step), judge.rng
    actions: list[StoredAction]
    if vectors := env.vector_actions:
        own = np.array(played, float)
        low, high = vectors.range(own)
        axes = np.eye(vectors.size)[rng.permutation(vectors.size)[:_MOST_AXES]]
        moves = np.maximum(0.4 * (high - low), vectors.whole) * np.vstack([axes, -axes])
        others = np.vstack([own + moves, rng.uniform(low, high, (_RANDOM_VECTORS, vectors.size))])
        actions = list(dict.fromkeys(map(tuple, vectors.nearest(others).tolist())))
    else:
        actions = [int(x) for x in np.flatnonzero(env.available(judge.state(step)[None])[0])]
    actions = [each for each in actions if each != played]
    held = [actions[each] for each in rng.permutation(len(actions))[:_MOST_HELD]]
    once = [Alternative(step, each, 1) for each in actions]
    return once + [Alternative(step, each, hold) for hold in HOLDS[1:] for each in held]


def neighbours(judge: Judge, of: Alternative) -> list[Alternative]:
    """The same idea a little earlier or later, held for another time, or pushed further."""
    step, action, hold = of
    count, found = len(judge.episode.actions), []
    if hold > 1:
        # The fault may lie within the hold, at the first step that the policy plays differently.
        inside = np.unique(np.linspace(1, hold - 1, 3).round().astype(int)).tolist()
        found += [Alternative(step + each, action, hold - each) for each in inside]
        found += [Alternative(step, action, hold // 2), Alternative(step - hold // 2, action, hold)]
    else:
        found += [Alternative(step + each, action, 1) for each in (-1, 1)]
    found.append(Alternative(step, action, min(2 * hold + (hold == 1), LONGEST_HOLD)))
    if vectors := judge.problem.simulator.vector_actions:
        own: Array = np.array(judge.played(step))
        moved = vectors.nearest(own + np.outer([0.5, 1.5, 2.5], np.array(action) - own))
        found += [Alternative(step, tuple(each), hold) for each in moved.tolist()]
    return [x for x in found if 0 <= x.step < count and x.action != judge.played(x.step)]
