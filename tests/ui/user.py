"""Drives the window through pointer and key events alone, and reads what it shows."""

import shlex
import subprocess
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEvent, QMimeData, QObject, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QContextMenuEvent, QCursor, QDragEnterEvent, QDropEvent, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit, QMenu, QTabBar

from jdrl_gui.base.scene import Scene
from jdrl_gui.ui.dialogs.export import ExportDialog
from jdrl_gui.ui.window import Window

LEFT = Qt.MouseButton.LeftButton
HUNG_MS = 300_000  # only so that a hang ends: no test counts on the machine's pace
CARTPOLE = {"env": "CartPole-v1", "agent": "joint-gmm"}
# A run that learns from the start, and that no test can outlast.
ENDLESS = {"steps": 10**9, "settings": {"warm_up_share": 0, "replay_size": 10_000}}


class RealPointer(QObject):
    """Has the X server move and click, and waits until Qt has been told."""

    def __init__(self, qtbot):
        super().__init__()
        self._qtbot, self._place, self._releases = qtbot, None, 0

    def eventFilter(self, watched, event):
        if event.type() in (QEvent.Type.MouseMove, QEvent.Type.Enter):
            self._place = event.globalPosition().toPoint()
        self._releases += event.type() == QEvent.Type.MouseButtonRelease
        return False

    def move(self, window, place):
        if QCursor.pos() != place:
            self._do(window, ["mousemove", place.x(), place.y()], lambda: self._place == place)

    def click(self, window):
        before = self._releases
        self._do(window, ["click", 1], lambda: self._releases > before)

    def drag(self, window, place):
        before, steps = self._releases, ["mousedown", 1, "mousemove", place.x(), place.y()]
        self._do(window, [*steps, "mouseup", 1], lambda: self._releases > before)

    def _do(self, window, arguments, arrived):
        window.windowHandle().installEventFilter(self)
        subprocess.run(["xdotool", *map(str, arguments)], check=True)
        self._qtbot.waitUntil(arrived, timeout=HUNG_MS)


def place_of(card, target):
    """The pixel of a card that shows a point of its chart, or a cell of its scene."""
    body = card.body
    if isinstance(card.plot.body, Scene):
        hits = [
            (x, y)
            for x in range(0, body.width(), 4)
            for y in range(0, body.height(), 4)
            if np.array_equal(card.pick(*body.painted.to_data(QPointF(x, y))), target)
        ]
        return QPoint(*np.mean(hits, axis=0).astype(int))
    origin, corner = (np.array(body.painted.to_data(QPointF(at, at))) for at in (0, 100))
    return QPoint(*np.round(100 * (target - origin) / (corner - origin)).astype(int))


