"""Finds text that is clipped or overlaps, and views that are blank, as they are painted."""

from collections import Counter
from itertools import combinations

from PySide6.QtCore import QPointF, QRect, QRectF
from PySide6.QtGui import QPolygonF, QTransform
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractScrollArea,
    QAbstractSpinBox,
    QComboBox,
    QLabel,
    QTabBar,
    QTableView,
    QToolButton,
    QTreeView,
)

from jdrl_gui.base.scene import Text
from jdrl_gui.ui.cards.card import Card
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.body import is_blank
from jdrl_gui.ui.painting.chart_widget import ChartWidget
from jdrl_gui.ui.painting.lines import TextLine
from jdrl_gui.ui.painting.scene_widget import SceneWidget, type_size
from jdrl_gui.ui.panels.headline import Badges
from jdrl_gui.ui.workers.stream import Stream


def is_busy(window):
    pointer = window.pointer
    drawing = pointer.pending or window.workspaces.pending or window.presenting.pending
    workers = pointer.answers, window.headline, *window.findChildren(Stream)
    return drawing or any(each.busy for each in workers)


def faults(window):
    found = []
    if not window.rect().contains(window.status.geometry()):
        found.append("the status bar is off the window")
    for name in window.workspaces.on_screen:
        if window.workspaces.panes[name].content.isHidden():
            found.append(f"{name}: blank")
        for card in _cards(window.workspaces.panes[name]):
            found += [f"{name}: {fault}" for fault in _card_faults(card)]
    for line in window.findChildren(TextLine):
        if _shown(line) and line.fitted()[1] != line.text() and line is not window.status.news:
            found.append(f"cut short: {line.text()}")
    for badges in filter(_shown, window.findChildren(Badges)):
        if badges.is_cut:
            found.append(f"cut short: {badges.provenance}")
    for widget in (*window.findChildren(QLabel), *window.findChildren(QAbstractButton)):
        written = not isinstance(widget, QAbstractButton) or widget.icon().isNull()
        if _shown(widget) and written and widget.text() and not _fits(widget):
            found.append(f"clipped: {widget.text()}")
    names = Counter(_name(x) for x in window.findChildren(QAbstractButton) if _shown(x))
    return found + [f"two controls are called {x}" for x, n in names.items() if x and n > 1]


def omissions(window):
    """Views with only a sentence, and text that was shortened to fit, as a long name must be."""
    for name in window.workspaces.on_screen:
        for card in _cards(window.workspaces.panes[name]):
            if card.plot and is_blank(card.plot):
                yield f"{name}: it only says: {card.plot.note}"
                continue
            painted, texts = card.body.painted, [x.label for x, _ in card.caption._keys]
            if isinstance(painted, ChartWidget):
                texts += [line for scale in painted._scales for line in scale.title]
            elif painted:
                texts += [each.text for each in _texts(painted)]
            texts.append(card.caption._heading)
            yield from (f"{name}: shortened: {text}" for text in texts if "…" in text)
    for box in filter(_shown, window.findChildren(QComboBox)):
        if box.fontMetrics().horizontalAdvance(box.currentText()) > box.width() - 24:
            yield f"clipped: {box.currentText()}"
    for box in filter(_shown, window.findChildren(QAbstractSpinBox)):
        if box.fontMetrics().horizontalAdvance(box.text()) > box.lineEdit().width():
            yield f"clipped: {box.text()}"
    for bar in filter(_shown, window.findChildren(QTabBar)):
        if bar.sizeHint().width() > bar.width() + 2:
            yield f"tabs shortened: {', '.join(map(bar.tabText, range(bar.count())))}"
    for rows in filter(_shown, (*window.findChildren(QTableView), *window.findChildren(QTreeView))):
        if rows.horizontalScrollBar().maximum():
            yield (
                "a table is too wide: "
                f"{rows.model().headerData(1, rows.horizontalScrollBar().orientation())}"
            )


def _name(button):
    """Every view has the same menu, which its place tells apart."""
    name = button.text().replace("&", "")
    return "" if isinstance(button, QToolButton) and name == "…" else name


