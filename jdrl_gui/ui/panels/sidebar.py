"""The user's runs and the examples, above the form that holds a run's settings."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QItemSelectionModel, QObject, QPoint, QSize, Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import (
    QFrame,
    QListWidget,
    QListWidgetItem,
    QScrollArea,
    QSizePolicy,
    QSpinBox,
)

from jdrl_gui.runs.setup import Setup
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.controls import (
    column,
    holding,
    row,
    tool_button,
)
from jdrl_gui.ui.painting.lines import tip
from jdrl_gui.ui.panels.form import SetupForm
from jdrl_gui.ui.state.listed_runs import Listed

SIDEBAR_WIDTH = 222
_MOST_SEEDS = 100
_MARGINS = 9, 7, 7, 7
_LOCATION = Qt.ItemDataRole.UserRole


class _Scroller(QScrollArea):
    """It asks for room for the whole form, so that a setting is seldom scrolled out of sight."""

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if watched is self.widget() and event.type() == QEvent.Type.LayoutRequest:
            self.updateGeometry()
        return super().eventFilter(watched, event)

    def sizeHint(self) -> QSize:
        form = self.widget()
        assert form is not None
        return QSize(0, form.heightForWidth(self.viewport().width()))


class Sidebar(QFrame):
    chosen = Signal(str)
    menu_wanted = Signal(str, QPoint)

    def __init__(self, copy_settings: QAction) -> None:
        super().__init__()
        self.setObjectName("card")
        style.sized(self.setFixedWidth, SIDEBAR_WIDTH)
        self.form = SetupForm()
        self.form.setObjectName("page")
        self.problem = style.plain_label(role="problem", wrap=True)
        self.form.checked.connect(self._show_problem)
        scroller = _Scroller(widgetResizable=True)
        scroller.setFrameShape(QFrame.Shape.NoFrame)
        scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        scroller.setWidget(self.form)
        self.seeds = QSpinBox(minimum=1, maximum=_MOST_SEEDS, prefix="Seeds: ")
        self.seeds.setFont(style.font(12))
        self.seeds.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.seeds.setToolTip("The number of seeds to train at once, each in its own process")
        self.runs = QListWidget()
        self.runs.setFrameShape(QFrame.Shape.NoFrame)
        self.runs.setObjectName("runs")
        self.runs.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        style.sized(self.runs.setMinimumHeight, 110)
        self.runs.setWordWrap(True)
        self.runs.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        # Only the run on screen is highlighted, and not one that has merely been clicked.
        self.runs.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self._on_screen: str | None = None
        self.runs.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.runs.setFont(style.font(12))
        self.runs.itemActivated.connect(lambda item: self.chosen.emit(item.data(_LOCATION)))
        self._keeps_in_sight = False
        """The run on screen stays in sight as the form resizes the list, until the user scrolls."""
        bar = self.runs.verticalScrollBar()
        bar.rangeChanged.connect(self._scroll_to_shown, Qt.ConnectionType.QueuedConnection)
        bar.actionTriggered.connect(lambda: setattr(self, "_keeps_in_sight", False))
        self.runs.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.runs.customContextMenuRequested.connect(self._ask_for_menu)

        listed = style.plain_label("Runs and examples", "heading")
        self.heading = style.plain_label("Next run", "heading")
        words = "These settings are for the next run. The views show a different run."
        warning = style.plain_label(words, wrap=True, pixels=11)
        self.restore = tool_button(copy_settings, framed=True)
        self.restore.setFont(style.font(11))
        self.difference = holding(column(warning, self.restore, margins=(6, 4, 6, 6), spacing=3))
        self.difference.setObjectName("outdated")
        title = row((self.heading, 1), self.seeds)
        parts = listed, (self.runs, 1), title, self.difference, scroller, self.problem
        self.setLayout(column(*parts, margins=_MARGINS))

    def show_relation(self, shown: Setup | None, is_starting: bool) -> None:
        """Say whether the form describes the run that is `shown`, or one that is starting."""
        is_same = is_starting or bool(shown and self.form.describes(shown, self.seeds.value()))
        self.heading.setText("This run" if is_same else "Next run")
        self.difference.setVisible(shown is not None and not is_same)

    def show_runs(self, runs: Sequence[Listed], on_screen: str | None) -> None:
        """The list keeps its place, unless another run has come on screen."""
        place = self.runs.verticalScrollBar().value()
        self.runs.clear()
        for run in runs:
            item = QListWidgetItem(run.label, self.runs)
            item.setData(_LOCATION, run.location)
            item.setToolTip(
                tip(*run.about, "Double-click to open it, or right-click for more commands.")
            )
        self.runs.doItemsLayout()
        self.runs.verticalScrollBar().setValue(place)
        for row_number in (n for n, run in enumerate(runs) if run.location == on_screen):
            index = self.runs.model().index(row_number, 0)
            self.runs.selectionModel().select(index, QItemSelectionModel.SelectionFlag.Select)
        self._keeps_in_sight |= on_screen != self._on_screen
        self._on_screen = on_screen
        self._scroll_to_shown()

    def _scroll_to_shown(self) -> None:
        for item in self.runs.selectedItems() if self._keeps_in_sight else ():
            self.runs.scrollToItem(item)

    def _ask_for_menu(self, at: QPoint) -> None:
        if item := self.runs.itemAt(at):
            self.menu_wanted.emit(item.data(_LOCATION), self.runs.viewport().mapToGlobal(at))

    def _show_problem(self, problem: str) -> None:
        self.problem.setText(problem)
        self.problem.setVisible(bool(problem))
