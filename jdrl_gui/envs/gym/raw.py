"""A Gymnasium environment's own observations, actions and masks."""

import copy
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.gym.env import GymnasiumEnv
from jdrl_gui.envs.gym.masks import MaskKind, mask_kind
from jdrl_gui.envs.gym.observations import holds_text, rebuilt
from jdrl_gui.envs.parts import Raw
from jdrl_gui.envs.stateful.instances import Job
from jdrl_gui.envs.stateful.simulator import StatefulSimulator
from jdrl_gui.envs.stateful_env import EnvState, StepResult, as_states


class GymnasiumRaw(Raw):
    def __init__(
        self,
        env: StatefulSimulator,
        probe: GymnasiumEnv,
        make: Callable[[], GymnasiumEnv],
        apply_action_mask: bool | None,
    ) -> None:
        self._env, self._probe, self._make, self._asked = env, probe, make, apply_action_mask
        self.action_values = probe.actions.values
        self.reward_threshold = getattr(probe.env.unwrapped.spec, "reward_threshold", None)

    @cached_property
    def observation_space(self) -> spaces.Space[Any]:
        return self._probe.env.observation_space

    def action(self, action: Any) -> Any:
        return self._probe.actions[action]

    def read_mask(self, given: Array) -> Array:
        return self._probe.actions.mask(given, by_method=True)

    def observations(self, states: Array) -> list[Any]:
        return list(map(self._observation, states[:, 0]))

    def states(self, observations: list[Any]) -> Array:
        results = (StepResult(self._probe.read(each), raw=each) for each in observations)
        return as_states([EnvState(each, None) for each in results])

    def suit_policy(self, name: str, masked: bool | None) -> bool:
        """An advisory mask is applied only if the policy was, or may have been, trained with it."""
        env, asked, kind = self._env, self._asked, self.mask_kind
        self._has_masks = env.has_masks = env.has_masks or kind != "none"
        super().suit_policy(name, masked)
        if masked or asked is not None or kind == "rule":
            applies = bool(masked) or asked is not False
        else:  # a method action_masks() is there for MaskablePPO, whose export needs it too
            applies = masked is None and self._probe.env.has_wrapper_attr("action_masks")
        env.applies_masks &= applies
        return applies

    @cached_property
    def mask_kind(self) -> MaskKind:
        with suppress(JdrlError):  # playing it will say what is wrong
            return mask_kind(self._make(), self._env.action_set)
        return "rule" if self._env.has_masks else "none"

    def _observation(self, state: EnvState) -> Any:
        env, space = self._env, self.observation_space
        if state.result.raw is not None:
            return copy.deepcopy(state.result.raw)
        if not env.space.has_images and not (state.trajectory and holds_text(space)):
            return rebuilt(space, iter(np.asarray(state.result.observation).tolist()))
        # Whole pictures are too large to keep, so an instance shows them, and then stays there.
        env.trajectory_of(state)
        [(seen, lease)] = env.instances.run([Job(state, _shown)], bool(state.lease), parallel=False)
        state.lease.extend(lease)
        return seen


def _shown(env: GymnasiumEnv) -> Any:
    return copy.deepcopy(env.observation)
