"""Asks for a policy that is a Python function, and for its environment."""

import ast
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QPushButton,
    QWidget,
)

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.files import read_bytes
from jdrl_gui.envs.gym.user_modules import make_importable, module_of
from jdrl_gui.runs.kinds import MONTE_CARLO
from jdrl_gui.runs.opening import Source
from jdrl_gui.runs.preparing import prepare
from jdrl_gui.runs.spelling import canonical_env
from jdrl_gui.ui.dialogs import prompts
from jdrl_gui.ui.dialogs.choosing_env import env_box
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.controls import DIALOG_MARGINS, column, row
from jdrl_gui.ui.workers.stream import Stream

_Button = QDialogButtonBox.StandardButton
_LARGEST_MODULE = 8 << 20
_PURPOSE = (
    "The function takes an observation, and returns an action or each action's probability. "
    "Opening it runs your module's code."
)


class PythonAgentDialog(QDialog):
    """It stays open, and says what is wrong, until the policy fits the environment."""

    def __init__(self, parent: QWidget, then: Callable[[Source], object]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Open a Python function")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._then, self._file = then, Path()
        self.policy, self.env = QComboBox(editable=True), env_box("")
        if line := self.policy.lineEdit():
            line.setPlaceholderText("module:function")
        browse = QPushButton("Choose a .py file…", autoDefault=False)
        form = QFormLayout()
        form.addRow("Policy", row((self.policy, 1), browse))
        form.addRow("Environment", self.env)
        self.policy.setAccessibleName("Policy")
        where = f"Modules are found among the installed packages, and in {Path.cwd()}."
        self.problem = style.plain_label(role="problem", wrap=True)
        self.problem.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._where = style.plain_label(where, "quiet", wrap=True)
        buttons = QDialogButtonBox(_Button.Open | _Button.Cancel)
        self.open_button = buttons.button(_Button.Open)
        parts = style.plain_label(_PURPOSE, wrap=True), form, self._where, (self.problem, 1)
        self.setLayout(column(*parts, buttons, margins=DIALOG_MARGINS, spacing=8))
        self.resize(style.px(560), style.px(260))

        self.trial = Stream(self)
        self.trial.arrived.connect(self._accept)
        self.trial.failed.connect(self.problem.setText)
        self.trial.busy_changed.connect(lambda: self._enable())
        for box in (self.policy, self.env):
            box.currentTextChanged.connect(lambda: self._enable())
        browse.clicked.connect(lambda: prompts.ask_to_open(self, "a Python file", self.offer_file))
        buttons.accepted.connect(self._try)
        buttons.rejected.connect(self.reject)
        self.finished.connect(lambda: self.trial.shut_down())
        self._enable()

    def offer_file(self, path: Path) -> None:
        """List its functions and environments. It is only parsed, and none of it is run."""
        try:
            body = ast.parse(read_bytes(path, _LARGEST_MODULE)).body
        except (JdrlError, SyntaxError, ValueError, RecursionError) as error:
            self.problem.setText(f"{path.name} cannot be read as Python: {error}")
            return
        if not path.stem.isidentifier():
            self.problem.setText(f"Python cannot import {path.name}. Rename it, as in my_agent.py.")
            return
        self._file = path.absolute()
        self.problem.clear()
        self._where.setText(f"The module {path.stem} is {self._file}")
        functions = [x.name for x in body if isinstance(x, ast.FunctionDef) and x.name[0] != "_"]
        self.policy.clear()
        self.policy.addItems([f"{path.stem}:{name}" for name in functions])
        self.policy.setEditText(self.policy.currentText() or f"{path.stem}:")
        classes = (x for x in body if isinstance(x, ast.ClassDef) and _is_an_env(x))
        if envs := [f"{path.stem}:{each.name}" for each in classes]:
            self.env.insertItems(0, envs)
            self.env.setCurrentIndex(0)

    def _enable(self) -> None:
        is_filled = self.policy.currentText().strip() and self.env.currentText().strip()
        self.open_button.setEnabled(bool(is_filled) and not self.trial.busy)
        self.open_button.setText("Opening…" if self.trial.busy else "Open")

    def _try(self) -> None:
        policy, typed = (box.currentText().strip() for box in (self.policy, self.env))
        file = self._file

        def work() -> list[Source]:
            if module_of(policy) is None:
                raise JdrlError(f"Give the policy as module:function. '{policy}' is not like that.")
            if file.stem in (module_of(policy), module_of(typed)):
                make_importable(file)
            env = canonical_env(typed)
            prepare({"env": env, "agent": MONTE_CARLO.name, "policy": policy})
            return [Source(policy, {"env": env})]

        self.problem.clear()
        self.trial.start(work)

    def _accept(self, source: Source) -> None:
        self.accept()
        self._then(source)


def _is_an_env(node: ast.ClassDef) -> bool:
    return any("Env" in ast.unparse(x) for x in node.bases)
