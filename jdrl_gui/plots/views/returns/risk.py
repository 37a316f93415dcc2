"""Each action's mean, standard deviation and lower tail, as a table."""

import math
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from jdrl_gui.base.numbers import fixed, number
from jdrl_gui.base.scene import Item, Scene, Shape, Text, box
from jdrl_gui.laws.intervals import UNKNOWN, Interval
from jdrl_gui.laws.law import Law
from jdrl_gui.laws.wording import interval_text, percentile
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import FONT, Canvas, Plot, Table, shortened, text_width
from jdrl_gui.plots.view import MOMENTS_FOUND, View
from jdrl_gui.plots.views.returns.accuracy import shape_warning

_ROW = 20.0
_LEAST_ROW = 14.0


class Row(NamedTuple):
    action: int
    source: str
    values: list[float]
    """The mean and the SD, and if known, the quantile, CVaR and probability of a shortfall."""
    intervals: list[Interval]
    """Of each, if they are sampled."""
    assumed: str
    shape_error: float | None


def risk(focus: Focus, canvas: Canvas) -> Plot:
    level, threshold, (low, high) = focus.risk.level, focus.threshold, focus.framing.returns
    # Returns that are large beside their range are written as differences from a round number.
    origin = float(f"{low:.3g}") if high - low < 1e-4 * abs(low) else 0.0
    point = percentile(level) if canvas.width > 420 else f"{100 * level:g}%"
    header = ["mean", "SD", point, "CVaR", f"P(<{number(threshold - origin)})"]
    rows = risk_rows(focus)
    sources = len(rows) // len(focus.available)
    room = (int(canvas.height / _LEAST_ROW) - 1) * len(focus.available) // _lines(rows)
    # The pair first, and then the others that promise the most.
    ranked = sorted(rows[::sources], key=lambda row: (row.action not in focus.pair, -row.values[0]))
    fitting = {row.action for row in ranked[: max(room, 2)]}
    shown = [row for row in rows if row.action in fitting]
    height = min(_ROW, canvas.height / (_lines(shown) + 1))
    size = min(FONT - 1, height - 1)
    # One precision for the whole table, so that its columns line up and stay narrow.
    decimals = math.ceil(2.3 - math.log10(high - low))
    written = partial(fixed, decimals=decimals) if 0 < decimals < 5 else number

    def cell(column: int, value: float) -> str:
        return f"{value:.1%}" if column == 4 else written(value - origin * (column != 1))

    labels, texts, starred = list[tuple[int | None, str]](), [], []
    for index, row in enumerate(shown):
        source = "estimate" if row.source == "true" and row.intervals else row.source
        labels.append((None if index % sources else row.action, source if sources > 1 else ""))
        texts.append([cell(*each) for each in enumerate(row.values)])
        starred.append(bool(row.assumed))
        if row.intervals:
            labels.append((None, ""))
            ranges = (interval_text(x, partial(cell, n)) for n, x in enumerate(row.intervals))
            texts.append([x and f"({x.replace(' to', ',')})" for x in ranges])
            starred.append(False)
    widths = {
        column: 7
        + max(
            text_width(x, size - 1.5 if ", " in x else size)
            for x in (name, *(y[column] for y in texts if y[column:]))
        )
        for column, name in enumerate(header)
    }
    named = min(max(text_width(name, size) for name in focus.actions) + 12, 0.3 * canvas.width)
    left = named + max(text_width(source, size) for _, source in labels)
    for column in (2, 4, 1):  # the least telling go, if they must
        if left + sum(widths.values()) + 7 > canvas.width:
            del widths[column]
    spare = (canvas.width - 7 - left - sum(widths.values())) / len(widths)
    edges = dict(zip(widths, left + np.cumsum([x + spare for x in widths.values()]), strict=True))
    items: list[Item] = []
    for index, cells in enumerate(texts):
        y, ink = (index + 1.5) * height, "muted" if labels[index][0] is None else "ink"
        for column in edges.keys() & range(len(cells)):
            text, x = cells[column].replace("undefined", "–"), edges[column]
            items.append(Text(x, y, text, size - 1 if ", " in text else size, ink, "right"))
            if starred[index] and column > 1:
                items.append(Text(x + 1, y, "*", size, ink, "left"))
    columns = tuple((x, header[column]) for column, x in edges.items())
    blank = _blank_table(columns, tuple(labels), focus.actions, named, canvas.width, height, size)

    def table() -> Table:
        truth = focus.truth
        exact = "exact" if truth and truth.exact and truth.horizon is None else "true"
        columns = ["action", "law", "mean", "spread", "quantile", "cvar", "below_threshold"]
        cells = (
            [
                focus.actions[action],
                exact if source == "true" else source,
                *[*values, None, None, None][:5],
                level,
                threshold,
                assumed,
                error,
                *np.ravel(intervals or [UNKNOWN] * 5),
            ]
            for action, source, values, intervals, assumed, error in rows
        )
        ends = [f"{name}_{end}" for name in columns[2:] for end in ("low", "high")]
        return Table([*columns, "level", "threshold", "assumed_shape", "shape_error", *ends], cells)

    notes = ["Computing the returns…" if focus.awaits_truth else f"{focus.shape_label}."]
    notes += {"Brackets hold 95% intervals." for row in rows if row.intervals}
    notes += {f"* Assumes a {row.assumed} shape." for row in rows if row.assumed}
    notes += [f"Returns less {origin:,.0f}."] * bool(origin)
    if len(shown) < len(rows):
        best = (
            f" and the best {len(fitting) - 2} of {len(ranked) - 2} others"
            if len(fitting) > 2
            else ""
        )
        notes += [f"There is room only for the pair{best}."]
    scene = Scene(canvas.width, canvas.height, items, backdrop=blank)
    return Plot(VIEW.title, scene, table, " ".join(notes) + shape_warning(focus))


