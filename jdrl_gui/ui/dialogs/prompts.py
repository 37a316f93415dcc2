"""File dialogs. None of them blocks, so training and the views carry on behind."""

import html
from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import QSettings, Qt
from PySide6.QtWidgets import QFileDialog, QInputDialog, QMessageBox, QWidget

from jdrl_gui.envs.gym.user_modules import Untrusted
from jdrl_gui.runs.inputs import POLICY_SUFFIXES, SHEET_SUFFIXES
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.runs.storage.locations import SUFFIX

CHECKPOINT_FILTER = f"jdrl checkpoint (*{SUFFIX})"
EXPORT_FILTERS = ("PDF (*.pdf)", "SVG (*.svg)", "PNG (*.png)", "The plotted numbers (*.csv)")
POLICY_FILTERS = ("ONNX (*.onnx)", "A table (*.csv)", "A numpy array (*.npy)")
_OPENED = SUFFIX, *POLICY_SUFFIXES, *SHEET_SUFFIXES, ".npz"
_OPEN_FILTERS = {
    "a file": ("Checkpoints, agents and MDPs", *_OPENED, ".py"),
    "a checkpoint": ("Checkpoints, agents and MDPs", *_OPENED),
    "a Python file": ("Python modules", ".py"),
    "a sweep's settings": ("TOML files", ".toml"),
    "an MDP": ("Tables or numpy arrays", *SHEET_SUFFIXES, ".npz"),
    "a policy": ("Policies", *POLICY_SUFFIXES, *SHEET_SUFFIXES, SUFFIX),
    "a style": ("matplotlib styles", ".mplstyle", "matplotlibrc"),
}


def preferences() -> QSettings:
    return QSettings("jdrl", "jdrl")


def ask_to_open(parent: QWidget, kind: str, then: Callable[[Path], None]) -> None:
    dialog = _dialog(parent, f"Open {kind}", then)
    if kind in _OPEN_FILTERS:
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
        label, *suffixes = _OPEN_FILTERS[kind]
        patterns = " ".join(f"*{each}" for each in suffixes)
        dialog.setNameFilters([f"{label} ({patterns})", "All files (*)"])
    else:
        dialog.setFileMode(QFileDialog.FileMode.Directory)
    dialog.open()


def ask_to_save(
    parent: QWidget, title: str, stem: str, filters: Sequence[str], then: Callable[[Path], None]
) -> None:
    dialog = _dialog(parent, title, then)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setNameFilters(filters)

    def use_suffix(name_filter: str) -> None:
        dialog.setDefaultSuffix(name_filter.rpartition(".")[2].rstrip(")"))

    use_suffix(filters[0])
    dialog.filterSelected.connect(use_suffix)
    dialog.selectFile(f"{stem}.{dialog.defaultSuffix()}")
    dialog.open()


def ask_for_text(
    parent: QWidget, title: str, question: str, then: Callable[[str], None], text: str = ""
) -> None:
    dialog = QInputDialog(parent)
    dialog.setTextValue(text)
    dialog.setWindowTitle(title)
    dialog.setLabelText(f"<p>{html.escape(question)}</p>")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.textValueSelected.connect(then)
    dialog.open()


def stem(snapshot: Snapshot, kind: str = "") -> str:
    """A name to offer for a file. `kind` takes the place of the agent's."""
    settings = snapshot.setup.settings
    return f"{Path(settings.env).stem.replace(':', '-')}-{kind or settings.agent}"


def ask_to_trust(parent: QWidget, refusal: Untrusted, then: Callable[[], None]) -> None:
    question = f"Opening this would {refusal.risk}. Continue only if you trust it."
    confirm(parent, "Trust and open", question, then)


def _dialog(parent: QWidget, title: str, then: Callable[[Path], None]) -> QFileDialog:
    dialog = QFileDialog(parent, title, str(preferences().value("folder", str(Path.cwd()))))
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)

    def accept(name: str) -> None:
        preferences().setValue("folder", str(Path(name).parent))
        then(Path(name))

    dialog.fileSelected.connect(accept)
    return dialog


def confirm(parent: QWidget, verb: str, question: str, then: Callable[[], object]) -> None:
    """Cancel is the default."""
    box = QMessageBox(QMessageBox.Icon.Warning, f"{verb}?", question, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.addButton(verb, QMessageBox.ButtonRole.AcceptRole).clicked.connect(lambda: then())
    box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
    box.open()
