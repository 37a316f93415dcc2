"""Views by name."""

from jdrl_gui.base.registry import Registry
from jdrl_gui.plots.views import compare, panel
from jdrl_gui.plots.views.deciding import advice, coupling, earned, frontier, pair, region
from jdrl_gui.plots.views.learning import calibration, curves, estimates, fixed_points
from jdrl_gui.plots.views.returns import cdf, correlation, density, gap, marginals, risk, surface
from jdrl_gui.plots.views.states import episode, frame, state_map

VIEWS = Registry(
    "view",
    panel.VIEW,
    surface.VIEW,
    density.VIEW,
    marginals.VIEW,
    cdf.VIEW,
    correlation.VIEW,
    gap.VIEW,
    risk.VIEW,
    frame.VIEW,
    state_map.VIEW,
    episode.VIEW,
    curves.VIEW,
    compare.VIEW,
    estimates.VIEW,
    fixed_points.VIEW,
    calibration.VIEW,
    pair.VIEW,
    region.VIEW,
    advice.VIEW,
    coupling.VIEW,
    frontier.VIEW,
    earned.VIEW,
)
