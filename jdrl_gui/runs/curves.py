"""A run's learning curves, and the measures among them that pick its best step."""

import numpy as np

from jdrl_gui.agents.kind import CurvePanel
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.caching import weakly_cached
from jdrl_gui.runs.snapshot import Snapshot

RUN_CURVES = (
    CurvePanel("Greedy return", {"greedy_return": "return"}),
    CurvePanel("Training return", {"training_return": "return"}),
    CurvePanel(
        "Error vs exact",
        {"correlation_error": "ρ", "mean_error": "mean", "std_error": "SD"},
        log=True,
    ),
    CurvePanel(
        "Shape error", {"marginal_shape_error": "marginals", "gap_shape_error": "gaps"}, log=True
    ),
)


def curve_panels(snapshot: Snapshot) -> list[CurvePanel]:
    if not snapshot.setup.kind.trains:
        return []
    panels = [*RUN_CURVES, *snapshot.setup.kind.curves]
    measured = [panel for panel in panels if panel.lines.keys() & snapshot.curves.keys()]
    unseen = (
        [] if snapshot.step or not snapshot.setup.kind.per_action else snapshot.setup.kind.curves
    )
    return [panel for panel in panels if panel in measured or panel in unseen] or panels[-1:]


def merits(snapshot: Snapshot) -> dict[str, int]:
    """The first metric that was measured picks the best step: highest for 1, lowest for −1."""
    return {
        "greedy_return": 1,
        "correlation_error": -1,
        "mean_error": -1,
        **snapshot.setup.kind.merits,
    }


def curve_columns(snapshot: Snapshot) -> list[tuple[str, Array]]:
    return sorted(snapshot.curves.items(), key=lambda column: (column[0] != "step", column[0]))


@weakly_cached
def shape_errors(snapshot: Snapshot) -> tuple[float, float]:
    """The latest that training measured, of the marginals and of the gaps, or NaN."""
    return latest(snapshot, "marginal_shape_error"), latest(snapshot, "gap_shape_error")


def latest(snapshot: Snapshot, name: str, otherwise: float = np.nan) -> float:
    """The last measurement of a curve."""
    column = snapshot.curves.get(name, np.empty(0))
    return float(np.append(otherwise, column[np.isfinite(column)])[-1])
