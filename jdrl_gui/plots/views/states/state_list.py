"""The table of states. The window lists them all, and a figure the first few."""

import math
from functools import partial

from jdrl_gui.analysis.queries import StateTableQuery
from jdrl_gui.analysis.state_table import StateTable
from jdrl_gui.base.numbers import fixed, number, percent
from jdrl_gui.laws.intervals import UNKNOWN
from jdrl_gui.laws.wording import interval_text, unseen_clause
from jdrl_gui.plots.colouring import COLOUR_LABELS, COLOURINGS
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import Canvas, Plot, Table, interval_columns
from jdrl_gui.plots.provenance import caveat, provenance
from jdrl_gui.plots.text_table import LINE, Row, text_table
from jdrl_gui.plots.view import Need, View

MEANINGS = {
    "value": "The mean return under the policy",
    "spread": "The standard deviation of that return",
    "upset": COLOURINGS["upset"],
    "correlation": "The correlation of each state's two best actions, or of your chosen pair",
    "cvar": "The mean of the worst returns. The riskiest state has the lowest",
    "error": "The learned value minus the exact value or Monte Carlo estimate",
}
_MOST_ON_PAPER = 20


def heading(table: StateTable, measure: str) -> str:
    """With a star if it rests on an assumption, and a tilde if it is sampled."""
    name = (COLOUR_LABELS | {"cvar": "CVaR", "correlation": "corr."}).get(measure, measure)
    assumed = {"": (), "independent": ("upset",)}.get(table.assumption, ("upset", "cvar"))
    return name + ("*" if measure in assumed else "") + ("~" if measure in table.intervals else "")


def written(measure: str, value: float) -> str:
    if math.isnan(value):
        return "–"
    if measure == "correlation":
        return fixed(value, 2)
    return percent(value) if measure == "upset" else number(value, 2 if measure == "error" else 3)


def interval(table: StateTable, measure: str, row: int) -> str:
    """The 95% interval of a sampled cell, or ""."""
    ends = table.intervals[measure][row] if measure in table.intervals else UNKNOWN
    return interval_text(ends, partial(written, measure))


def note(table: StateTable) -> str:
    if table.true and table.rollouts and not table.measures:
        return "The hidden randomness at these states cannot be resampled, so none is listed."
    source = "Exact moments" if table.snapshot.model.exact else "Learned"
    if table.true:
        source = "Monte Carlo estimates" if "value" in table.intervals else "Exact moments"
    sentences = [f"{source}. The riskiest has the lowest CVaR (worst {100 * table.level:g}%)."]
    sampled = f"{table.rollouts:,} rollouts each{unseen_clause(table.rollouts or 1)}"
    sentences += [f"* This assumes {table.assumption} returns."] if table.assumption else []
    sentences += [f"~ These have 95% intervals from {sampled}."] if table.intervals else []
    return " ".join(sentences + ([f"{table.remaining:,} to come…"] if table.remaining else []))


def table_query(focus: Focus) -> StateTableQuery:
    true = focus.showing != "learned"
    return StateTableQuery(focus.snapshot, true, focus.risk.level, focus.chosen_pair)


def state_list(focus: Focus, canvas: Canvas) -> Plot:
    table = focus.value(table_query(focus))
    assert table is not None
    rows, measures = table.rows(*focus.listing), table.measures
    shown = [
        Row(
            table.names[row],
            "faint",
            [written(name, table.columns[name][row]) for name in measures],
            [interval(table, name, row) for name in measures],
        )
        for row in rows[: max(int(canvas.height / LINE - 1) // (2 if table.intervals else 1), 1)]
    ]
    spare = [
        measures.index(x)
        for x in ("correlation", "spread", "upset")
        if x in table.intervals and x in measures
    ]
    scene = text_table([heading(table, name) for name in measures], shown, canvas, spare)

    def numbers() -> Table:
        sampled = [name for name in measures if name in table.intervals]
        return Table.of(
            [
                ("state", [table.names[row] for row in rows]),
                *((name, table.columns[name][rows]) for name in measures),
                ("level", [table.level] * len(rows)),
                ("assumed", [table.assumption] * len(rows)),
                ("sampled", [" ".join(sampled)] * len(rows)),
                ("rollouts", [table.rollouts or None] * len(rows)),
                *(end for x in sampled for end in interval_columns(x, table.intervals[x][rows])),
            ]
        )

    part = (
        f" It shows {len(shown):,} of {len(table.states):,} states."
        if len(shown) < len(table.states)
        else ""
    )
    return Plot(VIEW.title, scene, numbers, note(table) + part)


class _StatesView(View):
    def footer(self, focus: Focus) -> list[str]:
        return [provenance(focus.snapshot), caveat(focus.snapshot)]

    def fixed_height(self, focus: Focus) -> float | None:
        table = focus.value(table_query(focus))
        count = len(table.rows(*focus.listing)) if table else 0
        return LINE * (min(count, _MOST_ON_PAPER) * (2 if table and table.intervals else 1) + 1) + 1


VIEW: View = _StatesView(
    "states",
    "States",
    "This lists every state of a finite environment, or else those that were visited. Sort by "
    "CVaR to find the riskiest, by P(beaten) for where another action most often earns more, or "
    "by error for where the agent is most wrong.",
    state_list,
    needs=[
        Need(lambda focus: not focus.snapshot.policy.missing, "The table needs the policy.", True),
    ],
    query=table_query,
    waiting="Listing the states…",
    cell=(420.0, 290.0),
    wordy=True,
)
