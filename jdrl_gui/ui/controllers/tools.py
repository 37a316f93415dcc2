"""The Tools menu: the commands that check, report or reproduce, and need no run."""

import sys
from collections.abc import Iterator
from pathlib import Path

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QComboBox, QPushButton

from jdrl_gui.analysis.diagnostics import diagnostics
from jdrl_gui.analysis.env_check import check_env
from jdrl_gui.base.machine.desktop import install_desktop
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.reproduce.registry import EXPERIMENTS, reproduce
from jdrl_gui.runs.spelling import canonical_env
from jdrl_gui.ui.controllers.controller import Controller, Parts
from jdrl_gui.ui.dialogs import prompts
from jdrl_gui.ui.dialogs.choosing_env import env_box
from jdrl_gui.ui.dialogs.report import ReportDialog
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.controls import row
from jdrl_gui.ui.panels.form import SetupForm


class Tools(Controller):
    def __init__(self, parts: Parts, form: SetupForm) -> None:
        super().__init__(parts)
        self._form, commands = form, parts.commands
        commands.check_env.triggered.connect(lambda: self._check_env())
        commands.check_device.triggered.connect(lambda: self._check_device())
        commands.diagnostics.triggered.connect(lambda: self._show_diagnostics())
        commands.reproduce.triggered.connect(lambda: self._reproduce())
        commands.desktop.triggered.connect(lambda: self._edit_desktop())
        commands.desktop.setVisible(sys.platform == "linux")

    def _check_env(self) -> None:
        request, inputs = self._form.as_typed(), self._form.inputs
        name, start = env_box(request["env"]), QPushButton("Run the check", default=True)
        dialog = ReportDialog(
            self._window,
            "Check an environment",
            "To compare actions from one state, jdrl must be able to return to that state. This "
            "tests whether it can, as jdrl check-env does. The environment in the side panel is "
            "checked with the settings shown there.",
            row(style.plain_label("Environment"), (name, 1), start),
        )

        def check() -> None:
            env = name.currentText().strip()
            settings = request["env_args"] if env == request["env"] else {}
            dialog.report(lambda: [check_env(canonical_env(env), settings, inputs=inputs)])

        name.setFocus()
        start.clicked.connect(check)
        name.currentTextChanged.connect(lambda text: start.setEnabled(bool(text.strip())))

    def _check_device(self) -> None:
        def lines() -> Iterator[str]:
            from jdrl_gui.analysis import device_check as check  # which loads the deep agents

            trials: list[check.Trial] = []
            for trial in check.compare_with_cpu("auto"):
                trials.append(trial)
                check_cancelled("Training on both devices")
                yield str(trial)
            yield check.verdict(trials)

        purpose = (
            "Each deep agent is trained briefly on the GPU and on the CPU, and the results are "
            "compared, as jdrl check-device does."
        )
        ReportDialog(self._window, "Check the GPU", purpose).report(lines)

    def _show_diagnostics(self) -> None:
        window = f"is open, on Qt's {QGuiApplication.platformName()} platform"
        purpose = "This is what jdrl doctor prints. Include it when you report a problem."
        ReportDialog(self._window, "Diagnostics", purpose).report(
            lambda: diagnostics(lambda: window)
        )

    def _reproduce(self) -> None:
        names, start = QComboBox(), QPushButton("Choose a folder and run…", default=True)
        names.setAccessibleName("Experiment")
        for name, experiment in EXPERIMENTS.items():
            names.addItem(f"{experiment.summary} ({name})", name)
        dialog = ReportDialog(
            self._window,
            "Reproduce a published result",
            "This writes a table or figure of the papers as PDF, CSV and text files, as jdrl "
            "reproduce does.",
            row((names, 1), start),
        )

        names.setFocus()

        def run(folder: Path) -> None:
            name = names.currentData()
            dialog.report(lambda: [*reproduce(name, folder), f"The files are in {folder}"])

        start.clicked.connect(lambda: prompts.ask_to_open(dialog, "a folder for the results", run))

    def _edit_desktop(self) -> None:
        add, remove = QPushButton("Add jdrl", default=True), QPushButton("Remove jdrl")
        buttons = row(add, remove)
        buttons.addStretch()
        purpose = (
            "This adds jdrl to your desktop's application menu and makes it open .jdrl files, as "
            "jdrl desktop does."
        )
        dialog = ReportDialog(self._window, "Desktop menu entry", purpose, buttons)
        add.clicked.connect(lambda: dialog.report(lambda: install_desktop(remove=False)))
        remove.clicked.connect(lambda: dialog.report(lambda: install_desktop(remove=True)))
