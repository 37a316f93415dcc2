"""The setup form, generated from the settings classes."""

import json
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import PurePath
from typing import Any, get_args

from pydantic.fields import FieldInfo
from PySide6.QtCore import QEvent, Qt, QTimer, Signal
from PySide6.QtGui import QFont, QWheelEvent
from PySide6.QtWidgets import QComboBox, QFormLayout, QLabel, QLineEdit, QWidget

from jdrl_gui.base.options import Options
from jdrl_gui.runs.inputs import Inputs
from jdrl_gui.runs.kinds import RUN_KINDS
from jdrl_gui.runs.preparing import CHOICES, prepare
from jdrl_gui.runs.settings import OF_THE_MACHINE, TABLES, RunSettings
from jdrl_gui.runs.setup import Setup, option_tables
from jdrl_gui.runs.spelling import canonical_env
from jdrl_gui.ui.dialogs import prompts
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.controls import (
    column,
    tool_button,
)
from jdrl_gui.ui.painting.lines import NameBox, tip
from jdrl_gui.ui.state.draft import FIRST_RUN, Draft, Place
from jdrl_gui.ui.workers.stream import Stream

_FROM_FILE = "From a file…"
_BY_NAME = {"env": "Gymnasium id or module…", "policy": "Python function…"}
_TITLES = {"agent": "algorithm", "likeliest": "most likely action"}
_LAYOUTS = ("shown", "prominent", "env_args", "more", "settings")
_ALWAYS_SHOWN = ("env", "agent", "policy", "coupling", "steps")
_LABEL_WIDTH, _WIDEST_LABEL = 58, 185
_OF_ITS_OWN = FieldInfo(description="This is passed to the environment's constructor.")


class _Choice(NameBox):
    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # scrolling the form must not change it


