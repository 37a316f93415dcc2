"""The value of every state: a finite environment's board, or a plane through a continuous one."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from jdrl_gui.analysis.survey import PLANE_CELLS, MapSurvey
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.numbers import number
from jdrl_gui.laws.wording import with_interval
from jdrl_gui.plots.choices import MapSlice
from jdrl_gui.plots.colouring import Colouring, pixels_of
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import (
    Axis,
    Canvas,
    Chart,
    ColourScale,
    Key,
    Line,
    Markers,
    Plot,
    Table,
    on_axis,
)
from jdrl_gui.plots.theme import Theme
from jdrl_gui.plots.view import Need, View
from jdrl_gui.plots.views.states.board import board
from jdrl_gui.plots.views.states.visited import sampling_note, visited_map
from jdrl_gui.runs.snapshot import Snapshot

_CELLS = 48
_PATH_COLOUR = "#14181f@0.55"


def state_map(focus: Focus, canvas: Canvas) -> Plot:
    if surveyed := focus.value(MapSurvey(focus.snapshot, focus.map_slice)):  # a compared run's
        focus = replace(focus, snapshot=surveyed)
    plot = _own_map(focus, canvas)
    if focus.showing != "learned" and focus.snapshot.source == "learned":
        return replace(plot, note=f"The map shows learned values. {plot.note}".strip())
    return plot


def _own_map(focus: Focus, canvas: Canvas) -> Plot:
    snapshot, plane, space = focus.snapshot, focus.map_slice, focus.snapshot.simulator.space
    if snapshot.simulator.listing:
        return visited_map(focus, canvas)
    if plane is None:
        return board(focus, canvas, with_values=True)
    states, values, scale, image = _coloured(snapshot, plane, focus.colouring, canvas.theme)
    across, up = plane.axes
    x, y = (
        Axis(each.label, (each.low, each.high))
        for each in (space.dimensions[across], space.dimensions[up])
    )
    chart = Chart(
        x,
        y,
        [_path(snapshot, plane.axes)],
        [Markers(focus.state[[across]], focus.state[[up]], "accent", 11, "paper")],
        image,
    )
    held = [
        f"{each.name} {number(plane.through[index], 2)}"
        for index, each in enumerate(space.dimensions)
        if index not in plane.axes
    ]
    notes = [f"This slice is at {', '.join(held)}."] if held else []
    if held and not canvas.live:  # the caption has the state's variables
        is_same = np.delete(np.equal(plane.through, focus.state), plane.axes).all()
        notes = ["The other variables are the state's."] if is_same else notes
    path = "episodes" if snapshot.model.study else "episode"
    keys = [Key(path, _PATH_COLOUR), Key("chosen state", "accent", "dot")]
    labels = [each.label for each in space.dimensions]

    def readout(at: float, height: float) -> str:
        column, row = (
            min(max(int(len(image) * (place - low) / (high - low)), 0), len(image) - 1)
            for place, (low, high) in ((at, x.limits), (height, y.limits))
        )
        cell = row * len(image) + column
        places = f"{x.label}  {on_axis(at, x)}\n{y.label}  {on_axis(height, y)}"
        ends = focus.colouring.interval(snapshot, states[cell])
        value = with_interval(values[cell], ends, lambda each: number(each, 2))
        return f"{places}\n{scale.label or focus.colour}  about {value}"

    return Plot(
        VIEW.title,
        chart,
        lambda: Table.of(
            [
                *zip(labels, states.T, strict=True),
                *focus.colouring.columns(snapshot, states, values),
            ]
        ),
        " ".join(notes + sampling_note(snapshot)),
        () if canvas.live else keys,
        scale=scale,
        readout=readout,
    )


@lru_cache(maxsize=2)
def _path(snapshot: Snapshot, axes: tuple[int, int]) -> Line:
    study = snapshot.model.study
    path = study.paths if study else snapshot.episode.states
    return Line(path[:, axes[0]], path[:, axes[1]], _PATH_COLOUR, 1.0)


@lru_cache(maxsize=2)
def _coloured(
    snapshot: Snapshot, plane: MapSlice, colouring: Colouring, theme: Theme
) -> tuple[Array, Array, ColourScale, Array]:
    cells = PLANE_CELLS if snapshot.is_evaluation else _CELLS
    states = plane.grid(snapshot.simulator.space, cells)
    values = colouring.values(snapshot, states)
    scale = colouring.scale(snapshot, values, theme.height, theme)
    return states, values, scale, pixels_of(values, scale, theme).reshape(cells, cells, 4)


@lru_cache(maxsize=2)
def _extremes(snapshot: Snapshot, plane: MapSlice | None, colouring: Colouring) -> list[float]:
    env = snapshot.simulator
    if env.listing:
        states = env.listing.states()
    elif plane:
        states = plane.grid(env.space, PLANE_CELLS if snapshot.is_evaluation else _CELLS)
    else:
        states = snapshot.problem.table.base.reachable_states
    values = colouring.values(snapshot, states)
    known = values[np.isfinite(values)]
    return [float(known.min()), float(known.max())] if known.size else []


class _MapView(View):
    def sides(self, focus: Focus) -> list[tuple[str, Focus]]:
        """They share one colour scale."""
        sides, plane, ends = super().sides(focus), focus.map_slice, list[float]()
        for each in (each for _, each in sides if not self.unmet_need(each)):
            snapshot = focus.value(MapSurvey(each.snapshot, plane)) or each.snapshot
            ends += _extremes(snapshot, plane, each.colouring)
        limits = (min(ends), max(ends)) if ends else None
        return [(name, replace(each, shared_limits=limits)) for name, each in sides]

    def compared_query(self, focus: Focus) -> MapSurvey | None:
        other = focus.comparison and focus.comparison.snapshot
        if other and (other.is_evaluation or other.simulator.listing) and not other.policy.missing:
            return MapSurvey(other, focus.map_slice)
        return None

    def maps_a_plane(self, focus: Focus) -> bool:
        return True

    def prepared(self, focus: Focus, animated: bool = False) -> Focus:
        snapshot, plane = focus.snapshot, focus.map_slice
        if snapshot.simulator.table and focus.colour not in ("correlation", "upset"):
            return focus
        return replace(focus, snapshot=focus.service.answer(MapSurvey(snapshot, plane)))


VIEW: View = _MapView(
    "map",
    "State map",
    "Every point is a state. Colour it by value, standard deviation, the pair's correlation, or "
    "P(beaten), the probability that another action earns more than the greedy one. Point at a "
    "sampled state for its 95% interval.",
    state_map,
    needs=[
        Need(
            lambda focus: focus.snapshot.simulator.has_map,
            "This environment has no map: its states can be reached only by playing it.",
            lasting=True,
        ),
        Need(lambda focus: not focus.snapshot.policy.missing, "The map needs the policy."),
        Need(
            lambda focus: (
                not (listing := focus.snapshot.simulator.listing) or listing.found is not None
            ),
            "Exploring the environment…",
        ),
    ],
)
