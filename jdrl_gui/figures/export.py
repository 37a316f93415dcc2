"""A view as a figure, or as a file whose extension picks the format."""

import io
import threading
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from jdrl_gui.base.errors import JdrlError, unknown_name
from jdrl_gui.base.files import Cell, csv_bytes, write_atomically
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.figures.animation import MOST_FRAMES, frames
from jdrl_gui.figures.caption import footer_of
from jdrl_gui.figures.look import Look, check_axis_labels, relabelled, words_of
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.labels import doubt, source_of
from jdrl_gui.plots.plot import Canvas, Plot, Table
from jdrl_gui.plots.provenance import provenance
from jdrl_gui.plots.view import USUAL_CELL, View
from jdrl_gui.plots.views.badges import assumptions
from jdrl_gui.plots.views.panel import distinct
from jdrl_gui.plots.views.registry import find_view

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from jdrl_gui.figures.appearance import Appearance
    from jdrl_gui.figures.page import Page

FORMATS = ("pdf", "svg", "png", "csv", "gif")
SIZES = {
    "auto": "To suit the view",
    "single": "One column, 3.4 inches",
    "double": "Two columns, 7 inches",
    "slide": "Slide, 16:9",
}
_WIDTHS = {"single": 3.4 * 72, "double": 7.0 * 72, "slide": 480.0}
_NARROWEST, _NARROWEST_WORDS = 120.0, 210.0  # a panel's width in points, at the usual size of text
_TALLEST_PANELS = 560.0  # together, so that the figure fits on a page with its caption
_PLAIN = Look()
_GIF_DPI, _ROUGH_DPI = 96, 20
_FRAME_MS = {"episode": 140, "training": 320}
DRAWING = threading.RLock()  # matplotlib's fonts and settings are shared between threads


