"""Noise on a policy's actions or observations, as a test of its robustness."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.draws import choose, normal, spread
from jdrl_gui.envs.policies import Policy
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.envs.stateful_env import as_states
from jdrl_gui.envs.vector_actions import VectorActions


@dataclass(frozen=True)
class _NoisyPolicy(Policy):
    play: Callable[[Array, Array], Array] = field(kw_only=True, compare=False)

    def act(self, states: Array, uniforms: Array) -> Array:
        return self.play(states, uniforms)


@dataclass(frozen=True, eq=False)
class Noise:
    """All of it comes from the policy's one uniform for a step, so branches share it."""

    actions: int | VectorActions
    action_level: float
    """A standard deviation, in half ranges. For a discrete action, the probability of another."""
    deviations: Array | None
    """Of the noise on each entry of an observation."""

    def added_to(self, policy: Policy, env: Simulator) -> Policy:
        """It keeps none of the policy's own values, which are for other returns."""
        usual, memory = policy.raw, policy.memory

        def raw(seen: list[Any], uniforms: list[float] | None) -> tuple[list[Any], bool]:
            assert usual is not None
            own, for_actions, for_observations = spread(np.array(uniforms), 3).T
            seen = seen if self.deviations is None else list(self._seen(seen, for_observations))
            chosen, _ = usual(seen, None if policy.deterministic else own.tolist())
            played = self._played(np.array(chosen), for_actions, None)
            return list(played) if played.ndim > 1 else played.tolist(), True

        def play(states: Array, uniforms: Array) -> Array:
            own, for_actions, for_observations = spread(uniforms, 3).T
            shown = (
                states if self.deviations is None else self._shown(env, states, for_observations)
            )
            masks = env.masks(states) if env.has_masks and env.applies_masks else None
            return self._played(policy.act(shown, own), for_actions, masks)

        if memory and (running := memory.running):
            memory = replace(memory, running=lambda: self.added_to(running(), env))
        quick = raw if usual and not env.has_masks else None
        return _NoisyPolicy(policy.probabilities, False, memory=memory, raw=quick, play=play)

    def _seen(self, observations: Any, uniforms: Array) -> Array:
        assert self.deviations is not None
        clean = np.asarray(observations)
        noise = normal(spread(uniforms, self.deviations.size)).reshape(clean.shape)
        return np.asarray(clean + self.deviations * noise, dtype=clean.dtype)

    def _shown(self, env: Simulator, states: Array, uniforms: Array) -> Array:
        if states.dtype != object:
            return self._seen(states, uniforms)
        pairs = zip(states[:, 0], self._seen(env.raw.observations(states), uniforms), strict=True)
        results = ((x, x.result._replace(observation=y.ravel(), raw=y)) for x, y in pairs)
        return as_states([replace(state, result=result) for state, result in results])

    def _played(self, chosen: Array, uniforms: Array, masks: Array | None) -> Array:
        space, level = self.actions, self.action_level
        if not level:
            return chosen
        if isinstance(space, int):
            legal = np.ones((len(chosen), space)) if masks is None else masks
            return np.where(uniforms < level, choose(legal, uniforms / level % 1), chosen)
        draws = spread(uniforms, space.size + 1)
        if space.whole:
            return np.where(draws[:, 1:] < level, space.random(draws[:, 0], masks), chosen)
        scale = np.where(space.bounded, (space.high - space.low) / 2, 1.0)
        return space.nearest(chosen + level * scale * normal(draws[:, 1:]))


def observation_deviations(env: Simulator, policy: Policy, visited: Array) -> Array:
    """The standard deviation of each entry of the observation, over the `visited` states."""
    if policy.memory:
        raise JdrlError(
            "A policy with a memory can be given action noise, but no observation noise."
        )
    first = None if env.space.has_images else env.raw.observations(visited[:1])[0]
    if not (isinstance(first, np.ndarray) and first.dtype.kind == "f"):
        raise JdrlError(
            "Observation noise needs an array of real numbers as the observation. Try action noise."
        )
    return np.asarray(np.std(env.raw.observations(visited), axis=0, dtype=float))
