"""What `improve` changed: where the policy now acts otherwise, and what that earns."""

from dataclasses import replace
from functools import partial

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.numbers import percent
from jdrl_gui.improving.outcome import Outcome
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.improvement import claim, details, outcome_of
from jdrl_gui.plots.plot import Axis, Canvas, Chart, Key, Line, Markers, Plot, Table, padded
from jdrl_gui.plots.provenance import provenance
from jdrl_gui.plots.view import Need, View
from jdrl_gui.plots.views.learning.changes import Changes, dot_sizes
from jdrl_gui.plots.views.states.board import board

_MOST_DOTS = 2000
_AN_IMPROVEMENT = Need(
    lambda focus: outcome_of(focus.snapshot), "This view is for a run of improve.", lasting=True
)


def _outcome(focus: Focus) -> Outcome:
    found = outcome_of(focus.snapshot)
    assert found is not None
    return found


def returns(focus: Focus, canvas: Canvas) -> Plot:
    found = _outcome(focus)
    limits, gaps = padded(found.returns), np.diff(found.returns)[:, 0]
    name = "candidate" if found.keeps_the_original else "improved"
    kinds = {
        f"{name} wins": (gaps > 0, "action:2"),
        "tie": (gaps == 0, "muted"),
        "original wins": (gaps < 0, "action:1"),
    }
    markers = [
        _dots(found.returns[:_MOST_DOTS][rows[:_MOST_DOTS]], min(len(gaps), _MOST_DOTS), colour)
        for rows, colour in kinds.values()
    ]
    chart = Chart(
        Axis("return of the original policy", limits),
        Axis(f"return of the {name} policy", limits),
        [Line(np.array(limits), np.array(limits), "muted", 1.0, dashed=True)],
        markers,
    )
    keys = [
        Key(f"{x} {percent(rows.mean())}", colour, "dot") for x, (rows, colour) in kinds.items()
    ]
    which = "final episodes" if found.is_final else "episodes of the latest test"
    note = f"Both policies played the {len(gaps):,} {which} on common random numbers."
    note += f" The first {_MOST_DOTS:,} are drawn." if len(gaps) > _MOST_DOTS else ""
    note = " ".join([note, *([] if canvas.live else [claim(found)]), *details(found)])
    columns = [
        (f"return of {x}", y) for x, y in zip(("original", name), found.returns.T, strict=True)
    ]
    return Plot(RETURNS.title, chart, lambda: Table.of(columns), note, keys)


def changes(focus: Focus, canvas: Canvas) -> Plot:
    found, env = _outcome(focus), focus.snapshot.simulator
    if env.table:
        plot = board(replace(focus, colour="changed"), canvas, with_values=True)
        note = f"The colour is the probability that the action has changed. {plot.note}"
        return replace(plot, title=CHANGES.title, note=note)
    labels = ("step of the episode",) if env.space.has_images else env.space.labels
    changed, new = found.changes > 0, found.actions[:, 1]
    axes = _telling(found.visited, changed)
    points = np.column_stack([*found.visited.T[axes], new])[:, :2]
    drawn = Changes(points, found.actions, changed, focus.moves)
    markers, keys, scale = drawn.coloured(canvas.theme)
    names = [*(labels[each] for each in axes), "action"]
    x, y = (
        Axis(name, padded(values), whole=bool((values % 1 == 0).all()))
        for name, values in zip(names, points.T, strict=False)
    )
    y = replace(y, limits=(y.limits[0], y.limits[1] + 0.08 * np.ptp(y.limits)))  # for the labels
    marks = drawn.labels(x, y, canvas)
    note = (
        f"Each dot is a state that the improved policy visited, in {len(points):,} sampled steps."
    )
    if len(drawn.dots) < len(points):
        note += " A larger dot was visited more often."
    if marks or not drawn.are_numbered:
        note += " An arrow leads from the old action to the new."
    if len(labels) > 2:
        note += " Only two features are shown, so different states may overlap."

    def table() -> Table:
        played = ([env.actions[each] for each in own] for own in found.actions.T)
        return Table.of(
            [
                *zip(labels, found.visited.T, strict=True),
                *zip(("original_action", "improved_action"), played, strict=True),
                ("changed", found.changes),
            ]
        )

    chart = Chart(x, y, markers=markers, labels=marks)
    return Plot(CHANGES.title, chart, table, note, keys, scale, partial(drawn.readout, x, y))


def _telling(visited: Array, changed: Array) -> list[int]:
    """At most two features, in order: those whose SD or mean differs most where it changed."""
    if visited.shape[1] <= 2 or changed.all() or not changed.any():
        return list(range(min(visited.shape[1], 2)))
    spread = np.where(visited.std(0) > 0, visited.std(0), np.inf)
    own, rest = visited[changed], visited[~changed]
    apart = np.hypot(own.mean(0) - rest.mean(0), own.std(0) - rest.std(0)) / spread
    # A flag would pile the dots on top of each other, so it is the last resort.
    are_flags = [len(np.unique(each)) <= 2 for each in visited.T]
    order = np.lexsort((-apart, are_flags, visited.std(0) == 0))
    return sorted(order[:2].tolist())


def _dots(points: Array, total: int, colour: str) -> Markers:
    """One for each distinct point, with an area that grows with its share."""
    distinct, repeats = np.unique(points, axis=0, return_counts=True)
    return Markers(distinct[:, 0], distinct[:, 1], f"{colour}@0.7", dot_sizes(repeats, total))


class _ImprovementView(View):
    def footer(self, focus: Focus) -> list[str]:
        return [provenance(focus.snapshot)]

    def sides(self, focus: Focus) -> list[tuple[str, Focus]]:
        return super().sides(focus) if focus.rival and self.suits(focus.rival) else []


RETURNS: View = _ImprovementView(
    "improvement",
    "Original and improved returns",
    "Each dot is one episode, played by both policies on common random numbers. Above the dashed "
    "line, the improved policy earned more.",
    returns,
    needs=[
        _AN_IMPROVEMENT,
        Need(
            lambda focus: _outcome(focus).accepted,
            "No round has found a better policy, so there are no returns to compare.",
        ),
    ],
)
CHANGES: View = _ImprovementView(
    "changes",
    "Changed actions",
    "This shows the states at which the improved policy's action differs from the original's.",
    changes,
    needs=[
        _AN_IMPROVEMENT,
        Need(lambda focus: not _outcome(focus).keeps_the_original, "No action has been changed."),
        Need(lambda focus: not focus.snapshot.policy.missing, "This view needs the policy."),
    ],
)
