"""Learning curves, with a tick at each checkpoint."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from jdrl_gui.agents.kind import CurvePanel
from jdrl_gui.analysis.comparison import EXACT
from jdrl_gui.analysis.over_seeds import Curve, aligned, mean_curve
from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.base.files import Cell
from jdrl_gui.base.numbers import number
from jdrl_gui.laws.wording import with_interval
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import (
    Axis,
    Chart,
    Key,
    Limits,
    Line,
    Markers,
    Plot,
    Table,
    padded,
    vertical,
)
from jdrl_gui.plots.provenance import provenance
from jdrl_gui.plots.view import Need, View
from jdrl_gui.plots.views.learning.training_axis import (
    OF_A_RUN,
    bands,
    seeds_note,
    sweep_provenance,
)
from jdrl_gui.runs.curves import RUN_CURVES, curve_columns, curve_panels
from jdrl_gui.runs.groups import Sweep
from jdrl_gui.runs.kinds import find_kind
from jdrl_gui.runs.settings import RunSettings
from jdrl_gui.runs.snapshot import Snapshot

_MOST_DECADES_ABOVE_START = 2
_OVER_EPISODES = "The band about a single run is a 95% interval for the mean of its episodes."


class _Runs(NamedTuple):
    """One run, or several that differ only in their seed."""

    label: str
    settings: RunSettings
    seeds: list[Arrays]
    dashed: bool = False


def curves(focus: Focus, live: bool = False) -> list[Plot]:
    """The whole run's, with the step on screen marked and any other runs laid over them."""
    run, every = focus.latest or focus.snapshot, _every_run(focus)
    plots = [curve_plot(run, panel) for panel in curve_panels(run)]
    if run.sweep or every[1:]:
        sweeps = run.sweep, focus.comparison and focus.comparison.sweep
        remarks = [said for sweep in sweeps if sweep for said in sweep.remarks]
        own = (panel for each in every for panel in find_kind(each.settings.agent).curves)
        alike = (
            x for each in RUN_CURVES for x in _like_with_like(each, every)[: 1 if live else None]
        )
        panels = {panel.title: panel for panel in (*alike, *own)}.values()
        plots = [x for panel in panels if (x := _together(run, panel, every, remarks))] or plots
    return [_marked(plot, focus.snapshot.step) for plot in plots] if focus.latest else plots


def _like_with_like(panel: CurvePanel, every: list[_Runs]) -> list[CurvePanel]:
    """Its lines are different quantities, so each that two runs have measured gets a plot."""
    common = {
        name: label
        for name, label in panel.lines.items()
        if sum(len(_curve(each, name, panel.log).steps) > 0 for each in every) > 1
    }
    if len(panel.lines) == 1 or not common:
        return [panel]
    return [
        replace(panel, title=f"{panel.title} ({label})", lines={name: label})
        for name, label in common.items()
    ]


def _said_once(plots: list[Plot]) -> list[Plot]:
    """The window has no room to repeat the first plot's legend and note."""
    first, *others = plots
    return [first] + [
        replace(x, keys=() if x.keys == first.keys else x.keys, note=x.note.replace(first.note, ""))
        for x in others
    ]


def _every_run(focus: Focus) -> list[_Runs]:
    def groups(sweep: Sweep) -> list[_Runs]:
        return [_Runs(x.label, x.settings, [y.curves for y in x.members]) for x in sweep.groups]

    run, other = focus.latest or focus.snapshot, focus.comparison
    name = (
        other.own_label
        if other and not other.sweep
        else f"this run (seed {run.setup.settings.seed})"
    )
    every = (
        groups(run.sweep)
        if run.sweep
        else [_Runs(name or "this run", run.setup.settings, [run.curves])]
    )
    if other and other.sweep:
        return every + groups(other.sweep)
    if other and other.location not in (None, EXACT) and not other.snapshot.is_evaluation:
        every.append(
            _Runs(other.label, other.snapshot.setup.settings, [other.snapshot.curves], True)
        )
    return every


