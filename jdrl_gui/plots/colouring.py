"""What a map of the states can be coloured by."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from jdrl_gui.analysis import state_measures as measures
from jdrl_gui.analysis.survey import surveyed
from jdrl_gui.base.arrays import Array
from jdrl_gui.laws.intervals import UNKNOWN, Interval
from jdrl_gui.plots.plot import ColourScale, Limits, interval_columns, levels
from jdrl_gui.plots.theme import Ramp, Theme
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.runs.states import find_state

COLOURINGS = {
    "value": "The mean return under the policy",
    "spread": "The standard deviation of that return",
    "correlation": "The correlation between the pair of actions on screen",
    "upset": "The highest probability that another action earns more than the greedy one",
    "overestimate": "The critic's value estimate minus the mean return",
    "changed": "The probability that the improved policy's action differs from the original's",
}
COLOUR_LABELS = {
    "value": "value",
    "spread": "SD",
    "correlation": "correlation",
    "upset": "P(beaten)",
    "overestimate": "overestimate",
    "changed": "P(changed)",
}
"""As the window and the figures name them. `--colour` and a CSV use the keys."""


class Colouring(NamedTuple):
    name: str = "value"
    pair: measures.Pair = None
    """It matters only to the correlation."""
    limits: Limits | None = None
    """What its scale must take in, beyond the map's own values."""

    def values(self, snapshot: Snapshot, states: Array) -> Array:
        """NaN where it is undefined or unknown."""
        if self.name == "value":
            return snapshot.model.values(states)
        if self.name == "changed":
            original = snapshot.setup.problem.original or snapshot.policy
            moved = np.abs(snapshot.policy.probabilities(states) - original.probabilities(states))
            return np.where(snapshot.simulator.is_terminal(states), np.nan, moved.sum(1) / 2)
        if self.name == "overestimate":
            excess = measures.critic_values(snapshot, states) - snapshot.model.values(states)
            return np.where(measures.comparable(snapshot, states), excess, np.nan)
        law = snapshot.laws(states)
        if self.name == "correlation":
            values = measures.correlations(snapshot, states, law, self.pair)
        elif self.name == "spread":
            values = measures.spreads(snapshot, states, law)
        else:
            values = measures.upsets(snapshot, states, law)
        return np.where(snapshot.simulator.is_terminal(states), np.nan, values)

    def interval(self, snapshot: Snapshot, state: Array) -> Interval:
        """At 95%, where the value is sampled. A map's upset assumes a shape, and has none."""
        solved = snapshot.simulator.table and self.name != "correlation"
        if solved or (law := surveyed(snapshot, state)) is None:
            return UNKNOWN
        found = measures.intervals(snapshot, state, law, self.pair)
        if self.name == "overestimate":
            own = measures.critic_values(snapshot, state[None])[0]
            return own - found["value"][1], own - found["value"][0]
        return found.get(self.name, UNKNOWN)

    def columns(self, snapshot: Snapshot, states: Array, values: Array) -> list[tuple[str, Array]]:
        """For a table: the values, and then their intervals if they have any."""
        ends = np.array([self.interval(snapshot, np.asarray(each)) for each in states])
        return [
            (self.name, values),
            *([] if np.isnan(ends).all() else interval_columns(self.name, ends)),
        ]

    def scale(self, snapshot: Snapshot, values: Array, ramp: Ramp, theme: Theme) -> ColourScale:
        label = COLOUR_LABELS[self.name]
        if self.name == "correlation":
            return ColourScale("", (-1.0, 1.0), theme.diverging)
        if self.name == "changed":
            return ColourScale(label, (0.0, 1.0), ramp)
        values = np.append(values, self.limits or ())
        known = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
        if self.name == "overestimate":
            reach = float(np.abs(known).max())
            return ColourScale(label, (-reach, reach), theme.diverging)
        assumed = self.name == "upset" and snapshot.law(find_state(snapshot, None)).assumption
        label += f" if {assumed}" if assumed else ""
        return ColourScale(label, (float(known.min()), float(known.max())), ramp)


@lru_cache(maxsize=2)
def colourings(snapshot: Snapshot) -> list[str]:
    """Those that this run has numbers for."""
    law, paired = snapshot.laws(snapshot.episode.states[:1]), len(snapshot.entries) > 1
    has = {
        "spread": snapshot.is_evaluation or not np.isnan(law.variance).all(),
        "correlation": paired and law.knows_dependence,
        "upset": paired,
        "overestimate": snapshot.critic is not None,
        "changed": snapshot.setup.problem.original is not None and not snapshot.policy.missing,
    }
    return [name for name in COLOURINGS if has.get(name, True)]


def pixels_of(values: Array, scale: ColourScale, theme: Theme) -> Array:
    pixels = scale.ramp(np.nan_to_num(levels(values, scale.limits)))
    pixels[np.isnan(values)] = theme.rgba("faint")
    return pixels
