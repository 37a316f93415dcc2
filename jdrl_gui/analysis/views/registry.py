"""Views by name."""

from collections.abc import Callable

from jdrl_gui.analysis.focus import Focus
from jdrl_gui.analysis.plot import Canvas, Plot
from jdrl_gui.analysis.views.correlation import correlation
from jdrl_gui.analysis.views.density import density
from jdrl_gui.analysis.views.episode import episode
from jdrl_gui.analysis.views.frame import frame
from jdrl_gui.analysis.views.gap import gap
from jdrl_gui.analysis.views.marginals import marginals
from jdrl_gui.analysis.views.state_map import state_map
from jdrl_gui.analysis.views.surface import surface

PLOTS: dict[str, Callable[[Focus, Canvas], Plot]] = {
    "surface": surface,
    "density": density,
    "marginals": marginals,
    "correlation": correlation,
    "gap": gap,
    "frame": frame,
    "map": state_map,
    "episode": episode,
}
PANEL = ("frame", "surface", "marginals", "correlation")
VIEWS = ("panel", *PLOTS, "curves")
