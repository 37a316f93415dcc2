"""The guide to the views on screen."""

import html
from collections.abc import Iterable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QTextBrowser, QWidget

from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.controls import DIALOG_MARGINS, column

_NO_VIEWS = "<p>Open an example or start training, and this guide explains each view on screen.</p>"


def show_guide(parent: QWidget, views: Iterable[tuple[str, str]]) -> None:
    """For each title and its explanation, which is HTML."""
    dialog, text = QDialog(parent), QTextBrowser()
    sections = "".join(f"<h4>{html.escape(title)}</h4>{words}" for title, words in views)
    text.setHtml(sections or _NO_VIEWS)
    buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
    buttons.rejected.connect(dialog.reject)
    dialog.setWindowTitle("How to read the views")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setLayout(column(text, buttons, margins=DIALOG_MARGINS))
    dialog.resize(style.px(720), max(min(style.px(640), parent.height() - 60), 640))
    dialog.open()
