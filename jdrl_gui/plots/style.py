"""How a selection is looked at. None of it changes the distribution that is drawn."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from jdrl_gui.base.caching import cached_property
from jdrl_gui.plots.choices import Camera, Listing, MapSlice, Planning, Risk, Why
from jdrl_gui.plots.limits import Framing
from jdrl_gui.plots.plot import Limits, ticks


@dataclass(frozen=True, eq=False, kw_only=True)
class Style:
    framing: Framing = field(default=Framing((0, 1), (0, 1)))
    map_slice: MapSlice | None = None
    camera: Camera = field(default_factory=Camera)
    risk: Risk = field(default_factory=Risk)
    colour: str = "value"
    shared_limits: Limits | None = None
    """Of the map's colours or the joint distribution's heights, where two runs share a scale."""
    metric: str = "mean"
    """What the history follows."""
    dimension: int = 0
    """Of the action, for the sweep."""
    why: Why = field(default_factory=Why)
    listing: Listing = field(default_factory=Listing)
    planning: Planning = field(default_factory=Planning)
    renamed: Mapping[str, str] = field(default_factory=dict)
    """The user's words for a figure, by the words that they replace."""
    for_the_eye: bool = True
    """If not it is for a program, and actions go by their own names."""
    is_outdated: bool = False
    """The user has asked for other branches, and this stands in until they have an estimate."""
    passing: bool = False
    """The state is only hovered over or played through, so costly asides can wait."""

    @cached_property
    def threshold(self) -> float:
        """Until the user sets one, a round number a little below the middle of the axis."""
        if self.risk.threshold is not None:
            return self.risk.threshold
        marks = ticks(self.framing.returns, 12)
        return marks[len(marks) * 2 // 5][0]
