"""Learning curves, with a tick at each checkpoint."""

import numpy as np

from jdrl_gui.agents.registry import CurvePanel
from jdrl_gui.analysis.plot import Axis, Chart, Key, Line, Markers, Plot, Table, padded
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.scene import segments
from jdrl_gui.runs.snapshot import Snapshot

_MOST_DECADES_ABOVE_START = 2


def curves(snapshot: Snapshot) -> list[Plot]:
    return [curve_plot(snapshot, panel) for panel in snapshot.curve_panels]


def curve_plot(snapshot: Snapshot, panel: CurvePanel) -> Plot:
    steps = snapshot.curves["step"]

    def series(name: str) -> tuple[Array, Array]:
        values = snapshot.curves.get(name, np.full(len(steps), np.nan))
        shown = np.isfinite(values) & ((values > 0) | (not panel.log))
        return shown, values[shown]

    lines, bands, keys = [], [], []
    for (name, label), colour in zip(panel.lines.items(), panel.colours, strict=False):
        shown, values = series(name)
        if shown.any() or not snapshot.step:
            lines.append(Line(steps[shown], values, colour))
            keys.append(Key(label, colour))
        if (spread := snapshot.curves.get(f"{name}_spread")) is not None and spread[shown].any():
            edges = np.concatenate(
                [values + spread[shown], np.maximum(values - spread[shown], values / 4)[::-1]]
            )
            there_and_back = np.concatenate([steps[shown], steps[shown][::-1]])
            bands.append(
                Line(there_and_back, edges, f"{colour}@0", 1.0, fill=f"{colour}@0.17", closed=True)
            )
    latest = [Markers(line.x[-1:], line.y[-1:], line.colour, 5) for line in lines]
    for (name, label), colour in zip(panel.guides.items(), panel.colours, strict=False):
        shown, values = series(name)
        if label:
            lines.append(Line(steps[shown], values, "muted", dashed=True))
            keys.append(Key(label, "muted", "dashed"))
        elif shown.any() and lines and values.min() > 1e-4 * min(each.y.min() for each in lines):
            lines.append(
                Line(steps[shown], values, colour, dotted=True)
            )  # an exact one is off the scale
    if any(line.dotted for line in lines):
        keys.append(Key("fixed point", "muted", "dotted"))

    values = np.concatenate([np.zeros(0), *(line.y for line in lines)])
    if bands:  # a learner that is running away must not flatten the others
        values = np.minimum(
            values, 10**_MOST_DECADES_ABOVE_START * max(each.y[0] for each in lines)
        )
    low, high = padded(np.log10(values) if panel.log else values, 0.1)
    saved = np.array(snapshot.checkpoint_steps, dtype=float)
    bottoms = np.column_stack([saved, np.full(len(saved), low)])
    x, y = segments(bottoms, bottoms + np.array([0, 0.1 * (high - low)])).T
    if panel.log:
        low, high, y = 10**low, 10**high, 10**y
    lines.append(Line(x, y, "muted", 1.0))

    kind = snapshot.setup.kind
    end = max(snapshot.step, snapshot.setup.settings.steps if kind.controls else 10)
    x_axis, y_axis = Axis(kind.unit, (0, 1.02 * end), whole=True), Axis("", (low, high), panel.log)
    return Plot(
        panel.title,
        Chart(x_axis, y_axis, [*bands, *lines], latest),
        lambda: Table.of(snapshot.curve_columns),
        keys=keys if len(keys) > 1 else (),
    )
