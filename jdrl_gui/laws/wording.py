"""Estimates and their intervals as text."""

import math
from collections.abc import Callable, Iterable
from functools import partial

from jdrl_gui.base.numbers import fixed, number, percent
from jdrl_gui.laws.distribution import Distribution
from jdrl_gui.laws.intervals import ENOUGH

Format = Callable[[float], str]
two_decimals: Format = partial(fixed, decimals=2)


def interval_text(ends: Iterable[float], written: Format = number) -> str:
    """Such as "2.9 to 3.5", or "" if it is unknown, or so narrow that its ends read alike."""
    low, high = ends
    if not low < high:
        return ""
    first, last = (written(x) if math.isfinite(x) else "∞" if x > 0 else "−∞" for x in (low, high))
    if first == last:
        return ""
    return f"{first.removesuffix('%') if last.endswith('%') else first} to {last}"


def telling_apart(ends: Iterable[float]) -> Format:
    """A format with enough digits for the width of that interval."""
    low, high = ends
    decimals = math.ceil(1.2 - math.log10(high - low)) if 0 < high - low < math.inf else -1
    return partial(fixed, decimals=decimals) if 0 <= decimals < 10 else number


def with_interval(value: float, ends: Iterable[float], written: Format | None = None) -> str:
    """Such as "3.2 (2.9 to 3.5)". By default it has the digits that tell the ends apart."""
    low, high = ends
    written = written or telling_apart((low, high))
    text = interval_text((low, high), written)
    return f"{written(value)} ({text})" if text and math.isfinite(value) else written(value)


def probability_text(source: Distribution, probability: float) -> str:
    """A probability that was read from `source`, with its interval if that is sampled."""
    return with_interval(probability, source.probability_interval(probability), percent)


def unseen_clause(count: int) -> str:
    """A caveat to follow "N rollouts", if they are so few that a rare outcome may be missed."""
    rarest = 1 - 0.05 ** (1 / count)
    return f", which may miss outcomes of probability up to {rarest:.0%}" if count < ENOUGH else ""


def percentile(level: float) -> str:
    """Such as "10th percentile"."""
    rank = f"{100 * level:g}"
    ending = "th" if rank[-2:-1] == "1" else {"1": "st", "2": "nd", "3": "rd"}.get(rank[-1], "th")
    return f"{rank}{ending} percentile"


def first_rewards(count: int) -> str:
    """Name the rewards that this many iterations of JIPE have summed."""
    return "the first reward" if count == 1 else f"the first {count:,} rewards"