def _cards(pane):
    return [each for each in pane.findChildren(Card) if each.isVisible()]


def _texts(painted):
    items = *painted.scene.backdrop, *painted.scene.items
    return [each for each in items if isinstance(each, Text) and each.text]


def _shown(widget):
    return widget.isVisible() and not widget.visibleRegion().isEmpty()


def _fits(widget):
    if isinstance(widget, QLabel) and widget.wordWrap():
        return widget.heightForWidth(widget.width()) <= widget.height()
    parent = widget.parentWidget()
    while parent and not isinstance(parent, QAbstractScrollArea):
        parent = parent.parentWidget()
    whole = parent or QRect(widget.rect()) == widget.visibleRegion().boundingRect()
    return bool(whole) and widget.fontMetrics().horizontalAdvance(widget.text()) <= widget.width()


def _card_faults(card):
    if card.plot is None or (is_blank(card.plot) and not card.plot.note):
        yield "blank"
        return
    if card.caption.cut:
        yield f"its note is cut short: {card.plot.note}"
    if card.body.geometry().bottom() > card.height() or card.body.height() < 55:
        yield f"its plot has only {card.body.height()} pixels"
    if isinstance(painted := card.body.painted, SceneWidget):
        scale, corner = painted._placement()
        boxes = [(each.text, _outline(each, scale, corner)) for each in _texts(painted)]
    else:
        boxes = [(text, QPolygonF(box)) for text, box in _chart_texts(painted, card.chart)]
    room = QRectF(painted.rect()).adjusted(-1, -1, 1, 1)
    yield from (f"clipped: {text}" for text, box in boxes if not room.contains(box.boundingRect()))
    for (first, one), (second, other) in combinations(boxes, 2):
        if one.intersects(other):
            yield f"'{first}' overlaps '{second}'"


def _chart_texts(painted, chart):
    """Its ticks, labels and axis titles, each with the box that its letters fill."""
    painted.to_data(QPointF())  # which lays it out
    metrics = style.metrics(11)
    for text, corner in painted.tick_labels():
        top = corner.y() + metrics.ascent() - metrics.capHeight()
        yield text, QRectF(corner.x(), top, style.advance(text, 11), metrics.capHeight())
    yield from ((label.text, box) for label, box in painted.placed_labels(chart.labels))
    area, (x, y) = painted._data_area, painted._scales
    for line in filter(None, x.title):
        width = style.advance(line, 11)
        yield (
            line,
            QRectF(
                area.center().x() - width / 2,
                painted.height() - 2 - 2 * x.title.index(line),
                width,
                1,
            ),
        )
    for line in filter(None, y.title):
        height = style.advance(line, 11)
        yield line, QRectF(2 + 2 * y.title.index(line), area.center().y() - height / 2, 1, height)


def _outline(text, scale, corner):
    size = type_size(text, scale)
    width, height = style.advance(text.text, size), style.metrics(size).capHeight()
    left = {"left": 0, "centre": -width / 2, "right": -width}[text.align]
    at = QPointF(scale * text.x + corner[0], scale * text.y + corner[1])
    placing = QTransform().translate(at.x(), at.y()).rotate(-text.angle)
    return placing.map(QPolygonF(QRectF(left + 0.5, -height / 2, width - 1, height)))


def write_many_actions(folder, states=40):
    """A clinic with 25 doses, whose larger ones are likelier both to cure and to kill."""
    rows = ["state,action,next_state,probability,reward"]
    for state in range(states):
        for dose in range(25):
            name, onward = (
                f"fluid {dose // 5} + pressor {dose % 5}",
                (state + 1 + dose % 3) % states,
            )
            cured, died = 0.1 + 0.012 * dose, 0.02 + 0.0004 * (dose - state % 9) ** 2
            ends = (f"ward {onward}", 1 - cured - died, 0), ("home", cured, 1), ("dead", died, -1)
            rows += [
                f"ward {state},{name},{end},{chance:.4f},{reward}" for end, chance, reward in ends
            ]
    path = folder / "many-actions.csv"
    path.write_text("\n".join(rows))
    return path
