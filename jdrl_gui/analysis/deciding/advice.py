"""Which entry of a distribution is the best by each of three measures, and how far ahead one is.

An estimate is looked at after every batch of rollouts, so a winner is named only by a test that
holds at all numbers of rollouts at once. docs/methods/monte-carlo.md explains the tests.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.laws import intervals
from jdrl_gui.laws.distribution import Distribution
from jdrl_gui.laws.law import Law

_ERROR_RATE = 0.05 / 3  # for each measure
_PRIOR_ROLLOUTS = 20  # the confidence sequence is tightest at about ten times as many
_TIED = 1e-11


def _budget(law: Law) -> float:
    """The error rate for one comparison.

    Any rival could wrongly rule out the best, so they share it.
    """
    return _ERROR_RATE / max(int(law.available.sum()) - 1, 1)


def _standard_errors(law: Law, count: int) -> float:
    """The half-width of Robbins's normal-mixture confidence sequence, after `count` rollouts."""
    growth = 1 + count / _PRIOR_ROLLOUTS
    return math.sqrt(growth / (growth - 1) * math.log(growth / _budget(law) ** 2))


def _is_positive(law: Law, differences: Distribution) -> bool:
    """Whether the mean is surely positive. Too few samples may have missed a rare, large loss."""
    if differences.samples < intervals.ENOUGH:
        return False
    tail = math.erfc(_standard_errors(law, differences.samples) / math.sqrt(2)) / 2
    return differences.mean_bounds(tail)[0] > 0


def has_higher_mean(law: Law, first: int, second: int) -> bool:
    """Whether `first` is known to have a higher mean return than `second`."""
    if law.mean[first] - law.mean[second] <= _TIED * np.nanmax(np.abs(law.mean)):
        return False
    return not law.has_sampled_means or _is_positive(law, law.gap(first, second))


def has_higher_cvar(law: Law, first: int, second: int, level: float) -> bool:
    """The same for CVaR. Each rollout adds q − (q − Z)+ / level to it, where q is the quantile."""
    one, other = law.marginal(first), law.marginal(second)
    quantiles, cvars = np.transpose([one.tail(level), other.tail(level)])
    if (lead := cvars[0] - cvars[1]) <= _TIED * np.abs(cvars).max() or not one.samples:
        return bool(lead > _TIED * np.abs(cvars).max())
    points, counts = law.sampled_pair(first, second)
    terms = quantiles - (quantiles - points).clip(0) / level
    differences = Distribution(counts / one.samples, terms[:, 0] - terms[:, 1], count=one.samples)
    return math.isfinite(one.cvar_interval(level)[0]) and _is_positive(law, differences)


def wins_more_often(law: Law, first: int, second: int) -> bool:
    """Whether `first` is known to beat `second` more often than it loses, by a sign test."""
    gap = law.gap(first, second)
    if gap.odds.wins - gap.odds.losses <= _TIED or not gap.samples:
        return gap.odds.wins - gap.odds.losses > _TIED
    wins, losses = gap.odds.wins * gap.samples, gap.odds.losses * gap.samples
    # The likelihood under a uniform prior, over that of a fair coin, is a martingale.
    evidence = math.lgamma(wins + 1) + math.lgamma(losses + 1) - math.lgamma(wins + losses + 2)
    return evidence + (wins + losses) * math.log(2) >= -math.log(_budget(law))


class Advice(NamedTuple):
    measure: str
    scores: Array
    """[entries], NaN for those that the state lacks."""
    intervals: Array
    """[entries, 2]"""
    best: list[int]
    """The highest, and then any that tie with it, or that the rollouts cannot tell from it."""


@lru_cache(maxsize=1)
def advise(law: Law, level: float) -> list[Advice]:
    """By the mean, by CVaR, and by the probability of beating the hardest rival."""
    known, entries = np.flatnonzero(law.available).tolist(), np.arange(len(law.mean))
    tails = np.full(len(entries), np.nan)
    tails[known] = [law.marginal(each).cvar(level) for each in known]
    against = np.where(np.eye(len(entries), dtype=bool), np.nan, law.superiority)
    hardest = entries, np.nan_to_num(against, nan=2).argmin(1)
    winning, count = against[hardest], law.marginal(known[0]).samples

    def wins(a: int, b: int) -> bool:
        if not count:
            return bool(winning[a] - winning[b] > _TIED)
        if any(wins_more_often(law, x, a) for x in known if x != a):  # each beats another
            return bool(winning[a] - winning[b] > _standard_errors(law, count) / math.sqrt(count))
        return wins_more_often(law, a, b)

    found = []
    for measure, scores, ends, is_better in (
        ("mean", law.mean, law.mean_interval, lambda a, b: has_higher_mean(law, a, b)),
        ("cvar", tails, law.cvar_interval(level), lambda a, b: has_higher_cvar(law, a, b, level)),
        ("winning", winning, law.superiority_interval[hardest], wins),
    ):
        first, *others = sorted(known, key=lambda entry: -scores[entry])
        close = [each for each in others if not is_better(first, each)]
        found.append(Advice(measure, scores, ends, [first, *close]))
    return found


class MeanGap(NamedTuple):
    gap: float
    interval: intervals.Interval
    rollouts: int | None
    """The number of rollouts behind it, unless it is exact or learned."""
    gain: float
    """The variance of the gap under independent random numbers, over that under common ones."""
    gain_interval: intervals.Interval

    @property
    def independent_count(self) -> float:
        return self.gain * self.rollouts if self.rollouts else math.nan


@lru_cache(maxsize=4)
def mean_gap(law: Law, first: int, second: int) -> MeanGap:
    """The mean of Z(first) − Z(second), and what common random numbers save in measuring it."""
    gap, mean = law.gap(first, second), float(law.mean[first] - law.mean[second])
    apart = law.variance[first] + law.variance[second]
    paired = apart - 2 * law.covariance[first, second]
    if law.moment_samples:
        apart, paired = law.marginal(first).variance + law.marginal(second).variance, gap.variance
    gain = float(apart / paired) if paired > 1e-12 * apart else math.inf if apart else math.nan
    ends, ratios = (mean, mean), (gain, gain)
    if law.moment_samples and first != second:
        ratios = intervals.variance_ratio_interval(*law.sampled_pair(first, second))
        ends = _gap_interval(gap) if law.has_sampled_means else ends
    return MeanGap(mean, ends, gap.samples if law.has_sampled_means else None, gain, ratios)


def _gap_interval(gap: Distribution) -> intervals.Interval:
    """The paired t interval, unless Cochran's rule says that the gaps are too skewed for it."""
    from scipy import stats  # slow to import

    skew = gap.expect(lambda x: ((x - gap.mean) / gap.std) ** 3) if gap.std else math.inf
    if gap.samples < intervals.ENOUGH + 25 * skew**2:
        return gap.mean_interval
    margin = stats.t.isf(intervals.TAIL, gap.samples - 1) * gap.std / math.sqrt(gap.samples - 1)
    return gap.mean - margin, gap.mean + margin
