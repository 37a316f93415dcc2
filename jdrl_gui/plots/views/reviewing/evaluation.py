"""How an episode stood at each step: the expected final return, and the probability of failure."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from jdrl_gui.analysis.reviewing.records import Estimate, ReviewedEpisode
from jdrl_gui.base.files import Cell
from jdrl_gui.base.numbers import number
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import (
    Axis,
    Canvas,
    Chart,
    Key,
    Label,
    Limits,
    Line,
    Markers,
    Plot,
    Table,
    band,
    padded,
    vertical,
)
from jdrl_gui.plots.review_text import estimate_text, rule_text, share_text, split_text
from jdrl_gui.plots.view import Need, View
from jdrl_gui.plots.views.reviewing.chosen import A_REVIEW, PLAYED_COLOUR, ReviewView, review_of

_CURVE, _OWN, _FAILURE = "action:0", "action:1", "action:5"
_MOST_DOTS = 60
FAILURE_TITLE = "Probability of failure"


def _chosen(focus: Focus) -> ReviewedEpisode | None:
    chosen = focus.reviewing
    return chosen.review.reviewed(chosen.episode) if chosen and chosen.episode is not None else None


def _found(focus: Focus) -> ReviewedEpisode:
    found = _chosen(focus)
    assert found is not None
    return found


def _expected(found: ReviewedEpisode) -> dict[int, Estimate]:
    """By step. A mistake's own measurement comes first, as it is the one that the text gives."""
    own = {each.step: each.expected for each in found.mistakes if each.expected}
    return dict(sorted(({each.step: each.expected for each in found.curve} | own).items()))


def _failures(found: ReviewedEpisode) -> dict[int, Estimate]:
    own = {each.step: each.failure[0] for each in found.mistakes if each.failure}
    return dict(sorted(({x.step: x.failure for x in found.curve if x.failure} | own).items()))


def _curve(
    focus: Focus, estimates: Mapping[int, Estimate], colour: str, axis: Axis, canvas: Canvas
) -> tuple[Chart, list[Key]]:
    """With its band, a mark at each mistake, and the cursor."""
    review, found = review_of(focus), _found(focus)
    steps = np.array(list(estimates))
    value, low, high = np.array([(x.value, x.low, x.high) for x in estimates.values()]).T
    lines, keys = [Line(steps, value, colour, 2.0)], []
    if (low < high).any():
        lines.insert(0, band(steps, low, high, colour))
    markers = [Markers(steps, value, colour, 4)] if len(steps) <= _MOST_DOTS else []
    labels, span = list[Label](), padded(np.array([0, steps[-1]]), 16 / canvas.width)
    for rank, mistake in enumerate(review.mistakes):
        if mistake.episode == found.episode:
            x, y = float(mistake.step), axis.limits[1] - 0.15 * float(np.ptp(axis.limits))
            if mistake.step in estimates:
                y = estimates[mistake.step].value
                size = 13 if focus.reviewing and rank == focus.reviewing.mistake else 9
                markers.append(Markers(np.array([x]), np.array([y]), PLAYED_COLOUR, size, "paper"))
            else:  # a dot would claim a value that was never measured
                lines.append(vertical(x, (axis.limits[0], y), PLAYED_COLOUR))
            if all(abs(x - each.x) > 32 / canvas.width * steps[-1] for each in labels):
                labels.append(
                    Label(x, y + 0.02 * np.ptp(axis.limits), f"#{rank + 1}", PLAYED_COLOUR)
                )
            keys = [Key("mistake", PLAYED_COLOUR, "dot" if mistake.step in estimates else "line")]
    if focus.episode_index is not None and focus.reviewing and focus.reviewing.has_cursor:
        lines.append(vertical(focus.episode_index, axis.limits, "accent"))
    return Chart(Axis("step", span, whole=True), axis, lines, markers, labels=labels), keys


def _with_headroom(limits: Limits) -> Limits:
    return limits[0], limits[1] + 0.1 * (limits[1] - limits[0])


