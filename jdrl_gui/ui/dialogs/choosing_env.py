"""Asks which environment a policy is for, and offers the installed ones whose spaces match."""

from collections.abc import Callable
from pathlib import PurePath

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QLineEdit, QListWidget, QWidget

from jdrl_gui.envs.registry import ENVS
from jdrl_gui.runs.spelling import canonical_env
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.controls import DIALOG_MARGINS, column
from jdrl_gui.ui.workers.stream import Stream

_Button = QDialogButtonBox.StandardButton
_NAMING = "A Gymnasium id, or module:name for your own"


def env_box(name: str) -> QComboBox:
    """It offers the built-in environments, and takes any other name that is typed."""
    box = QComboBox(editable=True)
    box.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
    box.setAccessibleName("Environment")
    box.addItems([*ENVS])
    box.setLineEdit(QLineEdit(placeholderText=_NAMING))
    box.setCompleter(None)  # type: ignore[arg-type]
    box.setEditText(name)
    return box


class EnvDialog(QDialog):
    def __init__(
        self, parent: QWidget, location: str, problem: str, then: Callable[[str], object]
    ) -> None:
        """`problem` says why an environment that was tried would not do, or is ""."""
        super().__init__(parent)
        self.setWindowTitle("Choose the environment")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        question = f"Which environment was {PurePath(location).name} trained on?"
        self.problem = style.plain_label(problem, "problem", wrap=True)
        self.note = style.plain_label(
            "Looking for environments whose spaces match the agent's…", "quiet", wrap=True
        )
        self.matches = QListWidget()
        self.name = QLineEdit(placeholderText=_NAMING)
        self.name.setAccessibleName("Environment")
        buttons = QDialogButtonBox(_Button.Open | _Button.Cancel)
        asked = style.plain_label(question, "heading", wrap=True)
        parts = asked, self.problem, self.note, (self.matches, 1), self.name, buttons
        self.setLayout(column(*parts, margins=DIALOG_MARGINS, spacing=6))
        self.problem.setVisible(bool(problem))
        self.resize(460, 320)

        accept = buttons.button(_Button.Open)
        accept.setEnabled(False)
        self.name.textChanged.connect(lambda text: accept.setEnabled(bool(text.strip())))
        self.matches.currentTextChanged.connect(self.name.setText)
        self.matches.itemDoubleClicked.connect(self.accept)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.accepted.connect(lambda: then(canonical_env(self.name.text().strip())))
        self.search = Stream(self)
        self.search.arrived.connect(self._offer)
        self.search.failed.connect(self.note.setText)
        self.finished.connect(lambda: self.search.shut_down())
        self.search.start(lambda: [_matches(location)])
        self.name.setFocus()

    def _offer(self, found: tuple[list[str], str]) -> None:
        names, remark = found
        self.matches.addItems(names)
        self.matches.setVisible(bool(names))
        outcome = (
            "These installed environments have the agent's observation and action spaces. Choose "
            "one, or type another."
        )
        none = "No installed environment has the agent's spaces. Type the environment's name."
        self.note.setText(f"{outcome if names else none} {remark}")
        if names and not self.name.text():
            self.matches.setCurrentRow(0)
            self.matches.setFocus()


def _matches(location: str) -> tuple[list[str], str]:
    from jdrl_gui.runs.matching_envs import matching_envs  # Gymnasium is slow to import

    return matching_envs(location)
