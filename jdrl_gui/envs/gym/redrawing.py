"""Finds which of a reset's random numbers a history depends on, so the rest can be resampled.

Many environments sample a whole path of prices or demands in `reset()`. Rollouts from a saved state
would all share that one future. The random numbers are independent, so keeping those that the
history needs and resampling the others gives the future's distribution given the history.
"""

import itertools
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.conditioning import Conditioning
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.envs.gym.env import OWN_DRAW, GymnasiumEnv, Opening
from jdrl_gui.envs.gym.mujoco_starts import is_stock_mujoco
from jdrl_gui.envs.gym.reset_draws import Call, Redraw, Site
from jdrl_gui.envs.stateful.hidden_randomness import HiddenRandomness
from jdrl_gui.envs.stateful.simulator import StatefulSimulator
from jdrl_gui.envs.stateful_env import SEEDS, EnvState, StepResult, Trajectory

_MATCHES, _LENIENT_TRIES, _EPISODES_TRIED = 3, 12, 60
_SPOT_CHECKS, _SERIES_STEPS, _IRREGULAR = 8, 12, 4
_MOST_STEPS = 300_000
_TRIES_FOR_EACH = 500

Flags = dict[Site, Array]


class _TooCostly(Exception):
    pass


class ResetRedraw:
    """Resamples the reset for one state. Each step of its history keeps its own random numbers."""

    def __init__(self, env: StatefulSimulator, route: Trajectory, hidden: HiddenRandomness) -> None:
        self._env, self._route, self._moves = env, route, route.steps()
        self._rng, self._steps, lease = np.random.default_rng(0), 0, env.instances.lease()
        played: GymnasiumEnv = lease.env
        self._origin = route.opening.origin if route.opening else None
        redraw = route.opening.redraw if route.opening else None
        self._history = [played.begin(route.seed, Opening(self._origin, redraw, recorded=True))]
        self._calls, at_reset = dict(played.recording.calls), played.numbers()
        self._history += [played.step(each.action, each.draws) for each in self._moves]
        self._kept = {site: np.ones(_shape(calls), bool) for site, calls in self._calls.items()}
        self._new_seed = self._new_origin = False

        # Whatever another seed still changes was drawn from a generator that cannot be recorded.
        unrecorded = 0
        for seed in range(route.seed + 1, route.seed + 1 + _SPOT_CHECKS):
            played.begin(seed, Opening(self._origin, self._redraw(self._kept, self._rng)))
            unrecorded = max(unrecorded, _differences(at_reset, played.numbers()))
        self.is_fixed = not (self._calls or unrecorded)
        """Whether the reset draws nothing."""
        self.conditioning: Conditioning = "hidden"
        with suppress(_TooCostly):
            # Steps that drew on from the reset's own stream need its seed for that reason alone.
            moves = zip(self._moves, self._history[1:], strict=True)
            tied = next(
                (n for n, (x, y) in enumerate(moves) if y.drew and x.draws[0] == OWN_DRAW), None
            )
            needs_seed = not self._holds(self._kept, depth=tied, new_seed=True)
            self._new_seed = bool(unrecorded) and not needs_seed and tied is None
            if env.starts.carries:
                self._new_origin = self._holds(self._kept, _EPISODES_TRIED, new_origin=True)
            self._free_what_the_history_allows()
            unknown = needs_seed and hidden.is_found
            # What Gymnasium's own wrappers carry over, such as running means, holds no future.
            is_fixed = env.starts.carries and not (
                self._new_origin or is_stock_mujoco(played.layers)
            )
            if not (is_fixed or unknown or self._reads_a_record(needs_seed)):
                self.conditioning = self._judged(0 if self._new_seed else unrecorded, hidden)

    @property
    def redraws(self) -> bool:
        """Whether two rollouts can differ in what their reset drew."""
        freed = any(not flags.all() for flags in self._kept.values())
        return self.conditioning != "hidden" and (freed or self._new_seed or self._new_origin)

    def states(self, count: int, rng: np.random.Generator) -> tuple[list[EnvState], int]:
        """Return states with the same history, and the steps that it took to find them."""
        found, steps = list[EnvState](), 0
        for _ in range(_TRIES_FOR_EACH * count):
            state, played = self._replayed(self._kept, rng, len(self._moves))
            found += [state] if state else []
            steps += played
            if len(found) == count:
                return found, steps
        raise JdrlError(
            f"{self._env.name} samples its future in reset(), and too few new samples match this "
            "episode's history for jdrl to estimate a distribution here."
        )

    def _free_what_the_history_allows(self) -> None:
        for site, flags in self._kept.items():
            if not self._free(site, np.s_[...]):
                for axis in np.flatnonzero(np.array(flags.shape) > 1).tolist():
                    self._free_one_end(site, axis)
                self._free_the_middle(site)
        for site, flags in self._kept.items():  # of a number or two that the history only narrows
            if 0 < flags.sum() <= 2:
                self._free(site, np.s_[...], _LENIENT_TRIES)

    def _free_one_end(self, site: Site, axis: int) -> None:
        """Find by bisection the unused end of an array. A deck may be dealt from either end."""
        length = self._kept[site].shape[axis]
        for indices in (np.arange(length), np.arange(length)[::-1]):
            too_few, enough = 0, length
            while enough - too_few > 1:
                middle = (too_few + enough) // 2
                if self._free(site, (*[slice(None)] * axis, indices[middle:])):
                    enough = middle
                else:
                    too_few = middle
            if enough < length:
                return

    def _free_the_middle(self, site: Site) -> None:
        """Find unused numbers in the middle, as when a loop samples several paths in turn."""
        shape, kept = self._kept[site].shape, np.flatnonzero(self._kept[site])
        some = self._rng.permutation(kept)[:_SPOT_CHECKS] if len(kept) > 1 else ()
        groups = [kept] if any(self._free(site, np.unravel_index(x, shape)) for x in some) else []
        while groups:
            for half in np.array_split(groups.pop(), 2):
                if not self._free(site, np.unravel_index(half, shape)) and len(half) > 1:
                    groups.append(half)

    def _free(self, site: Site, where: object, tries: int = _MATCHES) -> bool:
        flags = self._kept[site].copy()
        flags[where] = False  # type: ignore[call-overload]
        if holds := self._holds(self._kept | {site: flags}, tries):
            self._kept[site] = flags
        return holds

    def _holds(
        self, kept: Flags, tries: int = _MATCHES, depth: int | None = None, **changes: bool
    ) -> bool:
        """Whether some of these `tries` reproduce the history, as far as `depth`."""
        matches = 0
        for left in reversed(range(tries)):
            check_cancelled("Finding the random values that reset() samples")
            reach = len(self._moves) if depth is None else depth
            state, steps = self._replayed(kept, self._rng, reach, **changes)
            matches, self._steps = matches + bool(state), self._steps + steps
            if self._steps > _MOST_STEPS:
                raise _TooCostly
            if matches == _MATCHES or matches + left < _MATCHES:
                break
        return matches == _MATCHES

    def _replayed(
        self,
        kept: Flags,
        rng: np.random.Generator,
        depth: int,
        new_seed: bool = False,
        new_origin: bool = False,
    ) -> tuple[EnvState | None, int]:
        """Return the replayed state (None if it leaves the history), and the steps played."""
        lease, other = self._env.instances.lease(), self._env.root(int(rng.integers(SEEDS)))
        played: GymnasiumEnv = lease.env
        seed = other.seed if new_seed or self._new_seed else self._route.seed
        origin = other.opening.origin if new_origin or self._new_origin else self._origin
        if new_origin and origin is self._origin:  # which says nothing of other episodes
            return None, 1
        route = Trajectory(seed, opening=Opening(origin, self._redraw(kept, rng)))
        result = played.begin(seed, route.opening)
        if not played.recording.faithful:
            return None, 1
        for move, wanted in zip(self._moves[:depth], self._history, strict=False):
            if not _same(result, wanted):
                return None, route.depth + 1
            route, result = (
                route.then(move.action, move.draws),
                played.step(move.action, move.draws),
            )
        if not _same(result, self._history[depth]):
            return None, depth + 1
        saved = played.save() if played.restores else None
        return EnvState(result, route, saved), depth + 1

    def _redraw(self, kept: Flags, rng: np.random.Generator) -> Redraw:
        by_call = {site: list(_by_call(kept[site], calls)) for site, calls in self._calls.items()}
        return Redraw(self._calls, by_call, int(rng.integers(2**62)))

    def _judged(self, unrecorded: int, hidden: HiddenRandomness) -> Conditioning:
        """Kept random numbers make the result hindsight, unless the history could reveal them."""
        has_hidden = hidden.is_found
        noisy = any(each.drew for each in self._history[1:])
        continuous = [x for x, calls in self._calls.items() if _is_continuous(calls)]
        kept = unrecorded + sum(int(self._kept[site].sum()) for site in continuous)
        if kept > _revealed(self._history):
            return "hidden"
        suspect = list(self._calls) if has_hidden else continuous if noisy else []
        if any(map(self._is_hidden_parameter, suspect)):
            return "hidden"
        freed = self._new_seed or self._new_origin or not all(x.all() for x in self._kept.values())
        if has_hidden and not (freed and not hidden.is_drawn_by_steps):
            return "hidden"
        # A whole number that is kept may be one that the history only narrows down.
        whole = any(self._kept[site].any() for site in self._calls.keys() - continuous)
        return "history" if freed and not (noisy or (has_hidden and whole)) else "state"

    def _reads_a_record(self, needs_seed: bool) -> bool:
        """Whether what is kept picks a stretch of recorded data, whose future is then fixed.

        That shows as a part of the observation that moves irregularly, and in one way whatever
        the actions and all the other random numbers are.
        """
        whole = (x for x, flags in self._kept.items() if flags.all())
        indices = [site for site in whole if not _is_continuous(self._calls[site])]
        if not (indices or needs_seed):
            return False
        free = {site: np.zeros_like(flags) for site, flags in self._kept.items()}
        kept = free | {site: self._kept[site] for site in indices}
        seed = self._route.seed
        played = [self._series(*each) for each in ((kept, seed), (kept, seed), (free, seed + 1))]
        first, second, other = (each[: min(map(len, played))] for each in played)
        fixed = first[:, (first == second).all(0) & (first != other).any(0)]
        return any(len(set(changes)) >= _IRREGULAR for changes in np.diff(fixed, axis=0).T.tolist())

    def _series(self, kept: Flags, seed: int) -> Array:
        """[steps, numbers]: the first observations of an episode of random actions."""
        lease, rng = self._env.instances.lease(), self._rng
        results = [lease.env.begin(seed, Opening(self._origin, self._redraw(kept, rng)))]
        while len(results) <= _SERIES_STEPS and not results[-1].ended:
            action = results[-1].legal_action(rng.random(), self._env.action_set)
            results.append(lease.env.step(action, 1 + rng.random(1)))
        return np.array([np.ravel(each.observation) for each in results], dtype=float)

    def _is_hidden_parameter(self, site: Site) -> bool:
        """The first observation does not show it, and yet the history needs all of it."""
        if not self._kept[site].all() or not self._moves:
            return False
        every = {each: np.ones_like(flags) for each, flags in self._kept.items()}
        without = every | {site: ~every[site]}
        if not self._holds(without, depth=0):
            return False
        # A path that has only just been used up is not a hidden parameter.
        last = every[site].copy()
        last.flat[-1] = False
        return not self._holds(every | {site: last}, depth=max(len(self._moves) - 1, 1))


