"""What the views of the episodes behind a distribution have in common."""

from dataclasses import replace

from jdrl_gui.analysis.queries import EpisodesQuery, TraitsQuery
from jdrl_gui.evaluation.returns import ReturnsQuery
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.view import A_CHOICE, GOES_ON, TWO_ACTIONS, Need, View

NEEDS = (
    TWO_ACTIONS,
    A_CHOICE,
    GOES_ON,
    Need(lambda focus: not focus.truth or focus.truth.horizon != 0, "No step has been taken yet."),
)


def episodes_query(focus: Focus) -> EpisodesQuery | None:
    if focus.truth is None:
        return None
    estimate = focus.answers[focus.returns_query].query
    assert isinstance(estimate, ReturnsQuery)
    return EpisodesQuery(estimate, focus.truth, focus.pair, focus.refining, focus.why.outcome)


def traits_query(focus: Focus) -> TraitsQuery | None:
    if (of := episodes_query(focus)) is None:
        return None
    where = focus.why.region or focus.risk.level
    return TraitsQuery(of.returns, of.law, of.pair, of.refining, where)


class OutcomesView(View):
    """Episodes lie behind the true distribution alone, whichever is being shown."""

    def prepared(self, focus: Focus, animated: bool = False) -> Focus:
        return super().prepared(replace(focus, showing="true").with_truth())
