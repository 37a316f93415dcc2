"""The seam between views and the window and exporter that show them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any, NamedTuple

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.evaluation.query import Query
from jdrl_gui.laws.law import HINDSIGHT
from jdrl_gui.plots.findings import hindsight
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.labels import run_label
from jdrl_gui.plots.plot import Canvas, Chart, Plot, Table, notice
from jdrl_gui.plots.provenance import caveat, provenance_of, state_text

USUAL_CELL = (340.0, 290.0)


class Need(NamedTuple):
    met: Callable[[Focus], object]
    otherwise: str
    """The sentence that takes the view's place."""
    lasting: bool = False
    """Whether it turns on the run alone. The window then leaves the view out."""


TWO_ACTIONS = Need(
    lambda focus: len(focus.actions) > 1,
    "This view needs two actions' returns, and this run has one.",
    lasting=True,
)


A_CHOICE = Need(lambda focus: focus.pair[0] != focus.pair[1], "This state has only one action.")

FINITE = Need(
    lambda focus: focus.snapshot.simulator.table,
    "This view needs a finite environment.",
    lasting=True,
)
GOES_ON = Need(lambda focus: not focus.is_terminal, "The episode has ended at this state.")

TRUTH_FOUND = Need(lambda focus: not focus.awaits_truth, "Computing the returns…")
MOMENTS_FOUND = Need(
    lambda focus: not (focus.awaits_truth and focus.snapshot.is_evaluation),
    TRUTH_FOUND.otherwise,
)


