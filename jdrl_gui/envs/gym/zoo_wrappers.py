"""Wrappers that behave as their namesakes in RL Zoo and Stable-Baselines3 do."""

from typing import Annotated, Any

import gymnasium
import numpy as np
from gymnasium import spaces
from pydantic import Field, validate_call

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError

Env = gymnasium.Env[Any, Any]
Step = tuple[Any, Any, bool, bool, dict[str, Any]]
Count = Annotated[int, Field(ge=1, le=1000)]

VELOCITIES = {
    "CartPole": [1, 3],
    "MountainCar": [1],
    "MountainCarContinuous": [1],
    "Pendulum": [2],
    "LunarLander": [2, 3, 5],
    "LunarLanderContinuous": [2, 3, 5],
}
_GOAL_KEY = "observation"


class _Rewriting(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Rewrites an observation that is a vector, or the entry "observation" of a Dict."""

    def _inner_box(self) -> spaces.Box:
        space = self.env.observation_space
        box = space.get(_GOAL_KEY) if isinstance(space, spaces.Dict) else space
        if not (isinstance(box, spaces.Box) and len(box.shape) == 1):
            raise JdrlError(f"It needs observations that are vectors, and these are {space}.")
        return box

    def _declare(self, low: list[Any], high: list[Any]) -> None:
        dtype: Any = self._inner_box().dtype
        least, most = (np.concatenate(each).astype(dtype) for each in (low, high))
        box = spaces.Box(least, most, dtype=dtype)
        space = self.env.observation_space
        named = isinstance(space, spaces.Dict)
        self.observation_space = spaces.Dict({**space, _GOAL_KEY: box}) if named else box  # type: ignore[dict-item]

    def _rewritten(self, seen: Any, action: Any) -> Any:
        if isinstance(seen, dict):
            return {**seen, _GOAL_KEY: self._rewrite(seen[_GOAL_KEY], action)}
        return self._rewrite(seen, action)

    def _rewrite(self, vector: Array, action: Any) -> Array:
        """`action` is None after a reset."""
        raise NotImplementedError

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        seen, info = self.env.reset(**options)
        return self._rewritten(seen, None), info

    def step(self, action: Any) -> Step:
        seen, reward, terminated, truncated, info = self.env.step(action)
        return self._rewritten(seen, action), reward, terminated, truncated, info


class TimeFeatureWrapper(_Rewriting):
    """Appends the fraction of the time limit that remains."""

    @validate_call
    def __init__(
        self, env: Any, max_steps: Annotated[int, Field(ge=1)] = 1000, test_mode: bool = False
    ) -> None:
        super().__init__(env)
        box = self._inner_box()
        self._declare([box.low, [0]], [box.high, [1]])
        self._limit = (env.spec and env.spec.max_episode_steps) or max_steps
        self._frozen, self._steps, self._dtype = test_mode, 0, box.dtype

    def _rewrite(self, vector: Array, action: Any) -> Array:
        self._steps = 0 if action is None or self._frozen else self._steps + 1
        return np.concatenate([vector, np.array([1 - self._steps / self._limit], self._dtype)])


class HistoryWrapper(_Rewriting):
    """Shows the latest observations and then the latest actions, each with the oldest first."""

    @validate_call
    def __init__(self, env: Any, horizon: Count = 2) -> None:
        super().__init__(env)
        seen, acted = self._inner_box(), env.action_space
        if not (isinstance(acted, spaces.Box) and len(acted.shape) == 1):
            raise JdrlError(f"It needs actions that are vectors, and these are {acted}.")
        boxes = [seen] * horizon + [acted] * horizon
        self._declare([each.low for each in boxes], [each.high for each in boxes])
        self._seen, self._acted = (np.zeros(horizon * x.shape[0], x.dtype) for x in (seen, acted))

    def _rewrite(self, vector: Array, action: Any) -> Array:
        if action is None:
            self._seen, self._acted = np.zeros_like(self._seen), np.zeros_like(self._acted)
        else:
            self._acted = _pushed(self._acted, action)
        self._seen = _pushed(self._seen, vector)
        return np.concatenate([self._seen, self._acted])


class MaskVelocityWrapper(_Rewriting):
    """Zeroes the velocities, so that a policy needs a memory."""

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        if (name := env.unwrapped.spec.name) not in VELOCITIES:
            raise JdrlError(f"It knows the velocities of {', '.join(VELOCITIES)} only.")
        box = self._inner_box()
        self._kept = np.ones(box.shape, box.dtype)
        self._kept[VELOCITIES[name]] = 0

    def _rewrite(self, vector: Array, action: Any) -> Array:
        return np.asarray(vector * self._kept)


class VecFrameStack(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Joins the latest observations along their last axis, or an image's channels.

    Zeros stand for those from before the reset.
    """

    @validate_call
    def __init__(self, env: Any, n_stack: Count) -> None:
        super().__init__(env)
        self._named = isinstance(env.observation_space, spaces.Dict)
        self._axes, boxes = dict[Any, int](), dict[Any, Any]()
        for key, box in self._by_key(env.observation_space).items():
            if not (isinstance(box, spaces.Box) and box.shape):
                raise JdrlError(f"It stacks only a Box, or a Dict of them, and not {box}.")
            is_image = len(box.shape) == 3 and box.dtype == np.uint8 and (box.high == 255).all()
            self._axes[key] = axis = 0 if is_image and np.argmin(box.shape) == 0 else -1
            low, high = (np.concatenate([each] * n_stack, axis) for each in (box.low, box.high))
            boxes[key] = spaces.Box(low, high, dtype=box.dtype)
        self.observation_space = spaces.Dict(boxes) if self._named else boxes[None]
        self._stacks = {key: np.zeros(box.shape, box.dtype) for key, box in boxes.items()}

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        seen, info = self.env.reset(**options)
        self._stacks = {key: np.zeros_like(each) for key, each in self._stacks.items()}
        return self._stacked(seen), info

    def step(self, action: Any) -> Step:
        seen, reward, terminated, truncated, info = self.env.step(action)
        return self._stacked(seen), reward, terminated, truncated, info

    def _by_key(self, given: Any) -> Any:
        return given if self._named else {None: given}

    def _stacked(self, seen: Any) -> Any:
        frames, stacks = self._by_key(seen), {}
        for key, stack in self._stacks.items():
            frame = np.asarray(frames[key], stack.dtype)
            # As −0, an observation of zeros differs from the padding, which is never normalised.
            stacks[key] = _pushed(stack, frame if frame.any() else -np.abs(frame), self._axes[key])
        self._stacks = stacks
        return {key: x.copy() for key, x in stacks.items()} if self._named else stacks[None].copy()


class FrameSkip(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Repeats each action, and adds up the rewards."""

    @validate_call
    def __init__(self, env: Any, skip: Count = 4) -> None:
        super().__init__(env)
        self._repeats = skip

    def step(self, action: Any) -> Step:
        earned = 0.0
        for _ in range(self._repeats):
            seen, reward, terminated, truncated, info = self.env.step(action)
            earned += float(reward)
            if terminated or truncated:
                break
        return seen, earned, terminated, truncated, info


def _pushed(queue: Array, newest: Any, axis: int = -1) -> Array:
    """A new array, with `newest` at the end and as much dropped from the start."""
    newest = np.asarray(newest, queue.dtype)
    return np.concatenate([np.split(queue, [newest.shape[axis]], axis)[1], newest], axis)
