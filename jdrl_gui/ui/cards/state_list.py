"""The table of states, which sorts, filters, and points like the map."""

from typing import Any

import numpy as np
from PySide6.QtCore import (
    QAbstractTableModel,
    QEvent,
    QItemSelectionModel,
    QModelIndex,
    QObject,
    Qt,
)
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QTableView

from jdrl_gui.analysis.state_table import StateTable
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.draws import same_states
from jdrl_gui.plots.choices import Listing
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.views.states import state_list
from jdrl_gui.ui.cards.card import Content
from jdrl_gui.ui.cards.pointing import POINTING, pin
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.controls import (
    Entry,
)
from jdrl_gui.ui.painting.lines import tip
from jdrl_gui.ui.state.cursor import Target
from jdrl_gui.ui.state.pointer import Pointer

_LOWEST_FIRST = ("state", "value", "correlation", "cvar")
_Role, _Align = Qt.ItemDataRole, Qt.AlignmentFlag
_MEASURED_ROWS = 60
_FILTER_TIP = "Part of a name, or a measure and a bound. Put ; between several"


def _cell(table: StateTable, name: str, row: int, stacked: bool) -> str:
    if name == "state":
        return table.names[row]
    text = state_list.written(name, table.columns[name][row])
    ends = state_list.interval(table, name, row)
    return text + ("\n" if stacked else " ") + f"({ends})" if ends else text


class _Rows(QAbstractTableModel):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.table: StateTable | None = None
        self.order: list[int] = []
        self.names = ["state"]
        self.stacked = False
        """Whether intervals go under their values, for want of width."""
        self._sort = ""

    def show(self, table: StateTable | None, listing: Listing) -> None:
        order = table.rows(*listing).tolist() if table else []
        names = ["state", *(table.measures if table else ())]
        reshaped = (len(order), names) != (len(self.order), self.names)
        if reshaped:
            self.beginResetModel()
        self.table, self.order, self.names, self._sort = table, order, names, listing.sort or ""
        if reshaped:
            self.endResetModel()
        else:
            self.headerDataChanged.emit(Qt.Orientation.Horizontal, 0, len(names) - 1)
            self.dataChanged.emit(self.index(0, 0), self.index(len(order) - 1, len(names) - 1))

    def rowCount(self, parent: Any = None) -> int:
        return len(self.order)

    def columnCount(self, parent: Any = None) -> int:
        return len(self.names)

    def data(self, index: Any, role: int = _Role.DisplayRole) -> Any:
        if role == _Role.TextAlignmentRole:
            return (_Align.AlignRight if index.column() else _Align.AlignLeft) | _Align.AlignVCenter
        if self.table is None or role not in (_Role.DisplayRole, _Role.ToolTipRole):
            return None
        row, name = self.order[index.row()], self.names[index.column()]
        if role == _Role.DisplayRole:
            return _cell(self.table, name, row, self.stacked)
        if name == "state":
            return tip(self.table.names[row])
        return f"{self.table.columns[name][row]:.6g}"

    def cells(self, column: int, rows: list[int]) -> set[str]:
        """The lines of text in those rows."""
        table, name = self.table, self.names[column]
        texts = (_cell(table, name, row, self.stacked) for row in rows if table)
        return {line for text in texts for line in text.splitlines()}

    def headerData(self, section: int, way: Qt.Orientation, role: int = _Role.DisplayRole) -> Any:
        if way != Qt.Orientation.Horizontal or self.table is None:
            return None
        name = self.names[section]
        arrow = {name: "▴", f"-{name}": "▾"}.get(self._sort, "")
        return {
            int(_Role.DisplayRole): arrow + state_list.heading(self.table, name),
            int(_Role.ToolTipRole): tip(state_list.MEANINGS.get(name, ""), "Click to sort"),
            int(_Role.TextAlignmentRole): _Align.AlignRight if section else _Align.AlignLeft,
        }.get(role)


