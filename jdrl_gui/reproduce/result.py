"""What an experiment finds, and the files that record it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from jdrl_gui.base.files import csv_bytes, write_atomically
from jdrl_gui.figures.export import DRAWING
from jdrl_gui.figures.look import Look
from jdrl_gui.plots.plot import Plot, Table


@dataclass(frozen=True)
class Result:
    plots: Sequence[Plot]
    table: Table
    findings: Sequence[str]
    """Sentences, which also go under the figure."""
    columns: int = 2
    cell: tuple[float, float] = (300.0, 240.0)

    def write(self, stem: Path) -> None:
        from jdrl_gui.figures.appearance import Appearance  # matplotlib is slow to import
        from jdrl_gui.figures.layout import Layout
        from jdrl_gui.figures.page import Page

        with DRAWING:
            columns, plain = min(self.columns, len(self.plots)), Appearance.of(Look())
            layout = Layout(self.plots, columns, self.cell, self.findings, plain, notes_above=True)
            pdf = Page(layout).encoded("pdf")
        files = {
            "pdf": pdf,
            "csv": csv_bytes(*self.table),
            "txt": "".join(f"{finding}\n" for finding in self.findings).encode(),
        }
        for kind, content in files.items():
            write_atomically(stem.with_name(f"{stem.name}.{kind}"), content)
