"""Checks an answer that was solved from a table against rollouts through `step()`."""

import itertools
import math

import numpy as np

from jdrl_gui.base.numbers import number
from jdrl_gui.laws.law import Law
from jdrl_gui.laws.samples import SampleLaw

_STANDARD_ERRORS = 4.5
_ROUNDING, _CORRELATION_SLACK = 1e-5, 0.05


def disagreement(solved: Law, sampled: SampleLaw, paired: bool = True) -> str:
    """The first figure that is further off than sampling explains, in words, or "".

    Unless `paired`, only each return's own distribution is compared.
    """
    entries = np.flatnonzero(solved.available & sampled.available).tolist()
    rounding = _ROUNDING * max(np.abs(solved.mean[entries]).max(), solved.std[entries].max())
    allowed = _STANDARD_ERRORS / math.sqrt(sampled.count)
    for entry in entries:
        mean, std = solved.mean[entry], solved.std[entry]
        # The larger of each, or a rare outcome that only one side has would count against it.
        if abs(sampled.mean[entry] - mean) > allowed * max(std, sampled.std[entry]) + rounding:
            return _words("mean", mean, sampled.mean[entry])
        squares = (sampled.returns[:, entry] - mean) ** 2
        values, weights = solved.marginal(entry).steps[:2]
        fourth = weights @ (values - mean) ** 4
        noise = math.sqrt(max(fourth, (squares**2).mean()))
        if abs(squares.mean() - std**2) > allowed * noise + rounding * (rounding + std):
            return _words("standard deviation", std, sampled.std[entry])
    for pair in itertools.combinations(entries, 2) if paired else ():
        ratios = sampled.std[list(pair)] / np.maximum(solved.std[list(pair)], 1e-300)
        if (solved.std[list(pair)] > rounding).all() and (np.abs(ratios - 1) < 0.5).all():
            own, found = solved.correlation[pair], sampled.correlation[pair]
            error = max(_STANDARD_ERRORS * sampled.correlation_error[pair], allowed)
            if abs(own - found) > error + _CORRELATION_SLACK:
                return _words("correlation", own, found)
    return ""


def _words(figure: str, solved: float, sampled: float) -> str:
    return f"a return's {figure} is {number(solved)} by the table, and {number(sampled)} by step()"
