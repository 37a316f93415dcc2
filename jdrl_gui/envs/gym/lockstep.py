"""The loop that steps Python environments under a policy, a whole batch of branches at a time."""

import math
import random
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.draws import Coupling
from jdrl_gui.envs.gym import generators
from jdrl_gui.envs.gym.env import OWN_DRAW, GymnasiumEnv, five_parts
from jdrl_gui.envs.playing import PART, SUCCESS, Episode, Played
from jdrl_gui.envs.policies import Policy
from jdrl_gui.envs.stateful_env import EnvState, as_states
from jdrl_gui.envs.vector_actions import Action

_NUMBERS = (int, float, np.integer, np.floating, np.bool_)


class Total(NamedTuple):
    """One branch's entries in `Played`. The default is for a first action that the state lacks."""

    value: float = math.nan
    length: int = 0
    terminated: bool = True
    truncated: bool = False
    largest: float = 0.0
    details: dict[str, float] | None = None


def played_of(totals: Sequence[Sequence[Total]], steps: int) -> Played:
    """From [rollouts][branches]. The caller adds the way to replay them."""
    numbers = np.array([[each[:-1] for each in row] for row in totals], float)
    values, lengths, terminated, truncated, largest = numbers.transpose(2, 0, 1)
    names = dict.fromkeys(name for row in totals for each in row for name in each.details or ())
    details = {
        name: np.array([[(each.details or {}).get(name, 0.0) for each in row] for row in totals])
        for name in names
    }
    ends = terminated == 1, truncated == 1
    return Played(values, lengths.astype(int), *ends, float(largest.max()), steps, details=details)


class Manner(NamedTuple):
    """Options for how a `Lockstep` plays, apart from those of its branches."""

    coupling: Coupling = "shared"
    masked: bool = False
    """Whether an action mask may end a hold early."""
    own_draws: bool = False
    details: bool = False
    """Both are as in `Rules`."""


class Branch:
    """One trajectory, played on an instance of its own."""

    def __init__(
        self, env: GymnasiumEnv, state: EnvState, policy: Policy, first: Action = 0, hold: int = 0
    ) -> None:
        """It plays the action `first` for `hold` steps, and then the policy takes over."""
        self.env, self.policy, self.first, self.hold = env, policy, first, hold
        self.info: Any = None
        self.details: list[dict[str, float]] = []
        """The numbers in each step's `info`, if they are wanted."""
        self.observation = env.observation
        self.states = [state]
        """Only a careful loop adds to these."""
        self.actions: list[Action] = []
        self.draws: list[float] = []
        self.rewards: list[float] = []
        self.bonuses: dict[int, float] = {}
        """By step, the entropy bonus of a soft policy."""
        self.terminated, self.truncated = state.result.terminated, state.result.truncated
        self.leader: Branch | None = None
        """The branch that it merged into, once both were in the same state."""
        self.own_steps: int | None = None
        """The number of steps that it played itself, if it has a leader."""
        self.uniform = self.draw = 0.0
        self.quick_parts: Any = None

    @property
    def ended(self) -> bool:
        return self.terminated or self.truncated

    @property
    def episode(self) -> Episode:
        """If the loop kept its states."""
        actions = np.array(self.actions, dtype=float if self.env.actions.vectors else np.int64)
        return Episode(as_states(self.states), actions, np.array(self.rewards))

    def total(self, gamma: float) -> Total:
        onward = largest = 0.0
        rewards = self.rewards
        if self.bonuses:
            rewards = [x + self.bonuses.get(step, 0.0) for step, x in enumerate(rewards)]
        for reward in reversed(rewards):
            onward = reward + gamma * onward
            if abs(onward) > largest:
                largest = abs(onward)
        details: dict[str, float] = {}
        for step, noted in enumerate(self.details):
            for name, value in noted.items():
                details[name] = (
                    value if name == SUCCESS else details.get(name, 0) + gamma**step * value
                )
        ends = self.terminated, self.truncated
        return Total(onward, len(self.rewards), *ends, largest, details or None)

    def note_details(self) -> None:
        entries = self.info.items() if isinstance(self.info, dict) else ()
        wanted = ((k, v) for k, v in entries if k == SUCCESS or str(k).startswith(PART))
        self.details.append({k: float(v) for k, v in wanted if isinstance(v, _NUMBERS)})

    def follow(self) -> None:
        """Take over the steps that its leader played for it."""
        if leader := self.leader:
            leader.follow()
            self.own_steps, self.leader = (done := len(self.actions)), None
            self.actions += leader.actions[done:]
            self.draws += leader.draws[done:]
            self.rewards += leader.rewards[done:]
            self.details += leader.details[done:]
            self.bonuses |= {step: x for step, x in leader.bonuses.items() if step >= done}
            self.terminated, self.truncated = leader.terminated, leader.truncated
            self.observation = leader.observation


