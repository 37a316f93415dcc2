"""The shipped examples, each with a picture and what to look for, and the guide to the views."""

import html
from collections.abc import Callable, Iterable

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QListWidget,
    QListWidgetItem,
    QTextBrowser,
    QWidget,
)

from jdrl_gui.runs.settings import read_toml
from jdrl_gui.runs.storage.locations import EXAMPLE_PREFIX, EXAMPLES
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.controls import (
    DIALOG_MARGINS,
    column,
)

_Button = QDialogButtonBox.StandardButton


def _dialog(parent: QWidget, title: str, body: QWidget, buttons: _Button) -> QDialog:
    dialog, box = QDialog(parent), QDialogButtonBox(buttons)
    dialog.setWindowTitle(title)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.accepted.connect(dialog.accept)
    box.rejected.connect(dialog.reject)
    dialog.setLayout(column(body, box, margins=DIALOG_MARGINS))
    dialog.resize(style.px(720), max(min(style.px(640), parent.height() - 60), 640))
    dialog.open()
    return dialog


def show_gallery(parent: QWidget, then: Callable[[str], None]) -> None:
    examples = QListWidget()
    examples.setIconSize(QSize(168, 112) * style.scale())
    examples.setWordWrap(True)
    examples.setSpacing(3)
    examples.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
    examples.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    entries = read_toml(EXAMPLES / "gallery.toml")
    for name, entry in entries.items():
        icon = QIcon(str(EXAMPLES / f"{name}.png"))
        icon.addFile(str(EXAMPLES / f"{name}.png"), mode=QIcon.Mode.Selected)  # or Qt would tint it
        QListWidgetItem(icon, f"{entry['title']}\n\n{entry['look_for']}", examples)
    examples.setCurrentRow(0)
    dialog = _dialog(parent, "Examples", examples, _Button.Open | _Button.Cancel)
    examples.itemDoubleClicked.connect(dialog.accept)
    dialog.accepted.connect(lambda: then(EXAMPLE_PREFIX + list(entries)[examples.currentRow()]))


def show_guide(parent: QWidget, views: Iterable[tuple[str, str]]) -> None:
    """For each title and its explanation, which is HTML."""
    text = QTextBrowser()
    text.setHtml("".join(f"<h4>{html.escape(title)}</h4>{words}" for title, words in views))
    _dialog(parent, "How to read the views", text, _Button.Close)
