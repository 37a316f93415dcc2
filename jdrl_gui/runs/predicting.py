"""Stable-Baselines3's `predict` for the policy of any snapshot."""

from collections.abc import Callable
from typing import Any

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.policies import picked
from jdrl_gui.envs.stateful_env import EnvState, as_states
from jdrl_gui.policies.outputs import logits_of
from jdrl_gui.policies.predicting import Predictor
from jdrl_gui.runs.snapshot import Snapshot

_NEVER = -1e9  # as a logit, though it still ranks the actions for a mask that allows no other


def predictor_of(snapshot: Snapshot) -> Callable[..., tuple[Array, Any]]:
    """With the arguments of `Predictor`. For `versus`, it is of the first policy."""
    policy, memory, env = snapshot.policy, snapshot.problem.memory, snapshot.simulator.plain
    raw, schedule = env.raw, memory.schedule
    if policy.predict:
        return policy.predict
    if policy.vectors:
        return Predictor(raw, lambda seen, *_: (raw.states(seen), None), policy.vectors)
    if (memory.level or 1) < 1 or memory.running:
        raise JdrlError(
            "This policy depends on its return so far or on earlier observations, so it cannot act "
            "on one observation alone. Use evaluate() to play it."
        )

    def advance(seen: list[Any], state: Any, starts: Array) -> tuple[Array, Any]:
        states = raw.states(seen)
        if schedule:  # its state is the number of steps so far
            steps = np.where(starts, 0, 0 if state is None else state)
            actions = schedule.actions[(schedule.horizon - steps).clip(0), states]
            return logits_of(np.eye(len(env.actions))[actions]), steps + 1
        return logits(states), None

    def logits(states: Array) -> Array:
        probabilities = policy.probabilities(states)
        ranks: Any = 0
        if snapshot.setup.problem.policy is None and not snapshot.is_evaluation:
            ranks = snapshot.model.means(states).argsort(1).argsort(1)
        return np.where(probabilities > 0, logits_of(probabilities), _NEVER + ranks)

    def masked(seen: list[Any], masks: Array) -> Array:
        """An improved policy's corrections choose among the legal actions, so they need these."""
        results = (
            x.result._replace(mask=y) for x, y in zip(raw.states(seen)[:, 0], masks, strict=True)
        )
        return logits(as_states([EnvState(each, None) for each in results]))

    def act(logits: Array, uniforms: Array | None) -> list[int]:
        weights = np.exp(logits - logits.max(1, keepdims=True))
        drawn = None if uniforms is None or policy.deterministic else uniforms.tolist()
        return picked(weights / weights.sum(1, keepdims=True), drawn)[0]

    return Predictor(raw, advance, act, masked if env.has_masks and not env.table else None)
