"""Whole rollouts from a Gymnasium environment's states, in this process or in workers.

Branches start from saved states, copies or replays. As a check, some are replayed from their reset
without interruption, and must give the same result.
"""

import itertools
import math
import pickle
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from typing import Any, Literal, NamedTuple

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError, StartAgain
from jdrl_gui.base.machine.processes import recipe_for
from jdrl_gui.envs.gym.env import GymnasiumEnv
from jdrl_gui.envs.gym.frozen import Frozen
from jdrl_gui.envs.gym.lockstep import Branch, Lockstep, Manner, Total, played_of
from jdrl_gui.envs.gym.time_limits import inner_limit, with_limit
from jdrl_gui.envs.playing import Episode, Played, Player, Rules, Stop, Trial, not_repeated
from jdrl_gui.envs.policies import Policy
from jdrl_gui.envs.stateful.hidden_randomness import Seeds
from jdrl_gui.envs.stateful.instances import Job, come_back
from jdrl_gui.envs.stateful.simulator import StatefulSimulator
from jdrl_gui.envs.stateful_env import EnvState, as_states
from jdrl_gui.envs.vector_actions import Action

_BRANCHES_IN_A_JOB = 32
_STEPS_FOR_A_CHECKED_ONE = 40  # which costs several, so checks take about a tenth of the time
_CHECKED_AFTER_A_MERGE, _COST_OF_A_REDRAW = 100, 4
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
            return recipe_for([x.for_playing() for x in self.each])  # type: ignore[arg-type]
        return None

    def __reduce__(self) -> tuple[Any, ...]:
        return _received, (self.recipe,)


@lru_cache(maxsize=2)
def _received(recipe: bytes) -> _Policies:
    return _Policies(pickle.loads(recipe))


Redraw = Callable[[EnvState, int, Seeds, np.random.Generator], tuple[list[EnvState], int]]
"""Gives so many states that look like the given one, and the steps that it took to find them."""


class _Request(NamedTuple):
    """The rollouts that one instance plays together."""

    starts: list[EnvState]
    seeds: list[int]
    policies: _Policies
    firsts: list[tuple[Action, int]]
    """Each branch's first action, and for how many steps it is held."""
    playing: list[int]
    """The branches whose first actions are legal."""
    manner: Manner
    gamma: float
    stop: Stop
    limit: int | None
    method: Method = "copy"
    checked: Sequence[int] = ()
    """Which branches of the first rollout to play again."""


class _Reply(NamedTuple):
    totals: list[list[Total]]
    steps: int
    drew: bool
    """False if every branch was checked, and neither they nor the policy drew anything."""