def _shape(calls: list[Call]) -> tuple[int, ...]:
    """Of all the numbers that one place in the code drew: an axis for its calls, then theirs."""
    shapes = [np.shape(each.value) for each in calls]
    alike = len(set(shapes)) == 1
    return (len(calls), *shapes[0]) if alike else (sum(np.size(each.value) for each in calls),)


def _by_call(flags: Array, calls: list[Call]) -> Iterator[Array]:
    ends = itertools.accumulate(np.size(each.value) for each in calls)
    for call, end in zip(calls, ends, strict=True):
        yield flags.ravel()[end - np.size(call.value) : end].reshape(np.shape(call.value))


def _is_continuous(calls: list[Call]) -> bool:
    return np.asarray(calls[0].value).dtype.kind == "f"


def _same(one: StepResult, other: StepResult) -> bool:
    return one.reward == other.reward and one.looks_like(other)


def _revealed(history: list[StepResult]) -> int:
    """At most how many continuous numbers these observations and rewards can pin down."""
    parts = [np.append(each.observation, each.reward) for each in history]
    numbers = np.concatenate(parts).astype(np.float32)
    return len(np.unique(numbers[numbers % 1 != 0])) or len(numbers)


def _differences(one: dict[str, Array], other: dict[str, Array]) -> int:
    """How many numbers differ, counting a fraction once however often it is stored."""
    pairs = ((one[name], other[name]) for name in one.keys() & other.keys())
    changed = (x[x != y] if x.shape == y.shape else x for x, y in pairs)
    numbers = np.concatenate([np.empty(0), *changed]).clip(-1e38, 1e38).astype(np.float32)
    return len(np.unique(numbers[numbers % 1 != 0])) + int((numbers % 1 == 0).sum())
