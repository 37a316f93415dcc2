"""What the views that are drawn against the training step share."""

from collections.abc import Iterable, Sequence
from pathlib import PurePath

import numpy as np

from jdrl_gui.analysis.over_seeds import Curve
from jdrl_gui.base.arrays import Array
from jdrl_gui.plots.plot import Limits, Line, band
from jdrl_gui.runs.groups import Sweep
from jdrl_gui.runs.kinds import find_kind

OF_A_RUN = ("env", "agent", "policy", "coupling")
"""The columns of an exported table that may differ between its rows."""


def bands(steps: Array, low: Array, high: Array, colour: str, limits: Limits) -> list[Line]:
    """One for each stretch over which the interval is known, cut to the `limits`."""
    if not (low < high).any():
        return []
    colour = colour.partition("@")[0]
    known = np.flatnonzero(low <= high)
    low, high = np.clip(low, *limits), np.clip(high, *limits)
    return [
        band(steps[at], low[at], high[at], colour)
        if len(at) > 1
        else Line(steps[at].repeat(2), np.r_[low[at], high[at]], f"{colour}@0.25", 3.0)
        for at in np.split(known, np.flatnonzero(np.diff(known) > 1) + 1)
        if (low[at] < high[at]).any()
    ]


def seeds_note(curves: Iterable[Curve], remarks: Sequence[str]) -> list[str]:
    """`curves` are the means over more than one seed."""
    curves = list(curves)
    said = ["A line is the mean over seeds, and its band a 95% Student's t interval for that mean."]
    if any(each.is_interpolated for each in curves):
        said.append("The seeds were saved at different steps, and are interpolated linearly.")
    return [*(said if curves else ()), *remarks]


def sweep_provenance(sweep: Sweep) -> str:
    """What its runs have in common. The legend has what they do not."""
    every = [group.settings for group in sweep.groups]
    count = sum(len(group.members) for group in sweep.groups)
    written = [
        (
            PurePath(each.env).name if PurePath(each.env).suffix else each.env,
            f"{find_kind(each.agent).label}, {count:,} run{'s' if count > 1 else ''}",
            f"{PurePath(each.policy).name} policy",
            f"{each.coupling} coupling",
            f"γ = {each.gamma:g}",
        )
        for each in every
    ]
    return " · ".join(parts[0] for parts in zip(*written, strict=True) if len(set(parts)) == 1)