class BranchPlayer(Player):
    """Rollouts from a state."""

    def __init__(
        self,
        env: StatefulSimulator,
        rules: Rules,
        redraw: Redraw,
        methods: list[Method],
        limit: int | None,
    ) -> None:
        """The last of the `methods` is in use. Methods that failed stay earlier in the list.

        `limit` is that of a `TimeLimit` that was removed from the instances, if it is to apply.
        """
        self._env, self._rules, self._redraw, self._methods = env, rules, redraw, methods
        self._policies = _Policies(rules.policies)
        self._limit, self._spare_seeds, self._redraw_steps = limit, Seeds(list), 0
        self._jobs, self._jobs_for_a_check = 0, 1
        self._certain: tuple[EnvState, Stop, list[Total]] | None = None
        """A start from which every rollout is the same."""

    def starts(self, state: Array | None, count: int, rng: np.random.Generator) -> Array:
        assert state is not None
        found, steps = self._redraw(state[0], count, self._spare_seeds, rng)
        self._redraw_steps += steps
        return as_states(found)

    def _request(
        self, starts: Array, rules: Rules, rng: np.random.Generator, stop: Stop
    ) -> _Request:
        env, own = self._env, list(starts[:, 0])
        firsts: list[tuple[Action, int]] = [(0, 0)] * len(rules.policies)
        if rules.per_action:
            listed = np.arange(len(env.actions)) if rules.candidates is None else rules.candidates
            actions: list[Any] = list(listed) if listed.ndim > 1 else listed.tolist()
            firsts = list(
                zip(actions, np.broadcast_to(rules.hold, len(listed)).tolist(), strict=True)
            )
        masked = env.has_masks and env.applies_masks
        playing = [
            branch
            for branch, (action, hold) in enumerate(firsts)
            if not (hold and masked) or own[0].result.allows(action, env.vector_actions)
        ]
        bare = {id(x): EnvState(x.result, x.trajectory, x.saved) for x in own}
        seeds = rng.integers(2**62, size=len(own)).tolist()
        branches = (
            self._policies,
            firsts,
            playing,
            Manner(rules.coupling, masked, False, rules.details),
        )
        asked = float(rules.gamma), stop, self._limit
        return _Request([bare[id(x)] for x in own], seeds, *branches, *asked)

    def trials(self, trials: Sequence[Trial], rng: np.random.Generator) -> list[Played]:
        parts: list[_Request] = []
        ends = [0]
        for each in trials:
            rules = self._rules._replace(candidates=each.candidates, hold=each.hold)
            parts += self._split(self._request(each.starts, rules, rng, each.stop), len(parts))
            ends.append(len(parts))
        replies = self._run(parts)
        shares = [replies[first:last] for first, last in itertools.pairwise(ends)]
        found = [
            played_of([x for y in own for x in y.totals], sum(y.steps for y in own))
            for own in shares
        ]
        self._pace_checks(trials[0].starts[0, 0], found[0], len(shares[0]))
        return [self._with_redraws(found[0]), *found[1:]]

    def play(self, starts: Array, rng: np.random.Generator, stop: Stop) -> Played:
        own, rules, certain = list(starts[:, 0]), self._rules, self._certain
        request = self._request(starts, rules, rng, stop)
        one_start, spent = all(each is own[0] for each in own), 0
        if not (certain and one_start and own[0] is certain[0]):
            # If the first rollout draws nothing, the others would only repeat it.
            is_fixed = all(each.deterministic for each in rules.policies)
            may_be = one_start and is_fixed and bool(certain or not self._jobs)
            tried = 1 if may_be else len(own)
            replies = self._run(self._split(_rows(request, slice(tried)), check_all=may_be))
            if replies[0].drew and tried < len(own):
                replies += self._run(self._split(_rows(request, slice(tried, None))))
            totals = [rollout for each in replies for rollout in each.totals]
            self._certain = None if replies[0].drew else (own[0], stop, totals[0])
            played = played_of(totals, sum(each.steps for each in replies))
            self._pace_checks(own[0], played, len(replies))
            spent = played.steps
        if (certain := self._certain) and one_start:
            request = request._replace(stop=certain[1])
            played = played_of([certain[2]] * len(own), spent)._replace(certain=True)
        return self._with_redraws(played)._replace(
            replay=partial(self._again, request, played.returns)
        )

    def _with_redraws(self, played: Played) -> Played:
        """With the cost of the starts that were found since the last batch."""
        steps, self._redraw_steps = _COST_OF_A_REDRAW * self._redraw_steps, 0
        return played._replace(steps=played.steps + steps)

    def _pace_checks(self, start: EnvState, played: Played, jobs: int) -> None:
        check = self._env.trajectory_of(start).depth + played.lengths.mean()
        share = _STEPS_FOR_A_CHECKED_ONE * check * jobs / max(played.steps, 1)
        self._jobs_for_a_check = max(math.ceil(share), 1)

    def _run(self, parts: list[_Request]) -> list[_Reply]:
        """The first batch is played in this process, where a fault can be traced to its file."""
        env, is_first = self._env, self._jobs == 0
        parallel = env.processes != 0 and not is_first and self._policies.recipe is not None
        while True:
            method = self._methods[-1]
            jobs = [Job(None, _play, (each._replace(method=method),)) for each in parts]
            replies = [each for each, _ in env.instances.run(jobs, keep=False, parallel=parallel)]
            if not (faults := [each for each in replies if isinstance(each, str)]):
                self._jobs += len(jobs)
                return replies
            if method not in _NEXT_METHOD:
                raise JdrlError(f"{env.name} cannot be branched faithfully. {faults[0]}")
            self._methods.append(_NEXT_METHOD[method])
            if not is_first:  # what was played that way before may be wrong too
                raise StartAgain

    def _split(self, request: _Request, ahead: int = 0, check_all: bool = False) -> list[_Request]:
        """Into a power of two of equal jobs, which most numbers of workers share evenly.

        So many other jobs are `ahead` of them.
        """
        playing, count, parts = request.playing, len(request.seeds), []
        jobs = min(1 << ((count * len(playing) - 1) // _BRANCHES_IN_A_JOB).bit_length(), count)
        for job in range(jobs):
            rows = slice(count * job // jobs, count * (job + 1) // jobs)
            number = self._jobs + ahead + job
            is_due = number.bit_count() == 1 or number % self._jobs_for_a_check == 0
            some = [playing[request.seeds[rows.start] % len(playing)]] if is_due else []
            parts.append(
                _rows(request, rows)._replace(checked=some if number and not check_all else playing)
            )
        return parts

    def _again(self, request: _Request, returns: Array, row: int) -> list[Episode]:
        alone = request._replace(
            starts=[request.starts[row]], seeds=[request.seeds[row]], method="careful"
        )
        lease = self._env.instances.lease()
        [group], _ = _branches(lease.env, alone)
        loop = Lockstep([list(filter(None, group))], alone.seeds, alone.manner, keep=True)
        loop.play(alone.stop.steps(alone.gamma))
        earned = [each.total(alone.gamma).value if each else math.nan for each in group]
        if not np.allclose(earned, returns[row], 1e-12, 0, equal_nan=True):
            raise not_repeated()
        lacking = Episode(as_states(alone.starts), np.zeros(0, np.int64), np.zeros(0))
        return [each.episode if each else lacking for each in group]


def _rows(request: _Request, rows: slice) -> _Request:
    return request._replace(starts=request.starts[rows], seeds=request.seeds[rows])


def _play(env: GymnasiumEnv, request: _Request) -> _Reply | str:
    """Play the request. A string result says how a branch differed from its replay."""
    groups, replayed = _branches(env, request)
    can_merge = request.manner.coupling != "first-step" and request.method == "copy"
    comparable = (env.restores or env.kept[1]) and not env.snapshots
    state_of = _state_of if can_merge and comparable else None
    playing, careful = [list(filter(None, each)) for each in groups], request.method == "careful"
    loop = Lockstep(playing, request.seeds, request.manner, careful, False, state_of)
    limits = request.stop.steps(request.gamma), request.stop.gaps_only
    if env.draws_from_nested:
        loop.play(*limits)
    elif not loop.play_quickly(*limits):
        env.draws_from_nested = True
        return _play(env, request)

    drew = loop.policy_drew or len(request.checked) < len(playing[0])
    route, unbroken = request.starts[0].trajectory, next(env.siblings())
    assert route is not None
    for branch in filter(None, (groups[0][index] for index in request.checked)):
        route.replay(unbroken)
        _limit(unbroken, env, request)
        steps = list(zip(branch.actions, branch.draws, branch.rewards, strict=True))
        most = len(steps) if branch.own_steps is None else branch.own_steps + _CHECKED_AFTER_A_MERGE
        for number, (action, draw, reward) in enumerate(steps[:most], 1):
            result = (unbroken.skip if drew else unbroken.step)(action, np.array([draw]))
            last = number == len(steps)
            differs = result.reward != reward or result.ended != (last and branch.ended)
            if differs or (last and not unbroken.shows(branch.observation)):
                return _fault(route.depth + number)
            drew |= result.drew
    totals = [[each.total(request.gamma) if each else Total() for each in x] for x in groups]
    return _Reply(totals, loop.steps + replayed, drew)


def _branches(env: GymnasiumEnv, request: _Request) -> tuple[list[list[Branch | None]], int]:
    """[rollouts][branches], each at its start, and the steps that were replayed to get there."""
    copying, replayed = request.method == "copy", 0
    spare, groups = itertools.islice(env.siblings(), 1, None), []  # the first is for the checks
    for start in request.starts:
        kept = (start.saved or _kept_at(env, start)) if copying else None
        copying, group = kept is not None, list[Branch | None]()
        start = replace(start, saved=kept if env.restores else None)
        policies = itertools.cycle(request.policies.each)
        for index, (first, policy) in enumerate(zip(request.firsts, policies, strict=False)):
            if index not in request.playing:
                group.append(None)
                continue
            if isinstance(kept, Frozen):
                own = env.thawed(kept)
            else:
                come_back(own := next(spare), env.name, start)
                replayed += start.trajectory.depth if start.trajectory and not kept else 0
            _limit(own, env, request)
            group.append(Branch(own, start, policy, *first))
        groups.append(group)
    return groups, replayed


def _limit(own: GymnasiumEnv, leased: GymnasiumEnv, request: _Request) -> None:
    """Only the siblings and the copies get the time limit, so the leased instance keeps its own."""
    if request.limit or inner_limit(leased.env) == math.inf:
        with_limit(own.env, request.limit or math.inf)


def _kept_at(env: GymnasiumEnv, start: EnvState) -> Any:
    """Its saved state or a `Frozen`. None if it is copied more slowly than replayed, or never."""
    route = start.trajectory
    assert route is not None
    if env.kept[0] is not route:
        come_back(env, env.name, start)
        env.kept = route, env.save() if env.restores else None
        with suppress(JdrlError):
            frozen = None if env.restores else env.frozen()
            if frozen and len(frozen.content) < _BYTES_FOR_A_STEP * (route.depth + 50):
                env.kept = route, frozen
    return env.kept[1]


def _state_of(env: GymnasiumEnv) -> Hashable:
    with suppress(Exception):
        if not env.restores:
            return env.frozen(observed=False).content
        own, _, wrappers = env.save()
        return Frozen((own, wrappers)).content
    return id(env)


def _fault(step: int) -> str:
    return (
        f"By step {step:,}, a rollout differed from an uninterrupted replay of the same actions. "
        "Either reset() does not clear all of the environment's state, or the environment uses a "
        "random number generator that jdrl cannot seed, such as the global `random`."
    )
