"""A distribution's shape error: its Wasserstein-1 distance from the reference, over the SD."""

import itertools
from typing import NamedTuple

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.laws.distribution import Distribution
from jdrl_gui.laws.law import ZERO_STD, Law
from jdrl_gui.laws.moments import defined_mean

FAR_MARGINAL, FAR_GAP = 0.2, 0.3
"""Above these errors a picture misleads. A Gaussian fit to a coin toss scores 0.54."""


class Shapes(NamedTuple):
    """The true marginals, and the gaps for the pairs a < b. None where one does not vary."""

    marginals: list[Distribution | None]
    gaps: list[Distribution | None]

    @classmethod
    def of(cls, law: Law) -> "Shapes":
        has, rounding = law.available, ZERO_STD * np.nanmax(np.abs(law.mean))
        pairs = itertools.combinations(range(len(has)), 2)
        marginals = (law.marginal(action) if has[action] else None for action in range(len(has)))
        gaps = (law.gap(a, b) if has[a] and has[b] else None for a, b in pairs)
        return cls(
            *(
                [each if each and each.std > rounding else None for each in part]
                for part in (marginals, gaps)
            )
        )

    def errors(self, law: Law) -> tuple[Array, Array]:
        """For each marginal and each gap. NaN where the truth is certain, or no SD is known."""
        known, pairs = np.isfinite(law.std).any(), itertools.combinations(range(len(law.mean)), 2)
        marginals = [
            shape_error(law.marginal(action), true) if true and known else np.nan
            for action, true in enumerate(self.marginals)
        ]
        gaps = [
            shape_error(law.gap(*pair), true) if true and known else np.nan
            for pair, true in zip(pairs, self.gaps, strict=True)
        ]
        return np.array(marginals), np.array(gaps)


def shape_error(learned: Distribution, true: Distribution) -> float:
    return learned.distance(true) / true.std if true.std else np.nan


def mean_errors(marginals: Array, gaps: Array) -> dict[str, float]:
    return {"marginal_shape_error": defined_mean(marginals), "gap_shape_error": defined_mean(gaps)}


def sampling_noise(count: int | None) -> float:
    """About what the true distribution itself would score against so many rollouts."""
    return 1.3 / count**0.5 if count else 0.0
