"""The Export dialog's fields, and what they remember from one figure to the next."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QWidget,
)

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.figures.export import SIZES
from jdrl_gui.figures.look import FONT_SIZES, Look
from jdrl_gui.plots.findings import finding
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.theme import PALETTES
from jdrl_gui.plots.views.panel import distinct
from jdrl_gui.plots.views.registry import VIEWS
from jdrl_gui.runs.storage.locations import expanded
from jdrl_gui.ui.dialogs import prompts
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.controls import row
from jdrl_gui.ui.painting.lines import tip

_CHECKED, _NAME = Qt.CheckState.Checked, Qt.ItemDataRole.UserRole
_MOTIONS = {
    "": "A still figure",
    "episode": "The episode, as a GIF",
    "training": "Training, as a GIF",
}
_CAPTIONS = {
    "default": "Default",
    "own": "My own",
    "assumptions": "Only assumptions",
    "none": "None",
}
_SHIPPED_FONTS = "DejaVu Sans", "DejaVu Serif", "STIXGeneral"
_KEY, _MOST_REMEMBERED = "export", 100


class ExportChoices(QObject):
    """The look is remembered for every figure, but words only for what they were written about."""

    chosen = Signal()
    typed = Signal()

    def __init__(
        self, focus: Focus, view: str, is_usual: bool, has_history: bool, parent: QWidget
    ) -> None:
        """`is_usual` if the user did not ask for that view by name."""
        super().__init__(parent)
        self._focus, self._asked, self._is_usual = focus, view, is_usual
        whose = f"{focus.run_labels[0]}: " if focus.rival else ""
        self._finding = whose + finding(focus).removesuffix(".")
        self.views, self._ticked = QListWidget(), self._parts(view.split(","))
        self.titled, self.title = QCheckBox("&Title"), QLineEdit(self._finding)
        self.captioned, self.caption = _choice(_CAPTIONS), QLineEdit()
        self.labels = QLineEdit(placeholderText=f"{focus.actions[0]}=new name, …")
        self.axis_labels = [QLineEdit(placeholderText=name) for name in "xyz"]
        self.math = QCheckBox("Draw $…$ in my text as mathemat&ics")
        self.size, self.palette = _choice(SIZES), _choice({name: name for name in PALETTES})
        self.motion = _choice({x: y for x, y in _MOTIONS.items() if has_history or x != "training"})
        self.font, self.font_size = QComboBox(editable=True), QDoubleSpinBox(decimals=1)
        self.style = QLineEdit(placeholderText="none", clearButtonEnabled=True)
        self.browse = QPushButton("…", autoDefault=False)
        self.reminder = style.plain_label(role="quiet", pixels=11)
        self._set_up()
        self._recall()
        self._list_views()

        self.views.itemChanged.connect(self._tick)
        self.title.textEdited.connect(lambda text: self.titled.setChecked(bool(text)))
        self.caption.textEdited.connect(
            lambda x: _select(self.captioned, "own" if x else "default")
        )
        self.browse.clicked.connect(lambda: prompts.ask_to_open(parent, "a style", self._use_style))
        for line in (self.title, self.caption, self.labels, *self.axis_labels, self.style):
            line.textEdited.connect(self.typed)
        self.font.editTextChanged.connect(self.typed)
        self.font_size.valueChanged.connect(self.typed)
        for choice in (self.size, self.palette, self.captioned, self.motion):
            choice.activated.connect(self.chosen)
        for switch in (self.titled, self.math):
            switch.toggled.connect(self.chosen)
        for signal in (self.typed, self.chosen):
            signal.connect(self._remember)

    def words_form(self) -> QFormLayout:
        form = QFormLayout()
        form.addRow(self.titled, self.title)
        form.addRow("Caption", row(self.captioned, (self.caption, 1)))
        form.addRow("Axis labels", row(*self.axis_labels))
        form.addRow("&Rename", self.labels)
        form.addRow("", row(self.math, (self.reminder, 1)))
        return form

    def look_form(self) -> QFormLayout:
        form = QFormLayout()
        form.addRow("Si&ze", self.size)
        form.addRow("&Font", self.font)
        form.addRow("F&ont size", self.font_size)
        form.addRow("Style file", row((self.style, 1), self.browse))
        form.addRow("Pal&ette", self.palette)
        form.addRow("For&mat", self.motion)
        return form

    @property
    def view(self) -> str:
        """As `--view` takes it."""
        is_as_asked = self._ticked == self._parts(self._asked.split(","))
        return self._asked if is_as_asked else ",".join(self._ticked)

    def look(self) -> Look:
        if not self._ticked:
            raise JdrlError("Tick at least one panel.")
        captioned, size = self.captioned.currentData(), self.font_size.value()
        return Look.of(
            self.title.text() if self.titled.isChecked() else "",
            captioned != "assumptions",
            self.labels.text(),
            self.palette.currentData(),
            caption={"own": self.caption.text(), "none": ""}.get(captioned),
            axis_labels=[each.text() or None for each in self.axis_labels],
            math=self.math.isChecked(),
            font=_from_anywhere(self.font.currentText()),
            font_size=size if size >= FONT_SIZES[0] else None,
            style=_from_anywhere(self.style.text()),
        )

    def _set_up(self) -> None:
        self.browse.setFixedWidth(34)
        self.views.setToolTip("Tick several views to get lettered panels, in the order ticked")
        self.labels.setToolTip(
            "Type OLD=NEW to rename an action, a title, an axis or a legend entry"
        )
        self.style.setToolTip("Give a matplotlib style file, or a built-in style such as ggplot")
        for each in self.axis_labels:
            each.setToolTip("Type a label for every panel, or (a) TEXT; (b) TEXT for single panels")
        self.font.addItems(["", *dict.fromkeys([*_SHIPPED_FONTS, *QFontDatabase.families()])])
        self.font.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.font.setMinimumContentsLength(8)
        self.font.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.font.setLineEdit(QLineEdit(placeholderText="default"))
        self.font_size.setRange(FONT_SIZES[0] - 1, FONT_SIZES[1])  # the lowest is for the default
        self.font_size.setSpecialValueText("default")
        self.font_size.setSuffix(" pt")
        self.font_size.setToolTip(
            "This is the size of the axis labels, usually 8 pt. Other text follows"
        )
        self.reminder.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)

    def _parts(self, names: list[str]) -> list[str]:
        return [each.name for each in distinct([VIEWS[name] for name in names], self._focus)]

    def _list_views(self) -> None:
        """A view that is made of others is offered as those, so that none is drawn twice."""
        suitable = (x for x in VIEWS if VIEWS[x].suits(self._focus) and self._parts([x]) == [x])
        for name in dict.fromkeys([*self._ticked, *suitable]):
            item = QListWidgetItem(f"{VIEWS[name].title}  ({name})", self.views)
            item.setData(_NAME, name)
            item.setToolTip(tip(VIEWS[name].help))
            item.setCheckState(_CHECKED if name in self._ticked else Qt.CheckState.Unchecked)

    def _tick(self, item: QListWidgetItem) -> None:
        self._ticked = [each for each in self._ticked if each != item.data(_NAME)]
        if item.checkState() == _CHECKED:
            self._ticked.append(item.data(_NAME))
        self.chosen.emit()

    def _use_style(self, path: Path) -> None:
        self.style.setText(str(path))
        self.chosen.emit()

    def _subjects(self) -> dict[str, str]:
        """What each kind of words is about."""
        focus, setup = self._focus, self._focus.snapshot.setup
        runs = [setup, focus.comparison.snapshot.setup] if focus.comparison else [setup]
        parts = (
            x
            for run in runs
            for x in (run.settings.model_dump_json().encode(), *run.inputs.values())
        )
        return {
            "run": f"run {hashlib.sha256(b''.join(parts)).hexdigest()}",
            "figure": f"figure {setup.settings.env} {','.join(self._ticked)}",
        }

    def _remember(self) -> None:
        own_title, captioned = self.title.text() != self._finding, self.captioned.currentData()
        subjects, known = self._subjects(), _remembered()
        chosen: dict[str, dict[str, Any]] = {
            "look": {
                "size": self.size.currentData(),
                "palette": self.palette.currentData(),
                "motion": self.motion.currentData(),
                "font": self.font.currentText(),
                "font size": self.font_size.value(),
                "style": _from_anywhere(self.style.text()),
                "math": self.math.isChecked(),
                "titled": self.titled.isChecked() and not own_title,
                "captioned": "default" if captioned == "own" else captioned,
            },
            subjects["run"]: {
                **(
                    {"title": self.title.text(), "titled": self.titled.isChecked()}
                    if own_title
                    else {}
                ),
                **({"captioned": captioned} if captioned == "own" else {}),
                "caption": self.caption.text(),
            },
            subjects["figure"]: {
                "labels": self.labels.text(),
                **{name: each.text() for name, each in zip("xyz", self.axis_labels, strict=True)},
            },
        }
        if self._is_usual:
            chosen[f"panels {self._asked}"] = {"ticked": ",".join(self._ticked)}
        kept = [*(x for x in known.items() if x[0] not in chosen), *chosen.items()]
        prompts.preferences().setValue(_KEY, json.dumps(dict(kept[-_MOST_REMEMBERED:])))

    def _recall(self) -> None:
        known = _remembered()
        names = str(known.get(f"panels {self._asked}", {}).get("ticked", "")).split(",")
        if self._is_usual and all(x in VIEWS and VIEWS[x].suits(self._focus) for x in names):
            self._ticked = self._parts(names)
        values = dict(known.get("look", {}))
        for subject in self._subjects().values():
            values |= known.get(subject, {})
        setters: dict[str, tuple[type, Callable[[Any], object]]] = {
            "size": (str, lambda x: _select(self.size, x)),
            "palette": (str, lambda x: _select(self.palette, x)),
            "motion": (str, lambda x: _select(self.motion, x)),
            "captioned": (str, lambda x: _select(self.captioned, x)),
            "font": (str, self.font.setEditText),
            "font size": (float, self.font_size.setValue),
            "math": (bool, self.math.setChecked),
            "titled": (bool, self.titled.setChecked),
        }
        lines = dict(zip("xyz", self.axis_labels, strict=True))
        lines |= {"title": self.title, "caption": self.caption, "labels": self.labels}
        setters |= {name: (str, x.setText) for name, x in (lines | {"style": self.style}).items()}
        for name, (kind, setter) in setters.items():
            if isinstance(values.get(name), kind):
                setter(values[name])
        for each in lines.values():
            each.setCursorPosition(0)
        if any(values.get(name) for name in lines):
            self.reminder.setText("Your earlier text was kept. Check that it still fits.")


def _remembered() -> dict[str, dict[str, Any]]:
    try:
        known = json.loads(str(prompts.preferences().value(_KEY, "{}")))
        return {subject: dict(values) for subject, values in known.items()}
    except (ValueError, TypeError, AttributeError):  # the settings were edited by hand
        return {}


def _choice(labels: dict[str, str]) -> QComboBox:
    box = QComboBox()
    for name, label in labels.items():
        box.addItem(label, name)
    return box


def _select(box: QComboBox, name: str) -> None:
    box.setCurrentIndex(max(box.findData(name), 0))


def _from_anywhere(typed: str) -> str:
    """A file by its whole path, so that a copied command works in any folder."""
    path = expanded(typed.strip())
    with suppress(OSError):  # a name too long for a file's
        if path.is_file():
            return str(path.absolute())
    return typed.strip()