class SetupForm(QWidget):
    """Holds only what the user chose. Every other field shows the default that would be used.

    The defaults arrive from the background, as building an environment can take seconds.
    """

    checked = Signal(str)
    """What is wrong with the settings, or ""."""
    changed = Signal()
    """Its `setup` is another, or is no longer known."""
    file_wanted = Signal(str)
    """The name of the setting that it is for."""

    def __init__(self) -> None:
        super().__init__()
        self.fields: dict[Place, QComboBox | QLineEdit] = {}
        self.draft = Draft(FIRST_RUN)
        self.setup: Setup | None = None
        """The run that it describes. None while that is being worked out, or if it is invalid."""
        self._owners: dict[str, str] = {}
        """The environment and the agent whose tables are shown."""
        self.chosen_env: str | None = None
        """The last that the user named, and did not merely come across in a file."""
        self.stream = Stream(self)
        self.stream.arrived.connect(lambda call: call())
        self.stream.failed.connect(self.checked)
        self._tables: dict[str, type[Options]] = {}
        self._layouts = {name: QFormLayout() for name in _LAYOUTS}
        for layout in self._layouts.values():
            layout.setVerticalSpacing(4)
            layout.setRowWrapPolicy(QFormLayout.RowWrapPolicy.WrapLongRows)
            layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        for name, field in RunSettings.model_fields.items():
            if name not in TABLES:
                self._add((None, name), field)

        self.more = tool_button("More settings")
        self.more.setCheckable(True)
        self.more.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.more.toggled.connect(lambda: self._show_rows())
        *shown, more, settings = self._layouts.values()
        whole = column(*shown, self.more, more, settings, spacing=4)
        whole.addStretch()
        self.setLayout(whole)
        self._show_rows()

    def as_typed(self) -> dict[str, Any]:
        """Including a value that is still being typed."""
        for place, editor in self.fields.items():
            if isinstance(editor, QLineEdit) and editor.isModified():
                editor.setModified(False)
                self.draft.set(place, editor.text().strip())
        return self.request

    @property
    def request(self) -> dict[str, Any]:
        return self.draft.request

    @property
    def inputs(self) -> Inputs:
        return Inputs(self.draft.stored)

    def describes(self, run: Setup, seeds: int = 1) -> bool:
        """Whether starting it, with that many seeds, would give that run again."""
        if (own := self.setup) is None or own is run:
            return own is run
        if not 0 <= run.settings.seed - own.settings.seed < seeds:
            return False
        return _identity(own) == _identity(run)

    def reset(self, request: Mapping[str, Any]) -> None:
        """Forget everything else. The request counts as typed."""
        self.draft = Draft(request)
        self._show_anew()

    def set_request(
        self,
        request: Mapping[str, Any],
        stored: Mapping[str, bytes] = {},
        setup: Setup | None = None,
    ) -> None:
        """Take a run's settings. `stored` holds files that came with it.

        If the request's `setup` is at hand, its environment is not built again.
        """
        self.draft.adopt(request, stored)
        self._show_anew(setup)

    def set_policy_file(self, path: str) -> None:
        self.draft.set_policy_file(path)
        self._show_values()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.FontChange:
            QTimer.singleShot(0, self, self._show_rows)  # once its labels have the font too

    def _show_anew(self, setup: Setup | None = None) -> None:
        for table, owner in (("env_args", self.draft.env), ("settings", self.draft.agent)):
            if owner != self._owners.get(table):
                self._owners[table] = owner
                self._clear(table)
        for place, editor in self.fields.items():
            if isinstance(editor, QLineEdit):
                editor.setText("")
            elif place == (None, "policy"):  # the files of the last request are gone with it
                for row in reversed(range(editor.count())):
                    if editor.itemData(row) is not None:
                        editor.removeItem(row)
        self._show_values(setup)

    def _show_rows(self) -> None:
        """Whatever is set is in bold and in sight, even among the settings that are folded away."""
        chosen, more = self.draft.values, self.more.isChecked()
        self.more.setArrowType(Qt.ArrowType.DownArrow if more else Qt.ArrowType.RightArrow)
        for place, editor in self.fields.items():
            layout = self._layouts[self._layout_of(place)]
            label = layout.labelForField(editor)
            assert isinstance(label, QLabel)
            if label.font().bold() != (place in chosen):
                label.setFont(_weight(place in chosen))
            width = label.fontMetrics().horizontalAdvance(label.text()) + 2
            least, most = style.px(_LABEL_WIDTH), style.px(_WIDEST_LABEL)
            label.setWordWrap(width > most)
            label.setMinimumWidth(min(max(width, least), most))
            if self._layout_of(place) in ("more", "settings"):
                layout.setRowVisible(editor, more or place in chosen)

    def _add(self, place: Place, field: FieldInfo) -> None:
        named = CHOICES.get(place[1]) if place[0] is None else None
        choices = list(named or ()) or [
            each for each in get_args(field.annotation) if isinstance(each, str)
        ]
        editor: QComboBox | QLineEdit
        if field.annotation is bool or choices or place == (None, "likeliest"):
            editor = box = _Choice()
            box.setSizeAdjustPolicy(box.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            for choice in choices or ["True", "False"]:
                if place == (None, "agent"):
                    name = RUN_KINDS[choice].label
                    box.addItem(name[0].upper() + name[1:], choice)
                    about = tip(RUN_KINDS[choice].summary, f"In commands it is called {choice}.")
                    box.setItemData(box.count() - 1, about, Qt.ItemDataRole.ToolTipRole)
                else:
                    box.addItem(choice)
            if place == (None, "policy"):
                box.addItem("cvar:0.1")
            if place in ((None, "env"), (None, "policy")):
                box.addItems([_BY_NAME[place[1]], _FROM_FILE])
            box.activated.connect(
                lambda row: self._choose(place, box.itemData(row) or box.itemText(row))
            )
        else:
            auto = field.default is None or field.is_required()
            editor = line = QLineEdit(placeholderText="auto" if auto else _as_typed(field.default))
            line.textEdited.connect(lambda: self._set_setup(None))
            line.editingFinished.connect(
                lambda: self._edit(place, line.text()) if line.isModified() else None
            )
        title = field.title or (_TITLES.get(place[1]) if place[0] is None else None) or place[1]
        label = style.plain_label(
            title.replace("_", " ").capitalize() if title.isascii() else title
        )
        # These names are long, so their boxes go under their labels.
        style.sized(
            editor.setMinimumWidth, 150 if place in ((None, "env"), (None, "agent")) else 56
        )
        label.setBuddy(editor)
        for widget in (label, editor):
            widget.setToolTip(
                tip(field.description or "", f"In commands and files it is called {place[1]}.")
            )
        self.fields[place] = editor
        self._layouts[self._layout_of(place)].addRow(label, editor)

    def _layout_of(self, place: Place) -> str:
        table, name = place
        if table == "settings" and name in self._tables[table].prominent():
            return "prominent"
        return table or ("shown" if name in _ALWAYS_SHOWN else "more")

    def _clear(self, table: str) -> None:
        self._tables.pop(table, None)
        self.fields = {place: editor for place, editor in self.fields.items() if place[0] != table}
        for name in (table, "prominent") if table == "settings" else (table,):
            while self._layouts[name].rowCount():
                self._layouts[name].removeRow(0)

    def _show_tables(self, tables: Mapping[str, type[Options]]) -> None:
        for table, options in tables.items():
            # A Gymnasium environment takes arguments that no class lists.
            fields = options.fields()
            unlisted = [name for name in self.request[table] if name not in fields]
            fields = fields | dict.fromkeys(unlisted, _OF_ITS_OWN)
            shown = [name for each, name in self.fields if each == table]
            if self._tables.get(table) is not options or shown != list(fields):
                self._clear(table)
                self._tables[table] = options
                for name, field in fields.items():
                    self._add((table, name), field)
        self._show_rows()

    def _choose(self, place: Place, text: str) -> None:
        if text == _FROM_FILE:
            self._show_values()
            self.file_wanted.emit(place[1])
        elif text == _BY_NAME["env"]:
            self._show_values()
            question = "Type a Gymnasium id, such as Blackjack-v1, or module:name for your own."
            prompts.ask_for_text(self, "Choose an environment", question, self._name_env)
        elif text == _BY_NAME["policy"]:
            self._show_values()
            question = (
                "Type module:function. The function takes an observation, and returns an action "
                "or each action's probability."
            )
            prompts.ask_for_text(self, "Choose a policy", question, partial(self._edit, place))
        else:
            self._edit(place, text)

    def _name_env(self, name: str) -> None:
        agent, inputs = self.draft.agent, self.inputs

        def look_up() -> list[Callable[[], None]]:
            option_tables(env := canonical_env(name.strip()), agent, inputs)
            return [partial(self._edit, (None, "env"), env)]

        self.stream.start(look_up)

    def _edit(self, place: Place, text: str) -> None:
        self.as_typed()
        self.draft.set(place, text.strip())
        if place == (None, "env"):
            self.chosen_env = text.strip()
        if place in ((None, "env"), (None, "agent")):
            self._show_anew()
        else:
            self._show_values()

    def _show_values(self, setup: Setup | None = None) -> None:
        request, inputs = self.request, self.inputs

        def work() -> Iterator[Callable[[], None]]:
            tables = option_tables(request["env"], request["agent"], inputs)
            yield partial(self._show_tables, tables)
            yield partial(self._fill, request)
            yield partial(self.show_setup, setup or prepare(request, inputs))

        self._fill(request)
        self._show_rows()
        self._set_setup(setup)
        self.stream.start(work)

    def _set_setup(self, setup: Setup | None) -> None:
        self.setup = setup
        self.changed.emit()

    def show_setup(self, setup: Setup) -> None:
        """What its settings have been found to mean, with every default filled in."""
        lines = (each for each in self.fields.values() if isinstance(each, QLineEdit))
        self._set_setup(None if any(each.isModified() for each in lines) else setup)
        self._layouts["shown"].setRowVisible(self.fields[None, "steps"], setup.kind.trains)
        self._fill(setup.settings.model_dump())
        self.checked.emit("")

    def _fill(self, values: Mapping[str, Any]) -> None:
        for (table, name), editor in self.fields.items():
            known = values[table] if table else values
            if name not in known or (isinstance(editor, QLineEdit) and editor.isModified()):
                continue
            text = "" if known[name] is None else _as_typed(known[name])
            if isinstance(editor, QLineEdit):
                editor.setText(f"{known[name]:.8g}" if isinstance(known[name], float) else text)
                editor.setCursorPosition(0)
                continue
            if editor.findText(text) < 0 and editor.findData(text) < 0:
                label = PurePath(text).name if self.inputs.names_a_file(text) else text
                editor.insertItem(editor.count() - 1, label, text)
            editor.setCurrentIndex(max(editor.findText(text), editor.findData(text)))


def _identity(setup: Setup) -> dict[str, Any]:
    """All that decides a run's results, but for its seed. A file counts by its content."""
    values = setup.settings.model_dump(exclude={*OF_THE_MACHINE, "seed"})
    return values | {x: setup.inputs.get(values[x], values[x]) for x in ("env", "policy")}


def _weight(bold: bool) -> QFont:
    """All else about it is inherited."""
    font = QFont()
    font.setBold(bold)
    return font


def _as_typed(value: object) -> str:
    return json.dumps(value, default=str) if isinstance(value, list | tuple | dict) else str(value)
