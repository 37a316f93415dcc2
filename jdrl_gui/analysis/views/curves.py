"""Learning curves, with a tick at each checkpoint."""

import numpy as np

from jdrl_gui.agents.registry import CurvePanel
from jdrl_gui.analysis.plot import Axis, Chart, Key, Line, Markers, Plot, Table, padded
from jdrl_gui.base.scene import segments
from jdrl_gui.runs.snapshot import Snapshot

_COLOURS = ("accent", "ink", "muted@0.6")  # never an action's colour


def curves(snapshot: Snapshot) -> list[Plot]:
    return [_plot(snapshot, panel) for panel in snapshot.curve_panels]


def _plot(snapshot: Snapshot, panel: CurvePanel) -> Plot:
    steps = snapshot.curves["step"]
    lines, keys = [], []
    for index, (name, label) in enumerate({**panel.lines, **panel.guides}.items()):
        values = snapshot.curves.get(name, np.full(len(steps), np.nan))
        shown = values > 0 if panel.log else np.isfinite(values)
        if index == 0 and len(panel.lines) > 2 and snapshot.step and not shown.any():
            continue  # an agent with no correlations has no error in them
        guide = name in panel.guides
        colour = "muted" if guide else _COLOURS[index % len(_COLOURS)]
        lines.append(Line(steps[shown], values[shown], colour, dashed=guide))
        keys.append(Key(label, colour, "dashed" if guide else "line"))
    latest = [
        Markers(line.x[-1:], line.y[-1:], line.colour, 5) for line in lines if not line.dashed
    ]

    values = np.concatenate([line.y for line in lines])
    low, high = padded(np.log10(values) if panel.log else values, 0.1)
    saved = np.array(snapshot.checkpoint_steps, dtype=float)
    bottoms = np.column_stack([saved, np.full(len(saved), low)])
    x, y = segments(bottoms, bottoms + np.array([0, 0.1 * (high - low)])).T
    if panel.log:
        low, high, y = 10**low, 10**high, 10**y
    lines.append(Line(x, y, "muted", 1.0))

    kind = snapshot.setup.kind
    end = max(snapshot.step, 10 if kind.sweeps else snapshot.setup.settings.steps)
    chart = Chart(
        Axis(kind.unit, (0, 1.02 * end), whole=True),
        Axis("", (low, high), panel.log),
        lines,
        latest,
    )
    return Plot(
        panel.title,
        chart,
        lambda: Table.of(snapshot.curve_columns),
        keys=keys if len(keys) > 1 else (),
    )
