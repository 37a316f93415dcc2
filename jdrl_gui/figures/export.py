"""A view as a figure, or as a file whose extension picks the format."""

import io
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from jdrl_gui.base.errors import JdrlError, unknown_name
from jdrl_gui.base.files import csv_bytes, write_atomically
from jdrl_gui.figures.animation import MOST_FRAMES, frames
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import Canvas, Table
from jdrl_gui.plots.provenance import provenance
from jdrl_gui.plots.view import USUAL_CELL
from jdrl_gui.plots.views.registry import VIEWS

if TYPE_CHECKING:
    from jdrl_gui.figures.page import Page

FORMATS = ("pdf", "svg", "png", "csv", "gif")
SIZES = {
    "auto": "To suit the view",
    "single": "One column, 3.4 inches",
    "double": "Two columns, 7 inches",
    "slide": "Slide, 16:9",
}
_GIF_DPI = 96
_FRAME_MS = {"episode": 140, "training": 320}
_DRAWING = threading.Lock()  # matplotlib's fonts and settings are shared between threads


def figure(focus: Focus, name: str, size: str = "auto", dpi: int = 300) -> "Page":
    """`dpi` is that of the surface's image."""
    from jdrl_gui.figures.page import Page, canvas_for, footer_height  # slow to import

    if size not in SIZES:
        raise unknown_name("size", size, SIZES)
    view = VIEWS.find(name)
    focus = view.prepared(focus)
    footer = view.footer(focus)
    if focus.comparison:
        footer.append(f"Compared with {provenance(focus.comparison.snapshot)}")

    count = len(view.plots(focus, Canvas(*USUAL_CELL, detail=0.1)))
    columns, cell = 1 if view.stacked else 2 if count == 4 else count, view.cell
    if size == "slide":
        width = 480.0 if count == 1 else 800.0
        cell = width / columns, (width * 9 / 16 - footer_height(footer, width)) * columns / count
    elif size != "auto":
        columns, width = (1, 3.4 * 72) if size == "single" else (min(columns, 3), 7.0 * 72)
        cell = width / columns, min(max(width / columns * cell[1] / cell[0], 185), 340)
    if size != "slide":
        cell = cell[0], view.fixed_height(focus) or cell[1]
    return Page(view.plots(focus, canvas_for(cell, dpi)), columns, cell, footer)


def picture(focus: Focus, view: str, size: str, dpi: int) -> bytes:
    """As PNG."""
    with _DRAWING:
        return figure(focus, view, size, max(dpi, 150)).encoded("png", dpi)


def export(
    focus: Focus,
    view: str,
    path: Path,
    size: str = "auto",
    animate: str | None = None,
    run: Path | None = None,
    progress: Callable[[float], object] = lambda _: None,
) -> None:
    """`run` is the folder from which training is animated. `progress` may raise to cancel."""
    kind = path.suffix[1:].lower()
    if kind not in FORMATS:
        raise JdrlError(
            f"Cannot export {path}: the name must end in .pdf, .svg, .png, .csv or .gif."
        )
    if animate and kind != "gif":
        raise JdrlError(f"Cannot export {path}: an animation's name must end in .gif.")
    if kind == "gif":
        content = _gif(focus, view, size, animate or "episode", run, progress)
    elif kind == "csv":
        content = csv_bytes(*_table(focus, view))
    else:
        with _DRAWING:
            content = figure(focus, view, size).encoded(kind)
    progress(1.0)
    write_atomically(path, content)


def _gif(
    focus: Focus,
    view: str,
    size: str,
    animate: str,
    run: Path | None,
    progress: Callable[[float], object],
) -> bytes:
    from PIL import Image

    focus = VIEWS.find(view).prepared(focus, animated=True)
    own = VIEWS.find(view).own_frames(focus, MOST_FRAMES) if animate == "episode" else None
    made, images = own or frames(focus, animate, run, lambda: progress(0.0)), []
    for index, each in enumerate(made):
        progress(index / len(made))
        images.append(Image.open(io.BytesIO(picture(each, view, size, _GIF_DPI))).convert("RGB"))
    largest = images[0].width, max(image.height for image in images)  # a footer may gain a line
    padded = [Image.new("RGB", largest, "white") for _ in images]
    for canvas, image in zip(padded, images, strict=True):
        canvas.paste(image)
    content, about = io.BytesIO(), provenance(focus.snapshot).encode()
    padded[0].save(
        content,
        "GIF",
        save_all=True,
        append_images=padded[1:],
        duration=_FRAME_MS[animate],
        loop=0,
        comment=about,
    )
    return content.getvalue()


def _table(focus: Focus, name: str) -> Table:
    """The plotted numbers, with what they describe repeated on each row."""
    view, focus = VIEWS.find(name), replace(focus, for_the_eye=False)
    plots = view.plots(view.prepared(focus), Canvas(*USUAL_CELL))
    header, rows = view.table(focus, plots)
    snapshot, settings = focus.snapshot, focus.snapshot.setup.settings
    context = settings.model_dump(include={"env", "agent", "policy", "coupling"})
    context |= {"training step": snapshot.step, "source": focus.source}
    if doubts := " ".join(filter(None, [focus.doubt, *(each.doubt for each in plots)])):
        context["caveat"] = doubts
    return Table([*header, *context], ([*row, *context.values()] for row in rows))
