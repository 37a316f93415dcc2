"""The stored episode, as each action's mean return at every step of it."""

from dataclasses import replace
from functools import lru_cache
from itertools import accumulate

import numpy as np

from jdrl_gui.analysis.action_gaps import episode_means
from jdrl_gui.analysis.state_measures import comparable
from jdrl_gui.analysis.survey import EpisodeSurvey, rollouts_on_the_episode
from jdrl_gui.base.numbers import number
from jdrl_gui.envs.playing import Episode
from jdrl_gui.evaluation.estimates import Estimates
from jdrl_gui.laws.wording import with_interval
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import (
    Axis,
    Canvas,
    Chart,
    Key,
    Line,
    Markers,
    Plot,
    Table,
    band,
    interval_columns,
    padded,
    vertical,
)
from jdrl_gui.plots.view import View
from jdrl_gui.runs.snapshot import Snapshot

_MOST_STEPS_MARKED = 40
_MOST_LINES = 8


def episode(focus: Focus, canvas: Canvas) -> Plot:
    # In a narrow panel, the other views' legends name the colours.
    legend = canvas.width > 600 or not canvas.live
    keys = tuple(focus.action_keys[: len(focus.snapshot.entries)])
    if len(keys) > _MOST_LINES:
        keys = tuple(keys[each] for each in focus.pair)
    if focus.rival:
        keys = tuple(keys[each] for each in dict.fromkeys(focus.pair)) if keys[2:] else keys
    plot = _episode(focus.snapshot, keys, legend, focus.is_hindsight)
    if focus.comparison:
        other = _along(focus.comparison.snapshot, focus.snapshot.episode)
        other = focus.value(EpisodeSurvey(other)) or other
        plot = _with_other(plot, focus.snapshot, other, keys, focus.run_labels)
    return _at_step(plot, focus.episode_index)


@lru_cache(maxsize=1)
def _along(snapshot: Snapshot, played: Episode) -> Snapshot:
    return replace(snapshot, episode=played)


def _with_other(
    plot: Plot, own: Snapshot, other: Snapshot, keys: tuple[Key, ...], labels: tuple[str, str]
) -> Plot:
    """With a compared run's means at the same states, dashed."""
    found, chart = episode_means(other), plot.body
    assert isinstance(chart, Chart)
    rows = np.isfinite(found.means).any(1)
    lines = [
        Line(found.steps[rows], found.means[rows, _entry(key)], key.colour, 1.3, dashed=True)
        for key in keys
    ]
    low, high = (
        padded(np.concatenate([each.y for each in lines]), 0.16) if rows.any() else chart.y.limits
    )
    limits = min(low, chart.y.limits[0]), max(high, chart.y.limits[1])

    def table() -> Table:
        header, own_rows = plot.table()
        by_step = dict(zip(found.steps.tolist(), found.means.tolist(), strict=True))
        blank = [None] * len(own.entries)
        return Table(
            [*header, *(f"mean of {name} ({labels[1]})" for name in own.entries)],
            ([*row, *by_step.get(row[0], blank)] for row in own_rows),
        )

    colours = {key.colour for key in keys}
    pale = [
        replace(each, colour=f"{each.colour}@0.5", width=2.5) if each.colour in colours else each
        for each in chart.lines
    ]
    chart = replace(chart, y=replace(chart.y, limits=limits), lines=[*pale, *lines])
    named = Key(labels[0], "muted"), Key(labels[1], "muted", "dashed")
    note = plot.note.replace("The episode", f"The episode of {labels[0]}", 1)
    return replace(plot, body=chart, table=table, keys=[*plot.keys, *named], note=note)


def _entry(key: Key) -> int:
    return int(key.colour.partition(":")[2])


def _at_step(plot: Plot, index: int | None) -> Plot:
    if index is None:
        return plot
    chart = plot.body
    assert isinstance(chart, Chart)
    cursor = vertical(index, chart.y.limits, "accent")
    return replace(plot, body=replace(chart, lines=[*chart.lines, cursor]))


