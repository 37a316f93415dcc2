"""Each action's mean, standard deviation and lower tail, as a table."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from jdrl_gui.base.numbers import fixed, number
from jdrl_gui.laws.intervals import UNKNOWN, Interval
from jdrl_gui.laws.law import Law
from jdrl_gui.laws.true import TrueLaw
from jdrl_gui.laws.wording import interval_text, percentile
from jdrl_gui.plots.focus import Focus, usual_showing
from jdrl_gui.plots.labels import brief_label, learned_label, shape_label, shape_labels, truth_label
from jdrl_gui.plots.plot import Canvas, Plot, Table
from jdrl_gui.plots.text_table import LINE, Row, lines, room, text_table
from jdrl_gui.plots.view import MOMENTS_FOUND, View
from jdrl_gui.plots.views.returns.accuracy import MARGINALS, shape_warnings


class Figures(NamedTuple):
    source: str
    law: Law
    values: list[float]
    """The mean and the SD, and if known, the quantile, CVaR and probability of a shortfall."""
    intervals: list[Interval]
    """Of each, if they are sampled."""
    assumed: str
    run: str = ""
    """In a comparison, whose they are."""


def risk(focus: Focus, canvas: Canvas) -> Plot:
    level, threshold, origin = focus.risk.level, focus.threshold, _origin(focus)
    point = percentile(level) if canvas.width > 420 else f"{100 * level:g}%"
    header = ["mean", "SD", point, "CVaR", f"P(<{number(threshold - origin)})"]
    found = {action: _compared(focus, action) for action in focus.available}
    rows = {action: _rows(focus, action, each, canvas.is_cramped) for action, each in found.items()}
    # The pair first, and then the others that promise the most.
    ranked = sorted(found, key=lambda x: (x not in focus.pair, -found[x][0].values[0]))
    every = [row for each in rows.values() for row in each]
    fitting = ranked[: max(room(canvas, every) * len(found) // len(every), 2)]
    shown = [row for action in sorted(fitting) for row in rows[action]]

    def table() -> Table:
        names = ["mean", "spread", "quantile", "cvar", "below_threshold"]
        about = ["level", "threshold", "assumed_shape", "shape_error"]
        cells = (
            [
                *([run] if run else []),
                *(focus.actions[action], "exact" if _is_solved(law) else source),
                *[*values, None, None, None][:5],
                *(level, threshold, assumed, law.shape_error),
                *np.ravel(intervals or [UNKNOWN] * 5),
            ]
            for action, each in found.items()
            for source, law, values, intervals, assumed, run in each
        )
        ends = [f"{name}_{end}" for name in names for end in ("low", "high")]
        return Table(
            [*(["run"] if focus.rival else []), "action", "law", *names, *about, *ends], cells
        )

    is_brief = canvas.is_cramped and focus.law is focus.truth
    source = shape_labels(focus, brief_label if is_brief else shape_label)
    notes = ["Computing the returns…" if focus.awaits_truth else source]
    notes += {"Brackets hold 95% intervals." for row in every if any(row.intervals)}
    notes += {
        f"* Assumes a {x.assumed} shape." for each in found.values() for x in each if x.assumed
    }
    notes += [f"Returns are shown relative to {origin:,.0f}."] if origin else []
    if len(fitting) < len(ranked):
        best = (
            f" and the best {len(fitting) - 2} of {len(ranked) - 2} others" if fitting[2:] else ""
        )
        notes += [f"There is room only for the pair{best}."]
    least_telling = (2, 4, 1) if focus.risk.threshold is None else (2, 1, 3)
    scene = text_table(header, shown, canvas, least_telling)
    return Plot(VIEW.title, scene, table, " ".join(notes) + shape_warnings(focus, MARGINALS))


def _origin(focus: Focus) -> float:
    """Returns that are large beside their range are written as differences from a round number."""
    low, high = focus.framing.returns
    return float(f"{low:.3g}") if high - low < 1e-4 * abs(low) else 0.0


def _rows(focus: Focus, action: int, found: list[Figures], brief: bool = False) -> list[Row]:
    """If `brief`, the caption alone names the source of the first."""
    # One precision for the whole table, so that its columns line up and stay narrow.
    decimals = math.ceil(2.3 - math.log10(np.ptp(focus.framing.returns)))
    written = partial(fixed, decimals=decimals) if 0 < decimals < 5 else number

    def cell(column: int, value: float) -> str:
        text = f"{value:.1%}" if column == 4 else written(value - _origin(focus) * (column != 1))
        return text.replace("undefined", "–")

    rows, usual = list[Row](), usual_showing(focus.snapshot)
    for source, law, values, intervals, assumed, run in found:
        label = "critic" if source == "its own" else source
        if source == "true":
            label = (
                truth_label(focus)
                if law is focus.truth
                else "Monte Carlo"
                if intervals
                else "exact"
            )
        elif source == "sampled":
            label = f"{law.marginal(action).count:,} rollouts"
        if run:
            label = run if len(found) == 2 and focus.showing == usual else f"{run}, {label}"
        if not rows:
            label = focus.actions[action] + (
                f", {label}" if found[1:] and (run or not brief) else ""
            )
        cells = [cell(n, x) + ("*" if assumed and n > 1 else "") for n, x in enumerate(values)]
        ranges = [interval_text(x, partial(cell, n)) for n, x in enumerate(intervals)]
        rows.append(Row(label, "" if rows else f"action:{action}", cells, ranges))
    return rows


def _is_solved(law: Law) -> bool:
    return isinstance(law, TrueLaw) and bool(law.exact) and law.horizon is None


def _compared(focus: Focus, action: int) -> list[Figures]:
    """This run's, and then any compared run's."""
    if focus.rival is None:
        return _figures(focus, action)
    sides = zip(focus.run_labels, (focus, focus.rival), strict=True)
    return [x._replace(run=name) for name, side in sides for x in _figures(side, action)]


def _figures(focus: Focus, action: int) -> list[Figures]:
    """By the distribution that is drawn, and then by every other that is at hand."""
    laws: dict[str, Law | None] = {learned_label(focus): focus.learned}
    if focus.showing != "learned":
        laws = {"true": focus.truth} | laws
        if focus.snapshot.setup.kind.shows_truth and focus.showing == "true" and focus.truth:
            del laws[learned_label(focus)]
    laws |= {"sampled": focus.check.rollouts if focus.check else None, "true": focus.truth}
    if focus.critic and focus.critic.per_action:
        laws["its own"] = focus.critic
    found, level = [], focus.risk.level
    for source, law in laws.items():
        if law is None:
            continue
        values, ends = [float(law.mean[action]), float(law.std[action])], []
        if values[1] >= 0 and not (focus.awaits_truth and law.assumed_shape):
            one = law.marginal(action)
            values += [*one.tail(level), one.probability_below(focus.threshold)]
            if one.samples:
                ends = [law.mean_interval[action], law.std_interval[action]]
                ends += [one.quantile_interval(level), one.cvar_interval(level)]
                ends.append(one.probability_interval(values[4]))
        assumed = law.assumed_shape if values[2:] and values[1] > 0 else ""
        found.append(Figures(source, law, values, ends, assumed))
    return found


class _RiskView(View):
    def fixed_height(self, focus: Focus) -> float:
        rows = (_rows(focus, action, _compared(focus, action)) for action in focus.available)
        return LINE * lines(row for each in rows for row in each)


VIEW: View = _RiskView(
    "risk",
    "Risk",
    "For each action, the table gives the mean, the standard deviation (SD), a low percentile, "
    "the mean of the returns below that percentile (CVaR), and the probability of falling below "
    "the threshold. Under a sampled number is its 95% interval. A star marks a number that rests "
    "on an assumed shape.",
    risk,
    needs=[MOMENTS_FOUND],
    splits=False,
    wordy=True,
)
