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
from PySide6.QtWidgets import QWidget

from jdrl_gui.plots.theme import LIGHT
from jdrl_gui.ui.cards.card import Card

sys.path.append(str(Path(__file__).parents[1]))
from tests.ui.legibility import is_busy
from tests.ui.user import place_of

_ARROW = (0, 0), (0, 19), (5, 15), (8, 22), (11, 21), (8, 14), (14, 14)
_FILMED_STEPS = 0, *(round(10_000 * 1.33**n) for n in range(13))


class Film:
    def __init__(self, window: Window) -> None:
        self.window, self.pointer = window, QPoint(900, 30)
        self.frames: list[tuple[Image.Image, int]] = []

    def picture(self) -> Image.Image:
        content = QBuffer()
        self.window.grab().save(content, "png")
        return Image.open(io.BytesIO(content.data().data())).convert("RGB")

    def shoot(self, milliseconds: int, settled: bool = True) -> None:
        for _ in range(2 * settled):
            rest(0.3)
            wait_for(lambda: not is_busy(self.window))
        self.window.status.news.setText("")  # which would name a temporary folder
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
        self.shoot(1300)

    def click(self, widget: QWidget, pause: int = 500) -> None:
        self.move(widget)
        self.shoot(pause)
        QTest.mouseClick(self.window.windowHandle(), Qt.MouseButton.LeftButton, pos=self.pointer)

    def save(self, path: Path) -> None:
        """The frames share one palette, so that each stores only the pixels that changed."""
        width, height = self.frames[0][0].size
        sheet = Image.new("RGB", (width, height * len(self.frames)))
        for number, (image, _) in enumerate(self.frames):
            sheet.paste(image, (0, number * height))
        palette = sheet.quantize(255, Image.Quantize.FASTOCTREE)
        images = [x.quantize(palette=palette, dither=Image.Dither.NONE) for x, _ in self.frames]
        times = [milliseconds for _, milliseconds in self.frames]
        images[0].save(path, save_all=True, append_images=images[1:], duration=times, loop=0)


def watch_it_learn(film: Film) -> None:
    """Frames are taken by training step, and not by the clock."""
    window = film.window
    film.click(window.start_screen.watch)
    wait_for(lambda: window.pointer.focus and not window.workspaces.pending)
    for step in _FILMED_STEPS:
        wait_for(lambda step=step: window.pointer.focus.snapshot.step >= step)
        film.shoot(450, settled=False)
    wait_for(lambda: window.session.trainer is None)


def point_at_states(film: Film) -> None:
    commands = film.window.commands
    film.click(commands.toolbar.widgetForAction(commands.workspaces.actions()[0]))
    film.shoot(1200)
    for place in ((0.0, 0.3), (0.05, 0.9), (0.1, 1.2), (-0.08, -1.1)):
        film.hover(film.window.views.map, place)


def find_a_mistake(film: Film) -> None:
    window, commands = film.window, film.window.commands
    film.click(commands.toolbar.widgetForAction(commands.start_screen))
    rest(0.2)
    film.click(
        next(x for x in window.start_screen.gallery.thumbnails if x.name == "shortcut"), 1400
    )
    wait_for(lambda: window.pointer.review and window.pointer.review.mistake)
    film.shoot(2500)
    wait_for(commands.play_fix.isEnabled)
    film.move(window.views.replay.body, QPoint(4, 4))
    commands.play_fix.trigger()
    while window.pointer.replayer.playback.playing:
        film.shoot(450, settled=False)
        rest(0.4)
    film.shoot(3000)


def main(folder: Path) -> None:
    window = Window()
    window.set_theme(LIGHT)
    window.resize(1280, 720)
    window.show()
    window.paging.show_start()
    film = Film(window)
    film.shoot(1500)
    for scene in (watch_it_learn, point_at_states, find_a_mistake):
        scene(film)
    film.save(folder / "window.gif")
    close_window(window)


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else "docs"))
