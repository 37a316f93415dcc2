"""An improved policy: the original, and over it the corrections of the accepted rounds."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from jdrl_gui.base.arrays import Array, Arrays, group, under
from jdrl_gui.base.caching import cached_property
from jdrl_gui.envs.policies import Memory, Policy, RawPolicy
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.envs.stateful.simulator import StatefulSimulator
from jdrl_gui.envs.stateful.states import ObservedStates
from jdrl_gui.envs.stateful_env import EnvState
from jdrl_gui.improving.corrections import Correction
from jdrl_gui.improving.features import Features
from jdrl_gui.policies.memory import NeedsSteps
from jdrl_gui.policies.recall import Recall

_AT_ONCE, _MOST_REMEMBERED, _MOST_RECENT = 512, 200_000, 4096
LARGEST_NEED = 1e30


@dataclass(frozen=True, eq=False)
class Improved:
    env: Simulator
    original: Policy
    gamma: float
    corrections: tuple[Correction, ...] = ()
    """In the order in which they are applied."""
    target: float | None = None
    """For CVaR, the return b whose shortfall E[(b − G)⁺] it keeps small."""

    def __post_init__(self) -> None:
        if self.target is not None and not isinstance(self.env, StatefulSimulator):
            raise NeedsSteps(
                "A policy for CVaR remembers its return so far, so jdrl must play the environment "
                "through step(). It cannot use a transition table, or a state given as numbers."
            )

    def stored(self, arrays: Arrays) -> "Improved":
        """With the corrections and the target that `arrays` gave."""
        target = float(arrays["target"].item()) if "target" in arrays else None
        size, found = Features(self.env.space, target is not None).size, list[Correction]()
        while own := group(arrays, str(len(found))):
            found.append(Correction.stored(own, size, len(self.env.actions)))
        return replace(self, corrections=tuple(found), target=target)

    @property
    def arrays(self) -> Arrays:
        arrays = {} if self.target is None else {"target": np.array([self.target])}
        for index, each in enumerate(self.corrections):
            arrays |= under(str(index), each.arrays)
        return arrays

    @cached_property
    def features(self) -> Features:
        return Features(self.env.space, self.target is not None)

    def needs(self, states: Array) -> Array | None:
        """For CVaR: the return from each state that would just reach the target."""
        if self.target is None:
            return None
        # An observation alone has no past, so it stands for an episode's start.
        return np.array([self._needs(x) if x.trajectory else self.target for x in states[:, 0]])

    @cached_property
    def policy(self) -> Policy:
        if not self.corrections or self.original.missing:
            return self.original
        policy = self._playable
        if policy.deterministic:
            return policy
        return replace(policy, greedy=partial(_over_the_likeliest, self))

    @property
    def _playable(self) -> Policy:
        original, env = self.original, self.env
        policy = self._over(original)
        if env.table:
            states = env.table.states
            parts = np.array_split(states, -(-len(states) // _AT_ONCE))
            return Policy.from_table(np.concatenate(list(map(policy.probabilities, parts))))
        if original.memory and (running := original.memory.running):
            return replace(policy, memory=Memory(running=lambda: self._over(running())))
        if self.target is not None:
            return replace(policy, memory=Memory(running=lambda: self._over(original)))
        is_plain = not (env.has_masks or env.space.has_images)
        return replace(policy, raw=self._raw(original.raw)) if original.raw and is_plain else policy

    def _over(self, original: Policy) -> Policy:
        known = dict[bytes, Array]()

        def corrected(old: Array, inputs: Array, available: Array | None) -> Array:
            # Only the actions that it may take need be followed through the corrections.
            drawn = np.argsort(-old, 1, "stable")[:, : (old > 0).sum(1).max(initial=1)]
            features, actions, new = self.features.dense(inputs), drawn, np.zeros(old.shape)
            for each in self.corrections:
                actions = each.applied(features, actions, available)
            rows = np.arange(len(old))[:, None]
            np.add.at(new, (rows, actions), old[rows, drawn])
            return new

        def probabilities(states: Array) -> Array:
            old = original.probabilities(states)
            inputs = self.features.of(states, self.needs(states))
            available = self.env.available(states) if self.env.has_masks else None
            if len(states) != 1 or self.env.space.has_images:
                return corrected(old, inputs, available)
            # Whole episodes ask about one state at a time, and many states recur.
            key = b"".join(x.tobytes() for x in (old, inputs, available) if x is not None)
            if (found := known.get(key)) is None:
                if len(known) >= _MOST_RECENT:
                    known.clear()
                found = known[key] = corrected(old, inputs, available)
            return found.copy()

        return Policy(probabilities, original.deterministic)

    def _raw(self, original: RawPolicy) -> RawPolicy | None:
        """It does not refer to the environment, so that it goes quickly to the workers."""
        from jdrl_gui.envs.gym.observations import adapt  # Gymnasium is slow to import

        space, corrections, is_fixed = self.env.space, self.corrections, self.original.deterministic
        if not isinstance(space, ObservedStates):
            return None
        read, known = adapt(self.env.raw.observation_space)[1], _Forgetful()

        def act(observations: list[Any], uniforms: list[float] | None) -> tuple[list[int], bool]:
            keys = [(x if isinstance(x, np.ndarray) else read(x)).tobytes() for x in observations]
            actions = [known.get(key, -1) for key in keys]
            if not (new := [row for row, action in enumerate(actions) if action < 0]):
                return actions, False
            seen = [observations[row] for row in new]
            own, drew = original(seen, uniforms and [uniforms[row] for row in new])
            features, found = space.encode_vectors(np.array(list(map(read, seen)))), np.c_[own]
            for each in corrections:
                found = each.applied(features, found, None)
            is_kept = (is_fixed or bool(uniforms)) and not drew and len(known) < _MOST_REMEMBERED
            for row, action in zip(new, found[:, 0].tolist(), strict=True):
                actions[row] = action
                if is_kept:
                    known[keys[row]] = action
            return actions, drew

        return act

    @cached_property
    def _needs(self) -> Recall[float]:
        assert isinstance(self.env, StatefulSimulator)
        target, gamma = self.target, max(self.gamma, 1 / LARGEST_NEED)

        def update(before: float | None, state: EnvState) -> float:
            need = target if before is None else (before - state.result.reward) / gamma
            return min(max(need or 0.0, -LARGEST_NEED), LARGEST_NEED)

        return Recall(self.env, update)


def _over_the_likeliest(improved: Improved) -> Policy:
    return replace(improved, original=improved.original.likeliest()).policy


class _Forgetful(dict[bytes, int]):
    """Actions by observation, which are not sent to a worker."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _Forgetful, ()
