import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtWidgets import QAbstractButton, QComboBox, QLabel, QLineEdit

from jdrl_gui.ui.commands import WORKSPACES
from jdrl_gui.ui.painting import strokes, style
from tests.ui.legibility import faults, is_busy


def at_size(user, *size):
    user.window.resize(*size)
    user.wait(lambda: not is_busy(user.window))
    assert user.window.size().toTuple() == size


def text_heights(window):
    kinds = QAbstractButton, QComboBox, QLabel, QLineEdit
    found = (x for kind in kinds for x in window.findChildren(kind) if x.isVisible())
    return {each: each.fontMetrics().height() for each in found}


def thickness_of_a_line(theme):
    image = QImage(100, 20, QImage.Format.Format_RGB32)
    image.fill(Qt.GlobalColor.white)
    with QPainter(image) as painter:
        strokes.stroke(painter, theme, np.c_[np.arange(100.0), np.full(100, 10.0)], "#000000", 2)
    return sum(image.pixelColor(50, y).value() < 128 for y in range(20))


@pytest.mark.parametrize("example", ["windy-gridworld", "tamar-chain", "shortcut"])
def test_nothing_is_clipped(launch, example):
    user = launch(f"example:{example}")
    user.key(Qt.Key.Key_F12)
    for size in ((1920, 1080), (1280, 720)):
        for workspace in ["review"] if example == "shortcut" else WORKSPACES:
            user.window.arranging.turn_to(workspace)
            at_size(user, *size)
            assert faults(user.window) == []


def test_text_and_lines_grow_and_all_is_as_before_afterwards(launch):
    user = launch()
    window, marginals = user.window, user.views.marginals
    at_size(user, 1920, 1080)
    heights, views = text_heights(window), user.on_screen
    caption, sidebar = marginals.caption.height(), window.sidebar.size()
    user.key(Qt.Key.Key_F12)
    at_size(user, 1920, 1080)
    grown = text_heights(window)
    assert min(grown[each] / heights[each] for each in grown.keys() & heights.keys()) > 1.8
    assert marginals.caption.height() > 1.8 * caption
    assert marginals.canvas().width == pytest.approx(marginals.body.width() / 2.1, abs=1)
    assert thickness_of_a_line(window.theme) >= 4
    user.pin(user.views.map, 7)
    assert user.focus.state == 7
    user.key(Qt.Key.Key_F12)
    user.wait(lambda: not is_busy(window))
    assert window.size().toTuple() == (1920, 1080)
    after = text_heights(window)
    assert all(after[each] == heights[each] for each in after.keys() & heights.keys())
    assert (user.on_screen, window.sidebar.size(), style.scale()) == (views, sidebar, 1)
