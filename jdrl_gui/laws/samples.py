"""The empirical law of paired rollouts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.laws.distribution import Distribution
from jdrl_gui.laws.law import ZERO_VARIANCE, Law, without_rounding_noise


@dataclass(frozen=True, eq=False)
class SampleLaw(Law):
    """`returns` [count, N] holds a row per rollout, and `cut` [count] marks the unfinished."""

    returns: Array
    cut: Array

    shape = "samples"

    @property
    def count(self) -> int:
        return len(self.returns)

    @property
    def cut_share(self) -> float:
        """The share of rollouts that hit the length cap while the tail still mattered."""
        return float(self.cut.mean())

    @cached_property
    def mean(self) -> Array:
        return np.asarray(self.returns.mean(0))

    @cached_property
    def covariance(self) -> Array:
        centred = self.returns - self.mean
        return without_rounding_noise(self.mean, centred.T @ centred / max(self.count - 1, 1))

    @property
    def mean_error(self) -> Array:
        """[N]: the standard error of the mean."""
        return np.asarray(self.std / np.sqrt(self.count))

    @cached_property
    def correlation_error(self) -> Array:
        """[N, N]: the standard error of the correlation, by the delta method.

        The usual (1 − r²) / √n assumes normality, and is far too small for skewed returns.
        """
        scores = (self.returns - self.mean) / np.where(self.std > 0, self.std, np.nan)
        x, y = scores[:, :, None], scores[:, None, :]
        influence = x * y - self.correlation * (x * x + y * y) / 2
        return np.asarray(influence.std(0) / np.sqrt(self.count))

    def marginal(self, action: int) -> Distribution:
        return self._atoms(self.returns[:, action])

    def gap(self, first: int, second: int) -> Distribution:
        gaps = self.returns[:, first] - self.returns[:, second]
        is_tie = np.abs(gaps) <= ZERO_VARIANCE * np.abs(self.returns[:, first])
        return self._atoms(np.where(is_tie, 0.0, gaps))

    def _atoms(self, values: Array) -> Distribution:
        return Distribution(np.full(self.count, 1 / self.count), values)
