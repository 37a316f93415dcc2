"""Sliders for the settings that ask for one. Moving one runs the study again."""

import math
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QGridLayout, QLabel

from jdrl_gui.base.options import Options
from jdrl_gui.plots.focus import Focus
from jdrl_gui.runs.setup import Setup
from jdrl_gui.ui.cards.card import Content
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.controls import (
    Slider,
)

# A logarithmic slider runs from 1e-4 to 1, in twentieths of a decade.
_DECADES, _NOTCHES = 4, 20


class Tuning(Content):
    changed = Signal(dict)

    def __init__(self) -> None:
        super().__init__("estimates", "Moving a slider runs the study again.", "Settings")
        self.sliders: dict[str, Slider] = {}
        self._labels: dict[str, QLabel] = {}
        self._options = Options
        self._setup: Setup | None = None
        self._pending: dict[str, float] = {}
        self._grid = QGridLayout()
        self.column.addLayout(self._grid)
        self.column.addStretch()
        self._grid.setContentsMargins(2, 0, 2, 2)
        self._grid.setVerticalSpacing(1)

    def suits(self, focus: Focus) -> bool:
        setup = focus.snapshot.setup
        return bool(
            focus.snapshot.model.study and setup.simulator.table and setup.kind.settings.sliders()
        )

    def redraw(self, focus: Focus) -> None:
        if (setup := focus.snapshot.setup) is self._setup:
            return
        self._setup = setup
        self._pending.clear()
        if setup.kind.settings is not self._options:
            self._rebuild(setup.kind.settings)
        for name, slider in self.sliders.items():
            if not slider.isSliderDown():
                self._show(name, setup.settings.settings[name])

    def choose(self, values: dict[str, float]) -> None:
        """Changes add up until the run that has them is on screen."""
        for name, value in values.items():
            if name in self.sliders:
                self._show(name, value)
        self._pending = (self._pending if self.focus else {}) | values
        self.changed.emit(dict(self._pending))

    def _rebuild(self, options: type[Options]) -> None:
        for widget in (*self.sliders.values(), *self._labels.values()):
            widget.hide()
            widget.deleteLater()
        self._options, self.sliders, self._labels = options, {}, {}
        for line, name in enumerate(sorted(options.sliders(), key=self._is_log)):
            low, high = (-_DECADES * _NOTCHES, 0) if self._is_log(name) else (0, _NOTCHES)
            tip = options.fields()[name].description or ""
            slider = self.sliders[name] = Slider(low, high, 2, tip)
            slider.valueChanged.connect(partial(self._slide, name))
            label = self._labels[name] = style.plain_label()
            style.sized(label.setMinimumWidth, 76)
            self._grid.addWidget(label, line, 0)
            self._grid.addWidget(slider, line, 1)

    def _is_log(self, name: str) -> bool:
        return self._options.sliders()[name].log

    def _show(self, name: str, value: float) -> None:
        self._labels[name].setText(f"{self._options.fields()[name].title or name} = {value:g}")
        share = math.log10(value) if self._is_log(name) else value
        self.sliders[name].show_value(round(_NOTCHES * share))

    def _slide(self, name: str, notch: int) -> None:
        share = notch / _NOTCHES
        self.choose({name: float(f"{10**share:.2g}") if self._is_log(name) else share})
