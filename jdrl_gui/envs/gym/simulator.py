"""Any Gymnasium environment with discrete actions, as a simulator."""

import copy
import math
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.base.conditioning import Conditioning
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.waiting import carry_on
from jdrl_gui.envs.gym.actions import Actions
from jdrl_gui.envs.gym.env import GymnasiumEnv
from jdrl_gui.envs.gym.labels import action_labels
from jdrl_gui.envs.gym.lookup import Maker
from jdrl_gui.envs.gym.observations import adapt, holds_text, rebuilt
from jdrl_gui.envs.gym.options import GymnasiumOptions
from jdrl_gui.envs.gym.renderer import Renderer
from jdrl_gui.envs.policies import Policy
from jdrl_gui.envs.presentation import Presentation
from jdrl_gui.envs.spaces import StateLike
from jdrl_gui.envs.stateful.branching import part_ways, play_randomly
from jdrl_gui.envs.stateful.exploring import explore
from jdrl_gui.envs.stateful.hidden_chance import HiddenChance, Seeds
from jdrl_gui.envs.stateful.instances import Job
from jdrl_gui.envs.stateful.simulator import StatefulSimulator
from jdrl_gui.envs.stateful_env import EnvState, StepResult, Trajectory, as_states

_TIME_LIMIT = 1000
_FEW_OBSERVATIONS = 5000
_RESETS_TRIED, _SECONDS_FOR_RESETS = 150, 1.0


