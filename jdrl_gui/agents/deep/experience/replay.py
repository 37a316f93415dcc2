"""A circular replay buffer, which assembles n-step targets when they are sampled."""

import math
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from jdrl_gui.agents.deep.experience import sampling
from jdrl_gui.agents.deep.experience.collector import Steps
from jdrl_gui.agents.deep.experience.frames import FrameStore
from jdrl_gui.agents.return_bounds import implied_bounds
from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.envs.spaces import StateSpace

T = TypeVar("T")

_BYTES_TO_INDEX_A_FRAME = 150
_MOST_BYTES_COPIED = 16 << 20


class Batch(NamedTuple, Generic[T]):
    """[batch, branches, ...]. A target is `returns + discounts × Z(next observation, action)`."""

    observations: T
    actions: T
    returns: T
    discounts: T
    next_observations: T
    next_actions: T


def frames_needed(space: StateSpace, capacity: int, branches: int) -> int:
    """The number of frames to store if none is ever repeated, or 0 if there are no images."""
    return capacity * branches * space.fresh_planes


def replay_bytes(space: StateSpace, capacity: int, branches: int) -> int:
    """An estimate of a full replay's size."""
    observation = 8 if space.names else 4 * space.shape[0]
    frame = math.prod(space.shape[1:]) + _BYTES_TO_INDEX_A_FRAME
    steps = capacity * (branches * (2 * observation + 21) + 2)
    return steps + frames_needed(space, capacity, branches) * frame


