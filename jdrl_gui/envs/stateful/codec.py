"""Stores the states of a stateful environment as the steps that lead to them."""

import warnings
from itertools import islice

import numpy as np

from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.envs.parts import Codec
from jdrl_gui.envs.stateful.simulator import StatefulSimulator
from jdrl_gui.envs.stateful_env import EnvState, Trajectory, as_states


class TrajectoryCodec(Codec):
    def __init__(self, env: StatefulSimulator) -> None:
        self._env = env

    def serialize(self, states: Array) -> Arrays:
        """Each one's trajectory, less any start that it shares with the one before."""
        routes, own, before = [], [], list[Trajectory]()
        for state in states[:, 0]:
            steps = state.trajectory.steps()
            shared = sum(first is second for first, second in zip(before, steps, strict=False))
            routes.append((state.trajectory.seed, shared, len(steps) - shared))
            own += steps[shared:]
            before = steps
        carried = self._env.starts.carries
        return ({"carried": np.array([True])} if carried else {}) | {
            "routes": np.array(routes),
            "actions": np.array([step.action for step in own], dtype=np.int64),
            "draws": np.array([step.draws for step in own]).reshape(-1, self._env.draw_count),
            "observations": self._env.observe(states),
        }

    def deserialize(self, arrays: Arrays) -> Array | None:
        if "carried" in arrays:
            warnings.warn(
                f"{self._env.name} carries state between episodes, which a file cannot hold. The "
                "run continues with a new instance.",
                stacklevel=1,
            )
            return None
        steps = zip(arrays["actions"].tolist(), arrays["draws"], strict=True)
        env_states, route = [], list[EnvState]()
        for seed, shared, count in arrays["routes"].tolist():
            route = route[: shared + 1] if shared else [self._env.first(seed)]
            for action, draws in islice(steps, count):
                route.append(self._env.after(route[-1], action, draws))
            env_states.append(route[-1])
        if np.array_equal(self._env.observe(as_states(env_states)), arrays["observations"]):
            return as_states(env_states)
        warnings.warn(
            f"{self._env.name} did not replay its unfinished episodes, so new ones begin.",
            stacklevel=1,
        )
        return None
