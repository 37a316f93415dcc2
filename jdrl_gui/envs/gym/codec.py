"""Stores an episode of a Gymnasium environment."""

import numpy as np

from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.stateful.codec import TrajectoryCodec
from jdrl_gui.envs.stateful_env import EnvState, StepResult, Trajectory, as_states


class ObservationCodec(TrajectoryCodec):
    def pack(self, states: Array) -> Arrays:
        """Store the observations too, so that inspecting an episode needs no replay."""
        trajectory, last = states[-1, 0].trajectory, states[-1, 0].result
        return {
            "seed": np.array([trajectory.seed]),
            "draws": np.array([step.draws for step in trajectory.steps()]).reshape(-1, 1),
            "observations": np.array([each.result.observation for each in states[:, 0]]),
            "ending": np.array([last.terminated, last.truncated]),
            "masks": self._env.masks(states),
        }

    def unpack(self, arrays: Arrays) -> Array:
        env, trajectories, seen = (
            self._env,
            [Trajectory(int(arrays["seed"][0]))],
            arrays["observations"],
        )
        if seen.shape[1:] != ((len(env.space.labels),) if env.space.labels else env.space.shape):
            raise JdrlError(f"the observations of {env.name} have changed since it was made")
        actions = arrays["actions"] if env.vector_actions else arrays["actions"].tolist()
        for action, row in zip(actions, arrays["draws"], strict=True):
            trajectories.append(trajectories[-1].then(action, row))
        if arrays["ending"].shape != (2,) or arrays["ending"].dtype != bool:
            raise JdrlError("its stored episode has no valid ending")
        masks = arrays["masks"]
        size = env.vector_actions.mask_size if env.vector_actions else len(env.actions)
        if masks.shape != (len(seen), size) or (size and not masks.any(1).all()):
            raise JdrlError("its stored episode has no valid action masks")
        env.has_masks |= not masks.all()
        results = [
            StepResult(each, mask=mask != 0 if size else None)
            for each, mask in zip(seen, masks, strict=True)
        ]
        terminated, truncated = arrays["ending"].tolist()
        results[-1] = results[-1]._replace(terminated=terminated, truncated=truncated)
        return as_states([EnvState(*each) for each in zip(results, trajectories, strict=True)])
