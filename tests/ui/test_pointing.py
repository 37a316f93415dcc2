import pytest
from numpy.testing import assert_allclose
from PySide6.QtCore import QPoint, Qt

from jdrl_gui.plots.plot import Chart


def test_hover_previews_a_click_pins_and_escape_follows(launch, gridworld):
    user = launch()
    user.pick_pair("RIGHT", "LEFT")
    user.wait_for_truth()  # which loads the compiled code that a preview needs
    user.hover(user.views.map, 0)
    axes = user.focus.framing
    user.hover(user.views.map, 5)
    assert (user.window.state_bar.entry.text(), user.window.state_bar.mode.text()) == (
        "5",
        "preview",
    )
    assert f"{gridworld.law(5).correlation[0, 1]:.3f}" in user.views.joint.caption.note
    assert user.focus.framing == axes
    user.move(user.window.sidebar)
    assert user.focus.state == 6
    user.pin(user.views.map, 4)
    user.hover(user.views.map, 8)
    user.move(user.window.sidebar)
    assert user.focus.state == 4
    user.key(Qt.Key.Key_Escape)
    assert user.focus.state == 6


def test_a_terminal_state_says_so(launch):
    user = launch()
    user.hover(user.views.map, 2)
    assert "Terminal state" in user.views.joint.caption.note
    assert "undefined" in user.views.correlation.caption.note


def test_a_cell_of_the_heatmap_picks_the_pair(launch):
    user = launch()
    user.pin(user.views.correlation, (2, 1))
    user.wait_for_truth()
    assert user.views.joint.caption.note.endswith("0.866.")
    assert user.headline == "At the start, UP always beats LEFT. This is exact."


def test_the_surface_rotates_zooms_and_flattens(launch):
    user = launch()
    joint, first = user.views.joint, user.focus
    user.drag(joint.body, QPoint(100, 100), QPoint(200, 120))
    assert user.focus.camera == pytest.approx((first.camera[0] + 45, first.camera[1] + 9))
    user.scroll(joint.body, 2)
    (low, high), (old_low, old_high) = user.focus.framing.returns, first.framing.returns
    assert high - low == pytest.approx((old_high - old_low) / 1.44)
    user.key(Qt.Key.Key_C)
    assert isinstance(joint.plot.body, Chart)
    # The axes have a little more room, for the marginals.
    assert joint.plot.body.x.limits == pytest.approx((low, high), abs=0.13 * (high - low))


def test_a_typed_state_is_pinned_and_a_bad_one_is_explained(launch):
    user = launch("example:cartpole")
    entry = user.window.state_bar.entry
    user.type(entry, "0.5, 0, -0.1, 0")
    assert user.focus.state.tolist() == [0.5, 0, -0.1, 0]
    user.type(entry, "1, 2")
    assert "has length 2" in user.banner
    assert user.focus.state[0] == 0.5
    user.type(entry, "@10")
    user.key(Qt.Key.Key_Right)
    assert (user.focus.episode_index, user.banner) == (11, "")


def test_the_map_shows_any_two_dimensions(launch):
    user = launch("example:cartpole")
    user.choose(user.views.map.dimensions[0], "cart position")
    user.choose(user.views.map.dimensions[1], "cart velocity")
    user.hover(user.views.map, (1.5, -2))
    assert_allclose(user.focus.state, [1.5, -2, 0, 0], atol=0.06)


def test_the_window_fits_a_small_screen(launch):
    user = launch("example:cartpole")
    user.window.resize(1280, 720)
    user.settle()
    assert user.window.size().toTuple() == (1280, 720)
