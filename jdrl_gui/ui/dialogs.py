"""File dialogs. None of them blocks, so training and the views carry on behind."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import QSettings, Qt
from PySide6.QtWidgets import QFileDialog, QWidget

from jdrl_gui.runs.locations import SUFFIX

CHECKPOINT_FILTER = f"jdrl checkpoint (*{SUFFIX})"
EXPORT_FILTERS = ("PDF (*.pdf)", "SVG (*.svg)", "PNG (*.png)", "The plotted numbers (*.csv)")
_OPEN_FILTERS = {
    "a checkpoint": f"Checkpoints and MDPs (*{SUFFIX} *.csv *.tsv)",
    "an MDP": "CSV (*.csv *.tsv *.txt)",
    "a policy": f"CSV or a checkpoint (*.csv *.tsv *.txt *{SUFFIX})",
}


def preferences() -> QSettings:
    return QSettings("jdrl", "jdrl")


def ask_to_open(parent: QWidget, kind: str, then: Callable[[Path], None]) -> None:
    dialog = _dialog(parent, f"Open {kind}", then)
    if kind in _OPEN_FILTERS:
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
        dialog.setNameFilters([_OPEN_FILTERS[kind], "All files (*)"])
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


def _dialog(parent: QWidget, title: str, then: Callable[[Path], None]) -> QFileDialog:
    dialog = QFileDialog(parent, title, str(preferences().value("folder", str(Path.cwd()))))
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)

    def accept(name: str) -> None:
        preferences().setValue("folder", str(Path(name).parent))
        then(Path(name))

    dialog.fileSelected.connect(accept)
    return dialog
