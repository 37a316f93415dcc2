"""A review's episodes and its mistakes, as lists to choose from."""

from typing import Any

import numpy as np
from PySide6.QtCore import (
    QAbstractTableModel,
    QEvent,
    QModelIndex,
    QObject,
    QRect,
    QSignalBlocker,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtWidgets import QFrame, QTableView, QTreeWidget, QTreeWidgetItem

from jdrl_gui.analysis.reviewing.records import Mistake
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.numbers import number, percent
from jdrl_gui.envs.playing import PART
from jdrl_gui.laws.wording import with_interval
from jdrl_gui.plots import review_text
from jdrl_gui.plots.focus import Focus
from jdrl_gui.ui.cards.card import Content
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.lines import tip
from jdrl_gui.ui.state.pointer import Pointer
from jdrl_gui.ui.state.review_choice import Summary

_Role, _Align = Qt.ItemDataRole, Qt.AlignmentFlag
_EPISODE_COLUMNS = {
    "seed": "The seed that the environment was reset with",
    "return": "The sum of its rewards, with no discount",
    "length": "The number of steps",
    "ending": "Whether the environment ended it, truncated it, or it reached the time limit",
    "failed": "Whether it failed, by the rule under the headline",
    "mistakes": "How many were confirmed. It is blank until the episode has been searched",
}
_NEGLIGIBLE = 0.01
_ENDING, _FAILED, _PARTS, _MEASURED_ROWS = 3, 4, 7, 40
_MISTAKE_COLUMNS = (
    "",
    "episode",
    "step",
    "played",
    "better",
    "gain",
    "probability of failure",
    "gain by reward part",
)


class _Episodes(QAbstractTableModel):
    """Only the rows on screen are ever written out."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.summary: Summary | None = None
        self.order: Array = np.zeros(0, int)
        self.names = list(_EPISODE_COLUMNS)
        self.sorted_by, self._descends = "return", False
        self._counts: dict[int, int] = {}

    def show(self, summary: Summary | None) -> None:
        if resized := (len(summary.lengths) if summary else 0) != len(self.order):
            self.beginResetModel()
        self.summary, self.order = summary, np.zeros(0, int)
        if summary:
            searched = (x for x in summary.review.findings.reviewed if x.is_searched)
            self._counts = {each.episode: len(each.mistakes) for each in searched}
            keys = self._keys(summary)
            self.order = np.lexsort((summary.review.totals, -keys if self._descends else keys))
        if resized:
            self.endResetModel()
        elif len(self.order):
            last = self.index(len(self.order) - 1, len(self.names) - 1)
            self.dataChanged.emit(self.index(0, 0), last)

    def sort_by(self, column: int) -> None:
        """The first click puts the episodes that stand out on top."""
        name = self.names[column]
        first = name in ("failed", "mistakes")
        self.sorted_by, self._descends = (
            name,
            not self._descends if name == self.sorted_by else first,
        )
        self.show(self.summary)
        self.headerDataChanged.emit(Qt.Orientation.Horizontal, 0, len(self.names) - 1)

    def row_of(self, episode: int) -> int:
        return int(np.argmax(self.order == episode))

    def rowCount(self, parent: Any = None) -> int:
        return len(self.order)

    def columnCount(self, parent: Any = None) -> int:
        return len(self.names)

    def data(self, index: Any, role: int = _Role.DisplayRole) -> Any:
        if role == _Role.TextAlignmentRole:
            return _Align.AlignRight | _Align.AlignVCenter
        if self.summary is None or role not in (_Role.DisplayRole, _Role.ToolTipRole):
            return None
        review, episode = self.summary.review, int(self.order[index.row()])
        listed, failed = review.findings.episodes[episode], review.failed
        if role == _Role.ToolTipRole:
            return f"Ending: {listed.ending}"
        return (
            str(listed.seed),
            number(listed.total),
            f"{listed.length:,}",
            listed.ending,
            "" if failed is None else "yes" if failed[episode] else "no",
            str(self._counts.get(episode, "")),
        )[index.column()]

    def headerData(self, section: int, way: Qt.Orientation, role: int = _Role.DisplayRole) -> Any:
        if way != Qt.Orientation.Horizontal:
            return None
        name = self.names[section]
        arrow = ("▾" if self._descends else "▴") if name == self.sorted_by else ""
        return {
            int(_Role.DisplayRole): arrow + name,
            int(_Role.ToolTipRole): tip(_EPISODE_COLUMNS[name], "Click to sort"),
            int(_Role.TextAlignmentRole): _Align.AlignRight,
        }.get(role)

    def _keys(self, summary: Summary) -> Array:
        review, count = summary.review, len(summary.lengths)
        mistakes = np.full(count, -1)
        mistakes[list(self._counts)] = list(self._counts.values())
        return {
            "seed": np.arange(count),
            "return": review.totals,
            "length": summary.lengths,
            "ending": summary.endings,
            "failed": np.zeros(count) if review.failed is None else review.failed.astype(int),
            "mistakes": mistakes,
        }[self.sorted_by]


class _ReviewList(Content):
    def __init__(self, pointer: Pointer, title: str, meaning: str, hint: str) -> None:
        super().__init__("evaluation", hint, title)
        self.help, self._pointer = meaning, pointer
        self._shown: object = None


class EpisodeList(_ReviewList):
    chosen = Signal(int)

    def __init__(self, pointer: Pointer) -> None:
        meaning = "The episodes that the review has played, the lowest return first."
        hint = "Click one to make it the episode of every workspace, or a heading to sort."
        super().__init__(pointer, "Episodes", meaning, hint)
        self.model = _Episodes(self)
        self.rows = rows = QTableView(showGrid=False, wordWrap=False)
        rows.setTabKeyNavigation(False)
        rows.setAccessibleName("Episodes")
        rows.setFrameShape(QFrame.Shape.NoFrame)
        rows.setModel(self.model)
        rows.setAlternatingRowColors(True)
        rows.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        rows.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        rows.verticalHeader().hide()
        rows.verticalHeader().setMinimumSectionSize(16)
        style.sized(rows.verticalHeader().setDefaultSectionSize, 18)
        header = rows.horizontalHeader()
        for widget in (rows, header):
            widget.setFont(style.font(11))
        header.setHighlightSections(False)
        header.setMinimumSectionSize(24)
        rows.viewport().installEventFilter(self)
        header.sectionClicked.connect(self._sort)
        self._is_marking = False
        self.wanted: int | None = None
        """The chosen episode, which may still be on its way to the screen."""
        rows.selectionModel().selectionChanged.connect(self._choose)
        self.column.addWidget(rows, 1)

    def redraw(self, focus: Focus) -> None:
        summary = self._pointer.review.summary if self._pointer.review else None
        if summary is not self.model.summary:
            scrolled, self._is_marking = self.rows.verticalScrollBar().value(), True
            self.model.show(summary)
            self.rows.verticalScrollBar().setValue(scrolled)
            self.rows.setColumnHidden(_FAILED, bool(summary and summary.review.failed is None))
            self._fit_columns()
        self._mark(scroll=self._shown != self.wanted)
        self._shown = self.wanted

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._fit_columns()
        return False

    def neighbour(self, direction: int) -> int | None:
        """The episode that is so many rows from the chosen one."""
        order, model = self.model.order, self.model
        row = 0 if self.wanted is None else model.row_of(self.wanted) + direction
        return int(order[row]) if 0 <= row < len(order) else None

    def _fit_columns(self) -> None:
        """The ending is left out if there is no room for it, and any spare room is shared."""
        model, widths = self.model, {}
        lines = range(0, model.rowCount(), model.rowCount() // _MEASURED_ROWS + 1)
        for column in (
            x for x in range(len(model.names)) if x == _ENDING or not self.rows.isColumnHidden(x)
        ):
            texts = [model.data(model.index(line, column)) for line in lines]
            texts.append(model.headerData(column, Qt.Orientation.Horizontal))
            widths[column] = max(style.advance(each, 11) for each in texts) + 8
        spare = self.rows.viewport().width() - sum(widths.values())
        self.rows.setColumnHidden(_ENDING, spare < 0)
        spare += widths.pop(_ENDING) if spare < 0 else 0
        for column, width in widths.items():
            self.rows.setColumnWidth(column, width + max(spare, 0) // len(widths))

    def _mark(self, scroll: bool) -> None:
        self._is_marking = True
        self.rows.setAutoScroll(scroll)
        if self.wanted is None or self.wanted >= self.model.rowCount():  # as a new review begins
            self.rows.clearSelection()
        else:
            self.rows.setCurrentIndex(self.model.index(self.model.row_of(self.wanted), 0))
        self.rows.setAutoScroll(True)
        self._is_marking = False

    def _choose(self) -> None:
        rows: list[QModelIndex] = self.rows.selectionModel().selectedRows()
        if rows and not self._is_marking:
            self.chosen.emit(int(self.model.order[rows[0].row()]))

    def _sort(self, column: int) -> None:
        self.model.sort_by(column)
        self._fit_columns()
        self._mark(scroll=False)
        self.rows.scrollToTop()


class MistakeList(_ReviewList):
    chosen = Signal(Mistake)

    def __init__(self, pointer: Pointer) -> None:
        meaning = (
            "Steps at which another action would have been better, before the outcome was known. "
            "Each was confirmed on fresh rollouts, and brackets hold 95% confidence intervals."
        )
        hint = "Click one to see it in every workspace."
        super().__init__(pointer, "Mistakes", meaning, hint)
        self.items: list[tuple[QTreeWidgetItem, Mistake]] = []
        self.wanted: Mistake | None = None
        self.note = style.plain_label(role="quiet", wrap=True, pixels=11)
        self.rows = rows = QTreeWidget()
        rows.setRootIsDecorated(False)
        rows.setIndentation(0)
        rows.setWordWrap(True)
        rows.setVerticalScrollMode(QTreeWidget.ScrollMode.ScrollPerPixel)
        rows.viewport().installEventFilter(self)
        rows.setAccessibleName("Mistakes")
        rows.setFrameShape(QFrame.Shape.NoFrame)
        rows.setItemsExpandable(False)
        rows.setAllColumnsShowFocus(True)
        rows.setHeaderLabels(_MISTAKE_COLUMNS)
        for widget in (rows, rows.header()):
            widget.setFont(style.font(12))
        rows.itemSelectionChanged.connect(self._choose)
        rows.itemClicked.connect(self._choose)  # the same one again, after scrubbing away from it
        self.none = style.plain_label(role="heading")
        self.column.addWidget(self.none)
        self.column.addWidget(rows, 1000)
        self.column.addWidget(self.note)
        self.column.addStretch(1)

    def redraw(self, focus: Focus) -> None:
        if (choice := self._pointer.review) is None:
            return
        with QSignalBlocker(self.rows):
            if choice.summary.groups != self._shown:
                self._shown = choice.summary.groups
                self._list(choice.summary)
            marked = next((item for item, each in self.items if each is self.wanted), None)
            if marked is None:
                self.rows.clearSelection()
            elif not marked.isSelected():
                self.rows.setCurrentItem(marked)
                if (group := marked.parent()) and group.child(0) is marked:
                    self.rows.scrollToItem(group, QTreeWidget.ScrollHint.PositionAtTop)
        self.rows.setVisible(bool(self.items))
        is_searched = any(each.is_searched for each in choice.summary.review.findings.reviewed)
        self.none.setVisible(is_searched and not self.items)
        self.none.setText(
            f"No avoidable mistake found{'' if choice.summary.is_complete else ' so far'}"
        )
        self.note.setText(choice.summary.missed)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._wrap()
        return False

    def _list(self, summary: Summary) -> None:
        rows, review = self.rows, summary.review
        scrolled = rows.verticalScrollBar().value()
        rows.clear()
        self.items = []
        ranks = {id(each): rank for rank, each in enumerate(review.mistakes, 1)}
        for words, mistakes in summary.groups:
            group = QTreeWidgetItem(rows, [words])
            group.setFirstColumnSpanned(True)
            group.setFlags(Qt.ItemFlag.ItemIsEnabled)
            group.setFont(0, style.font(12, bold=True))
            group.setToolTip(0, tip(words))
            for mistake in mistakes:
                item = QTreeWidgetItem(group, _cells(summary, ranks[id(mistake)], mistake))
                for column in range(len(_MISTAKE_COLUMNS)):
                    item.setToolTip(
                        column, tip(review_text.mistake_text(review, mistake), item.text(_PARTS))
                    )
                self.items.append((item, mistake))
        rows.expandAll()
        for column in range(len(_MISTAKE_COLUMNS)):
            texts = [item.text(column) for item, _ in self.items]
            widest = max(style.advance(x, 12) for x in (_MISTAKE_COLUMNS[column], *texts))
            rows.setColumnWidth(column, min(widest + 18, style.px(260)))
            rows.setColumnHidden(column, not any(texts))
        self._wrap()
        rows.verticalScrollBar().setValue(scrolled)

    def _wrap(self) -> None:
        """Qt would give a group's description the height that suits the first column."""
        room, flags = QRect(0, 0, self.rows.viewport().width() - 12, 1000), Qt.TextFlag.TextWordWrap
        for group in filter(
            None, map(self.rows.topLevelItem, range(self.rows.topLevelItemCount()))
        ):
            height = style.metrics(12, True).boundingRect(room, flags, group.text(0)).height()
            group.setSizeHint(0, QSize(0, height + 3))

    def _choose(self) -> None:
        for mistake in [each for item, each in self.items if item.isSelected()]:
            self.chosen.emit(mistake)


def _cells(summary: Summary, rank: int, mistake: Mistake) -> list[str]:
    review = summary.review
    failure = ""
    if mistake.failure and (change := mistake.failure_change):
        before, after = (percent(each.value) for each in mistake.failure)
        points = with_interval(change.value, change.interval, lambda x: number(round(100 * x)))
        failure = f"{before} → {after}, {points} points"
    parts = sorted(mistake.parts.items(), key=lambda each: -abs(each[1].value))
    shares = [f"{name.removeprefix(PART)} {review_text.estimate_text(x)}" for name, x in parts]
    rest = mistake.gain.value - sum(each.value for _, each in parts)
    if parts and abs(rest) > _NEGLIGIBLE * mistake.gain.value:
        shares.append(f"the rest {number(rest)}")
    return [
        f"#{rank}",
        str(mistake.episode),
        str(mistake.step),
        review_text.action_text(review, mistake.action, mistake.better_action),
        review_text.fix_text(review, mistake),
        review_text.estimate_text(mistake.gain),
        failure,
        ", ".join(shares),
    ]
