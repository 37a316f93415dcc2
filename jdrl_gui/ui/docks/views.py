"""The window's form of each view. One that has none of its own gets a plain grid of cards."""

from functools import partial

from PySide6.QtGui import QAction

from jdrl_gui.plots.views.registry import VIEWS
from jdrl_gui.plots.views.reviewing import mistake
from jdrl_gui.ui.cards import joint, pointing, review
from jdrl_gui.ui.cards.actions import ActionsPanel
from jdrl_gui.ui.cards.calibration import CalibrationGrid, WorstStates
from jdrl_gui.ui.cards.card import Card, Content
from jdrl_gui.ui.cards.frontier import RiskChooser
from jdrl_gui.ui.cards.grid import CardGrid, CurveGrid
from jdrl_gui.ui.cards.history import HistoryCard
from jdrl_gui.ui.cards.invitation import ReviewInvitation, TrainingInvitation
from jdrl_gui.ui.cards.marginals import LevelBox, MarginalsCard, ReturnsCard
from jdrl_gui.ui.cards.pair import PairPlayer
from jdrl_gui.ui.cards.review_lists import EpisodeList, MistakeList
from jdrl_gui.ui.cards.state_list import StateList
from jdrl_gui.ui.cards.state_map import MapCard
from jdrl_gui.ui.cards.sweep import SweepGrid
from jdrl_gui.ui.cards.tuning import Tuning
from jdrl_gui.ui.commands import Commands
from jdrl_gui.ui.state.pointer import Pointer

_PARTS_OF_OTHERS = ("panel", "compare", "density", "earned")
_RISK_HINT = "Click the Marginals view to set the threshold."


def _correlation(pointer: Pointer) -> Card:
    card = Card("correlation", "Click a cell to see that pair of actions.")
    card.body.magnifies = True
    card.on_click(card.pick, pointer.cursor.set_pair)
    return card


class Views:
    def __init__(self, pointer: Pointer, commands: Commands) -> None:
        flat = commands.flat
        self.frame, self.map = pointing.FrameCard(), MapCard(pointer)
        self.episode, self.states = pointing.EpisodeCard(pointer, commands.play), StateList(pointer)
        self.joint = joint.JointCard(pointer, flat, "Joint distribution", joint.own_law)
        self.learned = joint.JointCard(
            pointer, flat, "Learned joint distribution", joint.learned_law
        )
        self.true = joint.JointCard(
            pointer, flat, "Exact or Monte Carlo distribution", joint.true_law
        )
        self.marginals, self.cdf = MarginalsCard(pointer), MarginalsCard(pointer, "cdf")
        self.correlation = _correlation(pointer)
        self.gap, self.risk = ReturnsCard(pointer, "gap", "gap"), Card("risk", _RISK_HINT)
        self.advice, self.coupling = Card("advice"), Card("coupling")
        self.pair = PairPlayer(pointer.explainer, commands.outcomes.actions(), commands.play_pair)
        self.region = Card(
            "region", "Drag a box on the joint distribution, in 2D, to choose the region."
        )
        self.pair.views = self.region.views = {"pair", "region"}  # both are marked on the density
        self.frontier, self.curves = RiskChooser(pointer), CurveGrid()
        self.history = HistoryCard(pointer.viewpoint)
        self.calibration = CalibrationGrid(pointer)
        self.worst = WorstStates(pointer)
        self.estimates = pointing.EstimatesGrid(pointer)
        self.fixed_points = pointing.FixedPointsGrid()
        self.tuning = Tuning()
        self.actions, self.sweep = ActionsPanel(pointer.branching), SweepGrid(pointer.branching)
        self.invitation = ReviewInvitation(commands.review)
        self.untrained = TrainingInvitation(commands.refine, commands.improve)
        self.episodes, self.mistakes = EpisodeList(pointer), MistakeList(pointer)
        self.evaluation = review.EvaluationGraphs(pointer, commands.play, commands.search_episode)
        self.step = review.StepCard()
        self.mistake = review.ReviewCard("mistake", "Returns of both actions", mistake.joint)
        self.gain = review.ReviewCard("mistake", "Gain", mistake.breakdown)
        self.replay = review.ReplayPlayer(pointer.replayer, commands.play_fix)
        self.by_name: dict[str, Content] = {
            name.replace("_", "-"): each
            for name, each in vars(self).items()
            if isinstance(each, Content)
        }
        placed = {*_PARTS_OF_OTHERS, *(each.view for each in self.by_name.values())}
        self.by_name |= {name: CardGrid(name) for name in VIEWS if name not in placed}

        self.correlation.make_twin = partial(_correlation, pointer)
        for each in (self.states, self.calibration, self.worst, self.estimates):
            each.make_twin = partial(type(each), pointer)
        for card in (self.advice, self.coupling, self.region):
            card.make_twin = partial(Card, card.view)
        for name in ("sweep", "fixed-points", *(VIEWS.keys() - placed)):
            self.by_name[name].make_twin = partial(CardGrid, name)
        self.pair.make_twin = partial(CardGrid, "pair", stacked=True)
        self.frontier.make_twin = partial(CardGrid, "earned")
        self.risk_level = LevelBox(pointer)
        self.risk.controls.addWidget(self.risk_level)
        self.advice.controls.addWidget(LevelBox(pointer))
        switch = QAction(
            "Switch…", self.coupling, toolTip="See these returns under another coupling"
        )
        self.switch = button = self.coupling.add_control(switch)
        switch.triggered.connect(
            lambda: commands.coupling_menu.popup(button.mapToGlobal(button.rect().bottomLeft()))
        )
        commands.reset_view.triggered.connect(lambda: self._reset_zooms())
        pointer.candidate_moved.connect(self.actions.refresh)
        self.fixed_points.chosen.connect(self.tuning.choose)

    def _reset_zooms(self) -> None:
        for content in self.by_name.values():
            for each in (content, *content.findChildren(Card)):
                if isinstance(each, Card):
                    each.reset_zoom()
