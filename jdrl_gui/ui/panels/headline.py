"""The finding in a sentence, and under it the method and the caveats as badges."""

from dataclasses import replace

from PySide6.QtCore import QEvent, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QHelpEvent, QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QToolTip, QWidget

from jdrl_gui.evaluation.returns import ReturnsQuery
from jdrl_gui.plots.findings import accuracy, contest, finding, progress
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.improvement import outcome_of
from jdrl_gui.plots.labels import learned_label
from jdrl_gui.plots.provenance import provenance
from jdrl_gui.plots.theme import LIGHT, Theme
from jdrl_gui.plots.views.badges import Badge, badges
from jdrl_gui.plots.views.learning.calibration import critic_verdict
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.controls import (
    column,
)
from jdrl_gui.ui.painting.lines import TextLine, tip
from jdrl_gui.ui.panels.review_badges import beside_the_returns, of_the_review
from jdrl_gui.ui.state.review_choice import ReviewChoice
from jdrl_gui.ui.workers.watcher import Watcher

_SENTENCES = {"train": progress, "check": accuracy}
_TYPE, _ROW = 11, 19
# Longer than the time between two snapshots, so that a run in training keeps the cores.
_REST_MS = 700
_OFFERS = {
    "critic": "Check the critic",
    "noise": "Add noise",
    "rollouts": "Check with rollouts",
    "options": "Change",
    "stored": "Leave",
    "reviewed": "Show the review's",
    "own": "Use the run's γ",
}
_UNREVIEWED = "When this policy fails, is that a mistake or bad luck?"
_FROM_EPISODES = Badge(
    "Monte Carlo estimate", "Both policies played whole episodes. Brackets hold 95% intervals."
)
_CENTRED = int(Qt.AlignmentFlag.AlignVCenter)
_TERMS = (
    "The coupling says which random numbers two actions have in common. It is an assumption, as "
    "only one action's return is ever observed. γ is the discount factor."
)


class Badges(QWidget):
    """They are followed by whose returns these are."""

    offer_taken = Signal(str)

    def __init__(self, note: str = _TERMS) -> None:
        """The `note` joins the tooltip of the words that follow."""
        super().__init__(mouseTracking=True)
        self._note = note
        self.badges: list[Badge] = []
        self.provenance, self._theme, self._rows = "", LIGHT, 0
        self.fit_rows()

    def fit_rows(self) -> None:
        """The words take a second row if they need one."""
        before, self._rows = self._rows, 1
        self._rows = 2 if self.isVisible() and self.is_cut else 1
        if self._rows != before:
            style.sized(self.setFixedHeight, self._rows * _ROW)

    def resizeEvent(self, event: QResizeEvent) -> None:
        if event.size().width() != event.oldSize().width():
            self.fit_rows()

    def display(self, found: list[Badge], whose: str, theme: Theme) -> None:
        if (found, whose, theme) != (self.badges, self.provenance, self._theme):
            # Within one run a second row is kept, so that the plots hold still.
            is_same_run = whose.split(",")[0] == self.provenance.split(",")[0]
            self.badges, self.provenance, self._theme = found, whose, theme
            self._rows = self._rows if is_same_run else 0
            self.setAccessibleName(" ".join([*(each.explanation for each in found), whose]))
            self.update()
        if self._rows < 2:
            self.fit_rows()

    @property
    def is_cut(self) -> bool:
        return style.advance(self.provenance, _TYPE) > self._boxes()[-1].width()

    def paintEvent(self, event: QPaintEvent) -> None:
        *boxes, rest = self._boxes()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(style.font(_TYPE))
            for badge, box in zip(self.badges, boxes, strict=True):
                painter.setPen(Qt.PenStyle.NoPen)
                fill = "#e69f00@0.3" if badge.warns else "accent@0.16"
                painter.setBrush(style.colour(self._theme, fill))
                painter.drawRoundedRect(box, 8, 8)
                painter.setPen(style.colour(self._theme, "ink"))
                painter.drawText(box.adjusted(7, 0, 0, 0), _CENTRED, badge.label)
                painter.setPen(style.colour(self._theme, "accent"))
                painter.setFont(style.font(_TYPE, bold=True))
                right = _CENTRED | Qt.AlignmentFlag.AlignRight
                painter.drawText(box.adjusted(0, 0, -7, 0), right, _offered(badge))
                painter.setFont(style.font(_TYPE))
            painter.setPen(style.colour(self._theme, "muted"))
            text = style.elided(self.provenance, int(rest.width()), _TYPE, middle=True)
            painter.drawText(rest, _CENTRED, text)

    def event(self, event: QEvent) -> bool:
        if not isinstance(event, QHelpEvent):
            return super().event(event)
        tips = [*(tip(each.explanation) for each in self.badges), tip(self.provenance, self._note)]
        for words, box in zip(tips, self._boxes(), strict=True):
            if box.contains(event.pos()):
                QToolTip.showText(event.globalPos(), words, self, box.toRect())
        return True

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        hand, arrow = Qt.CursorShape.PointingHandCursor, Qt.CursorShape.ArrowCursor
        self.setCursor(hand if self._offer_at(event) else arrow)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (offer := self._offer_at(event)):
            self.offer_taken.emit(offer)

    def _offer_at(self, event: QMouseEvent) -> str:
        placed = zip(self.badges, self._boxes(), strict=False)
        return next((each.offer for each, box in placed if box.contains(event.position())), "")

    def _boxes(self) -> list[QRectF]:
        boxes, x, height = [], 0.0, style.px(_ROW) - 2
        for each in self.badges:
            width = style.advance(each.label, _TYPE) + style.advance(_offered(each), _TYPE, True)
            boxes.append(QRectF(x, 1, width + 14, height))
            x = boxes[-1].right() + 4
        x, y = (x + 3, 1) if self._rows == 1 else (0, height + 3)
        return [*boxes, QRectF(x, y, max(self.width() - x, 0), height)]


