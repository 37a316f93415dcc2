"""A distribution at states where some actions are illegal."""

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.caching import cached_property
from jdrl_gui.laws.distribution import Distribution
from jdrl_gui.laws.law import DrawnLaw, Fits, among
from jdrl_gui.laws.sketch import Limits, PairAtoms, Sketch


def restricted(law: DrawnLaw, available: Array) -> DrawnLaw:
    return law if available.all() else RestrictedLaw(law, available)


class RestrictedLaw(DrawnLaw):
    """A model has numbers for every action, and those of an illegal one mean nothing."""

    def __init__(self, whole: DrawnLaw, available: Array) -> None:
        self._whole, self._available = whole, available
        self.knows_dependence, self.assumed_shape = whole.knows_dependence, whole.assumed_shape

    @property
    def shape(self) -> str:
        return self._whole.shape

    def describe(self, source: str) -> str:
        return self._whole.describe(source)

    def __getitem__(self, index: int) -> "RestrictedLaw":
        return RestrictedLaw(self._whole[index], self._available[index])

    @cached_property
    def mean(self) -> Array:
        return np.where(self._available, self._whole.mean, np.nan)

    @cached_property
    def covariance(self) -> Array:
        return among(self._available, self._whole.covariance)

    @cached_property
    def fits(self) -> Fits | None:
        return self._whole.fits

    @property
    def extent(self) -> tuple[Array, Array]:
        low, high = (np.where(self._available, each, np.nan) for each in self._whole.extent)
        return low, high

    def marginal(self, action: int) -> Distribution:
        self.require(action)
        return self._whole.marginal(action)

    def gap(self, first: int, second: int) -> Distribution:
        self.require(first, second)
        return self._whole.gap(first, second)

    def tie_tolerance(self, first: int, second: int) -> float:
        return self._whole.tie_tolerance(first, second)

    def sketch(self, first: int, second: int, limits: Limits) -> Sketch:
        self.require(first, second)
        return self._whole.sketch(first, second, limits)

    def pair_atoms(self, first: int, second: int) -> PairAtoms | None:
        return self._whole.pair_atoms(first, second)

    def probability_of_losing(self, actions: Array) -> Array:
        return np.where(self._available, self._whole.probability_of_losing(actions), 0.0)