class StateList(Content):
    def __init__(self, pointer: Pointer) -> None:
        super().__init__("states", f"{POINTING} Click a heading to sort.")
        self.model = _Rows(self)
        self._pointer = pointer
        self._shown: tuple[StateTable | None, Listing] = None, Listing()
        self.filter = Entry(_FILTER_TIP, 135, pixels=11)
        self.filter.setPlaceholderText("name, or cvar < 0.5")
        self.filter.setClearButtonEnabled(True)
        style.sized(self.filter.setFixedHeight, 20)
        self.filter.textChanged.connect(
            lambda text: pointer.viewpoint.set_listing(where=text or None)
        )
        self.controls.addWidget(self.filter)
        self.save = QAction("CSV", self, toolTip="Save these rows as CSV")
        self.add_control(self.save)
        self.note = style.plain_label(role="quiet", wrap=True)
        self.rows = rows = QTableView(showGrid=False, wordWrap=False)
        rows.setFrameShape(QFrame.Shape.NoFrame)
        for widget in (self.note, rows, rows.horizontalHeader()):
            widget.setFont(style.font(11))
        rows.setModel(self.model)
        rows.setVerticalScrollBarPolicy(
            Qt.ScrollBarPolicy.ScrollBarAlwaysOn
        )  # so the width is fixed
        rows.setMouseTracking(True)
        rows.setAlternatingRowColors(True)
        rows.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        rows.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        rows.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        rows.verticalHeader().hide()
        rows.verticalHeader().setMinimumSectionSize(16)
        style.sized(rows.verticalHeader().setDefaultSectionSize, 18)
        header = rows.horizontalHeader()
        header.setHighlightSections(False)
        header.setMinimumSectionSize(24)
        style.sized(header.setMaximumSectionSize, 150)
        header.sectionClicked.connect(self._sort)
        rows.entered.connect(lambda index: pointer.hover(self._target(index)))
        rows.pressed.connect(lambda index: pin(pointer, self._target(index)))
        rows.viewport().installEventFilter(self)
        self.column.addWidget(self.note)
        self.column.addWidget(rows, 1)

    def redraw(self, focus: Focus) -> None:
        table = focus.value(state_list.table_query(focus))
        if self._shown != (table, focus.listing) or table is None:
            self._shown = table, focus.listing
            self._list(focus, table)
        self._mark_pinned()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Leave:
            self._pointer.hover(None)
        elif event.type() == QEvent.Type.Resize:
            self._fit_columns()
        return False

    def _list(self, focus: Focus, table: StateTable | None) -> None:
        need = state_list.VIEW.unmet_need(focus)
        words = need.otherwise if need else state_list.note(table) if table else ""
        try:
            self.model.show(table, focus.listing)
        except JdrlError as error:
            self.model.show(None, focus.listing)
            words = str(error)
        else:
            words += " No state passes the filter." if table and not self.model.order else ""
        self.note.setText(words)
        self._fit_columns()

    def _fit_columns(self) -> None:
        """The names give way first, and any spare room is shared."""
        header, count = self.rows.horizontalHeader(), self.model.columnCount()
        headings = [self.model.headerData(n, Qt.Orientation.Horizontal) or "" for n in range(count)]
        rows, table = self.model.order[:_MEASURED_ROWS], self.model.table
        for self.model.stacked in (False, bool(table and table.intervals)):
            widths = [
                max(style.advance(words, 11) for words in (title, *self.model.cells(n, rows))) + 9
                for n, title in enumerate(headings)
            ]
            widths = [min(each, header.maximumSectionSize()) for each in widths]
            if (spare := self.rows.viewport().width() - sum(widths)) >= 0:
                break
        style.sized(
            self.rows.verticalHeader().setDefaultSectionSize, 30 if self.model.stacked else 18
        )
        widths[0] = max(widths[0] + min(spare, 0), min(widths[0], 44))
        for column, width in enumerate(widths):
            header.resizeSection(column, width + max(spare, 0) // count)

    def _mark_pinned(self) -> None:
        pinned, table, order = self._pointer.cursor.pinned, self.model.table, self.model.order
        self.rows.clearSelection()
        if pinned and table and order and pinned.state.shape == table.states.shape[1:]:
            here = same_states(table.states, np.broadcast_to(pinned.state, table.states.shape))
            flag = QItemSelectionModel.SelectionFlag
            for line in np.flatnonzero(here[order])[:1].tolist():
                self.rows.selectionModel().select(
                    self.model.index(line, 0), flag.Select | flag.Rows
                )

    def _sort(self, column: int) -> None:
        """The first click puts the states that stand out on top."""
        name, viewpoint = self.model.names[column], self._pointer.viewpoint
        ways = (name, f"-{name}") if name in _LOWEST_FIRST else (f"-{name}", name)
        viewpoint.set_listing(sort=ways[viewpoint.listing.sort == ways[0]])
        self.rows.scrollToTop()

    def _target(self, index: QModelIndex) -> Target | None:
        if (table := self.model.table) is None or self.focus is None:
            return None
        row = self.model.order[index.row()]
        same = table.snapshot.episode is self.focus.snapshot.episode
        step = int(table.steps[row]) if table.steps is not None and same else None
        return Target(np.asarray(table.states[row]), step)
