"""Finds text that is clipped or overlaps, and views that are blank, as they are painted."""

from itertools import combinations

from PySide6.QtCore import QPointF, QRect, QRectF
from PySide6.QtGui import QPolygonF, QTransform
from PySide6.QtWidgets import QAbstractButton, QAbstractScrollArea, QLabel

from jdrl_gui.base.scene import Text
from jdrl_gui.ui.cards.card import Card
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.body import is_blank
from jdrl_gui.ui.painting.lines import TextLine
from jdrl_gui.ui.painting.scene_widget import SceneWidget, type_size
from jdrl_gui.ui.panels.headline import Badges
from jdrl_gui.ui.workers.stream import Stream


def is_busy(window):
    pointer = window.pointer
    drawing = pointer.pending or window.workspaces.pending or window.presenting.pending
    return drawing or any(each.busy for each in (pointer.answers, *window.findChildren(Stream)))


def faults(window):
    found = []
    if not window.rect().contains(window.status.geometry()):
        found.append("the status bar is off the window")
    for name in window.workspaces.on_screen:
        pane = window.workspaces.panes[name]
        cards = [pane.content, *pane.content.findChildren(Card)]
        for card in (each for each in cards if isinstance(each, Card) and each.isVisible()):
            found += [f"{name}: {fault}" for fault in _card_faults(card)]
    for line in window.findChildren(TextLine):
        if _shown(line) and line.fitted()[1] != line.text() and line is not window.status.news:
            found.append(f"cut short: {line.text()}")
    for badges in filter(_shown, window.findChildren(Badges)):
        if style.scale() > 1 and badges.is_cut:
            found.append(f"cut short: {badges.provenance}")
    for widget in (*window.findChildren(QLabel), *window.findChildren(QAbstractButton)):
        written = not isinstance(widget, QAbstractButton) or widget.icon().isNull()
        if _shown(widget) and written and widget.text() and not _fits(widget):
            found.append(f"clipped: {widget.text()}")
    return found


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
        texts = [x for x in (*painted.scene.backdrop, *painted.scene.items) if isinstance(x, Text)]
        boxes = [(each.text, _outline(each, scale, corner)) for each in texts if each.text]
        room = QRectF(painted.rect()).adjusted(-1, -1, 1, 1)
        yield from (
            f"clipped: {text}" for text, box in boxes if not room.contains(box.boundingRect())
        )
        for (first, one), (second, other) in combinations(boxes, 2):
            if one.intersects(other):
                yield f"'{first}' overlaps '{second}'"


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
