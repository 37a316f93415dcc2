"""A mistake beside its fix: one typical pair of rollouts."""

import numpy as np

from jdrl_gui.analysis.reviewing.replaying import Replay, ReplayQuery
from jdrl_gui.base.numbers import number
from jdrl_gui.laws.samples import gaps_of
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.pictures import PicturesQuery
from jdrl_gui.plots.plot import Canvas, Plot
from jdrl_gui.plots.view import View
from jdrl_gui.plots.views.deciding import sides
from jdrl_gui.plots.views.reviewing.chosen import (
    A_MISTAKE,
    A_REVIEW,
    BETTER_COLOUR,
    PLAYED_COLOUR,
    MistakeView,
    mistake_of,
    review_of,
)

NAMES = "Without the fix", "With the fix"
_FRAME_WIDTH = 160


def replay_query(focus: Focus) -> ReplayQuery | None:
    return ReplayQuery.of(review_of(focus), mistake_of(focus)) if A_MISTAKE.met(focus) else None


def _found(focus: Focus) -> Replay:
    found = focus.value(replay_query(focus))
    assert found is not None
    return found


def _sides(focus: Focus) -> sides.Sides:
    colours = [PLAYED_COLOUR, BETTER_COLOUR]
    return sides.Sides(focus, _found(focus), NAMES, colours, mistake_of(focus).step, _FRAME_WIDTH)


def _pictures(focus: Focus) -> PicturesQuery | None:
    return sides.pictures(_sides(focus)) if focus.value(replay_query(focus)) else None


def side_by_side(focus: Focus, canvas: Canvas) -> Plot:
    """At the episode's step `focus.why.step`, or with None as a strip."""
    found, mistake = _found(focus), mistake_of(focus)
    note = f"Nothing is random from step {mistake.step:,} on, so these are the only outcomes."
    if len(mistake.returns) > 1:
        gain = found.point[1] - found.point[0]
        wins = int((gaps_of(np.array(mistake.returns)) < 0).sum())
        note = (
            f"These are new rollouts, not the original episode. The fix "
            f"won {wins:,} of {len(mistake.returns):,} pairs. "
            f"It gains {number(gain)} here, and {number(mistake.gain.value)} on average."
        )
    return sides.side_by_side(_sides(focus), VIEW.title, note, canvas)


def running(focus: Focus, canvas: Canvas) -> Plot:
    return sides.running(_sides(focus), "", canvas)


class _ReplayView(MistakeView):
    def own_frames(self, focus: Focus, most: int) -> list[Focus] | None:
        return _sides(focus).frames(most)


VIEW: View = _ReplayView(
    "replay",
    "Without and with the fix",
    "This is one pair of rollouts from the mistake, on common random numbers. Among a few pairs "
    "that the fix won, its gain is the nearest to the mean gain. The randomness is resampled, so "
    "the rollout without the fix may end differently from the original episode. Returns are "
    "counted from the mistake's step.",
    lambda focus, canvas: [side_by_side(focus, canvas), running(focus, canvas)],
    needs=[A_REVIEW, A_MISTAKE],
    query=replay_query,
    pictures=_pictures,
    waiting="Playing both actions…",
    cell=(600.0, 235.0),
    stacked=True,
    wordy=True,
)