@lru_cache(maxsize=2)
def _episode(snapshot: Snapshot, keys: tuple[Key, ...], legend: bool, hindsight: bool) -> Plot:
    played, found = snapshot.episode, episode_means(snapshot)
    steps, means, critical = found.steps, found.means, found.steps[found.critical]
    kind, env = snapshot.setup.kind, snapshot.simulator
    # Only some steps are sampled, and a line joins those.
    surveyed = kind.is_evaluation and env.table is None
    rows = np.isfinite(means).any(1) | (not surveyed)
    entries = {key: _entry(key) for key in keys}
    lines = [Line(steps[rows], means[rows, each], key.colour, 1.0) for key, each in entries.items()]
    markers = [Markers(line.x, line.y, line.colour, 5) for line in lines]
    others = _own_lines(snapshot)
    lines += [line for _, line in others]
    ends = found.intervals[rows][:, list(entries.values())]
    limits = padded(np.concatenate([ends.ravel(), *(line.y for line in lines)]), 0.16)
    if sampled := not np.isnan(ends).all():
        bands = zip(ends.clip(*limits).transpose(1, 2, 0), keys, strict=True)
        lines[:0] = [band(steps[rows], low, high, key.colour) for (low, high), key in bands]
    top = np.full(len(critical), limits[1] - 0.05 * (limits[1] - limits[0]))
    marks = [Markers(critical, top, "ink", 5)] if len(critical) else []

    def table() -> Table:
        actions = [*(env.action_name(action) for action in played.actions), None]
        rewards = [*played.rewards.tolist(), None]
        return Table.of(
            [
                ("step", steps),
                ("state", [env.space.format(state) for state in played.states[steps]]),
                ("action", [actions[step] for step in steps]),
                ("reward", [rewards[step] for step in steps]),
                *(
                    (f"mean of {n}", each)
                    for n, each in zip(snapshot.entries, means.T, strict=True)
                ),
                ("marked", np.isin(steps, critical).astype(int)),
                *(
                    end
                    for n, name in enumerate(snapshot.entries if sampled else ())
                    for end in interval_columns(f"mean of {name}", found.intervals[:, n])
                ),
            ]
        )

    chart = Chart(
        Axis("episode step", padded(steps, 0.02), whole=True),
        Axis("learned mean" if snapshot.source == "learned" else "mean return", limits),
        lines,
        [*markers, *marks] if rows.sum() <= _MOST_STEPS_MARKED else marks,
    )
    count = len(played.actions)
    length = f"{count:,} step{'s' if count > 1 else ''}"
    note = f"The episode earned {number(played.rewards.sum())} in {length}."
    if surveyed and hindsight:
        note += " Steps whose hidden randomness cannot be resampled have no means."
    if sampled:
        note += f" Bands are 95% intervals from {rollouts_on_the_episode(env)} rollouts."
    if marks:
        note += " Dots mark where the action matters most."

    def readout(step: float, _: float) -> str:
        row = np.abs(steps - step).argmin()
        each = (
            f"{key.label}  {with_interval(means[row, entry], found.intervals[row, entry])}"
            for key, entry in entries.items()
            if np.isfinite(means[row, entry])
        )
        return "\n".join([f"step {steps[row]:,}", *each])

    shown = [*keys * legend, *(key for key, _ in others)]
    return Plot(VIEW.title, chart, table, note, shown, readout=readout)


def _own_lines(snapshot: Snapshot) -> list[tuple[Key, Line]]:
    """What this episode went on to earn, and what an imported agent expected it to."""
    found, played, env = [], snapshot.episode, snapshot.simulator
    steps, gamma = snapshot.sampled_steps(len(played.actions)), snapshot.problem.gamma
    problem, last = snapshot.setup.problem, played.states[-1:]
    out_of_time = len(played.actions) == problem.horizon or env.is_truncated(last)[0]
    is_over = env.is_terminal(last)[0] or (problem.episodic and out_of_time)
    # The stored episode has no entropy bonus, and may not have drawn its actions.
    as_played = not (
        snapshot.policy.soft or (snapshot.setup.is_for_critic and snapshot.setup.settings.likeliest)
    )
    if (
        snapshot.is_evaluation
        and is_over
        and as_played
        and (problem.episodic or not problem.horizon)
    ):
        backwards = accumulate(
            env.clipped(played.rewards[::-1]), lambda rest, paid: paid + gamma * rest
        )
        earned = np.array(list(backwards))[::-1]
        found.append((Key("actual return", "muted"), Line(steps, earned[steps], "muted@0.6", 1.0)))
    if isinstance(model := snapshot.model, Estimates) and model.expected is not None:
        # Its values are for an unlimited horizon, so the line stops where the time limit matters.
        late = ~comparable(snapshot, played.states[:-1], np.arange(len(played.actions)))
        expected = np.where(np.maximum.accumulate(late)[steps], np.nan, model.expected)
        found.append(
            (Key("critic's value", "ink", "dotted"), Line(steps, expected, "ink", 1.0, dotted=True))
        )
    return found


class _EpisodeView(View):
    def compared_query(self, focus: Focus) -> EpisodeSurvey | None:
        if not (focus.comparison and focus.comparison.snapshot.is_evaluation):
            return None
        return EpisodeSurvey(_along(focus.comparison.snapshot, focus.snapshot.episode))

    def prepared(self, focus: Focus, animated: bool = False) -> Focus:
        return replace(focus, snapshot=focus.service.answer(EpisodeSurvey(focus.snapshot)))


VIEW: View = _EpisodeView(
    "episode",
    "Episode",
    "Each line is an action's mean return along one stored episode. Where the lines separate, the "
    "choice of action matters.",
    episode,
    cell=(420.0, 190.0),
    splits=False,
)
