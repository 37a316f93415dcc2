"""Whole rollouts from a Gymnasium environment's states, in this process or in workers.

Branches start from saved states, copies or replays. Whichever it is, some are played again from
their reset without a break, and must come out the same.
"""

import math
import pickle
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError, StartAgain
from jdrl_gui.base.machine.processes import recipe_for
from jdrl_gui.envs.draws import Coupling
from jdrl_gui.envs.gym.env import GymnasiumEnv
from jdrl_gui.envs.gym.frozen import Frozen
from jdrl_gui.envs.gym.in_order import played
from jdrl_gui.envs.gym.lockstep import Branch, Lockstep
from jdrl_gui.envs.gym.time_limits import inner_limit, with_limit
from jdrl_gui.envs.playing import Batch, Brancher, Played
from jdrl_gui.envs.policies import Policy
from jdrl_gui.envs.stateful.instances import Job, come_back
from jdrl_gui.envs.stateful.simulator import StatefulSimulator
from jdrl_gui.envs.stateful_env import EnvState, Trajectory, as_states

_BRANCHES_IN_A_JOB = 32
_STEPS_FOR_A_CHECKED_ONE = 40  # which costs several, so checks take about a tenth of the time
_BYTES_FOR_A_STEP = 2000  # that can be copied in the time that it takes to replay one

Method = Literal["copy", "replay", "careful"]
"""How a branch starts. copy: from its own `save_state`, or else from a copy of its attributes.
careful: by replay too, and it then looks for new generators before every step."""
_NEXT_METHOD: dict[Method, Method] = {"copy": "replay", "replay": "careful"}


class _Policies:
    """They go to a worker as bytes, with the user's modules as they are in memory."""

    def __init__(self, policies: Sequence[Policy]) -> None:
        self.each = policies

    @cached_property
    def recipe(self) -> bytes | None:
        with suppress(Exception):
            return recipe_for([replace(x, critic=None) for x in self.each])  # type: ignore[arg-type]
        return None

    def __reduce__(self) -> tuple[Any, ...]:
        return _received, (self.recipe,)


@lru_cache(maxsize=2)
def _received(recipe: bytes) -> _Policies:
    return _Policies(pickle.loads(recipe))


class _Request(NamedTuple):
    starts: list[EnvState]
    seeds: list[int]
    policies: _Policies
    first_actions: list[int | None]
    """For each branch. −1 is one that is not played."""
    coupling: Coupling
    longest: int
    limit: int | None
    method: Method
    checked: list[int]
    """Which branches of the first rollout to play again."""


