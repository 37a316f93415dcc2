"""Several views of one state, as one figure."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce

from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import Plot, Table
from jdrl_gui.plots.view import View, listed_by_cell
from jdrl_gui.plots.views.returns import correlation, marginals, risk, surface, sweep
from jdrl_gui.plots.views.states import frame, state_map

Parts = Callable[[Focus], Sequence[View]]


@dataclass(frozen=True)
class _Panels(View):
    parts: Parts = lambda _: ()

    def require(self, focus: Focus) -> None:
        super().require(focus)
        for part in self.parts(focus):
            part.require(focus)

    def draws_the_law(self, focus: Focus) -> bool:
        return any(part.draws_the_law(focus) for part in self.parts(focus))

    def maps_a_plane(self, focus: Focus) -> bool:
        return any(part.maps_a_plane(focus) for part in self.parts(focus))

    def prepared(self, focus: Focus, animated: bool = False) -> Focus:
        return reduce(lambda done, part: part.ready(done, animated), self.parts(focus), focus)

    def footer(self, focus: Focus) -> list[str]:
        return list(dict.fromkeys(x for part in self.parts(focus) for x in part.footer(focus)))

    def table(self, focus: Focus, plots: Sequence[Plot]) -> Table:
        parts = self.parts(focus)
        return listed_by_cell([x.name for x in parts], (x.tabulated(focus) for x in parts))


def panels(name: str, parts: Parts) -> View:
    return _Panels(
        name,
        "Overview",
        "This is the default figure. It shows the state and each action's return distribution "
        "there.",
        lambda focus, canvas: [plot for part in parts(focus) for plot in part.plots(focus, canvas)],
        cell=(270.0, 235.0),
        splits=False,
        parts=parts,
    )


def distinct(views: Sequence[View], focus: Focus) -> list[View]:
    """Each once, with its own panels in place of any view that is made of others."""
    found = (
        distinct(x.parts(focus), focus) if isinstance(x, _Panels) and x.suits(focus) else [x]
        for x in views
    )
    return list({part.name: part for parts in found for part in parts}.values())


def _usual_parts(focus: Focus) -> list[View]:
    if sweep.VIEW.suits(focus) and focus.truth and focus.truth.is_certain and not focus.is_terminal:
        return [frame.VIEW, marginals.VIEW, sweep.VIEW]  # as there is no joint shape to show
    if len(focus.actions) > 1:
        second = surface.VIEW if focus.pair[0] != focus.pair[1] else risk.VIEW
        return [frame.VIEW, second, marginals.VIEW, correlation.VIEW]
    mapped = state_map.VIEW.suits(focus) and not focus.snapshot.policy.missing
    return [frame.VIEW, *([state_map.VIEW] if mapped else []), marginals.VIEW, risk.VIEW]


VIEW = panels("panel", _usual_parts)
