"""Makes a pure, batched simulator out of stateful environments."""

import copy
from abc import abstractmethod
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.simulator import Outcome, Simulator
from jdrl_gui.envs.stateful.branching import CheckedBranching
from jdrl_gui.envs.stateful.instances import Instances, Job, Lease
from jdrl_gui.envs.stateful.states import ObservedStates
from jdrl_gui.envs.stateful_env import (
    SEEDS,
    EnvState,
    StatefulEnv,
    StepResult,
    Trajectory,
    as_states,
)
from jdrl_gui.envs.vector_actions import Action

_STEPS_FOR_A_CHECKED_ONE = 20


class _Reached(NamedTuple):
    result: StepResult
    saved: Any
    identity: Hashable


class StatefulSimulator(Simulator):
    """Each state is an `EnvState`."""

    space: ObservedStates
    name: str
    branching: CheckedBranching
    slow = True
    keeps_envs = False
    """Each trajectory has an instance of its own, so it is correct even if saving is faulty."""

    def __init__(self) -> None:
        self.instances, self._unchecked = Instances(self), 0
        self.branching = CheckedBranching(self)

    @abstractmethod
    def stateful_env(self) -> StatefulEnv:
        """A new instance."""

    def maker(self) -> Callable[[], StatefulEnv] | None:
        """What `stateful_env` does, in a form that refers to no simulator."""
        return None

    def portable_maker(self) -> Callable[[], StatefulEnv] | None:
        """For worker processes, if it makes no difference which instance plays a step."""
        return None if self.branching.fault else self.maker()

    def cause(self, state: EnvState, action: Action, draws: Array) -> Hashable:
        """A key for a step. Steps with equal keys have the same outcome, which is computed once."""
        return id(state), _key(action), draws.tobytes()

    def start(self, count: int, rng: np.random.Generator) -> Array:
        return as_states(self._firsts(rng.integers(SEEDS, size=count).tolist()))

    def root(self, seed: int) -> Trajectory:
        """The start of an episode. Where one depends on earlier ones, the seed also picks those."""
        return Trajectory(seed)

    def history(self, route: Trajectory) -> list[EnvState]:
        """Each state on the way, by replay on an instance that is never restored."""
        lease, steps = self.instances.lease(), route.steps()
        env, first = lease.env, steps[0].previous if steps else route

        def state(result: StepResult, reached: Trajectory | None) -> EnvState:
            return EnvState(result._replace(raw=copy.deepcopy(env.shown(result))), reached)

        states = [state(env.begin(route.seed, route.opening), first)]
        return states + [state(env.step(each.action, each.draws), each) for each in steps]

    def first(self, seed: int) -> EnvState:
        return self._firsts([seed], parallel=False)[0]

    def step(self, states: Array, actions: Array, draws: Array) -> Outcome:
        return self.step_during(lambda: None, states, actions, draws)

    def step_during(
        self, work: Callable[[], object], states: Array, actions: Array, draws: Array
    ) -> Outcome:
        """Each state and action is stepped once.

        If that used no randomness, its repeats reuse it.
        """
        each_action = list(actions.copy()) if self.vector_actions else actions.tolist()
        moves = list(zip(states[:, 0], each_action, draws, strict=True))
        causes, leading = [self.cause(*move) for move in moves], dict[Hashable, Hashable]()
        leaders = [
            leading.setdefault((id(x[0]), _key(x[1])), y)
            for x, y in zip(moves, causes, strict=True)
        ]
        by_cause = dict(zip(causes, moves, strict=True))
        known = self._afters({cause: by_cause[cause] for cause in leaders}, work)
        pairs = list(zip(causes, leaders, strict=True))
        if left := {x: by_cause[x] for x, y in pairs if x not in known and known[y].result.drew}:
            known |= self._afters(left)
        following = as_states([known.get(cause) or known[leader] for cause, leader in pairs])
        rewards = np.array([each.result.reward for each in following[:, 0]], dtype=np.float64)
        return Outcome(following, rewards, self.is_terminal(following))

    def after(self, state: EnvState, action: Action, draws: Array) -> EnvState:
        return self._afters({0: (state, action, draws)}, parallel=False)[0]

    def is_terminal(self, states: Array) -> Array:
        return np.array([each.result.terminated for each in states[:, 0]], dtype=bool)

    def is_truncated(self, states: Array) -> Array:
        return np.array([each.result.truncated for each in states[:, 0]], dtype=bool)

    def available(self, states: Array) -> Array:
        applies = self.applies_masks and not self.vector_actions
        return self.masks(states) if applies else super().available(states)

    def masks(self, states: Array) -> Array:
        vectors = self.vector_actions
        flags = np.ones((len(states), vectors.mask_size if vectors else len(self.actions)), bool)
        for row, state in enumerate(states[:, 0] if self.has_masks else ()):
            if state.result.mask is not None:
                flags[row] = state.result.mask
        return flags

    def depth(self, state: Array) -> int | None:
        return state[0].trajectory.depth if state[0].trajectory else None

    def trajectory_of(self, state: EnvState) -> Trajectory:
        if state.trajectory is None:
            raise JdrlError(
                f"{self.name} cannot be played from an observation alone. "
                "Give a step of the stored episode, such as @0."
            )
        return state.trajectory

    def _firsts(self, seeds: Sequence[int], parallel: bool = True) -> list[EnvState]:
        return self.begun(list(map(Trajectory, seeds)), parallel)

    def begun(self, roots: Sequence[Trajectory], parallel: bool = True) -> list[EnvState]:
        jobs = [Job(None, _reset, (root.seed, root.opening)) for root in roots]
        done = self.instances.run(jobs, self.keeps_envs, parallel=parallel)
        return [self._state_of(x, *y) for x, y in zip(roots, done, strict=True)]

    def _afters(
        self,
        moves: dict[Hashable, tuple[EnvState, Action, Array]],
        meanwhile: Callable[[], object] = lambda: None,
        parallel: bool = True,
    ) -> dict[Hashable, EnvState]:
        routes = [self.trajectory_of(x).then(action, draws) for x, action, draws in moves.values()]
        jobs = [Job(state, _step, (action, draws)) for state, action, draws in moves.values()]
        done = self.instances.run(jobs, self.keeps_envs, meanwhile, parallel)
        states = [self._state_of(route, *each) for route, each in zip(routes, done, strict=True)]
        if self.keeps_envs:
            self._check_some([each for each in states if each.lease[0].restored], len(jobs))
        return dict(zip(moves, states, strict=True))

    def _check_some(self, restored: list[EnvState], steps: int) -> None:
        """Spend a fraction of the work on checking restored states against a full replay."""
        self._unchecked += steps
        if restored and self._unchecked > 0:
            state = restored[self._unchecked % len(restored)]
            route = self.trajectory_of(state)
            self._unchecked = -_STEPS_FOR_A_CHECKED_ONE * (route.depth + 1)
            replayed = route.replay(self.instances.lease().env)
            if replayed.reward != state.result.reward or not replayed.looks_like(state.result):
                raise JdrlError(
                    f"{self.name} cannot be branched faithfully. At step {route.depth:,} of an "
                    "episode, a restored branch differed from an uninterrupted replay. Something "
                    "that a step changes is missing from save_state()."
                )

    def _state_of(self, trajectory: Trajectory, reached: _Reached, lease: list[Lease]) -> EnvState:
        self.has_masks |= reached.result.mask is not None  # some give none until they must
        return EnvState(reached.result, trajectory, reached.saved, reached.identity, lease)


def _key(action: Action) -> Hashable:
    return action.tobytes() if isinstance(action, np.ndarray) else action


def _reset(env: StatefulEnv, seed: int, opening: Any) -> _Reached:
    return _reached(env, env.begin(seed, opening))


def _step(env: StatefulEnv, action: Action, draws: Array) -> _Reached:
    return _reached(env, env.step(action, draws))


def _reached(env: StatefulEnv, result: StepResult) -> _Reached:
    return _Reached(result, env.save() if env.restores else None, env.identity())