def _offered(badge: Badge) -> str:
    return f"  {_OFFERS[badge.offer]}" if badge.offer else ""


class Headline(QWidget):
    """Once the cursor rests over learned plots, it asks for an exact or Monte Carlo answer."""

    def __init__(self) -> None:
        super().__init__()
        self._shown: tuple[Focus, str, Theme, ReviewChoice | None] | None = None
        self._wanted: ReturnsQuery | None = None
        self._watcher: Watcher | None = None
        self._resting = QTimer(self, singleShot=True, interval=_REST_MS)
        self._resting.timeout.connect(self._refresh)
        self.sentence, self.contest = TextLine(19, 12, bold=True), TextLine(13, 10)
        self.badges, self.from_the_review = Badges(), Badges(note="")
        lines = self.sentence, self.contest, self.badges, self.from_the_review
        self.setLayout(column(*lines, margins=(3, 0, 3, 0), spacing=0))
        self.contest.hide()
        self.from_the_review.hide()

    @property
    def busy(self) -> bool:
        """Whether a better answer is on its way."""
        return self._resting.isActive() or bool(self._watcher and self._watcher.busy)

    def set_wrapping(self, wraps: bool) -> None:
        for line in (self.sentence, self.contest):
            line.set_wrapping(wraps)

    def show_focus(
        self, focus: Focus, workspace: str, theme: Theme, review: ReviewChoice | None
    ) -> None:
        self._shown, drawn = (focus, workspace, theme, review), focus
        focus = self._with_best_answer(focus, workspace in ("explore", "decide"))
        found = beside_the_returns(review, focus) if review and workspace != "review" else []
        self.from_the_review.setVisible(bool(found))
        self.from_the_review.display(found, found[-1].explanation if found else "", theme)
        if workspace == "review":
            self._show_review(focus, review, theme)
            return
        sentence, second = _SENTENCES.get(workspace, finding)(focus), contest(focus)
        if judges := workspace == "check" and focus.snapshot.setup.is_for_critic:
            verdict = critic_verdict(focus)
            sentence, second = (verdict, sentence) if verdict else (sentence, "")
        if focus.rival:
            own, other = focus.run_labels
            theirs = _SENTENCES.get(workspace, finding)(focus.rival)
            if workspace == "train":
                sentence, theirs = progress(focus, focus.rival), progress(focus.rival, focus)
            sentence, second = f"{own}: {sentence}", f"{other}: {theirs}"
        self.sentence.setText(sentence)
        self.contest.setVisible(
            bool(judges or focus.rival or focus.snapshot.setup.problem.branches)
        )
        self.contest.setText(second)
        against = f", against {focus.run_labels[1]}" if focus.comparison else ""
        is_claim = workspace == "train" and outcome_of(focus.snapshot)
        shown = [_FROM_EPISODES] if is_claim else badges(drawn)
        if workspace in ("explore", "decide") and drawn.showing == "learned" and not focus.rival:
            if focus.best_law is not drawn.law:
                shown[0] = shown[0]._replace(label=f"Plots: {learned_label(drawn)}")
            elif focus.snapshot.simulator.slow and not (focus.rollouts or focus.is_terminal):
                shown[0] = shown[0]._replace(offer="rollouts")
        self.badges.display(shown, provenance(focus.snapshot) + against, theme)

    def _with_best_answer(self, focus: Focus, is_wanted: bool) -> Focus:
        """A slow environment is sampled only on request, but an earlier estimate is used."""
        is_wanted = is_wanted and not (focus.needs_truth or focus.is_terminal or focus.comparison)
        query = focus.returns_query if is_wanted and not focus.snapshot.policy.missing else None
        if query != self._wanted:
            self._wanted = query
            self._resting.start() if query else self._resting.stop()
        query = None if self._resting.isActive() else query
        if self._watcher is None:
            self._watcher = Watcher(focus.service, self)
            self._watcher.changed.connect(self._refresh)
        is_slow = focus.snapshot.simulator.slow
        answer = self._watcher.ask(None if is_slow else query)
        if query and is_slow:
            answer = replace(focus.service.job(query).answer, is_final=True)
        return focus.given(query, answer) if answer and answer.value else focus

    def _refresh(self) -> None:
        if self._shown:
            self.show_focus(*self._shown)

    def _show_review(self, focus: Focus, choice: ReviewChoice | None, theme: Theme) -> None:
        self.sentence.setText(choice.summary.headline if choice else _UNREVIEWED)
        self.contest.setVisible(choice is not None)
        self.contest.setText(choice.summary.rule if choice else "")
        whose = provenance(choice.summary.review.snapshot if choice else focus.snapshot)
        self.badges.display(of_the_review(choice) if choice else [], whose, theme)