def _marked(plot: Plot, step: int) -> Plot:
    assert isinstance(plot.body, Chart)
    lines = [*plot.body.lines, replace(vertical(step, plot.body.y.limits, "accent"), width=2.0)]
    return replace(plot, body=replace(plot.body, lines=lines))


def _together(
    run: Snapshot, panel: CurvePanel, every: list[_Runs], remarks: list[str]
) -> Plot | None:
    """One group has a line for each measure, and several have one each, for their first."""
    drawn: list[tuple[str, str, _Runs, Curve]] = []
    for index, each in enumerate(every):
        found = {name: x for name in panel.lines if len((x := _curve(each, name, panel.log)).steps)}
        for name, colour in zip(panel.lines, panel.colours, strict=False):
            if name in found and not every[1:]:
                drawn.append((name, colour, each, found[name]))
            elif name == next(iter(found), None):
                drawn.append((name, f"action:{index}", each, found[name]))
    if not drawn:
        return None
    names, title = {name for name, *_ in drawn}, panel.title
    if len(names) == 1 and len(panel.lines) > 1:
        title += f" ({panel.lines[drawn[0][0]]})"
    heights = np.concatenate([x for *_, curve in drawn for x in curve[1:4]])
    if panel.log:  # on which a band's low end may lie anywhere below
        heights = np.concatenate([x for *_, curve in drawn for x in (curve.values, curve.high)])
    limits = _limits(heights, panel.log)
    shades, lines, keys = list[Line](), list[Line](), list[Key]()
    for name, colour, each, curve in drawn:
        shades += bands(curve.steps, curve.low, curve.high, colour, limits)
        lines.append(Line(curve.steps, curve.values, colour, dashed=each.dashed))
        label = f"{each.label}: {panel.lines[name]}" if len(names) > 1 else each.label
        keys.append(Key(label, colour, "dashed" if each.dashed else "line"))
    unit, end = find_kind(drawn[0][2].settings.agent).unit, max(line.x[-1] for line in lines)
    rug = () if run.sweep or unit != run.setup.kind.unit else tuple(run.checkpoint_steps)
    note = seeds_note((curve for *_, each, curve in drawn if each.seeds[1:]), remarks)
    if any(not each.seeds[1:] and (curve.low < curve.high).any() for *_, each, curve in drawn):
        note.append(_OVER_EPISODES)

    def readout(step: float, _: float) -> str:
        said = []
        for key, (*_rest, curve) in zip(keys, drawn, strict=True):
            row = np.abs(curve.steps - step).argmin()
            value = with_interval(curve.values[row], (curve.low[row], curve.high[row]))
            said.append(f"{key.label}, {unit} {curve.steps[row]:,}  {value}")
        return "\n".join(said)

    x_axis = Axis(unit, (0, 1.02 * max(end, 10)), whole=True, rug=rug)
    lone = [Markers(line.x, line.y, line.colour, 5) for line in lines if len(line.x) == 1]
    chart = Chart(x_axis, Axis("", limits, panel.log), [*shades, *lines], lone)
    return Plot(title, chart, lambda: _table(every), " ".join(note), keys, readout=readout)


def _curve(runs: _Runs, name: str, log: bool) -> Curve:
    if runs.seeds[1:]:
        return mean_curve([_points(each, name, log) for each in runs.seeds])
    [own] = runs.seeds
    steps, values = _points(own, name, log)
    rows, unknown = np.isin(own["step"], steps), np.full(len(own["step"]), np.nan)
    return Curve(
        steps, values, own.get(f"{name}_low", unknown)[rows], own.get(f"{name}_high", unknown)[rows]
    )


