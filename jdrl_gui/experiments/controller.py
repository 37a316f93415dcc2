"""Trains Mountain Car's controller: python -m jdrl_gui.experiments.controller OUT.safetensors

Watkins's Q(λ) with the settings of the thesis's section 5.2.1, from starts all over the state
space. Values start at 0, which is optimistic. The episodes of a batch share one table of weights.
"""

import sys

import numpy as np
import safetensors.numpy

from jdrl_gui.base.arrays import Array
from jdrl_gui.envs.classic.mountain_car import (
    CONTROLLER_FEATURES,
    SPACE,
    MountainCar,
    MountainCarOptions,
)

GAMMA, LAMBDA, STEP_SIZE, EPSILON = 0.9999, 0.5, 0.01, 0.002
_EPISODES_AT_ONCE = 256
_STEPS = 60_000
_TRACE_LENGTH = 8  # λ⁸ is 0.004


def train_controller(steps: int = _STEPS) -> Array:
    """Action values [features, actions]."""
    env, rng, count = (
        MountainCar(MountainCarOptions(epsilon=0)),
        np.random.default_rng(0),
        _EPISODES_AT_ONCE,
    )
    low, high = np.array([(each.low, each.high) for each in SPACE.dimensions]).T
    weights, rows = np.zeros((CONTROLLER_FEATURES.size, 3)), np.arange(count)
    states = rng.uniform(low, high, (count, 2))
    shape = (_TRACE_LENGTH, *CONTROLLER_FEATURES.of(states).indices.shape)
    places, traces = np.zeros(shape, dtype=np.int64), np.zeros(shape)
    for step in range(steps):
        features = CONTROLLER_FEATURES.of(states)
        values = features.times(weights)
        actions = np.where(
            rng.random(count) < EPSILON, rng.integers(3, size=count), values.argmax(1)
        )
        traces *= GAMMA * LAMBDA * (actions == values.argmax(1))[:, None]
        places[step % _TRACE_LENGTH] = 3 * features.indices + actions[:, None]
        traces[step % _TRACE_LENGTH] = features.values
        states, rewards, ended = env.step(states, actions, np.empty((count, 0)))
        best = CONTROLLER_FEATURES.of(states).times(weights).max(1)
        errors = rewards + GAMMA * best * ~ended - values[rows, actions]
        change = np.bincount(places.ravel(), (traces * errors[:, None]).ravel(), weights.size)
        weights += STEP_SIZE * change.reshape(weights.shape)
        traces[:, ended] = 0
        states[ended] = rng.uniform(low, high, (ended.sum(), 2))
    return weights


if __name__ == "__main__":
    safetensors.numpy.save_file({"action_values": train_controller()}, sys.argv[1])