class _Group:
    """The branches of one rollout, and the source of their common random numbers."""

    def __init__(self, branches: Sequence[Branch], seed: int) -> None:
        self.branches, self.uniform = branches, random.Random(seed).random
        self.live = [each for each in branches if not each.ended]

    def prune(self, gaps_only: bool) -> bool:
        """Drop the branches that have ended or merged. Gives whether any are left to play."""
        self.live = [each for each in self.live if not (each.ended or each.leader)]
        settled = gaps_only and sum(not each.leader for each in self.branches) == 1
        return bool(self.live) and not settled


class Lockstep:
    """Groups of branches. Those of one group share random numbers, which its seed decides."""

    def __init__(
        self,
        groups: Sequence[Sequence[Branch]],
        seeds: Sequence[int],
        manner: Manner,
        careful: bool = False,
        keep: bool = False,
        state_of: Callable[[GymnasiumEnv], Hashable] | None = None,
    ) -> None:
        """A `careful` loop reads every observation, and can `keep` the states.

        Branches with one policy and an equal `state_of` are played as one from there on.
        """
        self._every = [branch for group in groups for branch in group]
        self._manner, self._keep, self._state_of = manner, keep, state_of
        self._careful = careful or keep or not all(each.policy.raw for each in self._every)
        self._hold = max(each.hold for each in self._every)
        self._careful |= manner.masked and self._hold > 1
        self._groups = list(map(_Group, groups, seeds))
        self.steps = 0
        self.policy_drew = False

    def play_quickly(self, longest: int, gaps_only: bool) -> bool:
        """Like `play`, but without seeding nested generators. Return False if one was used.

        Every space has such a generator, and few environments use them.
        """
        nested = {id(x): x for each in self._every for x in each.env.nested_generators().values()}
        before = list(map(generators.position, nested.values()))
        self.play(longest, gaps_only, with_nested=False)
        return self._careful or before == list(map(generators.position, nested.values()))

    def play(self, longest: int, gaps_only: bool = False, with_nested: bool = True) -> None:
        """Play until each branch ends or reaches the limit, or with `gaps_only` until all merge."""
        groups, next_comparison = [each for each in self._groups if each.live], 0
        manner = self._manner
        policies = list({id(each.policy): each.policy for each in self._every}.values())
        for each in () if self._careful else self._every:
            step_of, value_of, streams = each.env.quick_parts(with_nested)
            each.quick_parts = step_of, value_of, () if manner.own_draws else streams
        for step in range(longest):
            if not groups:
                break
            live = _draw(groups, manner.coupling if step else "shared")
            for each in live if manner.own_draws else ():
                each.draw = OWN_DRAW
            if step < self._hold:
                actions = self._held(live, policies, step)
            else:
                actions = self._act(live, policies)
            self.steps += len(live)
            with live[0].env.blamed("step"):
                ended = self._step(live, actions) if self._careful else _step(live, actions)
            for each in live if manner.details else ():
                each.note_details()
            if self._state_of and step >= next_comparison:
                ended |= sum(self._merge(each.live) for each in groups) > 0
                next_comparison = step + 1 + step // 8
            if ended:
                groups = [each for each in groups if each.prune(gaps_only)]
        for branch in self._every:
            branch.follow()

    def _held(self, live: list[Branch], policies: list[Policy], step: int) -> list[Action]:
        """The policy takes over early where the held action is no longer legal."""
        for each in live if step and self._manner.masked else ():
            if not each.states[-1].result.allows(each.first, each.env.actions.vectors):
                each.hold = min(each.hold, step)
        free = [each for each in live if step >= each.hold]
        chosen = iter(self._act(free, policies) if free else ())
        return [next(chosen) if step >= each.hold else each.first for each in live]

    def _act(self, live: list[Branch], policies: list[Policy]) -> list[Action]:
        if len(policies) == 1:
            return self._ask(policies[0], live)
        actions: dict[Branch, Action] = {}
        for policy in policies:
            if own := [each for each in live if each.policy is policy]:
                actions.update(zip(own, self._ask(policy, own), strict=True))
        return [actions[each] for each in live]

    def _ask(self, policy: Policy, branches: list[Branch]) -> list[Action]:
        uniforms = None if policy.deterministic else [each.uniform for each in branches]
        if policy.soft and uniforms:
            actions, bonuses = policy.soft([each.observation for each in branches], uniforms)
            for branch, bonus in zip(branches, bonuses, strict=True):
                if branch.actions:  # Q(s, a) has no bonus for its own action
                    branch.bonuses[len(branch.actions)] = bonus
            self.policy_drew = True
            return actions
        if policy.raw:
            actions, drew = policy.raw([each.observation for each in branches], uniforms)
            self.policy_drew |= drew
            return actions
        self.policy_drew |= not policy.deterministic
        latest = ((x.states[-1], x.observation) for x in branches)
        shown = [EnvState(x.result._replace(raw=seen), x.trajectory) for x, seen in latest]
        chosen = policy.act(as_states(shown), np.array(uniforms or ()))
        return list(chosen) if chosen.ndim > 1 else chosen.tolist()

    def _step(self, live: list[Branch], actions: list[Action]) -> bool:
        for branch, action in zip(live, actions, strict=True):
            route, draws = branch.states[-1].trajectory, np.array([branch.draw])
            assert route is not None
            result = branch.env.step(action, draws)
            if not self._keep:
                branch.states.clear()
            branch.states.append(EnvState(result, route.then(action, draws)))
            branch.observation, branch.info = branch.env.observation, branch.env.info
            branch.terminated, branch.truncated = result.terminated, result.truncated
            branch.actions.append(action)
            branch.draws.append(branch.draw)
            branch.rewards.append(result.reward)
        return any(each.ended for each in live)

    def _merge(self, branches: list[Branch]) -> int:
        """Merge branches in the same state. Equal observations only say which states to compare."""
        assert self._state_of is not None
        alike: dict[Hashable, list[Branch]] = {}
        for each in branches if len(branches) > 1 else ():
            if not (each.ended or each.policy.memory or len(each.actions) < each.hold):
                alike.setdefault((id(each.policy), _sight(each.observation)), []).append(each)
        merged = 0
        for same in (each for each in alike.values() if len(each) > 1):
            leaders: dict[Hashable, Branch] = {}
            for branch in same:
                if (leader := leaders.setdefault(self._state_of(branch.env), branch)) is not branch:
                    branch.leader, merged = leader, merged + 1
        return merged