class GymnasiumSimulator(StatefulSimulator):
    draw_count = 1  # it seeds the environment's generators
    discount = 0.99
    negligible_discount = 1e-3
    keeps_envs = True

    def __init__(self, maker: Maker, options: GymnasiumOptions) -> None:
        super().__init__()
        self.name, self._make = maker.name, partial(maker, options.model_extra or {})
        env, limit = self._make()
        self.time_limit = options.max_episode_steps or limit or _TIME_LIMIT
        self.declares_limit = bool(options.max_episode_steps or limit)
        self._actions = Actions(self.name, env, options.action_names, options.actions_from_zero)
        self.actions = self._actions.names
        self._raw_space = env.observation_space
        try:
            self.space, self._read = adapt(env.observation_space)
        except JdrlError as error:
            raise JdrlError(f"jdrl cannot use {self.name}: {error}.") from None
        self.presets = ("gymnasium", "images") if self.space.fresh_planes else ("gymnasium",)
        self.probe = GymnasiumEnv(self.name, lambda: env, self._read, self._actions)
        """An instance for finding out what kind of task this is."""
        with suppress(JdrlError):  # what was learned can be looked at, even if it cannot be played
            self.has_masks = self.probe.reset(0).mask is not None
        self._hidden = HiddenChance(self)
        renderer = Renderer(self.name, partial(self.stateful_env, drawn=True))
        self.presentation = Presentation(
            renderer if "rgb_array" in env.metadata.get("render_modes", ()) else None,
            frame_rate=min(float(env.metadata.get("render_fps") or 4), 60.0),
            action_labels=action_labels(env) if self.actions[0] == "0" else None,
        )

    def stateful_env(self, drawn: bool = False) -> GymnasiumEnv:
        return self._maker(self._renews, drawn)()

    def maker(self) -> Callable[[], GymnasiumEnv]:
        return self._maker(self._renews)

    def undiscounted(self, policy: Policy, fading: Array | None = None) -> Self:
        """Whether its episodes end can be told only by playing them, as a run does."""
        return self

    def conditioning(self, state: Array) -> Conditioning:
        return self._hidden.conditioning(state[0])

    def redrawing(self, rng: np.random.Generator) -> Callable[[Array, int], tuple[Array, int]]:
        spare = Seeds(list)
        return lambda state, count: self._hidden.redrawn(state[0], count, spare, rng)

    @property
    def visitable(self) -> bool:
        counts = (each.count for each in self.space.categories)
        return self.space.is_discrete and math.prod(counts) <= _FEW_OBSERVATIONS

    def visited_states(self) -> Array:
        if self.visited is None:
            found = {each.result.sight: each for each in explore(self)}.values()
            self.visited = as_states(sorted(found, key=lambda x: tuple(x.result.observation)))
        return self.visited

    def parse(self, state: StateLike) -> Array:
        """An observation that exploring has found stands for a state that can be played."""
        typed, found = self.space.parse(state), None
        known = explore(self) if self.visited is None else self.visited[:, 0]
        with suppress(JdrlError):  # a learned law needs no route
            for each in known if self.visitable else ():
                found = each if each == typed[0] else found
                if found and self.trajectory_of(found).depth == 0:  # no route is shorter
                    break
        return np.asarray(as_states([found])[0]) if found else typed

    def knows_actions(self, state: Array) -> bool:
        return not self.has_masks or state[0].trajectory is not None

    def remarks(self) -> list[str]:
        remarks = {
            "The text in its observations is left out.": holds_text(self._raw_space),
            "Each episode starts in a new instance, as reset() leaves something over from the "
            "last.": self._renews,
            "It has chance that the agent cannot see. Rollouts draw that afresh where they can, "
            "and say so where they cannot.": self._hidden.is_found,
        }
        return [remark for remark, applies in remarks.items() if applies]

    @property
    def observation_space(self) -> spaces.Space[Any]:
        return self._raw_space

    @property
    def action_values(self) -> list[list[int]]:
        return self._actions.values

    def raw_observations(self, states: Array) -> list[Any]:
        return list(map(self._raw, states[:, 0]))

    def pack(self, states: Array) -> Arrays:
        """Observations too, so that even a task that does not replay can be inspected."""
        trajectory, last = states[-1, 0].trajectory, states[-1, 0].result
        return {
            "seed": np.array([trajectory.seed]),
            "draws": np.array([step.draws for step in trajectory.steps()]).reshape(-1, 1),
            "observations": np.array([each.result.observation for each in states[:, 0]]),
            "ending": np.array([last.terminated, last.truncated]),
            "masks": self.available(states),
        }

    def unpack(self, arrays: Arrays) -> Array:
        trajectories, seen = [Trajectory(int(arrays["seed"][0]))], arrays["observations"]
        if seen.shape[1:] != ((len(self.space.labels),) if self.space.labels else self.space.shape):
            raise JdrlError(f"the observations of {self.name} have changed since it was made")
        draws = arrays["draws"] - ("masks" not in arrays)  # see `GymnasiumEnv.step`
        for action, row in zip(arrays["actions"].tolist(), draws, strict=True):
            trajectories.append(trajectories[-1].then(action, row))
        if arrays["ending"].shape != (2,) or arrays["ending"].dtype != bool:
            raise JdrlError("its stored episode has no proper ending")
        masks = arrays["masks"] if "masks" in arrays else self._replayed_masks(trajectories[-1])
        if masks.shape != (len(seen), len(self.actions)) or not masks.any(1).all():
            raise JdrlError("its stored episode has no proper action masks")
        self.has_masks |= not masks.all()
        results = [StepResult(each, mask=mask != 0) for each, mask in zip(seen, masks, strict=True)]
        terminated, truncated = arrays["ending"].tolist()
        results[-1] = results[-1]._replace(terminated=terminated, truncated=truncated)
        return as_states([EnvState(*each) for each in zip(results, trajectories, strict=True)])

    def _replayed_masks(self, route: Trajectory) -> Array:
        """Format 1 first stored none."""
        masks, env = np.ones((route.depth + 1, len(self.actions)), dtype=bool), self.probe
        if self.has_masks:
            with suppress(JdrlError):
                results = [env.reset(route.seed)]
                results += [env.step(each.action, each.draws) for each in route.steps()]
                masks = self.available(as_states([EnvState(each, None) for each in results]))
        return masks

    def _raw(self, state: EnvState) -> Any:
        if state.result.raw is not None:
            return copy.deepcopy(state.result.raw)
        if not self.space.has_images and not (state.trajectory and holds_text(self._raw_space)):
            return rebuilt(self._raw_space, iter(np.asarray(state.result.observation).tolist()))
        # Whole pictures are too large to keep, so an instance shows them, and then stays there.
        self.trajectory_of(state)
        [(seen, lease)] = self.instances.run([Job(state, _shown)], bool(state.lease), spread=False)
        state.lease.extend(lease)
        return seen

    def _maker(self, renews: bool, drawn: bool = False) -> Callable[[], GymnasiumEnv]:
        make = partial(self._make, drawn)
        return partial(
            GymnasiumEnv, self.name, lambda: make()[0], self._read, self._actions, renews
        )

    @cached_property
    def _renews(self) -> bool:
        """Whether the task's own reset forgets some trifle, such as the last action.

        What shows in the first observation, or lies in a wrapper, is meant to carry over.
        """
        if self.probe.restores:
            return False
        pair, rng = [self._maker(False)() for _ in range(2)], np.random.default_rng(0)
        deadline = time.thread_time() + _SECONDS_FOR_RESETS
        for seed in range(_RESETS_TRIED):
            carry_on(f"Trying the task's reset: {seed} of up to {_RESETS_TRIED}")
            if time.thread_time() > deadline:
                break
            first, other = (env.reset(seed) for env in pair)
            if first.sight != other.sight:
                break
            if part_ways(pair, first, 2, self, rng):
                return not pair[0].suspects(pair[1]) and self._new_instances_agree(rng)
            play_randomly(pair[0], pair[0].reset(seed + 1), 2, self, rng)
        return False

    def _new_instances_agree(self, rng: np.random.Generator) -> bool:
        pair = [self._maker(True)() for _ in range(2)]
        for seed in range(20):
            first, _ = (env.reset(seed) for env in pair)
            if part_ways(pair, first, 10, self, rng):
                return False
        return True


def _shown(env: GymnasiumEnv) -> Any:
    return copy.deepcopy(env.observation)