def _table(every: list[_Runs]) -> Table:
    rows: list[list[Cell]] = []
    for each in every:
        about = len(each.seeds), *(getattr(each.settings, name) for name in OF_A_RUN)
        names = {
            name
            for seed in each.seeds
            for name in seed
            if not name.endswith(("_low", "_high", "_spread"))
        }
        for name in sorted(names - {"step"}):
            steps, mean, low, high, _ = _curve(each, name, False)
            values = aligned([_points(seed, name, False) for seed in each.seeds])[1]
            spread = values.std(0) if each.seeds[1:] else np.full(len(steps), np.nan)
            numbers = zip(*(x.tolist() for x in (steps, mean, spread, low, high)), strict=True)
            rows += [[each.label, name, *row, *about] for row in numbers]
    return Table(
        ["run", "measure", "step", "mean", "deviation", "low", "high", "seeds", *OF_A_RUN], rows
    )


def _limits(values: Array, log: bool) -> Limits:
    low, high = padded(np.log10(values) if log else values, 0.1)
    return (10**low, 10**high) if log else (low, high)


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
    lines, spreads_drawn, keys = [], [], []
    for (name, label), colour in zip(panel.lines.items(), panel.colours, strict=False):
        steps, values = _points(snapshot.curves, name, panel.log)
        if len(steps) or not snapshot.step:
            lines.append(Line(steps, values, colour))
            keys.append(Key(label, colour))
        if len(steps) and (spreads := _points(snapshot.curves, f"{name}_spread", False))[0].size:
            spreads_drawn += _band(steps, values, np.interp(steps, *spreads), colour, panel.log)
    latest = [Markers(line.x[-1:], line.y[-1:], line.colour, 5) for line in lines]
    for (name, label), colour in zip(panel.guides.items(), panel.colours, strict=False):
        steps, values = _points(snapshot.curves, name, panel.log)
        if label and (len(steps) or not snapshot.step):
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
    if spreads_drawn:  # a learner that is running away must not flatten the others
        start = max(each.y[0] for each in lines if len(each.y))
        values = np.minimum(values, 10**_MOST_DECADES_ABOVE_START * start)
    own = _curve(
        _Runs("", snapshot.setup.settings, [snapshot.curves]), next(iter(panel.lines)), panel.log
    )
    low, high = _limits(np.concatenate([values, own.low, own.high]), panel.log)
    intervals = bands(own.steps, own.low, own.high, panel.colours[0], (low, high))
    note = "The band is a 95% interval over the episodes played." if intervals else ""
    if intervals and "greedy_return" in panel.lines:
        note = "Undiscounted, with a 95% interval over the episodes."
    note = "A band is one standard deviation over the repeats." if spreads_drawn else note

    kind = snapshot.setup.kind
    end = max(snapshot.step, snapshot.setup.settings.steps if kind.controls else 10)
    if snapshot.model.exact and snapshot.step:
        end, changes = snapshot.step, snapshot.curves.get(next(iter(panel.lines)), np.zeros(0))
        note = f"Iteration {end:,} changed nothing." if len(changes) and not changes[-1] else note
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
        Chart(x_axis, y_axis, [*spreads_drawn, *intervals, *lines], latest),
        lambda: Table.of(curve_columns(snapshot)),
        note,
        keys=keys if len(keys) > 1 else (),
        readout=readout,
    )


class _CurvesView(View):
    def footer(self, focus: Focus) -> list[str]:
        sweep = focus.snapshot.sweep
        return [sweep_provenance(sweep) if sweep else provenance(focus.snapshot)]


VIEW: View = _CurvesView(
    "curves",
    "Learning curves",
    "These curves show the progress of training. Each mark on the axis is a checkpoint. Drag "
    "along a curve to see the pinned state's distribution as it was then. Each plot says what its "
    "band is.",
    lambda focus, canvas: _said_once(curves(focus, live=True)) if canvas.live else curves(focus),
    needs=[
        Need(
            lambda focus: curve_panels(focus.snapshot),
            "This run has no learning curves, as nothing was trained.",
            lasting=True,
        )
    ],
    cell=(280.0, 190.0),
    splits=False,
)