def _draw(groups: list[_Group], coupling: Coupling) -> list[Branch]:
    """Give each live branch its random numbers, in a way that merging does not change.

    A draw is at least 1, which tells the environment how its generators are seeded.
    """
    live = []
    for group in groups:
        live += group.live
        if coupling == "shared":
            uniform, draw = group.uniform(), 1 + group.uniform()
            for branch in group.live:
                branch.uniform, branch.draw = uniform, draw
            continue
        drawn: dict[Hashable, tuple[float, float]] = {}
        for branch in group.live:
            key = _sight(branch.observation) if coupling == "same-state" else id(branch)
            if key not in drawn:
                drawn[key] = group.uniform(), 1 + group.uniform()
            branch.uniform, branch.draw = drawn[key]
    return live


def _step(live: list[Branch], actions: list[Action]) -> bool:
    """Step the branches, doing no more than a rollout needs, because this is the hot loop."""
    ended, position = False, generators.position_at
    for branch, action in zip(live, actions, strict=True):
        step, value_of, streams = branch.quick_parts
        position(streams, draw := branch.draw)
        given = step(value_of(action))
        try:
            branch.observation, reward, terminated, truncated, branch.info = given
            if not math.isfinite(reward):
                raise JdrlError
        except (TypeError, ValueError, JdrlError):
            branch.observation, reward, terminated, truncated, _ = five_parts(given)
        branch.actions.append(action)
        branch.draws.append(draw)
        branch.rewards.append(float(reward))
        if terminated or truncated:
            ended, branch.terminated, branch.truncated = True, bool(terminated), bool(truncated)
    return ended


def _sight(observation: Any) -> Hashable:
    if isinstance(observation, np.ndarray):
        return observation.tobytes()
    if isinstance(observation, dict):
        return tuple(map(_sight, observation.values()))
    if isinstance(observation, tuple | list):
        return tuple(map(_sight, observation))
    return observation if isinstance(observation, Hashable) else repr(observation)
