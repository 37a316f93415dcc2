"""Drives the window with the mouse, and makes the docs' animation of it.

python benchmarks/tour.py [docs]
"""

import io
import sys
from pathlib import Path

from driver import Window, close_window, rest, wait_for
from PIL import Image, ImageDraw
from PySide6.QtCore import QBuffer, QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QTabBar, QWidget

from jdrl_gui.plots.theme import LIGHT
from jdrl_gui.ui.cards.card import Card

sys.path.append(str(Path(__file__).parents[1]))
from tests.ui.legibility import is_busy
from tests.ui.user import place_of

_ARROW = (0, 0), (0, 19), (5, 15), (8, 22), (11, 21), (8, 14), (14, 14)


class Film:
    def __init__(self, window: Window) -> None:
        self.window, self.pointer = window, QPoint(760, 60)
        self.frames: list[tuple[Image.Image, int]] = []

    def picture(self) -> Image.Image:
        content = QBuffer()
        self.window.grab().save(content, "png")
        return Image.open(io.BytesIO(content.data().data())).convert("RGB")

    def shoot(self, milliseconds: int, settled: bool = True) -> None:
        for _ in range(2 * settled):
            rest(0.3)
            wait_for(lambda: not is_busy(self.window))
        image, at = self.picture(), self.pointer
        ImageDraw.Draw(image).polygon(
            [(at.x() + x, at.y() + y) for x, y in _ARROW], "black", "white"
        )
        self.frames.append((image, milliseconds))

    def move(self, widget: QWidget, point: QPoint | None = None) -> None:
        self.pointer = widget.mapTo(self.window, point or widget.rect().center())
        QTest.mouseMove(self.window.windowHandle(), self.pointer)

    def hover(self, card: Card, target: object) -> None:
        self.move(card.body, place_of(card, target))
        self.shoot(900)

    def click(self, widget: QWidget, point: QPoint | None = None) -> None:
        self.move(widget, point)
        self.shoot(450)
        QTest.mouseClick(self.window.windowHandle(), Qt.MouseButton.LeftButton, pos=self.pointer)

    def open(self, example: str) -> None:
        self.window.arranging.turn_to("explore")
        before = self.window.pointer.newest
        self.window.open(f"example:{example}", adopt=False)
        wait_for(lambda: self.window.pointer.newest is not before)
        self.shoot(1800)

    def save(self, path: Path) -> None:
        images = [each.quantize(255, Image.Quantize.FASTOCTREE) for each, _ in self.frames]
        times = [milliseconds for _, milliseconds in self.frames]
        images[0].save(path, save_all=True, append_images=images[1:], duration=times, loop=0)


def main(folder: Path) -> None:
    window = Window()
    window.set_theme(LIGHT)
    window.resize(1280, 760)
    window.show()
    film, views, commands = Film(window), window.views, window.commands
    film.open("windy-gridworld")
    for state in (3, 4, 8):
        film.hover(views.map, state)

    tabs = next(each for each in window.workspaces.findChildren(QTabBar) if each.isVisible())
    film.click(tabs, tabs.tabRect(1).center())
    film.shoot(700)
    rows = views.states.rows
    across = rows.columnViewportPosition(views.states.model.names.index("cvar"))
    film.click(rows.horizontalHeader(), QPoint(across + 30, 9))
    film.click(rows.viewport(), QPoint(90, 9))
    film.click(window.state_bar.see_why)
    wait_for(lambda: window.pointer.explainer.episodes)
    while window.pointer.explainer.playback.playing:
        film.shoot(450, settled=False)
        rest(0.55)
    film.shoot(2000)

    film.open("gusty-cartpole")
    for place in ((0.05, 0.8), (0.1, 1.2), (0.13, 1.6)):
        film.hover(views.map, place)
    film.click(commands.toolbar.widgetForAction(commands.workspaces.actions()[2]))
    film.shoot(3000)
    film.open("pong")
    film.save(folder / "window.gif")
    close_window(window)


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else "docs"))
