"""Which entry of a distribution is the best by each of three measures, and how far ahead one is."""

import math
from typing import NamedTuple

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.laws.law import Law
from jdrl_gui.laws.true import TrueLaw

_DOUBT = 2.0  # standard errors


class Advice(NamedTuple):
    measure: str
    scores: Array
    """[entries], NaN for those that the state lacks."""
    best: list[int]
    """The highest, and then any that tie with it, or that the rollouts cannot tell from it."""


def advise(law: Law, level: float) -> list[Advice]:
    """By the mean, by CVaR, and by the chance of winning against the hardest rival."""
    known = np.flatnonzero(law.available).tolist()
    tails, errors = np.full((2, len(law.mean)), np.nan)
    for entry in known:
        tails[entry] = law.marginal(entry).cvar(level)
        errors[entry] = law.marginal(entry).cvar_error(level)
    against = np.where(np.eye(len(tails), dtype=bool), np.nan, law.superiority)
    chances = np.fmin.reduce(against, axis=1)

    def mean_error(a: int, b: int) -> float:
        return mean_gap(law, a, b).standard_error

    def tail_error(a: int, b: int) -> float:
        gap = law.gap(a, b)  # on shared luck, two tails differ by no more than their gap allows
        paired = math.sqrt((gap.variance + gap.mean**2) / (level * (gap.count or 1)))
        return min(math.hypot(errors[a], errors[b]), paired)

    def chance_error(a: int, b: int) -> float:
        return 2 * (law.shape_error or 0.0) * math.sqrt(1 - law.ties[a, b])

    found = []
    for measure, scores, error in (
        ("mean", law.mean, mean_error),
        ("cvar", tails, tail_error),
        ("winning", chances, chance_error),
    ):
        first, *others = sorted(known, key=lambda entry: -scores[entry])
        rounding = 1e-11 * np.abs(scores[known]).max()
        close = [
            x for x in others if scores[first] - scores[x] <= rounding + _DOUBT * error(first, x)
        ]
        found.append(Advice(measure, scores, [first, *close]))
    return found


class MeanGap(NamedTuple):
    gap: float
    standard_error: float
    rollouts: int | None
    """How many it rests on, unless it is exact or learned."""
    gain: float
    """How many independent episodes of each are as precise as one on shared luck."""

    @property
    def interval(self) -> tuple[float, float]:
        """At 95%."""
        from scipy.special import stdtrit  # slow to import

        margin = (
            float(stdtrit(self.rollouts - 1, 0.975)) * self.standard_error if self.rollouts else 0.0
        )
        return self.gap - margin, self.gap + margin

    @property
    def independent_count(self) -> float:
        return self.gain * self.rollouts if self.rollouts else math.nan


def mean_gap(law: Law, first: int, second: int) -> MeanGap:
    gap = law.gap(first, second)
    count = gap.count if isinstance(law, TrueLaw) and not law.has_exact_means else None
    apart = law.marginal(first).variance + law.marginal(second).variance
    gain = apart / gap.variance if gap.variance else math.inf if apart else math.nan
    error = math.sqrt(gap.variance / (count - 1)) if count else 0.0
    return MeanGap(float(law.mean[first] - law.mean[second]), error, count, gain)
