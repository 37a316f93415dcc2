"""One state's distribution, for a person or as JSON."""

import json

from jdrl_gui.cli.output import result
from jdrl_gui.cli.printing import print_law
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.report import inspection
from jdrl_gui.runs.snapshot import Snapshot


def print_inspection(
    snapshot: Snapshot,
    state: str | None,
    rollouts: int | None,
    level: float,
    show: str | None,
    as_json: bool,
) -> None:
    focus = Focus.at(snapshot, state, None, rollouts, level, show=show)
    if as_json:
        result(json.dumps(inspection(focus), allow_nan=False))
    else:
        print_law(focus)