@dataclass(frozen=True)
class _Subject:
    """A view at a focus, with its slow work done."""

    view: View
    focus: Focus
    look: Look
    animated: bool = False

    @classmethod
    def of(cls, focus: Focus, name: str | View, look: Look, animated: bool = False) -> "_Subject":
        view = name if isinstance(name, View) else find_view(name)
        look = _appearance(look).look if look.math and focus.for_the_eye else look
        actions = {*focus.labels, *focus.entries}
        focus = replace(focus, renamed={x: look.labels[x] for x in actions & look.labels.keys()})
        focus = view.ready(focus, animated) if view.suits(focus) else focus
        view.require(focus)
        return cls(view, focus, look, animated)

    def plots(self, canvas: Canvas) -> list[Plot]:
        check_cancelled()
        others = {x: new for x, new in self.look.labels.items() if x not in self.focus.renamed}
        look, plots = replace(self.look, labels=others), self.view.plots(self.focus, canvas)
        return [relabelled(plot, look, index) for index, plot in enumerate(plots)]

    def check_labels(self, canvas: Canvas) -> None:
        if any(self.look.axis_labels):
            check_axis_labels(self.view.plots(self.focus, canvas), self.look)
        if unused := sorted(self.look.labels.keys() - self.focus.renamed.keys()):
            drawn = (x for plot in self.view.plots(self.focus, canvas) for x in words_of(plot))
            words = dict.fromkeys([*self.focus.labels, *filter(None, drawn)])
            for name in (each for each in unused if each not in words):
                raise unknown_name("label", name, [x for x in words if any(map(str.isalpha, x))])

    @property
    def warning(self) -> str:
        """What must stay when the footer goes."""
        found = assumptions(self.focus) if self.view.draws_the_law(self.focus) else []
        return " ".join(f"{each.label}." for each in found)

    def page(self, size: str, dpi: int | None, checked: bool = True) -> "Page":
        from jdrl_gui.figures.layout import Layout, canvas_for, cell_height  # slow to import
        from jdrl_gui.figures.page import Page

        if size not in SIZES:
            raise unknown_name("size", size, SIZES)
        view, focus, appearance = self.view, self.focus, _appearance(self.look)
        footer, scale = [footer_of(view, focus)], appearance.scale

        def laid_out(cell: tuple[float, float], dpi: int) -> Layout:
            plots = self.plots(canvas_for(cell, dpi, appearance))
            crops = not (height or self.animated)  # or the frames would differ in size
            return Layout(plots, columns, cell, footer, appearance, self.warning, crops=crops)

        count = len(view.plots(focus, Canvas(*USUAL_CELL, detail=0.1)))
        columns = 1 if view.stacked or size == "single" else 2 if count == 4 else min(count, 3)
        columns = 2 if view.sides(focus) and size != "single" else columns
        width, height = _WIDTHS.get(size, columns * view.cell[0] * scale), None
        if size == "slide":
            width = width if count == 1 else 640.0 if count < 4 else 800.0
            height = width * 9 / 16
        elif size == "auto" and "figure.figsize" in appearance.settings:
            width, height = (72 * each for each in appearance.settings["figure.figsize"])
        if any(each.wordy for each in distinct([view], focus)):
            columns = min(columns, max(int(width / (_NARROWEST_WORDS * scale)), 1))
        if not (columns := min(columns, int(width / (_NARROWEST * scale)))):
            raise JdrlError(
                f"Text of {appearance.pens.label.size:g} points leaves no room for a plot that is "
                f"{width / 72:.2g} inches wide. Choose smaller text or a larger figure."
            )
        least = min(165 * scale, max(width / columns, 135 * scale))
        tall = min(max(width / columns * view.cell[1] / view.cell[0], least), 340 * scale)
        rows = -(-count // columns)
        if size in ("single", "double"):
            tall = min(tall, max(_TALLEST_PANELS / rows, 135 * scale))
        cell = width / columns, tall
        if height:
            spare = (height - laid_out(cell, _ROUGH_DPI).height) / rows
            cell = cell[0], max(min(tall + spare, 1.2 * cell[0]), 110 * scale)
        elif fixed := view.fixed_height(focus):
            cell = cell[0], cell_height(fixed, appearance)
        if checked:
            self.check_labels(canvas_for(cell, _ROUGH_DPI, appearance))
        layout = laid_out(cell, max(dpi or appearance.dpi, 150))
        if height:
            layout.centre_in(height)
        return Page(layout)

    def encoded(
        self, kind: str, size: str, dpi: int | None, checked: bool = True
    ) -> tuple[bytes, str]:
        """The content of a file, and any warning."""
        with DRAWING:
            page = self.page(size, dpi, checked)
            unsaid = self.warning if self.look.caption is not None else ""
            advice = f"Say this in your own caption: {unsaid}" if unsaid else ""
            return page.encoded(kind, dpi), f"{page.warning} {advice}".strip()


def _appearance(look: Look) -> "Appearance":
    from jdrl_gui.figures.appearance import Appearance  # slow to import

    with DRAWING:
        return Appearance.of(look)


def checked(look: Look) -> Look:
    """Refuses a bad font, style or formula now, and not after the figure's slow work."""
    if look.font or look.style or look.math:
        _appearance(look)
    return look


def figure(focus: Focus, name: str, size: str = "auto", look: Look = _PLAIN) -> "Page":
    page = _Subject.of(focus, name, look).page(size, None)
    if page.warning:
        warnings.warn(page.warning, stacklevel=3)
    return page


def draw_into(axes: "Sequence[Axes]", focus: Focus, name: str, look: Look) -> None:
    """One for each of the view's plots."""
    from jdrl_gui.figures.formulas import typeset
    from jdrl_gui.figures.own_axes import canvas_of, paint_into

    if look.style or look.caption:
        raise JdrlError(
            "With ax the figure is your own, so give it a style with matplotlib.style, and write "
            "any caption yourself."
        )
    subject, rough = _Subject.of(focus, name, look), Canvas(*USUAL_CELL, detail=0.1)
    subject.check_labels(rough)
    if (count := len(subject.plots(rough))) != len(axes):
        raise JdrlError(
            f"This view has {count} plot{'s' if count > 1 else ''}, so ax must be as many axes, "
            f"not {len(axes)}."
        )
    appearance, title = _appearance(subject.look), subject.look.title
    warning = subject.warning if look.caption is None else ""
    for index, each in enumerate(axes):
        plot = subject.plots(canvas_of(each, appearance))[index]
        paint_into(each, plot, appearance, (count == 1 and title) or plot.title, warning)
    if count > 1 and title:
        axes[0].figure.suptitle("").set(**typeset(title))


def picture(
    focus: Focus, view: str | View, size: str, dpi: int, look: Look = _PLAIN
) -> tuple[bytes, str]:
    """As PNG, with any warning."""
    return _Subject.of(focus, view, look).encoded("png", size, dpi)


def export(
    focus: Focus,
    view: str,
    path: Path,
    size: str = "auto",
    animate: str | None = None,
    run: Path | None = None,
    look: Look = _PLAIN,
) -> str:
    """Gives any warning. Training is animated from the folder `run`."""
    kind = path.suffix[1:].lower()
    if kind not in FORMATS:
        raise JdrlError(
            f"Cannot export {path}: the name must end in .pdf, .svg, .png, .csv or .gif."
        )
    if animate and kind != "gif":
        raise JdrlError(f"Cannot export {path}: an animation's name must end in .gif.")
    subject = _Subject.of(replace(focus, for_the_eye=kind != "csv"), view, look, kind == "gif")
    if kind == "gif":
        content, warning = _gif(subject, size, animate or "episode", run)
    elif kind == "csv":
        subject.check_labels(Canvas(*USUAL_CELL, detail=0.1))
        content, warning = csv_bytes(*_table(subject)), ""
    else:
        content, warning = subject.encoded(kind, size, None)
    check_cancelled()
    write_atomically(path, content)
    return warning


def _gif(subject: _Subject, size: str, animate: str, run: Path | None) -> tuple[bytes, str]:
    from PIL import Image

    view, focus, images, warning = subject.view, subject.focus, [], ""
    own = view.own_frames(focus, MOST_FRAMES) if animate == "episode" else None
    made = own or frames(focus, animate, run)
    for index, each in enumerate(made):
        check_cancelled(f"Frame {index + 1} of {len(made)}", index / len(made))
        frame = replace(subject, focus=view.ready(each))
        png, missing = frame.encoded("png", size, _GIF_DPI, index == 0)
        images.append(Image.open(io.BytesIO(png)).convert("RGB"))
        warning = warning or missing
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
    return content.getvalue(), warning


def _table(subject: _Subject) -> Table:
    """The plotted numbers, with what they describe repeated on each row."""
    view, focus = subject.view, subject.focus
    header, rows = view.tabulated(focus)
    doubts = [each.doubt for each in view.plots(focus, Canvas(*USUAL_CELL, detail=0.1))]
    own = _context(view, focus, doubts)
    others: dict[Cell, dict[str, Cell]] = {}
    if focus.rival and header[0] == "run":
        others[focus.run_labels[1]] = theirs = _context(view, focus.rival, doubts)
        own = dict.fromkeys(own | theirs) | own
    own = {name: each for name, each in own.items() if name not in header}
    return Table([*header, *own], ([*row, *map(others.get(row[0], own).get, own)] for row in rows))


def _context(view: View, focus: Focus, doubts: list[str]) -> dict[str, Cell]:
    snapshot, settings = focus.snapshot, focus.snapshot.setup.settings
    context = settings.model_dump(include={"env", "agent", "policy", "coupling"})
    context |= {"training step": snapshot.step, "source": source_of(focus)}
    context["horizon"] = None if view.name == "calibration" else focus.problem.horizon
    if caveat := " ".join(dict.fromkeys(filter(None, [doubt(focus), *doubts]))):
        context["caveat"] = caveat
    return context
