"""Similar mistakes, and the ranges of the observation that set them apart from other steps."""

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import numpy as np

from jdrl_gui.analysis.reviewing.records import Mistake, StoredAction
from jdrl_gui.analysis.reviewing.review import Review
from jdrl_gui.base.arrays import Array

FEWEST_TO_DESCRIBE = 3
_MOST_RANGES, _WORTH_A_SPLIT, _FOR_EACH_OUTLIER = 3, 0.25, 8
_SIGNIFICANCE, _MOST_LEFT = 0.1, 0.8


class Range(NamedTuple):
    feature: str
    low: float
    high: float
    """The least and the greatest among the group's mistakes."""


class Group(NamedTuple):
    mistakes: list[Mistake]
    """The largest gain first."""
    action: int | None
    better_action: int | None
    """Each is None unless it is one listed action for them all."""
    change: tuple[int, int] | None
    """For vectors: a dimension, and the sign of the better action's change there, if they agree."""
    ranges: list[Range]
    """The most distinctive first. It is empty if nothing sets the group apart."""
    share: float
    """Of the steps of the reviewed episodes, those that lie within all the ranges."""


def groups_of(review: Review) -> list[Group]:
    """The largest total gain first. Mistakes are alike if the same action was played."""
    visited = np.array([x for each in review.findings.reviewed for x in each.visited])
    labels, found = review.snapshot.simulator.plain.space.labels, []
    for alike in (
        x for each in _by(review.mistakes, _played) for x in _without_outliers(each, visited)
    ):
        whole = _described(alike, visited, labels)
        parts = [_described(each, visited, labels) for each in _by(alike, _remedy)]
        # Two faults, such as on either side of a track, lie in no one narrow range.
        described = [each.share for each in parts if each.ranges]
        apart = whole.share > _WORTH_A_SPLIT and described and sum(described) < whole.share / 2
        found += parts if apart else [whole]
    return sorted(found, key=lambda group: -sum(each.gain.value for each in group.mistakes))


def repeats_of(review: Review) -> list[list[int]]:
    """Indices into `review.mistakes`, together where the observation and both actions agree."""
    found: dict[Hashable, list[int]] = {}
    for index, each in enumerate(review.mistakes):
        key = each.observation or index, each.action, each.better_action, each.hold
        found.setdefault(key, []).append(index)
    return list(found.values())


def _by(mistakes: list[Mistake], key: Callable[[Mistake], Hashable]) -> list[list[Mistake]]:
    found: dict[Hashable, list[Mistake]] = {}
    for each in mistakes:
        found.setdefault(key(each), []).append(each)
    return list(found.values())


def _played(mistake: Mistake) -> int | None:
    return _listed(mistake.action)


def _listed(action: StoredAction) -> int | None:
    return action if isinstance(action, int) else None


def _remedy(mistake: Mistake) -> Hashable:
    return mistake.better_action if isinstance(mistake.action, int) else _change(mistake)


def _change(mistake: Mistake) -> tuple[int, int] | None:
    if isinstance(mistake.action, int):
        return None
    moved = np.subtract(mistake.better_action, mistake.action)
    return (axis := int(np.abs(moved).argmax())), int(np.sign(moved[axis]))


def _described(mistakes: list[Mistake], visited: Array, labels: Sequence[str]) -> Group:
    better, changes = {_listed(x.better_action) for x in mistakes}, set(map(_change, mistakes))
    common = (
        better.pop() if len(better) == 1 else None,
        changes.pop() if len(changes) == 1 else None,
    )
    ranges, share = list[Range](), 1.0
    if len(visited) and len(mistakes) >= FEWEST_TO_DESCRIBE:
        low, high, within = _span(mistakes, visited)
        shares = within.mean(0)
        telling = (shares <= _MOST_LEFT) & (_p_value(shares, len(mistakes)) <= _SIGNIFICANCE)
        # Features go together, and which of them is the cause cannot be told, so each is named.
        if named := [x for x in np.argsort(shares, kind="stable").tolist() if telling[x]][
            :_MOST_RANGES
        ]:
            ranges = [Range(labels[x], float(low[x]), float(high[x])) for x in named]
            share = float(within[:, named].all(1).mean())
    return Group(mistakes, _played(mistakes[0]), *common, ranges, share)


def _span(mistakes: list[Mistake], visited: Array) -> tuple[Array, Array, Array]:
    """The ends of each feature's range, and flags [visited, features] for lying within them."""
    seen = np.array([each.observation for each in mistakes])
    low, high = seen.min(0), seen.max(0)
    return low, high, (visited >= low) & (visited <= high)


def _without_outliers(mistakes: list[Mistake], visited: Array) -> list[list[Mistake]]:
    """The group, and then alone any of a few mistakes that would each widen it greatly."""

    def shares(some: list[Mistake]) -> Array:
        return np.asarray(_span(some, visited)[2].mean(0) + 1 / len(visited))

    kept, apart = list(mistakes), []
    for _ in range(len(mistakes) // _FOR_EACH_OUTLIER if len(visited) else 0):
        rests = [[x for x in kept if x is not each] for each in kept]
        widening = [(shares(kept) / shares(rest)).max() for rest in rests]
        if max(widening) < 2:
            break
        apart.append([kept.pop(int(np.argmax(widening)))])
    return [kept, *apart]


def _p_value(shares: Array, count: int) -> Array:
    """Estimate the probability that this many random steps would span so narrow a range."""
    for_one = count * shares ** (count - 1) - (count - 1) * shares**count
    return np.asarray(len(shares) * for_one)
