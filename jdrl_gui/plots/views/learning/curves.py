"""Learning curves, with a tick at each checkpoint."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from jdrl_gui.agents.kind import CurvePanel
from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.base.files import Cell
from jdrl_gui.base.numbers import number
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import Axis, Chart, Key, Line, Markers, Plot, Table, padded, vertical
from jdrl_gui.plots.provenance import provenance
from jdrl_gui.plots.view import Need, View
from jdrl_gui.runs.curves import curve_columns, curve_panels
from jdrl_gui.runs.snapshot import Snapshot

_MOST_DECADES_ABOVE_START = 2


def curves(focus: Focus) -> list[Plot]:
    """The whole run's, with the step on screen marked and any other runs laid over them."""
    run, others = (
        focus.latest or focus.snapshot,
        focus.comparison.curves if focus.comparison else {},
    )
    plots = [_overlaid(curve_plot(run, panel), panel, others) for panel in curve_panels(run)]
    return [_marked(plot, focus.snapshot.step) for plot in plots] if focus.latest else plots


def _marked(plot: Plot, step: int) -> Plot:
    assert isinstance(plot.body, Chart)
    lines = [*plot.body.lines, replace(vertical(step, plot.body.y.limits, "accent"), width=2.0)]
    return replace(plot, body=replace(plot.body, lines=lines))


def _overlaid(plot: Plot, panel: CurvePanel, others: Mapping[str, Sequence[Arrays]]) -> Plot:
    """The first measure that they have: its mean over the seeds, and a band of one deviation."""
    chart, lines, keys = plot.body, [], []
    assert isinstance(chart, Chart)
    columns: list[list[Cell]] = []
    for index, (label, seeds) in enumerate(others.items()):
        name = next(
            (
                name
                for name in panel.lines
                if all(_points(each, name, panel.log)[0].size for each in seeds)
            ),
            None,
        )
        if name is None:
            continue
        points, colour = [_points(each, name, panel.log) for each in seeds], f"action:{index}"
        steps = min((x for x, _ in points), key=lambda x: x[-1])
        values = np.array([np.interp(steps, x, y) for x, y in points])
        mean, spread = values.mean(0), values.std(0)
        lines += [*_band(steps, mean, spread, colour, panel.log), Line(steps, mean, colour)]
        keys.append(
            Key(
                label if name == next(iter(panel.lines)) else f"{label}: {panel.lines[name]}",
                colour,
            )
        )
        columns += [[label, name, *row] for row in np.column_stack([steps, mean, spread]).tolist()]
    if not lines:
        return plot
    heights = np.concatenate([line.y for line in lines])
    low, high = (10**each for each in padded(np.log10(heights))) if panel.log else padded(heights)
    x = replace(
        chart.x, limits=(0, max(chart.x.limits[1], *(1.02 * line.x.max() for line in lines)))
    )
    y = replace(chart.y, limits=(min(low, chart.y.limits[0]), max(high, chart.y.limits[1])))

    def table() -> Table:
        header, rows = plot.table()
        own = [
            ["this run", name, row[0], value, None]
            for row in rows
            for name, value in zip(header[1:], row[1:], strict=True)
        ]
        return Table(["run", "measure", "step", "mean", "deviation"], [*own, *columns])

    chart = replace(chart, x=x, y=y, lines=[*lines, *chart.lines])
    return replace(
        plot,
        body=chart,
        table=table,
        keys=[*(plot.keys or [Key("this run", panel.colours[0])]), *keys],
    )


def _points(curves: Arrays, name: str, log: bool) -> tuple[Array, Array]:
    values = curves.get(name, np.full(len(curves["step"]), np.nan))
    shown = np.isfinite(values) & ((values > 0) | (not log))
    return curves["step"][shown], values[shown]


def _band(steps: Array, mean: Array, spread: Array, colour: str, log: bool) -> list[Line]:
    low = np.maximum(mean - spread, mean / 4) if log else mean - spread
    x, y = np.concatenate([steps, steps[::-1]]), np.concatenate([mean + spread, low[::-1]])
    return (
        [Line(x, y, f"{colour}@0", 1.0, fill=f"{colour}@0.17", closed=True)] if spread.any() else []
    )


def curve_plot(snapshot: Snapshot, panel: CurvePanel) -> Plot:
    lines, bands, keys = [], [], []
    for (name, label), colour in zip(panel.lines.items(), panel.colours, strict=False):
        steps, values = _points(snapshot.curves, name, panel.log)
        if len(steps) or not snapshot.step:
            lines.append(Line(steps, values, colour))
            keys.append(Key(label, colour))
        if len(steps) and (spreads := _points(snapshot.curves, f"{name}_spread", False))[0].size:
            bands += _band(steps, values, np.interp(steps, *spreads), colour, panel.log)
    latest = [Markers(line.x[-1:], line.y[-1:], line.colour, 5) for line in lines]
    for (name, label), colour in zip(panel.guides.items(), panel.colours, strict=False):
        steps, values = _points(snapshot.curves, name, panel.log)
        if label:
            lines.append(Line(steps, values, "muted", dashed=True))
            keys.append(Key(label, "muted", "dashed"))
        elif (
            len(steps)
            and latest
            and values.min() > 1e-4 * min(each.y.min(initial=np.inf) for each in lines)
        ):
            lines.append(Line(steps, values, colour, dotted=True))  # an exact one is off the scale
    if any(line.dotted for line in lines):
        keys.append(Key("fixed point", "muted", "dotted"))

    values = np.concatenate([np.zeros(0), *(line.y for line in lines)])
    if bands:  # a learner that is running away must not flatten the others
        start = max(each.y[0] for each in lines if len(each.y))
        values = np.minimum(values, 10**_MOST_DECADES_ABOVE_START * start)
    low, high = padded(np.log10(values) if panel.log else values, 0.1)
    if panel.log:
        low, high = 10**low, 10**high

    kind = snapshot.setup.kind
    end = max(snapshot.step, snapshot.setup.settings.steps if kind.controls else 10)
    x_axis = Axis(kind.unit, (0, 1.02 * end), whole=True, rug=tuple(snapshot.checkpoint_steps))
    y_axis = Axis("", (low, high), panel.log)

    def readout(step: float, _: float) -> str:
        steps = snapshot.curves.get("step", np.empty(0))
        measured = np.zeros(len(steps), bool)
        columns = {
            x: snapshot.curves[name] for name, x in panel.lines.items() if name in snapshot.curves
        }
        for column in columns.values():
            measured |= np.isfinite(column)
        if not measured.any():
            return ""
        row = np.where(measured, np.abs(steps - step), np.inf).argmin()
        values = (f"{label}  {number(column[row])}" for label, column in columns.items())
        return "\n".join([f"{kind.unit} {steps[row]:,}", *values])

    return Plot(
        panel.title,
        Chart(x_axis, y_axis, [*bands, *lines], latest),
        lambda: Table.of(curve_columns(snapshot)),
        keys=keys if len(keys) > 1 else (),
        readout=readout,
    )


class _CurvesView(View):
    def footer(self, focus: Focus) -> list[str]:
        return [provenance(focus.snapshot)]


VIEW: View = _CurvesView(
    "curves",
    "Learning curves",
    "How learning went. Each mark on the axis is a saved step: drag along a curve to see the "
    "pinned state's law as it was then. A band is one standard deviation over seeds.",
    lambda focus, _: curves(focus),
    needs=[
        Need(
            lambda focus: curve_panels(focus.snapshot),
            "This agent has learned nothing.",
            lasting=True,
        )
    ],
    cell=(280.0, 190.0),
    splits=False,
)