class User:
    def __init__(self, qtbot, location, request):
        self._qtbot, self._real_pointer = qtbot, RealPointer(qtbot)
        self.window = Window(CARTPOLE | request)
        self.views, self.commands = self.window.views, self.window.commands
        with qtbot.waitExposed(self.window, timeout=HUNG_MS):
            self.window.show()
        self.window.activateWindow()
        if location is None:
            self.window.paging.show_start()
            self.settle()
        else:
            self.window.open(location, adopt=False)
            self.wait(lambda: self.focus or self.banner)

    @property
    def focus(self):
        return self.window.pointer.focus

    @property
    def banner(self):
        return self.window.banner.label.text() if self.window.banner.isVisible() else ""

    @property
    def news(self):
        return self.window.status.news.text()

    @property
    def provenance(self):
        return self.window.headline.badges.provenance

    @property
    def headline(self):
        return self.window.headline.sentence.text()

    @property
    def badges(self):
        return {each.label: each.explanation for each in self.window.headline.badges.badges}

    @property
    def on_screen(self):
        return set(self.window.workspaces.on_screen)

    def turn_to(self, workspace):
        self.press(next(x for x in self.commands.workspaces.actions() if x.data() == workspace))

    def show(self, *names):
        """By its tab, or else through the View menu."""
        for name in names:
            title = self.window.workspaces.panes[name].windowTitle()
            for bar in filter(QTabBar.isVisible, self.window.workspaces.findChildren(QTabBar)):
                for index in (n for n in range(bar.count()) if bar.tabText(n) == title):
                    self.click(bar, bar.tabRect(index).center())
            if name not in self.on_screen:
                self.commands.views_menu.aboutToShow.emit()
                next(x for x in self.commands.views_menu.actions() if x.text() == title).trigger()
            self.wait(lambda name=name: self.views.by_name[name].focus)

    def pick_pair(self, first, second):
        for box, name in zip(self.window.state_bar.pair.boxes, (first, second), strict=True):
            self.choose(box, name)

    def choose_from_menu(self, text):
        self.wait(lambda: any(x.isVisible() for x in self.window.findChildren(QMenu)))
        menu = next(x for x in self.window.findChildren(QMenu) if x.isVisible())
        action = next(x for x in menu.actions() if x.text() == text)
        self.click(menu, menu.actionGeometry(action).center())

    def double_click(self, widget, point=None):
        QTest.mouseDClick(self.window.windowHandle(), LEFT, pos=self._on_window(widget, point))
        self.settle()

    def wait(self, condition):
        def holds():
            try:
                return bool(condition())
            except (AttributeError, TypeError) as error:
                # An answer is None while it is computed, however briefly.
                if "NoneType" not in str(error):
                    raise
                return False

        self._qtbot.waitUntil(holds, timeout=HUNG_MS)
        self.settle()

    def wait_for_truth(self):
        watchers, names = self.window.pointer.answers.watchers, ("returns", "compared returns")
        self.wait(lambda: self.focus.truth and not any(watchers[name].busy for name in names))

    def settle(self):
        starting = self.window.sidebar.form.stream, self.window.session.training.preparer
        self._qtbot.waitUntil(lambda: not any(x.busy for x in starting), timeout=HUNG_MS)
        for _ in range(4):
            QApplication.processEvents()
            if self.window.pointer.pending:  # it waits for the screen's next refresh
                self.window.pointer._publish()
            self.window.workspaces.fill()

    def _on_window(self, widget, point=None):
        point = widget.rect().center() if point is None else point
        return widget.mapTo(widget.window(), point)

    def hover(self, card, target):
        self.move(card.body, place_of(card, target))

    def move(self, widget, point=None):
        at = self._on_window(widget, point)
        if QApplication.platformName() == "xcb":
            self._real_pointer.move(widget.window(), widget.window().mapToGlobal(at))
        else:
            QTest.mouseMove(widget.window().windowHandle(), at)
        self.settle()

    def click(self, widget, point=None):
        self.move(widget, point)
        if QApplication.platformName() == "xcb":
            self._real_pointer.click(widget.window())
        else:
            QTest.mouseClick(
                widget.window().windowHandle(), LEFT, pos=self._on_window(widget, point)
            )
        self.settle()

    def right_click(self, widget, point):
        self.move(widget, point)
        if QApplication.platformName() == "xcb":
            subprocess.run(["xdotool", "click", "3"], check=True)
        else:
            event = QContextMenuEvent(
                QContextMenuEvent.Reason.Mouse, point, widget.mapToGlobal(point)
            )
            QApplication.sendEvent(widget, event)

    def pin(self, card, target):
        self.click(card.body, place_of(card, target))

    def drag(self, widget, start, end, button=LEFT):
        if QApplication.platformName() == "xcb" and button == LEFT:
            self.move(widget, start)
            self._real_pointer.drag(widget.window(), widget.mapToGlobal(end))
            self.settle()
            return
        handle = self.window.windowHandle()
        QTest.mousePress(handle, button, pos=self._on_window(widget, start))
        self.move(widget, end)
        QTest.mouseRelease(handle, button, pos=self._on_window(widget, end))
        self.settle()

    def scroll(self, widget, notches, at=None, modifier=Qt.KeyboardModifier.NoModifier):
        middle, turn = QPointF(at or widget.rect().center()), QPoint(0, 120 * notches)
        still = (
            Qt.MouseButton.NoButton,
            modifier,
            Qt.ScrollPhase.NoScrollPhase,
        )
        QApplication.sendEvent(widget, QWheelEvent(middle, middle, QPoint(), turn, *still, False))
        self.settle()

    def drop(self, path):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(str(Path(path).absolute()))])
        how = Qt.DropAction.CopyAction, data, LEFT, Qt.KeyboardModifier.NoModifier
        for event in (QDragEnterEvent(QPointF(9, 9), *how), QDropEvent(QPointF(9, 9), *how)):
            QApplication.sendEvent(self.window, event)

    def press(self, action):
        self.click(self.commands.toolbar.widgetForAction(action))

    def key(self, key, modifier=Qt.KeyboardModifier.NoModifier):
        QTest.keyClick(self.window.windowHandle(), key, modifier)
        self.settle()

    def type(self, editor, text):
        editor.setFocus()
        editor.selectAll()
        QTest.keyClicks(editor, str(text))
        QTest.keyClick(editor, Qt.Key.Key_Return)
        self.settle()

    def choose(self, box, text):
        box.showPopup()
        view, row = box.view(), box.model().index(max(box.findText(text), box.findData(text)), 0)
        view.setCurrentIndex(row)
        QTest.keyClick(view, Qt.Key.Key_Return)
        box.window().activateWindow()
        self.settle()

    def answer_dialog(self, path):
        dialog = next(each for each in self.window.findChildren(QFileDialog) if each.isVisible())
        name = dialog.findChild(QLineEdit, "fileNameEdit")
        name.setText(str(path))
        QTest.keyClick(name, Qt.Key.Key_Return)
        self.settle()
        self.window.activateWindow()

    def export_dialog(self):
        dialog = next(each for each in self.window.findChildren(ExportDialog) if each.isVisible())
        self.wait(lambda: dialog.copy.isEnabled() and dialog.windowHandle().isExposed())
        return dialog

    def field(self, name, table=None):
        return self.window.sidebar.form.fields[table, name]

    def pixels(self, card):
        return card.body.grab().toImage()

    def copied_command(self, dialog):
        QApplication.clipboard().clear()
        self.click(dialog.copy_command)
        self.wait(lambda: QApplication.clipboard().text())
        return shlex.split(QApplication.clipboard().text())