def expected_return(focus: Focus, canvas: Canvas) -> Plot:
    review, found = review_of(focus), _found(focus)
    by_step = _expected(found)
    expected, own = by_step.values(), np.reshape(found.own_values, (-1, 2))
    ends = np.r_[np.ravel([each.interval for each in expected]), own[:, 1]]
    limits = _with_headroom(padded(np.r_[ends, [each.value for each in expected]]))
    label = "expected final return" if canvas.height > 170 else "return"
    chart, marks = _curve(focus, by_step, _CURVE, Axis(label, limits), canvas)
    sampled, lines = any(each.low < each.high for each in expected), list(chart.lines)
    brief = canvas.live and canvas.width < 600  # where more lines of keys would leave no room
    estimated = "expected (95% band)" if brief else "Monte Carlo estimate, with its 95% band"
    keys = [Key(estimated if sampled else "exact", _CURVE)]
    if len(own):
        lines.append(Line(own[:, 0], own[:, 1], _OWN, 1.5, dashed=True))
        gamma = review.findings.own_gamma
        discount = f" (γ = {gamma:g})" if gamma and gamma < 1 else ""
        words = "critic's prediction" if canvas.live else "return so far + the critic's value"
        keys.append(Key(words + discount, _OWN, "dashed"))
    if (level := review.rule.threshold) is not None and limits[0] < level < limits[1]:
        lines.insert(0, Line(np.array(chart.x.limits), np.full(2, level), "muted", 1, dotted=True))
        keys.append(Key(f"fails below {number(level, 6)}", "muted", "dotted"))
    return Plot(
        f"Expected final return in episode {found.episode:,}",
        replace(chart, lines=lines),
        lambda: _table(focus),
        split_text(review, found.episode),
        keys if brief else [*keys, *marks],
        readout=lambda x, _: _readout(found, x),
    )


def failure_probability(focus: Focus, canvas: Canvas) -> Plot | None:
    """None where nothing defines a failure."""
    found = _found(focus)
    if not all(each.failure for each in found.curve):
        return None
    failures = _failures(found)
    chart, _ = _curve(focus, failures, _FAILURE, Axis("probability", (-0.05, 1.17)), canvas)
    return Plot(
        FAILURE_TITLE,
        chart,
        lambda: _table(focus),
        rule_text(review_of(focus)) if canvas.live else "",
        readout=lambda x, _: _readout(found, x),
    )


def _readout(found: ReviewedEpisode, step: float) -> str:
    expected, failures = _expected(found), _failures(found)
    near = min(expected | failures, key=lambda each: abs(each - step))
    lines = [f"step  {near:,}"]
    if near in expected:
        lines.append(f"expected final return  {estimate_text(expected[near])}")
    if near in failures:
        lines.append(f"probability of failure  {share_text(failures[near])}")
    return "\n".join(lines)


def _table(focus: Focus) -> Table:
    """A row for each step of which anything is known."""
    found = _found(focus)
    expected, failures, own = _expected(found), _failures(found), dict(found.own_values)
    gains = {each.step: each.gain for each in reversed(found.mistakes)}
    regret, luck = (dict(enumerate(each or ())) for each in (found.regret, found.luck))

    def cells(estimate: Estimate | None) -> list[Cell]:
        return [estimate.value, *estimate.interval] if estimate else [None] * 3

    rows = (
        [
            *(found.episode, step),
            *cells(expected.get(step)),
            *cells(failures.get(step)),
            *cells(gains.get(step)),
            *(own.get(step), regret.get(step), luck.get(step)),
        ]
        for step in sorted({*expected, *own, *gains, *regret})
    )
    names = "expected_return", "failure_probability", "mistake_gain"
    estimates = [name + end for name in names for end in ("", "_low", "_high")]
    return Table(["episode", "step", *estimates, "own_value", "regret", "luck"], rows)


def _plots(focus: Focus, canvas: Canvas) -> list[Plot]:
    return list(filter(None, [expected_return(focus, canvas), failure_probability(focus, canvas)]))


VIEW: View = ReviewView(
    "evaluation",
    "Along the episode",
    "The curve is the expected final return before each step, with all later randomness "
    "resampled. A fall is bad luck. A mark is a confirmed mistake, at the values measured after "
    "the action that was played. The policy's expected return already allows for its mistakes, so "
    "the curve need not fall there.",
    _plots,
    needs=[A_REVIEW, Need(_chosen, "This episode has not been searched for mistakes.")],
    cell=(600.0, 200.0),
    stacked=True,
)
