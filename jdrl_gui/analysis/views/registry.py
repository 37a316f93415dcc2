"""Views by name."""

from collections.abc import Callable

from jdrl_gui.analysis.focus import Focus
from jdrl_gui.analysis.plot import Canvas, Plot, notice
from jdrl_gui.analysis.views.correlation import correlation
from jdrl_gui.analysis.views.density import density
from jdrl_gui.analysis.views.episode import episode
from jdrl_gui.analysis.views.frame import frame
from jdrl_gui.analysis.views.gap import gap
from jdrl_gui.analysis.views.marginals import marginals
from jdrl_gui.analysis.views.risk import risk
from jdrl_gui.analysis.views.state_map import state_map
from jdrl_gui.analysis.views.surface import surface

View = Callable[[Focus, Canvas], Plot]


def _of_a_pair(title: str, view: View) -> View:
    def draw(focus: Focus, canvas: Canvas) -> Plot:
        if len(focus.actions) > 1:
            return view(focus, canvas)
        return notice(title, "This view needs two actions' returns, and this run has one.", canvas)

    return draw


PLOTS: dict[str, View] = {
    "surface": _of_a_pair("Joint density", surface),
    "density": _of_a_pair("Joint density", density),
    "marginals": marginals,
    "correlation": _of_a_pair("Correlation", correlation),
    "gap": _of_a_pair("Gap", gap),
    "risk": risk,
    "frame": frame,
    "map": state_map,
    "episode": episode,
}
VIEWS = ("panel", *PLOTS, "curves", "calibration")


def panel(focus: Focus) -> tuple[str, ...]:
    if len(focus.actions) > 1:
        return "frame", "surface", "marginals", "correlation"
    return "frame", "map", "marginals", "risk"
