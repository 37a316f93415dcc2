"""Which action is on which axis, and how the surface's box is labelled and fitted."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import jdrl_gui
from jdrl_gui.base.scene import Shape, Text
from jdrl_gui.plots.choices import Camera
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import Axis, Canvas, axis_marks
from jdrl_gui.plots.views.registry import VIEWS
from jdrl_gui.plots.views.returns.surface_box import Axes, fitted_box

LABELS = "return of LEFT", "return of RIGHT", "density"
HEIGHTS = (0.0, "0"), (0.5, "0.5"), (1.0, "1")
THIRD_OF_TWO_COLUMNS = Canvas(217, 179, label_text=11.1, tick_text=10.4)


def test_the_axes_stay_put_while_the_played_action_changes():
    snapshot, pairs = jdrl_gui.load("example:gusty-cartpole")._snapshot, set()
    for step in range(8):
        focus = Focus.at(snapshot, f"@{step}")
        pairs.add(focus.pair)
        fixed = replace(focus, pair=(0, 1), pair_follows=False)
        surface, flat, expected = (
            VIEWS[view].plots(each, Canvas(200, 160, detail=0.2))[0].body
            for view, each in (("surface", focus), ("density", focus), ("density", fixed))
        )
        assert surface.axis_labels[:2] == (flat.x.label, flat.y.label) == LABELS[:2]
        assert_allclose(flat.image, expected.image)
    assert pairs == {(0, 1), (1, 0)}


def test_a_pair_that_was_chosen_keeps_its_order(gridworld):
    focus = Focus.at(gridworld._snapshot, actions=("UP", "RIGHT"))
    [plot] = VIEWS["density"].plots(focus, Canvas(200, 160))
    assert plot.body.x.label == "return of UP"


def some_limits(count):
    rng = np.random.default_rng(0)
    spans = 10 ** rng.uniform(-0.5, 2.5, count)
    lows = spans * rng.uniform(-1.5, 1, count)
    return list(zip(lows.tolist(), (lows + spans).tolist(), strict=True))


def test_each_edge_of_a_small_surface_has_its_whole_label_and_three_ticks():
    for limits in some_limits(60):
        _, items = fitted_box(Camera(), Axes(limits, (0, 1), LABELS, HEIGHTS), THIRD_OF_TWO_COLUMNS)
        texts = [each for each in items if isinstance(each, Text)]
        assert [each.text for each in texts if each.angle] == list(LABELS)
        first, second, _ = (index for index, each in enumerate(texts) if each.angle)
        assert min(first, second - first - 1) >= 3, limits


@pytest.mark.parametrize("size", [(217, 179), (323, 240), (683, 420)])
@pytest.mark.parametrize("camera", [Camera(), Camera(130, 35), Camera(-10, 20)])
def test_on_paper_the_surface_fills_its_canvas(size, camera):
    canvas = replace(THIRD_OF_TWO_COLUMNS, width=size[0], height=size[1])
    _, items = fitted_box(camera, Axes((0, 25), (0, 1), LABELS, HEIGHTS), canvas)
    points = np.vstack([x.points if isinstance(x, Shape) else [[x.x, x.y]] for x in items])
    low, high = np.nanmin(points, 0), np.nanmax(points, 0)
    assert (low >= 0).all()
    assert (high <= size).all()
    assert (np.sort((high - low) / size) > (0.75, 0.85)).all()  # of text, only the middles count


@pytest.mark.parametrize("kind", ["linear", "log", "whole"])
def test_a_chart_can_always_have_three_ticks(kind):
    for low, high in some_limits(200):
        limits = {"linear": (low, high), "whole": (0, 2 + 100 * (high - low))}.get(
            kind, (abs(low), abs(low) + (high - low) ** 2)
        )
        marks = axis_marks(Axis("", limits, kind == "log", kind == "whole"), 2, 3)
        values = [10**at if kind == "log" else at for at, _ in marks]
        assert 3 <= len({text for _, text in marks}) == len(marks) <= 8, limits
        assert limits[0] <= min(values) < max(values) <= limits[1]