class GymnasiumBrancher(Brancher):
    def __init__(
        self,
        env: StatefulSimulator,
        policies: Sequence[Policy],
        per_action: bool,
        coupling: Coupling,
        methods: list[Method],
        limit: int | None,
    ) -> None:
        """There is a branch for each action if `per_action`, and otherwise for each policy.

        The last of the `methods` is the one to use. Any that is found wanting stays in the list.
        `limit` is that of a `TimeLimit` which the instances have had lifted, if it is to apply.
        """
        self._env, self._coupling, self._methods = env, coupling, methods
        self._policies = _Policies([*policies] * (len(env.actions) if per_action else 1))
        self._limit = limit
        self._per_action, self._jobs, self._unchecked = per_action, 0, 0.0

    def play(self, starts: Sequence[EnvState], rng: np.random.Generator, longest: int) -> Batch:
        env, is_first = self._env, self._jobs == 0
        requests = self._requests(starts, rng.integers(2**62, size=len(starts)).tolist(), longest)
        spread = env.processes != 0 and not is_first and self._policies.recipe is not None
        while True:
            method = self._methods[-1]
            jobs = [Job(None, _play, (each._replace(method=method),)) for each in requests]
            done = env.instances.run(jobs, keep=False, spread=spread)
            if not (faults := [each for each, _ in done if isinstance(each, str)]):
                break
            if method not in _NEXT_METHOD:
                raise JdrlError(f"{env.name} cannot be branched faithfully. {faults[0]}")
            self._methods.append(_NEXT_METHOD[method])
            if not is_first:  # what was played that way before may be wrong too
                raise StartAgain
        batches: list[Batch] = [each for each, _ in done]
        self._unchecked += (steps := sum(each.steps for each in batches))
        rollouts = [rollout for each in batches for rollout in each.rollouts]
        return Batch(rollouts, steps, is_first and batches[0].is_certain)

    def states(self, start: EnvState, played: Played) -> Array:
        route = _extended(self._env.trajectory_of(start), played)
        return as_states(self._env.history(route)[-len(played.actions) - 1 :])

    def _requests(
        self, starts: Sequence[EnvState], seeds: list[int], longest: int
    ) -> list[_Request]:
        count, depth = len(self._policies.each), self._env.trajectory_of(starts[0]).depth
        legal = self._env.available(as_states([starts[0]]))[0]
        firsts = [(x if legal[x] else -1) if self._per_action else None for x in range(count)]
        playing = [index for index, action in enumerate(firsts) if action != -1]
        bare = {id(x): EnvState(x.result, x.trajectory, x.saved) for x in starts}
        size, requests = max(_BRANCHES_IN_A_JOB // len(playing), 1), []
        for first in range(0, len(starts), size):
            self._jobs, checked = self._jobs + 1, []
            if self._jobs == 1:
                checked = playing
            elif self._jobs.bit_count() == 1 or self._unchecked > 0:
                checked = [playing[seeds[first] % len(playing)]]
            mean_length = min(longest, 1000)
            self._unchecked -= _STEPS_FOR_A_CHECKED_ONE * len(checked) * (depth + mean_length / 8)
            rows = slice(first, first + size)
            own = [bare[id(x)] for x in starts[rows]]
            asked = own, seeds[rows], self._policies, firsts, self._coupling, longest, self._limit
            requests.append(_Request(*asked, "copy", checked))
        return requests


def _play(env: GymnasiumEnv, request: _Request) -> Batch | str:
    """Text says how a branch differed from its unbroken replay."""
    copying, spare = request.method == "copy" and not env.restores, env.siblings()
    unbroken = next(spare)
    # Only the siblings and the copies get the limit, so the leased instance keeps its own.
    limit = request.limit or (math.inf if inner_limit(env.env) == math.inf else None)
    policies, groups = request.policies.each, list[list[Branch | None]]()
    for start in request.starts:
        start = start if request.method == "copy" else replace(start, saved=None)
        frozen = _frozen_at(env, start) if copying else None
        copying, group = frozen is not None, list[Branch | None]()
        for policy, action in zip(policies, request.first_actions, strict=True):
            if action == -1:
                group.append(None)
                continue
            own = env.thawed(frozen) if frozen else next(spare)
            if not frozen:
                come_back(own, env.name, start)
            if limit:
                with_limit(own.env, limit)
            group.append(Branch(own, start, policy, action))
        groups.append(group)
    can_merge = request.coupling != "first-step" and request.method == "copy"
    state_of = _state_of if can_merge and (copying or env.restores) else None
    playing = [[each for each in group if each] for group in groups]
    loop = Lockstep(
        playing, request.seeds, request.coupling, request.method == "careful", False, state_of
    )
    if env.draws_from_nested:
        loop.play(request.longest)
    elif not loop.play_quickly(request.longest):
        env.draws_from_nested = True
        return _play(env, request)

    drew = loop.policy_drew
    for branch in filter(None, (groups[0][index] for index in request.checked)):
        route = request.starts[0].trajectory
        assert route is not None
        route.replay(unbroken)
        if limit:
            with_limit(unbroken.env, limit)
        steps = zip(branch.actions, branch.draws, branch.rewards, strict=True)
        for number, (action, draw, reward) in enumerate(steps, 1):
            result = unbroken.step(action, np.array([draw]))
            last = number == len(branch.actions)
            differs = result.ended != (last and (branch.terminated or branch.truncated))
            if (
                differs
                or result.reward != reward
                or (last and not unbroken.shows(branch.observation))
            ):
                return _fault(route.depth + number)
            drew |= result.drew
    rollouts = [[played(each) if each else None for each in group] for group in groups]
    return Batch(rollouts, loop.steps, not drew)


def _frozen_at(env: GymnasiumEnv, start: EnvState) -> Frozen | None:
    """None if it cannot be copied, or only more slowly than it is replayed."""
    route = start.trajectory
    assert route is not None
    if env.kept is None or env.kept[0] is not route:
        come_back(env, env.name, start)
        env.kept = route, None
        with suppress(JdrlError):
            frozen = env.frozen()
            if len(frozen.content) < _BYTES_FOR_A_STEP * (route.depth + 50):
                env.kept = route, frozen
    return env.kept[1]


def _state_of(env: GymnasiumEnv) -> Hashable:
    with suppress(Exception):
        if not env.restores:
            return env.frozen(observed=False).content
        own, _, wrappers = env.save()
        return Frozen((own, wrappers)).content
    return id(env)


def _extended(route: Trajectory, played: Played) -> Trajectory:
    for action, draw in zip(played.actions, played.draws, strict=True):
        route = route.then(action, np.array([draw]))
    return route


def _fault(step: int) -> str:
    return (
        f"By step {step:,}, a rollout had differed from an unbroken replay of the same actions. "
        "Its reset() leaves something over, or it draws from a generator that jdrl "
        "cannot seed, such as the global `random`."
    )