@lru_cache(maxsize=2)
def _blank_table(
    columns: tuple[tuple[float, str], ...],
    rows: tuple[tuple[int | None, str], ...],
    actions: tuple[str, ...],
    named: float,
    width: float,
    height: float,
    size: float,
) -> list[Item]:
    """Columns are (right edge, heading). Rows are (action, source), with one action to a group."""
    items: list[Item] = [Text(x, height / 2, text, size, "muted", "right") for x, text in columns]
    for index, (action, source) in enumerate(rows, 1):
        y = index * height
        if action is not None:
            name = shortened(actions[action], named - 12, size)
            items.append(Shape(box(0, y + 0.5, width, height - 1), fill="faint"))
            items.append(Shape(box(0, y + 0.5, 4, height - 1), fill=f"action:{action}"))
            items.append(Text(8, y + height / 2, name, size, "ink", "left"))
        items += [Text(named, y + height / 2, source, size, "muted", "left")] * bool(source)
    return items


def risk_rows(focus: Focus) -> list[Row]:
    """For each action: the distribution that is drawn, and under it every other that is at hand."""
    laws: dict[str, Law | None] = {focus.learned_label: focus.learned}
    if focus.showing != "learned":
        laws = {"true": focus.truth} | laws
        if focus.snapshot.setup.kind.shows_truth and focus.showing == "true" and focus.truth:
            del laws[focus.learned_label]
    laws |= {"sampled": focus.check.rollouts if focus.check else None, "true": focus.truth}
    if focus.critic and focus.critic.per_action:
        laws["its own"] = focus.critic
    rows = []
    for action in focus.available:
        for source, law in laws.items():
            if law is None:
                continue
            values = [float(law.mean[action]), float(law.std[action])]
            if values[1] >= 0 and not (focus.awaits_truth and law.assumed_shape):
                one = law.marginal(action)
                values += [*one.tail(focus.risk.level), one.probability_below(focus.threshold)]
            assumed = law.assumed_shape * (len(values) > 2 and values[1] > 0)
            intervals = (
                _intervals(focus, law, action, values) if law.shape_error and values[2:] else []
            )
            rows.append(Row(action, source, values, intervals, assumed, law.shape_error))
    return rows


def _intervals(focus: Focus, law: Law, action: int, values: list[float]) -> list[Interval]:
    one, level = law.marginal(action), focus.risk.level
    moments = (
        (one.mean_interval, one.std_interval)
        if law.has_sampled_means
        else ((x, x) for x in values[:2])
    )
    tail = one.quantile_interval(level), one.cvar_interval(level)
    return [*moments, *tail, one.probability_interval(values[4])]


def _lines(rows: list[Row]) -> int:
    return sum(2 if row.intervals else 1 for row in rows)


class _RiskView(View):
    def fixed_height(self, focus: Focus) -> float:
        return _ROW * (_lines(risk_rows(focus)) + 1)


VIEW: View = _RiskView(
    "risk",
    "Risk",
    "For each action: the mean and standard deviation (SD), the return that the worst share of "
    "outcomes falls below, the mean of that worst share (CVaR), and the probability of falling "
    "below the threshold. Under a sampled number is its 95% interval. A star marks a number that "
    "rests on an assumed shape.",
    risk,
    needs=[MOMENTS_FOUND],
)