@dataclass(frozen=True)
class View:
    """Subclass it to change how a view is exported."""

    name: str
    """As `--view` takes it."""
    title: str
    help: str
    """How to read it."""
    draw: Callable[[Focus, Canvas], Plot | list[Plot]]
    """Called only when every need is met. The canvas is that of each plot."""
    needs: Sequence[Need] = ()
    cell: tuple[float, float] = USUAL_CELL
    """The size of each plot on paper, in points."""
    wordy: bool = False
    """Whether it holds a table or sentences, which need half of a page's width."""
    stacked: bool = False
    """Whether its plots go one above another on paper."""
    query: Callable[[Focus], Query[Any] | None] | None = None
    """What it needs beyond `Focus.queries`. `draw` finds the answer with `Focus.value`.

    The window refines it while the view is on screen, and an export waits for the final one.
    """
    waiting: str = "Working…"
    """The sentence that takes the view's place until there is an answer."""
    pictures: Callable[[Focus], Query[Any] | None] | None = None
    """A second query, such as the environment's pictures, which the window does not wait for."""

    splits: bool = True
    """In a comparison it is drawn once for each run. If not, `draw` finds `Focus.rival`."""

    def sides(self, focus: Focus) -> list[tuple[str, Focus]]:
        """Each compared run by itself, with its name, where they are drawn side by side."""
        if focus.rival is None or not self.splits:
            return []
        return list(zip(focus.run_labels, (focus.alone, focus.rival), strict=True))

    def compared_query(self, focus: Focus) -> Query[Any] | None:
        """What the other run of a comparison needs."""
        return self.query_at(focus.rival) if focus.rival and self.splits else None

    def query_at(self, focus: Focus) -> Query[Any] | None:
        usable = self.query and all(need.met(focus) for need in self.needs)
        return self.query(focus) if self.query and usable else None

    def unmet_need(self, focus: Focus) -> Need | None:
        unmet = next((need for need in self.needs if not need.met(focus)), None)
        if unmet is None and self.query and focus.value(query := self.query(focus)) is None:
            return _awaited(focus, query, self.waiting)
        if unmet in (TRUTH_FOUND, MOMENTS_FOUND):
            return _awaited(focus, focus.returns_query, TRUTH_FOUND.otherwise)
        if unmet is None and focus.is_hindsight and self.draws_the_law(focus):
            return Need(lambda _: False, f"{HINDSIGHT} {hindsight(focus)}")
        return unmet

    def plots(self, focus: Focus, canvas: Canvas) -> list[Plot]:
        if need := self.unmet_need(focus):
            return [notice(self.title, need.otherwise, canvas)]
        if sides := self.sides(focus):
            named = (self._named(name, each, canvas) for name, each in sides)
            return [plot for row in zip_longest(*named) for plot in _on_like_axes(row)]
        focus = focus.without_hindsight() if self.draws_the_law(focus) else focus
        drawn = self.draw(focus, canvas)
        return [drawn] if isinstance(drawn, Plot) else drawn

    def _named(self, name: str, focus: Focus, canvas: Canvas) -> list[Plot]:
        name = run_label(focus, name) if self.draws_the_law(focus) else name
        return [replace(x, title=f"{x.title}: {name}", run=name) for x in self.plots(focus, canvas)]

    def require(self, focus: Focus) -> None:
        """An export that could show nothing is refused."""
        if need := self.unmet_need(focus):
            raise JdrlError(f"There is no {self.name} view to export here. {need.otherwise}")

    def draws_the_law(self, focus: Focus) -> bool:
        return TRUTH_FOUND in self.needs or MOMENTS_FOUND in self.needs

    def suits(self, focus: Focus) -> bool:
        """Whether this run has anything for it."""
        return all(need.met(focus) for need in self.needs if need.lasting)

    def prepared(self, focus: Focus, animated: bool = False) -> Focus:
        """With the final answers that an export needs."""
        return focus.answered(self.query_at(focus))

    def ready(self, focus: Focus, animated: bool = False) -> Focus:
        """Prepared, and so is the other run of a comparison."""
        focus = self.prepared(focus, animated)
        if focus.comparison and (sides := self.sides(focus)) and self.suits(sides[1][1]):
            theirs = self.prepared(sides[1][1], animated)
            comparison = replace(focus.comparison, snapshot=theirs.snapshot)
            focus = replace(focus, answers=theirs.answers, comparison=comparison)
        return focus.answered(self.compared_query(focus))

    def own_frames(self, focus: Focus, most: int) -> list[Focus] | None:
        """For a GIF, if the episode that it animates is not the stored one."""
        return None

    def footer(self, focus: Focus) -> list[str]:
        warning = caveat(focus.snapshot, focus.branches)
        return [provenance_of(focus), state_text(focus), warning]

    def fixed_height(self, focus: Focus) -> float | None:
        """Of its canvas on paper, where the content decides it."""
        return None

    def maps_a_plane(self, focus: Focus) -> bool:
        """Whether the figure depends on the focus's `map_slice`."""
        return False

    def table(self, focus: Focus, plots: Sequence[Plot]) -> Table:
        """The numbers of all its plots."""
        return plots[0].table()

    def tabulated(self, focus: Focus) -> Table:
        """Its table. With runs side by side, the first column says whose each row is."""
        canvas = Canvas(*USUAL_CELL)
        if not (sides := [each for each in self.sides(focus) if not self.unmet_need(each[1])]):
            return self.table(focus, self.plots(focus, canvas))
        tables = [self.tabulated(each) for _, each in sides]
        header = list(dict.fromkeys(name for each in tables for name in each.header))
        rows = (
            [name, *map(dict(zip(table.header, row, strict=True)).get, header)]
            for (name, _), table in zip(sides, tables, strict=True)
            for row in table.rows
        )
        return Table(["run", *header], rows)


def _on_like_axes(row: Sequence[Plot | None]) -> list[Plot]:
    """Two runs' charts of the same quantities, with limits that hold both."""
    plots = [each for each in row if each]
    charts = [x.body for x in plots if isinstance(x.body, Chart) and x.body.image is None]
    if len(charts) < 2 or len({(each.x.label, each.y.label) for each in charts}) > 1:
        return plots
    x, y = (
        replace(axes[0], limits=(min(x.limits[0] for x in axes), max(x.limits[1] for x in axes)))
        for axes in ([each.x for each in charts], [each.y for each in charts])
    )
    return [replace(a, body=replace(b, x=x, y=y)) for a, b in zip(plots, charts, strict=True)]


def _awaited(focus: Focus, query: Query[Any] | None, waiting: str) -> Need:
    """It gives the work's progress, or its error."""
    answer = focus.answers.get(query) if query else None
    news = f"{waiting}\n{answer.progress}".strip() if answer else waiting
    return Need(lambda _: False, (answer and answer.error) or news)


def listed_by_cell(names: Sequence[str], tables: Iterable[Table]) -> Table:
    """Tables that have different columns, as one."""
    rows = (
        [name, index, column, cell]
        for name, table in zip(names, tables, strict=True)
        for index, row in enumerate(table.rows)
        for column, cell in zip(table.header, row, strict=True)
    )
    return Table(["view", "row", "column", "value"], rows)
