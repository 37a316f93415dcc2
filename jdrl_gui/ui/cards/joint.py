"""The joint density: a surface to drag around, or a contour map."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QAction

from jdrl_gui.analysis.deciding.paired_episodes import outcome_near
from jdrl_gui.analysis.deciding.traits import Region
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.labels import learned_label, truth_label
from jdrl_gui.plots.plot import Canvas, Plot
from jdrl_gui.plots.theme import Theme
from jdrl_gui.plots.views.registry import VIEWS
from jdrl_gui.plots.views.returns.joint import is_transposed
from jdrl_gui.ui.cards.card import Card
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.body import ZOOM_STEP
from jdrl_gui.ui.state.pointer import Pointer

Seen = Callable[[Focus], tuple[str, Focus] | None]

_DEGREES_PER_PIXEL = 0.45
_COARSE_PIXELS = 250
_SETTLES_MS, _SETTLES_WHEN_PLAYING_MS = 220, 700
_REACH_PIXELS = 7
_HINT = "Click an outcome to watch its episodes. Drag to rotate, or in 2D to select a region."


class JointCard(Card):
    """One of several on the same axes. `seen` gives its title and its focus, if it has one."""

    picked = Signal(object)
    """An outcome of the true distribution."""
    selected = Signal(object)
    """A region of it."""

    def __init__(self, pointer: Pointer, flat: QAction, title: str, seen: Seen) -> None:
        super().__init__("surface", _HINT, title)
        self._pointer, self._seen, self._title = pointer, seen, title
        self.body.takes_drags = True
        self.body.dragged.connect(self._rotate)
        self.body.clicked.connect(self._pick_outcome)
        self.body.boxed.connect(self._select)
        self.body.scrolled.connect(lambda notches: pointer.viewpoint.zoom(ZOOM_STEP**notches))
        self.body.double_clicked.connect(pointer.viewpoint.reset)
        if seen is not learned_law:  # which stands beside the true one, and follows its switch
            self.add_control(flat)
        flat.toggled.connect(self._set_flat)
        self._set_flat(flat.isChecked())
        self.make_twin = partial(JointCard, pointer, flat, title, seen)
        # While things move the surface is drawn coarsely, and at rest it is drawn again, smooth.
        self._moving = QTimer(self, singleShot=True)
        self._moving.timeout.connect(self.refresh)
        pointer.stirred.connect(self._put_off_smoothing)

    def suits(self, focus: Focus) -> bool:
        return super().suits(focus) and self._seen(focus) is not None

    def show_focus(self, focus: Focus, theme: Theme) -> None:
        if (found := self._seen(focus)) is None:
            return
        self._title, focus = found
        if self.focus and self.focus.framing != focus.framing:
            self.body.reset_zoom()
        animated = self._pointer.playback.playing and self._pointer.cursor.mode == "following"
        self._moving.start(_SETTLES_WHEN_PLAYING_MS if animated else _SETTLES_MS)
        super().show_focus(focus, theme)

    def display(self, plot: Plot) -> None:
        super().display(replace(plot, title=self._title or plot.title))

    def canvas(self) -> Canvas:
        coarse = min(_COARSE_PIXELS / min(self.body.width(), 1.2 * self.body.height()), 1.0)
        detail = coarse if self._moving.isActive() else max(2.0, self.devicePixelRatioF())
        return replace(super().canvas(), detail=detail * style.scale())

    def _put_off_smoothing(self) -> None:
        """Or a new state would wait behind a picture that it is about to replace."""
        if self._moving.isActive():
            self._moving.start()

    def _rotate(self, dx: float, dy: float) -> None:
        if self.view == "surface":
            self._pointer.viewpoint.rotate(_DEGREES_PER_PIXEL * dx, _DEGREES_PER_PIXEL * dy)

    def _pick_outcome(self, x: float, y: float) -> None:
        flat = self.view == "density"
        point = (x, y) if flat else self.pick(x, y)
        if (focus := self.focus) and focus.truth and self._shows_truth and point:
            low, high = focus.framing.returns
            point = (point[1], point[0]) if is_transposed(focus) else point
            if low <= min(point) and max(point) <= high:
                reach = _REACH_PIXELS * (high - low) / self.body.height()
                self.picked.emit(outcome_near(focus.truth, focus.pair, point, reach if flat else 0))

    def _select(self, x: float, y: float, other_x: float, other_y: float) -> None:
        if self.focus and self._shows_truth:
            low, high = self.focus.framing.returns
            ends = (*sorted((x, other_x)), *sorted((y, other_y)))
            ends = (*ends[2:], *ends[:2]) if is_transposed(self.focus) else ends
            decimals = 3 - math.floor(math.log10(high - low))
            self.selected.emit(Region(*(round(each, decimals) for each in ends)))

    @property
    def _shows_truth(self) -> bool:
        focus = self.focus
        return bool(focus and focus.law is focus.truth and not VIEWS[self.view].unmet_need(focus))

    def _set_flat(self, flat: bool) -> None:
        self.view, self.body.boxing = "density" if flat else "surface", flat
        self.refresh()


def own_law(focus: Focus) -> tuple[str, Focus]:
    return "", focus


def learned_law(focus: Focus) -> tuple[str, Focus] | None:
    title = learned_label(focus)[0].upper() + learned_label(focus)[1:]
    alone = replace(focus, showing="learned")
    return None if focus.snapshot.is_evaluation or focus.is_rebranched else (title, alone)


def true_law(focus: Focus) -> tuple[str, Focus]:
    title = "Exact or Monte Carlo" if focus.truth is None else truth_label(focus)
    title = "Monte Carlo estimate" if title == "Monte Carlo" else title[0].upper() + title[1:]
    return title, replace(focus, showing="true")
