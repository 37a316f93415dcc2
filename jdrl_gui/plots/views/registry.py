"""Views by name."""

from collections.abc import Sequence
from functools import partial

from jdrl_gui.base.registry import Registry
from jdrl_gui.plots.view import View
from jdrl_gui.plots.views import compare, panel
from jdrl_gui.plots.views.deciding import advice, coupling, earned, frontier, pair, region
from jdrl_gui.plots.views.learning import (
    calibration,
    curves,
    estimates,
    fixed_points,
    history,
    improvement,
)
from jdrl_gui.plots.views.returns import (
    cdf,
    correlation,
    density,
    gap,
    marginals,
    risk,
    surface,
    sweep,
)
from jdrl_gui.plots.views.reviewing import episodes, evaluation, mistake, replay
from jdrl_gui.plots.views.states import episode, frame, state_list, state_map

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
    sweep.VIEW,
    frame.VIEW,
    state_map.VIEW,
    state_list.VIEW,
    episode.VIEW,
    curves.VIEW,
    history.VIEW,
    compare.VIEW,
    estimates.VIEW,
    fixed_points.VIEW,
    improvement.CHANGES,
    improvement.RETURNS,
    calibration.VIEW,
    pair.VIEW,
    region.VIEW,
    advice.VIEW,
    coupling.VIEW,
    frontier.VIEW,
    earned.VIEW,
    episodes.VIEW,
    evaluation.VIEW,
    mistake.VIEW,
    replay.VIEW,
)


def find_view(names: str | Sequence[str]) -> View:
    """One view, or a comma-separated list of them as the panels of one figure."""
    listed = [x.strip() for x in (names.split(",") if isinstance(names, str) else names)]
    parts = [VIEWS.find(name) for name in dict.fromkeys(filter(None, listed)) or [""]]
    return panel.panels(",".join(listed), partial(panel.distinct, parts)) if parts[1:] else parts[0]