class Replay:
    """Slot i + environments holds the step that came after slot i in the same environment."""

    def __init__(
        self, capacity: int, environments: int, gamma: float, n_step: int, frames: int = 0
    ) -> None:
        """With room for some `frames`, observations are images, and are kept as frame numbers."""
        self._frame_capacity = frames
        self.frames: FrameStore | None = None
        self._environments = environments
        self._capacity = environments * max(-(-capacity // environments), n_step + 1)
        self._gamma = gamma
        self.powers = (gamma ** np.arange(n_step + 1)).astype(np.float32)
        self.written = 0
        self.steps: Steps
        self.reward_range = np.array([[math.inf, -math.inf]] * 2)
        """The lowest and highest stored reward, for non-terminal steps and for terminal ones."""
        self.shifts = np.zeros(2)
        """The offsets subtracted from the rewards of non-terminal steps and of terminal ones."""

    def measure_from(self, origin: float) -> None:
        """Store rewards that sum to each return less `origin`, which float32 then need not hold."""
        self.shifts[:] = (1 - self._gamma) * origin, origin

    def __len__(self) -> int:
        return min(self.written, self._capacity)

    def add(self, steps: Steps) -> None:
        rewards = steps.rewards - self.shifts[steps.terminated.astype(np.intp)]
        steps = steps._replace(rewards=rewards.astype(np.float32))
        if self._frame_capacity:
            steps = self._with_frame_numbers(steps)
        if not self.written:
            self._allocate(steps)
        start = self.written % self._capacity
        for stored, part in zip(self.steps, steps, strict=True):
            stored[start : start + self._environments] = part
        self.written += self._environments
        for ended, seen in enumerate(self.reward_range):
            paid = steps.rewards[steps.terminated == ended].astype(float)
            seen[:] = paid.min(initial=seen[0]), paid.max(initial=seen[1])
        # The oldest step does not follow the newest, so no target crosses the write position.
        oldest = self.written % self._capacity
        self.steps.follows[oldest : oldest + self._environments] = False

    def state_dict(self) -> Arrays:
        state = {"written": np.array([self.written]), "reward_range": self.reward_range}
        if self.written:
            state |= {name: part[: len(self)] for name, part in self.steps._asdict().items()}
        return state if self.frames is None else state | {"frames": self.frames.stored()}

    def load_state_dict(self, stored: Arrays) -> None:
        """Load into an empty buffer.

        If the capacity differs, the newest steps that fit are kept.
        """
        self.written = int(stored["written"][0])
        self.reward_range[:] = stored["reward_range"]
        if not self.written:
            return
        steps = Steps(*(stored[name] for name in Steps._fields))
        if (count := len(steps.actions)) != len(self):
            by_age = (self.written + np.arange(count))[-self._capacity :] % count
            steps, self.written = Steps(*(part[by_age] for part in steps)), len(by_age)
            steps.follows[: self._environments] = False
        self._allocate(steps)
        for place, part in zip(self.steps, steps, strict=True):
            place[: len(self)] = part
        if self._frame_capacity:
            self.frames = FrameStore(self._frame_capacity, *stored["frames"].shape[1:])
            numbers = np.concatenate([steps.observations, steps.next_observations])
            self.frames.restore(stored["frames"], numbers)

    def _allocate(self, like: Steps) -> None:
        self.steps = Steps(
            *(np.zeros((self._capacity, *part.shape[1:]), part.dtype) for part in like)
        )

    def _with_frame_numbers(self, steps: Steps) -> Steps:
        if self.frames is None:
            self.frames = FrameStore(self._frame_capacity, *steps.observations.shape[-2:])
        steps = steps._replace(
            observations=self.frames.keep(steps.observations),
            next_observations=self.frames.keep(steps.next_observations),
        )
        if self.written >= self._capacity:
            start = self.written % self._capacity
            for stored in (self.steps.observations, self.steps.next_observations):
                self.frames.release(stored[start : start + self._environments])
        return steps

    def _seen(self, stored: Array) -> Array:
        return stored if self.frames is None else self.frames[stored]

    @property
    def possible_returns(self) -> tuple[float, float]:
        return sampling.possible_returns(self.reward_range, float(self._gamma))

    @property
    def return_bounds(self) -> tuple[float, float]:
        """The bounds on the return that the rewards so far imply, in the environment's units."""
        ongoing, final = (x[np.isfinite(x)] for x in self.reward_range + self.shifts[:, None])
        return implied_bounds(ongoing, final, self._gamma)

    def slots(self, count: int, forks: int, rng: np.random.Generator) -> Array:
        return sampling.draw_slots(self.steps.forked[: len(self)], count, forks, rng)

    def batch(self, slots: Array) -> Batch[Array]:
        """Each target is cut at a new fork, an ending or an exploratory action."""
        steps = self.steps
        returns, discounts = np.empty((2, len(slots), steps.rewards.shape[1]), np.float32)
        stored = steps.follows, steps.rewards, steps.terminated
        last = sampling.sum_rewards(
            *stored, self._environments, self.powers, slots, returns, discounts
        )
        return Batch(
            self._seen(steps.observations[slots]),
            steps.actions[slots],
            returns,
            discounts,
            self._seen(steps.next_observations[last]),
            steps.next_actions[last],
        )

    def latest(self, most: int) -> Steps:
        """[rounds, environments, ...], the oldest first. Fewer steps where they are large."""
        most = min(most, _MOST_BYTES_COPIED // self.steps.observations[:1].nbytes)
        count = min(max(most // self._environments, 1) * self._environments, len(self))
        slots = np.arange(self.written - count, self.written) % self._capacity
        return Steps(*(part[slots.reshape(-1, self._environments)] for part in self.steps))

    def rewards_in_order(self) -> Array:
        """[rounds, environments]: all of the main branch's, the oldest first."""
        rewards = np.roll(self.steps.rewards[: len(self), 0], -self.written)
        return rewards.reshape(-1, self._environments)

    def keep_latest(self, rounds: int) -> None:
        """Discard all but the latest steps."""
        count, steps = rounds * self._environments, self.steps
        slots = np.arange(self.written - len(self), self.written) % self._capacity
        if self.frames is not None:
            for stored in (steps.observations, steps.next_observations):
                self.frames.release(stored[slots[:-count]])
        for part in steps:
            part[:count] = part[slots[-count:]]
        steps.follows[: self._environments] = steps.follows[count:] = False
        self.written = count

    def discounted_returns(self) -> Array:
        """From each stored step of the main branch, as far as the replay goes, before it wraps."""
        rewards = self.steps.rewards[: len(self), 0].reshape(-1, self._environments)
        ended = self.steps.terminated[: len(self), 0].reshape(rewards.shape)
        returns = rewards.astype(np.float64)
        for row in reversed(range(len(returns) - 1)):
            returns[row] += self._gamma * returns[row + 1] * ~ended[row]
        return returns.ravel()
