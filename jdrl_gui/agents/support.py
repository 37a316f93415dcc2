"""Chooses a categorical agent's atoms, and notices when their range is too narrow."""

from abc import abstractmethod
from dataclasses import dataclass, field

import numpy as np
from pydantic import Field

from jdrl_gui.agents.agent import Model, Problem
from jdrl_gui.agents.return_range import return_ranges
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.options import Options, Structural
from jdrl_gui.laws.categorical import CategoricalLaw
from jdrl_gui.laws.distribution import UNBOUNDED, Bounds

_MARGIN = 0.05
_SAME = 1e-11  # returns that differ by less than this share of their size differ by rounding
_PILE = 0.1
_FEW, _TAIL = 3, 0.025


class SupportSettings(Options):
    atoms: Structural[int] = Field(
        51,
        ge=2,
        le=1001,
        description="Sets the number of atoms: the evenly spaced returns that support each "
        "categorical distribution.",
    )
    v_min: Structural[float | None] = Field(
        None,
        title="lowest atom",
        description="Sets the return at the lowest atom. By default it is chosen from the "
        "environment's range of returns.",
    )
    v_max: Structural[float | None] = Field(
        None,
        title="highest atom",
        description="Sets the return at the highest atom. By default it is chosen from the "
        "environment's range of returns.",
    )


def choose_atoms(
    problem: Problem, settings: SupportSettings, likely: Bounds | None = None, widens: bool = False
) -> Array:
    """The margin keeps true returns off the edge atoms, so that mass there means trouble.

    For an agent that `widens` its atoms when it must, the margin stops at what is possible.
    """
    low, high = settings.v_min, settings.v_max
    if low is None or high is None:
        (least, most), possible = (likely, UNBOUNDED) if likely else return_ranges(problem)
        size = max(abs(least), abs(most))
        margin = _MARGIN * (most - least) if most - least > _SAME * size else 0.1 * size or 1.0
        ends = np.array([least - margin, most + margin])
        if widens and possible[1] - possible[0] > _SAME * size:
            ends = ends.clip(*possible)
        low, high = ends[0] if low is None else low, ends[1] if high is None else high
    if not low < high:
        raise JdrlError(f"Bad setting: v_min ({low:g}) must be below v_max ({high:g}).")
    return np.linspace(low, high, settings.atoms)


@dataclass(frozen=True, eq=False)
class CategoricalModel(Model):
    atoms: Array
    bounds: Bounds = field(default=UNBOUNDED, kw_only=True)
    """The bounds on the possible returns, or the edge atoms where those lie further out."""
    moving_ends: tuple[bool, bool] = field(default=(False, False), kw_only=True)
    """Whether training lowers the lowest atom, and raises the highest, when they fall short."""

    @abstractmethod
    def probabilities(self, states: Array) -> Array:
        """[batch, actions, atoms]"""

    def laws(self, states: Array) -> CategoricalLaw:
        return CategoricalLaw(self.atoms, self.probabilities(states), self.bounds)

    def means(self, states: Array) -> Array:
        return np.asarray(self.probabilities(states) @ self.atoms)

    def warning(self, states: Array) -> str:
        laws = self.laws(states)
        if not (available := self.available(states)).all():
            laws = CategoricalLaw(self.atoms, laws.probabilities[available][:, None], self.bounds)
        return support_warning(self.problem, laws, self.moving_ends)


def support_warning(
    problem: Problem, laws: CategoricalLaw, moving_ends: tuple[bool, bool] = (False, False)
) -> str:
    return _cut_off(laws, moving_ends) or _coarse(problem, laws)


def piled_up(mass: Array) -> Array:
    """Whether the lowest atom and the highest hold too much of any row of `mass` [rows, atoms]."""
    return np.asarray(mass[:, [0, -1]].max(0) > max(_PILE, 2 / mass.shape[1]))


def _cut_off(laws: CategoricalLaw, moving_ends: tuple[bool, bool]) -> str:
    mass = laws.probabilities.mean(0).max(0)
    at_bound = np.abs(laws.atoms[[0, -1]] - laws.bounds) < 1e-6 * np.ptp(laws.atoms)
    short = piled_up(mass[None]) & ~at_bound & ~np.array(moving_ends)
    for edge, advice in ((-1, "Raise v_max"), (0, "Lower v_min")):
        if short[edge]:
            return (
                f"{mass[edge]:.0%} of the probability has piled up on the edge atom at "
                f"{laws.atoms[edge]:.4g}, so the distribution may be cut off there. {advice}."
            )
    return ""


def _coarse(problem: Problem, laws: CategoricalLaw) -> str:
    """Warn of too few atoms. Quantiles are checked too, as stray mass can inflate the SD."""
    if not problem.simulator.draw_count and (not problem.policy or problem.policy.deterministic):
        return ""
    spacing, below = laws.atoms[1] - laws.atoms[0], laws.probabilities.cumsum(-1)
    spanned = 1 + ((below > _TAIL) & (below < 1 - _TAIL)).sum(-1)
    if np.median(spanned) > _FEW and np.median(laws.std) >= 0.6 * spacing:
        return ""
    return (
        f"The learned distributions span only a few atoms, {spacing:.3g} apart, so their standard "
        "deviations are unreliable. Raise atoms, or set v_min and v_max nearer to the returns."
    )
