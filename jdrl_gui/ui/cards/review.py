"""The views of a review: an episode's curves, and a mistake beside its fix."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QAction

from jdrl_gui.analysis.reviewing.records import Mistake
from jdrl_gui.base.numbers import number
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import Canvas, Plot, notice
from jdrl_gui.plots.review_text import counted, split_text
from jdrl_gui.plots.views.registry import VIEWS
from jdrl_gui.plots.views.reviewing import evaluation, replay
from jdrl_gui.ui.cards.card import Card, Composite
from jdrl_gui.ui.cards.pointing import pin
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.controls import Slider, row, tool_button
from jdrl_gui.ui.state.cursor import Target, episode_step
from jdrl_gui.ui.state.explainer import Replayer
from jdrl_gui.ui.state.pointer import Pointer

_NEAR_A_MARK = 7  # pixels

Draw = Callable[[Focus, Canvas], Plot | None]


class ReviewCard(Card):
    """One plot of a view. It is drawn again only if its `subject` has changed."""

    def __init__(self, view: str, title: str, draw: Draw, hint: str = "") -> None:
        super().__init__(view, hint, title)
        self._draw = draw
        self._subject: object = None

    def subject(self, focus: Focus) -> object:
        chosen = focus.reviewing
        return chosen and (chosen.review, chosen.mistake)

    def redraw(self, focus: Focus) -> None:
        subject = self.subject(focus), self.theme, self.body.size()
        if self.plot and subject == self._subject:
            self.display(self.plot)
            return
        self._subject, canvas = subject, self.canvas()
        need = VIEWS[self.view].unmet_need(focus)
        plot = None if need else self._draw(focus, canvas)
        self.display(plot or notice(self.title, need.otherwise if need else "", canvas))


class StepCard(Card):
    """The environment, or else its observation. A sampled map would take a review's cores."""

    def __init__(self) -> None:
        super().__init__("frame", title="The episode's step")

    def suits(self, focus: Focus) -> bool:
        return focus.reviewing is not None and focus.snapshot.simulator.table is None

    def display(self, plot: Plot) -> None:
        chosen, step = (
            (self.focus.reviewing, self.focus.episode_index) if self.focus else (None,) * 2
        )
        if chosen is None or chosen.episode is None:
            plot = notice(self.title, "Choose an episode.", self.canvas())
        super().display(plot if step is None else replace(plot, title=f"Step {step:,}"))


class _Curve(ReviewCard):
    def subject(self, focus: Focus) -> object:
        return focus.reviewing, focus.episode_index


class EvaluationGraphs(Composite):
    chosen = Signal(Mistake)

    def __init__(self, pointer: Pointer, play: QAction, search: QAction) -> None:
        hint = "Hover to preview a step, click or drag to pin it, or click a mistake's mark."
        super().__init__("evaluation", hint)
        self._pointer = pointer
        self.expected = _Curve(self.view, self.title, self._expected)
        self.failure = _Curve(self.view, evaluation.FAILURE_TITLE, self._failure)
        self.split = style.plain_label(wrap=True, pixels=12)
        self.search = tool_button(search)
        self.search.setObjectName("primary")
        self.search.hide()
        search.enabledChanged.connect(self.search.setVisible)
        self.add_control(play)
        self.column.addLayout(row((self.split, 1), self.search))
        self.column.addLayout(row((self.expected, 62), (self.failure, 38), spacing=4), 1)
        for card in (self.expected, self.failure):
            self.adopt(card)
            body = card.body
            card.caption.headed, body.takes_drags, body.level = False, True, True
            body.setCursor(Qt.CursorShape.CrossCursor)
            body.hovered.connect(lambda x, _: pointer.hover(self._target(x)))
            body.left.connect(lambda: pointer.hover(None))
            body.pressed.connect(lambda x, _: pin(pointer, self._target(x)))
            body.clicked.connect(lambda x, _, card=card: self._choose_near(card, x))
            body.stepped.connect(pointer.cursor.move_in_episode)
        self._episode: int | None = None

    def redraw(self, focus: Focus) -> None:
        if (chosen := focus.reviewing) is None:
            return
        review, episode = chosen.review, chosen.episode
        if episode != self._episode:
            self._episode = episode
            self.retitled.emit(self.title if episode is None else f"Along episode {episode:,}")
            for card in (self.expected, self.failure):
                card.body.reset_zoom()
        words, has_curve = "Choose an episode or a mistake.", False
        if episode is not None:
            listed, has_curve = review.findings.episodes[episode], bool(review.reviewed(episode))
            words = split_text(review, episode) or (
                f"It returned {number(listed.total)} in {counted(listed.length, 'step')}. Its "
                "curves and mistakes appear once it has been searched."
            )
        self.split.setText(words)
        self.failure.setVisible(has_curve and review.failed is not None)
        for card in (self.expected, self.failure):
            if not card.isHidden():
                card.show_focus(focus, self.theme)

    def _expected(self, focus: Focus, canvas: Canvas) -> Plot:
        return replace(evaluation.expected_return(focus, canvas), note="")

    def _failure(self, focus: Focus, canvas: Canvas) -> Plot | None:
        plot = evaluation.failure_probability(focus, canvas)
        return plot and replace(plot, note=plot.title)

    def _target(self, step: float) -> Target | None:
        has_chart = self.focus and self.expected.chart
        return episode_step(self.focus.snapshot, step) if self.focus and has_chart else None

    def _choose_near(self, card: Card, step: float) -> None:
        chosen = self.focus.reviewing if self.focus else None
        if chosen and card.chart:
            low, high = card.chart.x.limits
            here = [each for each in chosen.review.mistakes if each.episode == chosen.episode]
            nearest = min(here, key=lambda each: abs(each.step - step), default=None)
            reach = max(_NEAR_A_MARK * (high - low) / card.body.width(), 0.5)
            if nearest and abs(nearest.step - step) <= reach:
                self.chosen.emit(nearest)


class ReplayPlayer(Card):
    def __init__(self, replayer: Replayer, play: QAction) -> None:
        super().__init__("replay", "Drag the slider, or scroll with Shift, to move both.")
        self._replayer = replayer
        self.scrubber = Slider(0, 1, 10, "The steps since the mistake")
        self.scrubber.setAccessibleName("Step of the replay")
        self.scrubber.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        style.sized(self.scrubber.setFixedHeight, 14)
        self.column.addWidget(self.scrubber)
        self.add_control(play)
        self.scrubber.valueChanged.connect(replayer.go_to)
        self.body.stepped.connect(lambda n: replayer.go_to((replayer.why.step or 0) + n))
        replayer.scrubbed.connect(self.refresh)

    def redraw(self, focus: Focus) -> None:
        found = self._replayer.episodes
        self.scrubber.setEnabled(found is not None)
        with QSignalBlocker(self.scrubber):
            self.scrubber.setMaximum(found.length if found else 1)
        self.scrubber.show_value(self._replayer.why.step or 0)
        if need := replay.VIEW.unmet_need(focus):
            self.display(notice(self.title, need.otherwise, self.canvas()))
        else:
            self.display(replay.side_by_side(self._replayer.placed(focus), self.canvas()))
