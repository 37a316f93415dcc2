"""What a workspace offers in place of results that the run does not have yet."""

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QToolButton

from jdrl_gui.plots.focus import Focus
from jdrl_gui.ui.cards.card import Content
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.controls import row, tool_button

_REVIEW = (
    "A review plays many episodes with this policy, and counts how often it fails.\n\n"
    "It then searches the worst episodes for steps at which another action would have been better, "
    "and confirms each such mistake on fresh rollouts.\n\n"
    "That can take a few minutes. Results appear as they are found, and you can stop the review or "
    "keep working meanwhile. It is saved with your runs."
)
_UNTRAINED = "This policy was not trained here, so it has no learning curves."
_SEVERAL = "This run compares several policies. To {}, open one of them."


class _Invitation(Content):
    def __init__(self, view: str, title: str) -> None:
        super().__init__(view, title=title)
        self.words = style.plain_label(wrap=True, pixels=13)
        self._buttons = row(spacing=6)
        self._buttons.addStretch()
        self.column.setContentsMargins(8, 0, 8, 0)
        self.column.addStretch(2)
        self.column.addWidget(self.words)
        self.column.addSpacing(12)
        self.column.addLayout(self._buttons)
        self.column.addStretch(3)

    def _offer(self, text: str, command: QAction) -> QToolButton:
        """Under a name of its own, as the command may have a button elsewhere."""
        button = tool_button(text)
        button.setObjectName("primary")
        button.setFont(style.font(13))
        button.setToolTip(command.toolTip())
        style.sized(button.setMinimumHeight, 30)
        button.setEnabled(command.isEnabled())
        command.enabledChanged.connect(button.setEnabled)
        button.clicked.connect(lambda: command.trigger())
        self._buttons.insertWidget(self._buttons.count() - 1, button)
        return button


class ReviewInvitation(_Invitation):
    def __init__(self, start: QAction) -> None:
        super().__init__("evaluation", "Find this policy's mistakes")
        self.help, self.start = _REVIEW, self._offer("Review this policy", start)

    def suits(self, focus: Focus) -> bool:
        return focus.reviewing is None

    def redraw(self, focus: Focus) -> None:
        several = bool(focus.snapshot.setup.problem.branches)
        self.words.setText(_SEVERAL.format("review one") if several else _REVIEW)
        self.start.setVisible(not several)


class TrainingInvitation(_Invitation):
    def __init__(self, refine: QAction, improve: QAction) -> None:
        super().__init__("curves", "Train from this policy")
        self.help = _UNTRAINED
        self.refine = self._offer("Learn its returns", refine)
        self.improve = self._offer("Improve it", improve)

    def suits(self, focus: Focus) -> bool:
        return not focus.snapshot.setup.kind.trains

    def redraw(self, focus: Focus) -> None:
        several = bool(focus.snapshot.setup.problem.branches)
        is_offered = not (several or focus.snapshot.simulator.vector_actions)
        words = _SEVERAL.format("train from one") if several else _UNTRAINED
        if is_offered:
            words += (
                "\n\nYou can train a network to predict its joint return distribution, which then "
                "needs no rollouts. You can also search for a better policy by paired rollouts."
            )
        elif not several:
            words += "\n\nOpen Check to test its critic, or Review to find its mistakes."
        self.words.setText(words)
        for button in (self.refine, self.improve):
            button.setVisible(is_offered)
