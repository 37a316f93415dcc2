"""Several learners' estimates over all the states, with reference values. A model may have one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from jdrl_gui.base.arrays import Array, Arrays


class Estimate(NamedTuple):
    learner: str
    label: str
    colour: str
    values: Array


@dataclass(frozen=True, eq=False)
class Study:
    states: Array
    """Every state of a finite MDP, a square grid over a plane, or none if there is no truth."""
    values: Sequence[Estimate]
    variances: Sequence[Estimate]
    reference: Arrays
    """Every known answer for those states, by name."""
    error_maps: Sequence[Estimate]
    """Errors [up, across] as the two `map_settings` each go evenly from 0 to 1."""
    map_settings: tuple[str, str]
    """The names of the settings that vary across and up."""
    paths: Array
    """States of the episodes that were learned from, with a row of NaN between episodes."""

    @property
    def weights(self) -> Array:
        """The on-policy distribution: the fraction of steps spent in each state."""
        return self.reference["weight"]

    @property
    def true_values(self) -> Array:
        return self.reference["value"]

    @property
    def true_variances(self) -> Array:
        return self.reference["lambda_return_variance"]
