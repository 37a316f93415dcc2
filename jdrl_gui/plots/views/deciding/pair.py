"""The two episodes behind one outcome: side by side, and as running returns."""

from jdrl_gui.analysis.deciding.paired_episodes import PairedEpisodes
from jdrl_gui.base.conditioning import NEGLIGIBLE_TAIL
from jdrl_gui.base.numbers import percent
from jdrl_gui.laws.law import HINDSIGHT
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.labels import doubt
from jdrl_gui.plots.pictures import PicturesQuery
from jdrl_gui.plots.plot import Canvas, Plot
from jdrl_gui.plots.view import View
from jdrl_gui.plots.views.deciding import sides
from jdrl_gui.plots.views.outcomes import NEEDS, OutcomesView, episodes_query

RUNNING = sides.RUNNING


def _found(focus: Focus) -> PairedEpisodes:
    found = focus.value(episodes_query(focus))
    assert found is not None
    return found


def _sides(focus: Focus) -> sides.Sides:
    return sides.Sides(focus, _found(focus), focus.pair_names, [f"action:{x}" for x in focus.pair])


def _pictures(focus: Focus) -> PicturesQuery | None:
    if not all(need.met(focus) for need in NEEDS) or not focus.value(episodes_query(focus)):
        return None
    return sides.pictures(_sides(focus))


def side_by_side(focus: Focus, canvas: Canvas) -> Plot:
    found = _found(focus)
    note = f"These two returns have a probability of {percent(found.chance)}."
    if rollouts := found.rollouts:
        times, early = round(found.chance * rollouts), "the first " if focus.refining else ""
        note = f"These two returns came in {max(times, 1):,} of {early}{rollouts:,} rollouts."
    if isinstance(focus.why.outcome, str):
        note = f"This pair has the {focus.why.outcome} gap. {note}"
    in_hindsight = focus.truth and focus.truth.is_hindsight
    note += "" if canvas.is_cramped else f" {doubt(focus)}"  # which a badge also gives
    note = HINDSIGHT if in_hindsight else note.strip()
    return sides.side_by_side(_sides(focus), VIEW.title, note, canvas)


def running(focus: Focus, canvas: Canvas) -> Plot:
    return sides.running(_sides(focus), _story(focus), canvas)


def _story(focus: Focus) -> str:
    found, coupling = _found(focus), focus.problem.coupling
    story = "Their states never differ"
    if len(found.partings):
        story = f"They diverge at step {found.partings[0]:,}, and never meet again"
    if len(found.meetings):
        story = (
            f"They diverge at step {found.partings[0]:,}, and meet again at step "
            f"{found.meetings[0]:,}"
        )
        story += f" ({len(found.partings):,} times in all)" if len(found.partings) > 1 else ""
    sharing = {
        "shared": "They have common random numbers throughout",
        "same-state": "They share random numbers only while in one state",
        "first-step": "They share only the first step's random numbers",
    }[coupling]
    longer = max(found.episodes, key=lambda each: len(each.actions))
    if found.env.is_terminal(longer.states[-1:])[0]:
        return f"{story}. {sharing}."
    if found.length == focus.problem.horizon or found.env.is_truncated(longer.states[-1:])[0]:
        return f"{story}. {sharing}. They stop at the time limit."
    if found.gamma**found.length <= NEGLIGIBLE_TAIL:
        return f"{story}. {sharing}. They stop once the discounted rewards are negligible."
    return f"{story}. {sharing}."


class _PairView(OutcomesView):
    def own_frames(self, focus: Focus, most: int) -> list[Focus] | None:
        return _sides(focus).frames(most)


VIEW: View = _PairView(
    "pair",
    "Paired episodes",
    "These two episodes give one point of the distribution. They share a start and their random "
    "numbers, so whatever differs is due to the choice. On a grid, a dashed cell is where they "
    "diverge, and a solid one is where they meet again.",
    lambda focus, canvas: [side_by_side(focus, canvas), running(focus, canvas)],
    needs=NEEDS,
    query=episodes_query,
    pictures=_pictures,
    waiting="Finding the episodes…",
    cell=(600.0, 235.0),
    stacked=True,
    wordy=True,
)
