"""The return, and its gap to the policy's own action, along one dimension of the action."""

from dataclasses import replace

import numpy as np

from jdrl_gui.analysis.action_sweep import USUAL_ROLLOUTS, ActionSweep, SweepQuery
from jdrl_gui.base.arrays import Array
from jdrl_gui.laws.distribution import Distribution
from jdrl_gui.laws.law import HINDSIGHT
from jdrl_gui.laws.samples import doubts
from jdrl_gui.laws.wording import with_interval
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import (
    Axis,
    Canvas,
    Chart,
    Key,
    Limits,
    Line,
    Markers,
    Plot,
    Table,
    band,
    interval_columns,
    notice,
    on_axis,
    padded,
    vertical,
)
from jdrl_gui.plots.view import GOES_ON, Need, View

_LEVELS = 0.1, 0.9
_COLOUR, _POLICY = "accent", "action:0"


def sweep_query(focus: Focus) -> SweepQuery:
    """It leaves out the user's candidates, so that dragging one does not start it again."""
    plain = replace(focus, branches=replace(focus.branches, candidates=())).posed()
    return SweepQuery(plain.truth_query, focus.dimension, focus.rollouts or USUAL_ROLLOUTS)


def sweep(focus: Focus, canvas: Canvas) -> list[Plot]:
    found = focus.value(sweep_query(focus))
    assert found is not None
    if found.rollouts.is_hindsight:
        return [notice(VIEW.title, HINDSIGHT, canvas)]
    return [_plot(focus, found, is_gap=False), _plot(focus, found, is_gap=True)]


def _plot(focus: Focus, found: ActionSweep, is_gap: bool) -> Plot:
    vectors = focus.snapshot.simulator.vector_actions
    assert vectors is not None
    x, sampled = np.array([each.value for each in found.points]), not found.rollouts.certain
    means, ends, tails = _summary([each.gap if is_gap else each.returns for each in found.points])
    lines, keys = [Line(x, means, _COLOUR)], [Key("mean" if sampled else "return", _COLOUR)]
    shown = [means, tails]
    if found.critic:
        own = _critic_lines(found, is_gap)
        lines, shown = lines + own, shown + [each.y for each in own]
        keys.append(Key(found.critic[1].name, "ink", "dotted"))
    limits = padded(np.concatenate([np.ravel(each) for each in shown]), 0.08)
    if sampled:
        inside = np.nan_to_num(ends.clip(*limits), nan=limits[0])
        whiskers = np.column_stack([inside, np.full(len(x), np.nan)]).ravel()
        lines[:0] = (
            band(x, tails[:, 0], tails[:, 1], _COLOUR),
            Line(x.repeat(3), whiskers, f"{_COLOUR}@0.6", 1.0),
        )
    name = "the action" if vectors.names == ("a",) else vectors.names[focus.dimension]
    across = Axis(name.removeprefix("the "), padded(x, 0.03), whole=vectors.whole)
    if is_gap:
        lines.insert(0, Line(np.array(across.limits), np.zeros(2), "rule", 1.0))
    lines.append(vertical(found.own, limits, _POLICY, dashed=True))
    keys.append(Key("the policy's action", _POLICY, "dashed"))
    markers = [Markers(x, means, _COLOUR, 4), *_candidates(focus, limits)]

    def readout(at: float, _: float) -> str:
        row = np.abs(x - at).argmin()
        value = with_interval(means[row], ends[row])
        return (
            f"{across.label}  {on_axis(x[row], across)}\n{'gap' if is_gap else 'return'}  {value}"
        )

    chart = Chart(across, Axis("gap" if is_gap else "return", limits), lines, markers)
    title = "Gap to the policy's action" if is_gap else f"Return as {name} varies"
    note = _critic_note(focus, found) if is_gap else _note(found, vectors.size > 1)
    return Plot(title, chart, lambda: _table(across.label, found), note, keys, readout=readout)


