"""The loop that steps Python environments under a policy, a whole batch of branches at a time."""

import math
import random
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.draws import Coupling
from jdrl_gui.envs.gym import generators
from jdrl_gui.envs.gym.env import GymnasiumEnv, five_parts
from jdrl_gui.envs.policies import Policy
from jdrl_gui.envs.stateful_env import EnvState, as_states


class Branch:
    """One line of play, on an instance of its own."""

    def __init__(
        self, env: GymnasiumEnv, state: EnvState, policy: Policy, first_action: int | None = None
    ) -> None:
        self.env, self.policy, self.first_action = env, policy, first_action
        self.observation = env.observation
        self.states = [state]
        """Only a careful loop adds to these."""
        self.actions: list[int] = []
        self.draws: list[float] = []
        self.rewards: list[float] = []
        self.terminated, self.truncated = state.result.terminated, state.result.truncated
        self.leader: Branch | None = None
        """The branch that played on for it, once both were in the same state."""
        self.uniform = self.draw = 0.0

    def follow(self) -> None:
        """Take over the steps that its leader played for it."""
        if leader := self.leader:
            leader.follow()
            done, self.leader = len(self.actions), None
            self.actions += leader.actions[done:]
            self.draws += leader.draws[done:]
            self.rewards += leader.rewards[done:]
            self.terminated, self.truncated = leader.terminated, leader.truncated
            self.observation = leader.observation


class Lockstep:
    """Groups of branches. Those of one group share random numbers, which its seed decides."""

    def __init__(
        self,
        groups: Sequence[Sequence[Branch]],
        seeds: Sequence[int],
        coupling: Coupling,
        careful: bool = False,
        keep: bool = False,
        state_of: Callable[[GymnasiumEnv], Hashable] | None = None,
    ) -> None:
        """A `careful` loop reads every observation, and can `keep` the states.

        Branches with one policy and an equal `state_of` are played as one from there on.
        """
        self._every = [branch for group in groups for branch in group]
        self._coupling, self._keep, self._state_of = coupling, keep, state_of
        self._careful = careful or keep or not all(each.policy.raw for each in self._every)
        self._groups = [
            ([x for x in group if not (x.terminated or x.truncated)], random.Random(seed).random)
            for group, seed in zip(groups, seeds, strict=True)
        ]
        self.steps = 0
        self.policy_drew = False

    def play_quickly(self, longest: int) -> bool:
        """As `play`, but seeding no nested generator. False if one was drawn from after all.

        Every space has such a generator, and few environments use them.
        """
        nested = {id(x): x for each in self._every for x in each.env.nested_generators().values()}
        before = list(map(generators.position, nested.values()))
        self.play(longest, with_nested=False)
        return self._careful or before == list(map(generators.position, nested.values()))

    def play(self, longest: int, with_nested: bool = True) -> None:
        """Until each branch has ended, or has so many steps."""
        groups, next_comparison = [each for each in self._groups if each[0]], 0
        policies = list({id(each.policy): each.policy for each in self._every}.values())
        fast = (
            {}
            if self._careful
            else {each: each.env.quick_parts(with_nested) for each in self._every}
        )
        for step in range(longest):
            if not groups:
                break
            live = self._draw(groups, self._coupling if step else "shared")
            if step == 0 and live[0].first_action is not None:
                actions = [each.first_action or 0 for each in live]
            else:
                actions = self._act(live, policies)
            self.steps += len(live)
            with live[0].env.blamed("step"):
                ended = self._step(live, actions) if self._careful else _step(live, actions, fast)
            if self._state_of and step >= next_comparison:
                ended |= sum(self._merge(branches) for branches, _ in groups) > 0
                next_comparison = step + 1 + step // 8
            if ended:
                for branches, _ in groups:
                    branches[:] = (
                        x for x in branches if not (x.terminated or x.truncated or x.leader)
                    )
                groups = [each for each in groups if each[0]]
        for branch in self._every:
            branch.follow()

    def _draw(
        self, groups: list[tuple[list[Branch], Callable[[], float]]], coupling: Coupling
    ) -> list[Branch]:
        """A draw is at least 1, which tells the environment how its generators are seeded."""
        live = []
        for branches, uniform in groups:
            live += branches
            if coupling == "shared":
                for_the_policy, draw = uniform(), 1 + uniform()
                for branch in branches:
                    branch.uniform, branch.draw = for_the_policy, draw
                continue
            drawn: dict[Hashable, tuple[float, float]] = {}
            for branch in branches:
                key = _sight(branch.observation) if coupling == "same-state" else id(branch)
                branch.uniform, branch.draw = drawn.setdefault(key, (uniform(), 1 + uniform()))
        return live

    def _act(self, live: list[Branch], policies: list[Policy]) -> list[int]:
        if len(policies) == 1:
            return self._ask(policies[0], live)
        actions: dict[Branch, int] = {}
        for policy in policies:
            if own := [each for each in live if each.policy is policy]:
                actions.update(zip(own, self._ask(policy, own), strict=True))
        return [actions[each] for each in live]

    def _ask(self, policy: Policy, branches: list[Branch]) -> list[int]:
        uniforms = None if policy.deterministic else [each.uniform for each in branches]
        if policy.raw:
            actions, drew = policy.raw([each.observation for each in branches], uniforms)
            self.policy_drew |= drew
            return actions
        self.policy_drew |= not policy.deterministic
        latest = ((x.states[-1], x.observation) for x in branches)
        shown = [EnvState(x.result._replace(raw=seen), x.trajectory) for x, seen in latest]
        return policy.act(as_states(shown), np.array(uniforms or ())).tolist()  # type: ignore[no-any-return]

    def _step(self, live: list[Branch], actions: list[int]) -> bool:
        for branch, action in zip(live, actions, strict=True):
            route, draws = branch.states[-1].trajectory, np.array([branch.draw])
            assert route is not None
            result = branch.env.step(action, draws)
            if not self._keep:
                branch.states.clear()
            branch.states.append(EnvState(result, route.then(action, draws)))
            branch.observation = branch.env.observation
            branch.terminated, branch.truncated = result.terminated, result.truncated
            branch.actions.append(action)
            branch.draws.append(branch.draw)
            branch.rewards.append(result.reward)
        return any(each.terminated or each.truncated for each in live)

    def _merge(self, branches: list[Branch]) -> int:
        """Equal observations are not enough, so they only say which states to compare."""
        assert self._state_of is not None
        alike: dict[Hashable, list[Branch]] = {}
        for each in branches if len(branches) > 1 else ():
            if not (each.terminated or each.truncated or each.policy.remembers):
                alike.setdefault((id(each.policy), _sight(each.observation)), []).append(each)
        merged = 0
        for same in (each for each in alike.values() if len(each) > 1):
            leaders: dict[Hashable, Branch] = {}
            for branch in same:
                if (leader := leaders.setdefault(self._state_of(branch.env), branch)) is not branch:
                    branch.leader, merged = leader, merged + 1
        return merged


def _step(live: list[Branch], actions: list[int], parts: dict[Branch, Any]) -> bool:
    """With nothing that a rollout can do without, for this is where its time goes."""
    ended, position = False, generators.position_at
    for branch, action in zip(live, actions, strict=True):
        step, value_of, streams = parts[branch]
        position(streams, branch.draw)
        given = step(value_of(action))
        try:
            branch.observation, reward, terminated, truncated, _ = given
            if not math.isfinite(reward):
                raise JdrlError
        except (TypeError, ValueError, JdrlError):
            branch.observation, reward, terminated, truncated, _ = five_parts(given)
        branch.actions.append(action)
        branch.draws.append(branch.draw)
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
