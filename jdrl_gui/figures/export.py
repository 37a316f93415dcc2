"""A view as a figure, or as a file whose extension picks the format."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from jdrl_gui.analysis.calibration import calibrate
from jdrl_gui.analysis.focus import Focus, caveat, provenance
from jdrl_gui.analysis.plot import Canvas, Plot, Table
from jdrl_gui.analysis.views.calibration import calibration_plots
from jdrl_gui.analysis.views.registry import PLOTS, ROWS, VIEWS, panel
from jdrl_gui.analysis.views.risk import risk_rows
from jdrl_gui.base.errors import JdrlError, unknown_name
from jdrl_gui.base.files import csv_bytes, write_atomically

if TYPE_CHECKING:
    from jdrl_gui.figures.page import Page

FORMATS = ("pdf", "svg", "png", "csv")
# The size of one plot, in points.
_CELL = (340.0, 290.0)
_CELLS = {
    "panel": (290.0, 250.0),
    "curves": (280.0, 190.0),
    "episode": (420.0, 190.0),
    "calibration": (240.0, 240.0),
}


def figure(focus: Focus, view: str) -> "Page":
    from jdrl_gui.figures.page import Page, canvas_for  # matplotlib is slow to import

    cell = _CELLS.get(view, _CELL)
    if view == "risk":
        cell = 360.0, 60 + 14.5 * (len(risk_rows(focus)) + 1)
    if view == "calibration":
        focus = _calibrated(focus)
    plots = _plots(focus, view, canvas_for(cell))
    footer = [provenance(focus.snapshot)]
    if view == "calibration" and focus.calibration:
        footer = [provenance(focus.calibration.snapshot), f"{focus.calibration.summary}."]
    elif view != "curves":
        footer += [f"State {focus.state_label}. {caveat(focus.snapshot)}"]
    return Page(plots, 2 if len(plots) == 4 else len(plots), cell, footer)


def export(focus: Focus, view: str, path: Path) -> None:
    kind = path.suffix[1:].lower()
    if kind not in FORMATS:
        raise JdrlError(f"Cannot export {path}: the name must end in .pdf, .svg, .png or .csv.")
    content = (
        csv_bytes(*_table(focus, view)) if kind == "csv" else figure(focus, view).encoded(kind)
    )
    write_atomically(path, content)


def _calibrated(focus: Focus) -> Focus:
    rollouts = focus.check.rollouts.count if focus.check else None
    return replace(
        focus, calibration=focus.calibration or calibrate(focus.snapshot, None, rollouts)
    )


def _plots(focus: Focus, view: str, canvas: Canvas) -> list[Plot]:
    if view not in VIEWS:
        raise unknown_name("view", view, VIEWS)
    if view in ROWS:
        return ROWS[view](focus, canvas)
    if view == "calibration":
        calibration = _calibrated(focus).calibration
        assert calibration is not None
        return list(calibration_plots(calibration, focus.state).values())
    return [PLOTS[name](focus, canvas) for name in (panel(focus) if view == "panel" else [view])]


def _table(focus: Focus, view: str) -> Table:
    """The plotted numbers, with what they describe repeated on each row."""
    tables = [plot.table() for plot in _plots(focus, view, Canvas(*_CELL))]
    header, rows = tables[0]
    if view == "panel":  # its four tables have different columns, so list one cell per row
        header = ["view", "row", "column", "value"]
        rows = (
            [name, index, column, cell]
            for name, table in zip(panel(focus), tables, strict=True)
            for index, row in enumerate(table.rows)
            for column, cell in zip(table.header, row, strict=True)
        )
    snapshot, settings = focus.snapshot, focus.snapshot.setup.settings
    context = {"source": snapshot.source, "policy": settings.policy, "coupling": settings.coupling}
    return Table([*header, *context], ([*row, *context.values()] for row in rows))
