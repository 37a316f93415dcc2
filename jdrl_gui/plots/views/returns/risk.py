"""Each action's mean, spread and lower tail, as a table."""

import math
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from jdrl_gui.base.numbers import fixed, number
from jdrl_gui.base.scene import Item, Scene, Shape, Text, box
from jdrl_gui.laws.law import Law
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
    """The mean and the spread, and if it is known, the quantile, CVaR and chance of a shortfall."""
    assumed: str
    shape_error: float | None


def risk(focus: Focus, canvas: Canvas) -> Plot:
    level, threshold, (low, high) = focus.risk.level, focus.threshold, focus.framing.returns
    # Returns that are large beside their spread are written as differences from a round number.
    origin = float(f"{low:.3g}") if high - low < 1e-4 * abs(low) else 0.0
    point = f"{100 * level:g}%" + (" point" if canvas.width > 420 else "")
    header = ["mean", "spread", point, "CVaR", f"P(<{number(threshold - origin)})"]
    rows = risk_rows(focus)
    sources = len(rows) // len(focus.available)
    room = (int(canvas.height / _LEAST_ROW) - 1) // sources
    # The pair first, and then the others that promise the most.
    ranked = sorted(rows[::sources], key=lambda row: (row.action not in focus.pair, -row.values[0]))
    fitting = {row.action for row in ranked[: max(room, 2)]}
    shown = [row for row in rows if row.action in fitting]
    height = min(_ROW, canvas.height / (len(shown) + 1))
    size = min(FONT - 1, height - 1)
    labels = tuple(
        (row.action if index % sources == 0 else None, row.source * (sources > 1))
        for index, row in enumerate(shown)
    )
    # One precision for the whole table, so that its columns line up and stay narrow.
    decimals = math.ceil(2.3 - math.log10(high - low))
    written = partial(fixed, decimals=decimals) if 0 < decimals < 5 else number
    texts = [
        [
            f"{value:.1%}" if column == 4 else written(value - origin * (column != 1))
            for column, value in enumerate(row.values)
        ]
        for row in shown
    ]
    widths = {
        column: 7
        + max(text_width(x, size) for x in (name, *(y[column] for y in texts if y[column:])))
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
    for index, (row, cells) in enumerate(zip(shown, texts, strict=True)):
        y, ink = (index + 1.5) * height, "muted" if index % sources else "ink"
        for column in edges.keys() & range(len(cells)):
            text, x = cells[column].replace("undefined", "–"), edges[column]
            items.append(Text(x, y, text, size, ink, "right"))
            if row.assumed and column > 1:
                items.append(Text(x + 1, y, "*", size, ink, "left"))
    columns = tuple((x, header[column]) for column, x in edges.items())
    blank = _blank_table(columns, labels, focus.actions, named, canvas.width, height, size)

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
            ]
            for action, source, values, assumed, error in rows
        )
        return Table([*columns, "level", "threshold", "assumed_shape", "shape_error"], cells)

    notes = ["Finding the true law…" if focus.awaits_truth else f"{focus.shape_label}."]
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
            rows.append(Row(action, source, values, assumed, law.shape_error))
    return rows


class _RiskView(View):
    def fixed_height(self, focus: Focus) -> float:
        return _ROW * (len(risk_rows(focus)) + 1)


VIEW: View = _RiskView(
    "risk",
    "Risk",
    "For each action: the mean and spread, the return that the worst share of outcomes falls "
    "below, the mean of that worst share (CVaR), and the chance of falling below the threshold. "
    "A star marks a number that rests on an assumed shape.",
    risk,
    needs=[MOMENTS_FOUND],
)
