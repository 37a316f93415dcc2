"""One state's law, for a person or as JSON."""

import json

from jdrl_gui.cli.printing import print_law
from jdrl_gui.cli.progress import last_of
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.report import inspection
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.truth.rollouts import arriving_rollouts


def print_inspection(
    snapshot: Snapshot,
    state: str | None,
    rollouts: int | None,
    level: float,
    show: str | None,
    as_json: bool,
) -> None:
    focus = Focus.at(snapshot, state, level=level, show=show)
    if rollouts is not None:
        arriving = arriving_rollouts(focus.problem, focus.state, rollouts, lambda: None)
        focus = focus.checked_by(last_of(arriving, lambda x: (x.count, rollouts), "Rollouts"))
    if as_json:
        print(json.dumps(inspection(focus), allow_nan=False))
    else:
        print_law(focus)
