"""One mistake: the joint distribution of the played and the better action, and what it gains."""

from collections.abc import Sequence

import numpy as np

from jdrl_gui.analysis.reviewing.records import Estimate, Mistake
from jdrl_gui.base.arrays import merged_rows, up_to_rounding
from jdrl_gui.base.files import Cell
from jdrl_gui.base.scene import Item, Scene, Shape, Text, box, segments
from jdrl_gui.laws.samples import SampleLaw, gaps_of
from jdrl_gui.laws.wording import probability_text
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import (
    FONT,
    Axis,
    Canvas,
    Chart,
    Key,
    Line,
    Markers,
    Plot,
    Table,
    padded,
    shortened,
    text_width,
)
from jdrl_gui.plots.review_text import (
    action_text,
    counted,
    estimate_text,
    fix_text,
    share_text,
)
from jdrl_gui.plots.view import View
from jdrl_gui.plots.views.returns.joint import TIE_COLOUR, correlation_text
from jdrl_gui.plots.views.reviewing.chosen import (
    A_MISTAKE,
    A_REVIEW,
    BETTER_COLOUR,
    PLAYED_COLOUR,
    MistakeView,
    mistake_of,
    review_of,
)

_LINE, _SMALL = 15.0, FONT - 1
_WIDEST_DISC, _LEAST_DISC = 0.17, 4.0
_COLUMNS = "quantity", "value", "low", "high", "return_as_played", "return_with_the_fix"


def joint(focus: Focus, canvas: Canvas) -> Plot:
    """Each pair of returns, as a disc whose area grows with how often it came."""
    review, mistake = review_of(focus), mistake_of(focus)
    pairs = np.array(mistake.returns)
    limits, law = padded(pairs, 0.12), SampleLaw(pairs, np.zeros(len(pairs), bool))
    rows, repeats = merged_rows(up_to_rounding(pairs), np.ones(len(pairs)))
    points, lead = pairs[rows], gaps_of(pairs[rows])
    widest = _WIDEST_DISC * min(canvas.width, canvas.height)
    sizes = np.maximum(widest * (repeats / max(len(pairs), 10)) ** 0.5, _LEAST_DISC)
    sides = (
        ("the fix wins", BETTER_COLOUR, lead < 0),
        ("tie", TIE_COLOUR, lead == 0),
        ("the fix loses", PLAYED_COLOUR, lead > 0),
    )
    markers, keys = [], []
    for words, colour, own in (each for each in sides if each[2].any()):
        markers.append(Markers(points[own, 0], points[own, 1], f"{colour}@0.65", sizes[own]))
        share = float(repeats[own].sum() / len(pairs))
        odds = f" {probability_text(law.gap(0, 1), share)}" if len(pairs) > 1 else ""
        keys.append(Key(words + odds, colour, "dot"))
    note = "Nothing is random from here, so each action has one return."
    if len(pairs) > 1:
        note = f"These {len(pairs):,} pairs of rollouts use common random numbers."
        if np.isfinite(law.correlation[0, 1]):
            correlation = correlation_text(law, (0, 1))
            note += f" Their correlation is {correlation}."
            if canvas.is_cramped:
                note = f"The correlation is {correlation} over {len(pairs):,} pairs."
    played = action_text(review, mistake.action, mistake.better_action)
    across, up = f"return with {played} (no fix)", f"return with {fix_text(review, mistake)}"
    names = (
        across if text_width(across) < canvas.width - 70 else "return without the fix",
        up if text_width(up) < canvas.height - 40 else "return with the fix",
    )
    tie = Line(np.array(limits), np.array(limits), "muted", 1.0, dashed=True)
    chart = Chart(Axis(names[0], limits), Axis(names[1], limits), [tie], markers)
    return Plot("Joint distribution", chart, lambda: _table(mistake), note, keys)


