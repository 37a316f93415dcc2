"""Words fit their room, and say something in it."""

import re
from dataclasses import replace

import pytest

import jdrl_gui
from jdrl_gui.base.numbers import percent
from jdrl_gui.base.scene import Text
from jdrl_gui.laws.wording import with_interval
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import Canvas, text_width
from jdrl_gui.plots.views.registry import VIEWS


@pytest.fixture(scope="module")
def cliff():
    """Its 400,000 rollouts leave very narrow intervals."""
    return Focus.at(jdrl_gui.load("example:cliff")._snapshot)


def texts_of(plot):
    return [x for x in (*plot.body.items, *plot.body.backdrop) if isinstance(x, Text)]


def test_an_interval_is_left_out_only_if_its_ends_read_alike():
    assert with_interval(0.642, (0.641, 0.643), percent) == "64%"
    assert with_interval(0.644, (0.641, 0.647), percent) == "64% (64 to 65%)"
    assert with_interval(0.642, (0.641, 0.643)) == "0.6420 (0.6410 to 0.6430)"


@pytest.mark.parametrize("view", ["advice", "risk", "coupling", "surface"])
def test_no_view_has_an_interval_from_a_number_to_itself(cliff, view):
    [plot] = VIEWS[view].plots(cliff, Canvas(600, 300, detail=0.1))
    words = " ".join([*(x.text for x in texts_of(plot)), *(x.label for x in plot.keys)])
    assert re.findall(r"\((\S+)(?: to|,) \1%?\)", words) == []
    assert re.findall(r"\.\d{4}", words) == []


@pytest.mark.parametrize("width", [220, 330])
def test_advice_stays_whole_within_its_box(cliff, width):
    texts = texts_of(VIEWS["advice"].plots(cliff, Canvas(width, 200))[0])
    assert max(x.x + text_width(x.text, x.size) for x in texts) <= width
    assert [x.text for x in texts if "…" in x.text] == []


def test_a_third_of_a_page_holds_an_atari_actions_name(cliff):
    [plot] = VIEWS["correlation"].plots(
        replace(cliff, renamed={"UP": "DOWN+FIRE"}), Canvas(217, 170)
    )
    assert "DOWN+FIRE" in [x.text for x in texts_of(plot)]
