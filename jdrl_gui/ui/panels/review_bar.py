"""The review's settings, the button that starts and stops it, and its progress."""

from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from jdrl_gui.analysis.reviewing.records import ReviewSettings
from jdrl_gui.analysis.reviewing.review import Review
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.numbers import typed_number
from jdrl_gui.ui.commands import Commands
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.controls import Entry, row, tool_button
from jdrl_gui.ui.painting.lines import TextLine

_FIELDS = {
    "episodes": ("Episodes", "The number of episodes to play and list."),
    "fail_below": (
        "Fail below",
        "A return below this is a failure. Leave it empty to use the environment's own rule.",
    ),
    "gamma": ("γ", "The discount for the gains. Leave it empty to use 1, if the episodes end."),
    "seed": ("Seed", "Another random seed gives other episodes."),
    "reviewed": ("Search", "The number of worst episodes to search for mistakes."),
    "effort": (
        "Effort",
        "This multiplies the number of steps that searching one episode may take.",
    ),
}
_WHOLE = "episodes", "seed", "reviewed"


class ReviewBar(QWidget):
    edited = Signal()
    entered = Signal()

    def __init__(self, commands: Commands) -> None:
        super().__init__()
        self.start, self.progress = tool_button(commands.review), TextLine(12, 10, quiet=True)
        self.start.setObjectName("primary")
        self.fields = {
            name: Entry(tip, 58 if name == "episodes" else 44) for name, (_, tip) in _FIELDS.items()
        }
        layout, usual = (
            row(self.start, margins=(3, 0, 0, 0), spacing=4),
            ReviewSettings.model_validate({}),
        )
        for name, field in self.fields.items():
            field.setAccessibleName(_FIELDS[name][0])
            field.setPlaceholderText(
                "auto" if (value := getattr(usual, name, None)) is None else f"{value:g}"
            )
            field.textChanged.connect(self.edited)
            field.returnPressed.connect(self.entered)
            layout.addSpacing(2)
            layout.addWidget(style.plain_label(_FIELDS[name][0], "quiet", pixels=12))
            layout.addWidget(field)
        layout.addSpacing(6)
        layout.addWidget(self.progress, 1)
        self.report = tool_button(commands.export_report, framed=True)
        self.improve = tool_button(commands.improve, framed=True)
        layout.addWidget(self.report)
        layout.addWidget(self.improve)
        self.setLayout(layout)

    def focusNextPrevChild(self, forwards: bool) -> bool:
        """Tab goes round the boxes, which take the keyboard in no other way but a click."""
        fields = list(self.fields.values())
        for place in (n for n, each in enumerate(fields) if each.hasFocus()):
            fields[(place + (1 if forwards else -1)) % len(fields)].edit()
            return True
        return super().focusNextPrevChild(forwards)

    def settings(self) -> dict[str, Any]:
        """As `Review.begin` takes them, with None for an empty box. It raises for a bad one."""
        return {name: self._read(name) for name in self.fields}

    def show_settings(self, review: Review) -> None:
        values = review.settings.model_dump() | {"gamma": review.snapshot.setup.settings.gamma}
        for name, field in self.fields.items():
            field.setText("" if values[name] is None else str(values[name]).removesuffix(".0"))
            field.setCursorPosition(0)

    def clear(self) -> None:
        """A threshold or a discount is seldom right for another run."""
        for field in self.fields.values():
            field.clear()

    def set_editable(self, editable: bool) -> None:
        for field in self.fields.values():
            field.setEnabled(editable)

    def _read(self, name: str) -> float | None:
        text = self.fields[name].text().strip()
        try:
            if name in _WHOLE:
                return int(text.replace(",", "")) if text else None
            return typed_number(text) if text else None
        except ValueError:
            kind = "a whole number" if name in _WHOLE else "a number"
            raise JdrlError(f"{_FIELDS[name][0]} must be {kind}, and '{text}' is not.") from None