def _summary(laws: list[Distribution]) -> tuple[Array, Array, Array]:
    """The means [M], their intervals [M, 2], and the 10th and 90th percentiles [M, 2]."""
    rows = [[each.mean, *each.mean_interval, *map(each.quantile, _LEVELS)] for each in laws]
    means, ends, tails = np.split(np.array(rows), [1, 3], axis=1)
    return means[:, 0], ends, tails


def _critic_lines(found: ActionSweep, is_gap: bool) -> list[Line]:
    """Its mean, and faintly each twin critic's, or else its own percentiles."""
    assert found.critic is not None
    x, critic = found.critic
    faint = [] if critic.twins is None else list(critic.twins.T)
    if critic.knows_spread and not is_gap:
        faint = list(np.quantile(critic.quantiles, _LEVELS, axis=-1))
    curves = [*((each, "ink@0.35", 1.0) for each in faint), (critic.mean, "ink", 1.5)]
    return [
        Line(x, y[1:] - (y[0] if is_gap else 0), colour, width, dotted=True)
        for y, colour, width in curves
    ]


def _candidates(focus: Focus, limits: Limits) -> list[Markers]:
    """By the axis: those that differ from the policy's action in this dimension alone."""
    actions = focus.first_actions
    assert actions is not None
    floor = np.array([limits[0] + 0.025 * (limits[1] - limits[0])])
    others = np.delete(actions != actions[0], focus.dimension, axis=1).any(1)
    return [
        Markers(actions[[entry], focus.dimension], floor, f"action:{entry}", 8)
        for entry in np.flatnonzero(~others).tolist()[1:]
    ]


def _note(found: ActionSweep, has_others: bool) -> str:
    law = found.rollouts
    note = "Nothing is random from here, so each action has one return."
    if not law.certain:
        counts = dict.fromkeys(sorted(each.returns.samples for each in found.points))
        rollouts = " to ".join(f"{each:,}" for each in counts)
        note = (
            f"Each point has {rollouts} rollouts{doubts(law.conditioning, True, law.cut_share)}. "
            "The band is the 10th to 90th percentile, and a bar is the mean's 95% interval."
        )
    note += " The other dimensions are the policy's." if has_others else ""
    return note if found.is_complete else f"{note} Sampling continues."


def _critic_note(focus: Focus, found: ActionSweep) -> str:
    note = "Above 0, the action earns more than the policy's."
    differences = {
        "a single step of the action": focus.branches.hold > 1,
        "sampled actions": focus.snapshot.policy.trained and focus.snapshot.policy.deterministic,
        "an entropy bonus": focus.snapshot.policy.trained and focus.snapshot.policy.trained.soft,
        "no time limit": not found.rollouts.can_score,
    }
    if found.critic and (named := [words for words, applies in differences.items() if applies]):
        listed = " and ".join(filter(None, [", ".join(named[:-1]), named[-1]]))
        note += f" The critic predicts another return, with {listed}."
    return note


def _table(name: str, found: ActionSweep) -> Table:
    x = np.array([each.value for each in found.points])
    columns = [(name, x), ("is_policy", (x == found.own).astype(int))]
    for what, laws in zip(
        ("return", "gap"), list(zip(*found.points, strict=True))[1:], strict=True
    ):
        means, ends, tails = _summary(list(laws))
        columns += [(what, means), *interval_columns(what, ends)]
        columns += [(f"{what}_p10", tails[:, 0]), (f"{what}_p90", tails[:, 1])]
    if found.critic:
        at, values = found.critic[0], found.critic[1].mean
        columns.append(
            ("critic", np.where(x == found.own, values[0], np.interp(x, at, values[1:])))
        )
    return Table.of(columns)


VIEW = View(
    "sweep",
    "Action sweep",
    "This shows the return as one dimension of the first action varies, and its gap to the "
    "policy's own action on common random numbers. Where the critic's dotted curve peaks "
    "somewhere else than the return does, the critic is misleading the policy.",
    sweep,
    needs=[
        Need(
            lambda focus: focus.first_actions is not None,
            "This view needs continuous actions, or too many discrete ones to list.",
            lasting=True,
        ),
        GOES_ON,
    ],
    query=sweep_query,
    waiting="Trying other actions…",
    cell=(300.0, 250.0),
)