def breakdown(focus: Focus, canvas: Canvas) -> Plot:
    """Bars for the gain and its parts, and then for the probability of failure."""
    mistake = mistake_of(focus)
    room = max(int(canvas.height / (2 * _LINE)) - (4 if mistake.failure else 1), 0)
    parts = sorted(mistake.parts.items(), key=lambda each: -abs(each[1].value))
    gains = [("gain in return", mistake.gain), *parts[:room]]
    rows = [
        (name, x, estimate_text(x), BETTER_COLOUR if x.value >= 0 else PLAYED_COLOUR)
        for name, x in gains
    ]
    height = min(canvas.height / (len(rows) + (2.4 if mistake.failure else 0)), 3 * _LINE)
    ends = np.array([0, *(x for _, each in gains for x in (each.value, *each.interval))])
    items = _bars(rows, padded(ends, 0.01), 0, height, canvas)
    if mistake.failure:
        before, after = mistake.failure
        failures = [
            ("fails without the fix", before, share_text(before), PLAYED_COLOUR),
            ("fails with the fix", after, share_text(after), BETTER_COLOUR),
        ]
        items += _bars(failures, (0, 1), (len(rows) + 0.4) * height, height, canvas)
    note = "The gain is exact."
    if mistake.rollouts and mistake.gain.low < mistake.gain.high:
        shown = len(mistake.returns)
        note = f"The gain is the mean over the {shown:,} pairs in the joint distribution."
        if shown < mistake.rollouts:
            note = (
                f"The gain is the mean over {mistake.rollouts:,} pairs, of which the joint "
                f"distribution shows {shown:,}."
            )
    if parts and not np.isclose(sum(x.value for _, x in parts), mistake.gain.value, 0.02):
        note += " The named parts are not the whole of the reward."
    if parts[room:]:
        note += f" The CSV has {counted(len(parts[room:]), 'more part')} of the reward."
    scene = Scene(canvas.width, canvas.height, items)
    return Plot("What the fix gains", scene, lambda: _table(mistake), note)


def _bars(
    rows: Sequence[tuple[str, Estimate, str, str]],
    limits: tuple[float, float],
    top: float,
    height: float,
    canvas: Canvas,
) -> list[Item]:
    """Each row has a name, an estimate, its text and a colour."""
    items, width = list[Item](), canvas.width - 4
    for index, (name, estimate, words, colour) in enumerate(rows):
        y = top + index * height + _LINE / 2
        values = 0, estimate.value, *estimate.interval
        zero, end, low, high = np.interp(values, limits, (2, 2 + width)).tolist()
        items += [
            Text(2, y, shortened(name, 0.5 * width, _SMALL), _SMALL, align="left"),
            Text(2 + width, y, words, _SMALL, align="right"),
            Shape(box(2, y + 9, width, 10), "faint"),
            Shape(box(zero, y + 9, end - zero, 10), f"{colour}@0.7"),
        ]
        if low < high:
            starts = np.array([[low, y + 14], [low, y + 10], [high, y + 10]])
            stops = np.array([[high, y + 14], [low, y + 18], [high, y + 18]])
            items.append(Shape(segments(starts, stops), stroke="ink"))
    return items


def _table(mistake: Mistake) -> Table:
    """Each estimate, and then each pair of returns."""
    named = {"gain": mistake.gain, **mistake.parts}
    if mistake.failure and mistake.failure_change:
        names = "failure_as_played", "failure_with_the_fix", "failure_change"
        named |= zip(names, (*mistake.failure, mistake.failure_change), strict=True)
    rows: list[list[Cell]] = [[name, x.value, *x.interval, None, None] for name, x in named.items()]
    rows += [["rollout", None, None, None, *pair] for pair in mistake.returns]
    return Table(
        ["episode", "step", *_COLUMNS], ([mistake.episode, mistake.step, *x] for x in rows)
    )


VIEW: View = MistakeView(
    "mistake",
    "The mistake",
    "Each disc is a pair of rollouts on common random numbers: one plays as the episode did, and "
    "one plays the better action. Above the dashed line, the better action earned more. These "
    "rollouts played no part in choosing it.",
    lambda focus, canvas: [joint(focus, canvas), breakdown(focus, canvas)],
    needs=[A_REVIEW, A_MISTAKE],
    wordy=True,
)
