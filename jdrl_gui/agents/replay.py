"""A ring of steps, from which n-step targets are assembled when they are sampled."""

import math
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from jdrl_gui.agents.collector import Steps
from jdrl_gui.base.arrays import Array

T = TypeVar("T")


class Batch(NamedTuple, Generic[T]):
    """[batch, branches, ...]. A target is `returns + discounts × Z(next observation, action)`."""

    observations: T
    actions: T
    returns: T
    discounts: T
    next_observations: T
    next_actions: T


class Replay:
    """Slot i + environments holds the step that came after slot i in the same environment."""

    def __init__(self, capacity: int, environments: int, gamma: float, n_step: int) -> None:
        self._environments = environments
        self._capacity = environments * max(-(-capacity // environments), n_step + 1)
        self._gamma = gamma
        self._ahead = environments * np.arange(n_step)
        self._powers = (gamma ** np.arange(n_step + 1)).astype(np.float32)
        self._written = 0
        self._steps: Steps
        self._lowest_reward, self._highest_reward = math.inf, -math.inf

    def __len__(self) -> int:
        return min(self._written, self._capacity)

    def add(self, steps: Steps) -> None:
        if not self._written:
            self._steps = Steps(
                *(np.zeros((self._capacity, *part.shape[1:]), part.dtype) for part in steps)
            )
        start = self._written % self._capacity
        for stored, part in zip(self._steps, steps, strict=True):
            stored[start : start + self._environments] = part
        self._written += self._environments
        self._lowest_reward = min(self._lowest_reward, float(steps.rewards.min()))
        self._highest_reward = max(self._highest_reward, float(steps.rewards.max()))
        # The oldest step does not follow the newest, so no target crosses the write position.
        oldest = self._written % self._capacity
        self._steps.follows[oldest : oldest + self._environments] = False

    @property
    def possible_returns(self) -> tuple[float, float]:
        """No run of the rewards seen so far, of any length, sums to a return outside these."""
        low, high = self._lowest_reward, self._highest_reward
        horizon = 1 / max(1 - self._gamma, 1e-12)
        return min(low, low * horizon), max(high, high * horizon)

    def slots(self, count: int, rng: np.random.Generator) -> Array:
        return rng.integers(len(self), size=count)

    def paired_slots(self, forks: int, continued: int, rng: np.random.Generator) -> Array:
        """Forks, then continued pairs. More forks stand in where no branch ever continues."""
        candidates = self.slots(24 * (forks + continued), rng)
        forked = self._steps.forked[candidates]
        found = candidates[forked]
        if not len(found):
            found = np.flatnonzero(self._steps.forked)
        others = np.concatenate([candidates[~forked][:continued], found[::-1][:continued]])
        return np.concatenate([np.resize(found[:forks], forks), np.resize(others, continued)])

    def batch(self, slots: Array) -> Batch[Array]:
        """Each target is cut at a new fork, an ending or an exploratory action."""
        steps = self._steps
        window = (slots[:, None] + self._ahead) % self._capacity
        included = steps.follows[window]
        included[:, 0] = True
        included = np.logical_and.accumulate(included, axis=1)
        length = included.sum(1)
        last = window[np.arange(len(slots)), length - 1]
        return Batch(
            steps.observations[slots],
            steps.actions[slots],
            ((included * self._powers[:-1])[:, None] @ steps.rewards.take(window, axis=0))[:, 0],
            self._powers[length, None] * ~steps.terminated[last],
            steps.next_observations[last],
            steps.next_actions[last],
        )

    def discounted_returns(self) -> Array:
        """From each stored step of the main branch, as far as the replay goes, before it wraps."""
        rewards = self._steps.rewards[: len(self), 0].reshape(-1, self._environments)
        ended = self._steps.terminated[: len(self), 0].reshape(rewards.shape)
        returns = rewards.astype(np.float64)
        for row in reversed(range(len(returns) - 1)):
            returns[row] += self._gamma * returns[row + 1] * ~ended[row]
        return returns.ravel()
