"""Mean against CVaR, for the best policy at each level."""

from dataclasses import replace
from itertools import groupby

import numpy as np

from jdrl_gui.analysis.deciding.frontier import Frontier, Point, Start, cvar_of, steps_left
from jdrl_gui.analysis.queries import FrontierQuery
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.numbers import number
from jdrl_gui.base.scene import segments
from jdrl_gui.laws.wording import with_interval
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import (
    Axis,
    Canvas,
    Chart,
    Key,
    Label,
    Line,
    Markers,
    Plot,
    Table,
    levels,
    padded,
    text_width,
)
from jdrl_gui.plots.view import FINITE, View


def share(level: float) -> str:
    return f"{100 * level:.4g}%"


def frontier_query(focus: Focus) -> FrontierQuery:
    """From any start, or where the episode is over, the frontier is of whole episodes."""
    setup, (levels, from_state), step = focus.snapshot.setup, focus.planning, focus.episode_index
    from_state = from_state and not (focus.drawn_start or focus.is_terminal)
    from_state = from_state and steps_left(setup, step or 0) != 0
    return FrontierQuery(setup, levels, Start(focus.place, step or 0) if from_state else None)


def places(found: Frontier, level: float) -> Array:
    """[points, 5]: CVaR at that level, the mean, and the CVaR's standard error and interval."""
    tails = ((x.mean, cvar_of(x.law, level)) for x in found.points)
    return np.array([(cvar.value, mean, cvar.error, *cvar.interval) for mean, cvar in tails])


def frontier(focus: Focus, canvas: Canvas) -> Plot:
    found = focus.value(frontier_query(focus))
    assert found is not None
    found = replace(found, points=sorted(found.points, key=lambda x: x.level))
    level, chosen = focus.risk.level, focus.snapshot.problem.memory.level
    x, y, errors, low, high = places(found, level).T
    across = Axis(f"CVaR: the mean of the worst {share(level)}", padded(np.r_[x, low, high], 0.14))
    up = Axis("mean return", padded(y, 0.16))
    lines = [Line(x, y, "muted@0.6", 1.0)]
    if errors.any():
        bars = segments(*(np.column_stack([end.clip(*across.limits), y]) for end in (low, high)))
        lines.append(Line(bars[:, 0], bars[:, 1], "muted", 1.0))
    current = np.array([each.level == chosen for each in found.points])
    markers = [Markers(x, y, "ink", 8, "paper")]
    markers += [Markers(x[current], y[current], "accent", 13, "paper")] if current.any() else []

    pixels = np.column_stack(
        [
            levels(x, across.limits) * (canvas.width - 60),
            levels(y, up.limits) * (canvas.height - 40),
        ]
    )
    labels, taken = [], list[tuple[Array, float]]()
    for _, group in groupby(range(len(x)), key=lambda index: tuple(pixels[index].round())):
        first, *rest = group
        text = share(found.points[first].level)
        text = f"{text[:-1]}–{share(found.points[rest[-1]].level)}" if rest else text
        half, middle = text_width(text) / 2, pixels[first] + (0, 13)
        covers = (abs(pixels - middle) < (half + 3, 9)).all(1).any()
        if not covers and all(
            (abs(pixels[first] - at) > (half + own, 13)).any() for at, own in taken
        ):
            taken.append((pixels[first], half))
            labels.append(Label(x[first], y[first] + 4 * np.ptp(up.limits) / canvas.height, text))

    notes = ["Each point is the CVaR-optimal policy at the level beside it."]
    if np.ptp(pixels, axis=0).max() < 1:
        notes = ["One policy is optimal at every CVaR level."]
    notes.insert(0, _scope(found))
    notes += [_against_the_mean(found, each) for each in found.points if each.level == chosen != 1]
    notes.append(
        "The values are exact."
        if not errors.any()
        else f"CVaR is from {found.neutral.law.count:,} rollouts, with 95% intervals."
    )
    if focus.rival:  # or they would be drawn side by side
        notes.append(f"It is the same for {' and '.join(focus.run_labels)}.")
    if found.grid_error:
        short = number(2 * found.grid_error, 2)
        notes.append(f"Returns are rounded, so each CVaR may be {short} below the optimum.")

    def table() -> Table:
        rows = (
            [at.level, at.mean, *at.cvar[:2], at.grid_error, level, *drawn, *at.cvar.interval]
            for at, drawn in zip(found.points, np.c_[x, errors, low, high].tolist(), strict=True)
        )
        own = ["level", "mean", "cvar", "cvar_standard_error", "grid_error"]
        names = "level", "cvar", "standard_error", "cvar_low", "cvar_high"
        return Table([*own, *(f"plotted_{name}" for name in names), "cvar_low", "cvar_high"], rows)

    def readout(at: float, height: float) -> str:
        away = (x - at) / np.ptp(across.limits), (y - height) / np.ptp(up.limits)
        nearest = np.hypot(*away).argmin()
        plan = f"best for the worst {share(found.points[nearest].level)}"
        cvar = with_interval(x[nearest], (low[nearest], high[nearest]))
        return f"{plan}\nmean  {number(y[nearest], 4)}\nCVaR  {cvar}"

    keys = [Key("this run's policy", "accent", "dot")] if current.any() else []
    return Plot(
        VIEW.title,
        Chart(across, up, lines, markers, labels=labels),
        table,
        " ".join(notes),
        keys,
        readout=readout,
    )


def _scope(found: Frontier) -> str:
    start = "the start" if found.state is None else f"state {found.state}"
    if found.horizon is None:
        return f"Returns are from {start}, with no time limit."
    steps = f"{found.horizon:,} {'step' if found.horizon == 1 else 'steps'}"
    return f"Returns are from {start}, for up to {steps}."


def _against_the_mean(found: Frontier, point: Point) -> str:
    tails = point.cvar, found.neutral_cvar(point)
    own, neutral = (with_interval(each.value, each.interval) for each in tails)
    return (
        f"This policy's CVaR {share(point.level)} is {own}, and the risk-neutral one's is "
        f"{neutral}."
    )


class _FrontierView(View):
    def sides(self, focus: Focus) -> list[tuple[str, Focus]]:
        """It depends on the environment and the discount alone."""
        is_shared = focus.rival and frontier_query(focus.rival) == frontier_query(focus)
        return [] if is_shared else super().sides(focus)

    def footer(self, focus: Focus) -> list[str]:
        return super().footer(focus)[:1]  # its note says where it starts


VIEW: View = _FrontierView(
    "frontier",
    "Frontier",
    "This shows the trade-off between mean return and risk. Each point is the policy with the "
    "best CVaR at the level beside it, and all are measured at one level. The mean improves "
    "upwards, and the CVaR improves to the right.",
    frontier,
    needs=[FINITE],
    query=frontier_query,
    waiting="Planning…",
)
