"""The table of states. The window lists them all, and a figure the first few."""

import math

from jdrl_gui.analysis.queries import StateTableQuery
from jdrl_gui.analysis.state_table import StateTable
from jdrl_gui.base.numbers import fixed, number, percent
from jdrl_gui.base.scene import Item, Scene, Shape, Text, box
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import FONT, Canvas, Plot, Table, shortened, text_width
from jdrl_gui.plots.provenance import caveat, provenance
from jdrl_gui.plots.view import Need, View

MEANINGS = {
    "value": "The mean return under the policy",
    "spread": "The standard deviation of that return",
    "upset": "The chance that the greedy action loses to its most dangerous rival",
    "correlation": "Between the pair of actions, which is each state's own unless you picked one",
    "cvar": "The mean of the worst share of that return. The lowest is the riskiest",
    "error": "The agent's value less the true one",
}
_ROW, _MOST_ON_PAPER, _SMALL = 17.0, 20, FONT - 1


def heading(table: StateTable, measure: str) -> str:
    """With a star if it rests on an assumption, and a tilde if it is sampled."""
    name = {"cvar": "CVaR", "correlation": "ρ"}.get(measure, measure)
    return (
        name
        + ("*" if measure in _assumed(table) else "")
        + ("~" if measure in _sampled(table) else "")
    )


def written(measure: str, value: float) -> str:
    if math.isnan(value):
        return "–"
    if measure == "correlation":
        return fixed(value, 2)
    return percent(value) if measure == "upset" else number(value, 2 if measure == "error" else 3)


def _assumed(table: StateTable) -> tuple[str, ...]:
    return {"": (), "independent": ("upset",)}.get(table.assumption, ("upset", "cvar"))


def _sampled(table: StateTable) -> tuple[str, ...]:
    if not table.rollouts or table.snapshot.problem.is_certain:
        return ()
    if table.true:
        return ("upset", "cvar") if table.exact else tuple(MEANINGS)
    return ("error",)


def note(table: StateTable) -> str:
    if table.true and table.rollouts and not table.measures:
        return "Rollouts from these states give only hindsight, so there is nothing to list."
    source = "True" if table.true else "Exact moments" if table.snapshot.model.exact else "Learned"
    sentences = [f"{source}. The riskiest has the lowest CVaR (worst {100 * table.level:g}%)."]
    sentences += [f"* If {table.assumption}."] * bool(table.assumption)
    sentences += [f"~ From {table.rollouts:,} rollouts each."] * bool(_sampled(table))
    return " ".join(sentences + [f"{table.remaining:,} to come…"] * bool(table.remaining))


def table_query(focus: Focus) -> StateTableQuery:
    true = focus.showing != "learned"
    return StateTableQuery(focus.snapshot, true, focus.risk.level, focus.chosen_pair)


def state_list(focus: Focus, canvas: Canvas) -> Plot:
    table = focus.value(table_query(focus))
    assert table is not None
    rows, measures = table.rows(*focus.listing), table.measures
    shown = rows[: max(int(canvas.height / _ROW) - 1, 1)].tolist()
    columns = [
        [heading(table, name), *(written(name, table.columns[name][row]) for row in shown)]
        for name in measures
    ]
    widths = [max(text_width(each, _SMALL) for each in column) + 5 for column in columns]
    names = ["state", *(table.names[row] for row in shown)]
    named = min(max(text_width(each, _SMALL) for each in names) + 4, canvas.width - sum(widths))
    spare = (canvas.width - 3 - named - sum(widths)) / max(len(widths), 1)
    items: list[Item] = []
    for line, name in enumerate(names):
        x, y, ink = named, (line + 0.5) * _ROW, "ink" if line else "muted"
        items += [Shape(box(0, line * _ROW, canvas.width, _ROW), fill="faint")] * (line % 2)
        items.append(Text(3, y, shortened(name, named - 3, _SMALL), _SMALL, ink, "left"))
        for column, width in zip(columns, widths, strict=True):
            items.append(Text(x := x + width + spare, y, column[line], _SMALL, ink, "right"))

    def numbers() -> Table:
        return Table.of(
            [
                ("state", [table.names[row] for row in rows]),
                *((name, table.columns[name][rows]) for name in measures),
                ("level", [table.level] * len(rows)),
                ("assumed", [table.assumption] * len(rows)),
                ("sampled", [" ".join(x for x in _sampled(table) if x in measures)] * len(rows)),
                ("rollouts", [table.rollouts or None] * len(rows)),
            ]
        )

    part = (
        f" {len(shown):,} of {len(table.states):,} states."
        if len(shown) < len(table.states)
        else ""
    )
    return Plot(VIEW.title, Scene(canvas.width, canvas.height, items), numbers, note(table) + part)


class _StatesView(View):
    def footer(self, focus: Focus) -> list[str]:
        return [provenance(focus.snapshot), caveat(focus.snapshot)]

    def fixed_height(self, focus: Focus) -> float | None:
        table = focus.value(table_query(focus))
        count = len(table.rows(*focus.listing)) if table else 0
        return _ROW * (min(count, _MOST_ON_PAPER) + 1) + 1


VIEW: View = _StatesView(
    "states",
    "States",
    "Every state of a finite environment, or else those that were visited. Sort by CVaR to find "
    "the riskiest, by upset for the closest call, or by error for where the agent is most wrong.",
    state_list,
    needs=[
        Need(lambda focus: not focus.snapshot.policy.missing, "The table needs the policy.", True),
    ],
    query=table_query,
    waiting="Listing the states…",
)
