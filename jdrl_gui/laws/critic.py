"""The value estimates of an agent that was trained elsewhere."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.caching import cached_property
from jdrl_gui.laws.distribution import Distribution
from jdrl_gui.laws.law import Law


@dataclass(frozen=True, eq=False)
class CriticValues(Law):
    """Evenly spaced `quantiles` [N, K] of each return. Where K is 1, that is only its mean.

    Unless `per_action`, N is 1, and the return is the state's under the policy.
    """

    quantiles: Array
    per_action: bool = True
    twins: Array | None = None
    """[N, C]: the mean by each of several critics, where it has more than one."""

    shape = "independent-marginals"
    knows_dependence = False

    def __getitem__(self, index: int) -> Self:
        twins = None if self.twins is None else self.twins[index]
        return replace(self, quantiles=self.quantiles[index], twins=twins)

    @classmethod
    def of_several(cls, values: Array) -> Self:
        """From [..., N, C, K]. Twin critics give the lower Q, and quantile critics are pooled."""
        pooled = np.sort(values.reshape(*values.shape[:-2], -1))
        twins = values.mean(-1) if values.shape[-2] > 1 else None
        return cls(pooled if values.shape[-1] > 1 else pooled[..., :1], True, twins)

    @property
    def knows_spread(self) -> bool:
        return bool(self.quantiles.shape[-1] > 1)

    @property
    def name(self) -> str:
        if self.twins is not None and not self.knows_spread:
            return "its own Q (the lowest of its critics)"
        return f"its own {'quantiles' if self.knows_spread else 'Q' if self.per_action else 'V'}"

    @cached_property
    def mean(self) -> Array:
        return np.asarray(self.quantiles.mean(-1))

    @cached_property
    def covariance(self) -> Array:
        known = np.eye(self.mean.shape[-1], dtype=bool) & self.knows_spread
        return np.where(known, self.quantiles.var(-1)[..., None], np.nan)

    def marginal(self, action: int) -> Distribution:
        count = self.quantiles.shape[-1]
        weights = np.full(count, 1 / count)
        return Distribution(weights, self.quantiles[action], count=count, particles=True)

    def gap(self, first: int, second: int) -> Distribution:
        return self.marginal(first).minus_independent(self.marginal(second))
