"""A layout as a matplotlib figure."""

import io
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import NullFormatter, NullLocator

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.scene import Scene
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.figures.appearance import POINTS_PER_PIXEL, Appearance
from jdrl_gui.figures.fonts import font_faces
from jdrl_gui.figures.formulas import runs
from jdrl_gui.figures.layout import Box, Layout, Words, bar_marks
from jdrl_gui.figures.look import Look
from jdrl_gui.figures.painting import Brush
from jdrl_gui.plots.plot import Canvas, Chart, ColourScale, Key, axis_marks

_LEAST_TICKS, _MOST_LINES = 3, 3
_OUTSIDE = {"out": 1.0, "inout": 0.5, "in": 0.0}


class Page(Figure):
    """A figure that saves with real text, and with its default caption in the file's metadata."""

    def __init__(self, layout: Layout) -> None:
        self._size, self._description = (layout.width, layout.height), layout.description
        self._appearance, self._brush = layout.appearance, Brush(layout.appearance)
        self.lettering = layout.lettering
        self.warning = f"{layout.appearance.warning} {self.lettering.warning}".strip()
        with self.lettering.applied():
            super().__init__(figsize=(layout.width / 72, layout.height / 72))
            # matplotlib calls this for every change.
            self.stale_callback = lambda *_: check_cancelled()
            for plot, box in zip(layout.plots, layout.bodies, strict=True):
                if isinstance(body := plot.body, Chart):
                    self._add_chart(body, box)
                else:
                    scale = min(box.width / body.width, box.height / body.height)
                    self._brush.paint_scene(self._axes(box), body, scale)
            for box, entry in layout.entries:
                if isinstance(entry, Key):
                    self._add_key(entry, box)
                else:
                    self._add_bar(entry, box)
            for words in layout.words:
                self._add_words(words)

    def draw(self, renderer: RendererBase) -> None:
        with self.lettering.applied():
            super().draw(renderer)
            if svg := getattr(renderer, "writer", None):
                svg.element("style", font_faces(self.findobj(Text)), type="text/css")

    def savefig(self, fname: Any, **options: Any) -> None:
        kind = options.get("format") or Path(str(fname)).suffix[1:].lower()
        if field := {"pdf": "Subject", "svg": "Description", "png": "Description"}.get(kind):
            options.setdefault("metadata", {field: self._description})
        with self.lettering.applied():
            super().savefig(fname, **{"dpi": self._appearance.dpi, **options})

    def encoded(self, kind: str, dpi: int | None = None) -> bytes:
        content = io.BytesIO()
        self.savefig(content, format=kind, dpi=dpi or self._appearance.dpi)
        return content.getvalue()

    def _repr_png_(self) -> bytes:
        return self.encoded("png", 110)

    def _add_words(self, words: Words) -> None:
        """Each formula apart, as mathtext would take no letter of the rest from another font."""
        x, y, line, pen = words
        for run, is_math in runs(line):
            indent = self.lettering.width(run[: len(run) - len(run.lstrip(" "))], pen)
            written = self._brush.written(run.lstrip(" "), pen) | {"parse_math": is_math}
            self.text(*self._place(x + indent, y), "").set(**written)
            x += self.lettering.run_width(run, is_math, pen)

    def _add_key(self, key: Key, box: Box) -> None:
        ends, y = (
            [box.width / 2] if key.is_marker else [0, box.width],
            box.top + box.height / 2,
        )
        sample = self._brush.sample(key)
        sample.set_data(*zip(*(self._place(box.left + each, y) for each in ends), strict=True))
        self.add_artist(sample)

    def _add_bar(self, scale: ColourScale, box: Box) -> None:
        bar, ink = self._axes(box), self._brush.colour("ink")
        bar.imshow(scale.ramp.table[None], aspect="auto", extent=(0, 1, 0, 1))
        bar.set_axis_off()
        style: dict[str, Any] = {"color": ink, "linewidth": 0.4, "clip_on": False}
        bar.add_artist(Line2D([0, 1, 1, 0, 0], [0, 0, 1, 1, 0], **style))
        for at, _ in bar_marks(scale):
            bar.add_artist(Line2D([at, at], [1, -0.35], **style))

    def _add_chart(self, chart: Chart, box: Box) -> None:
        """Its axes fill whatever their labels leave."""
        lettering, pens, scale = self.lettering, self._appearance.pens, self._appearance.scale
        up = axis_marks(chart.y, int(min(max(box.height / scale / 30, 3), 6)), _LEAST_TICKS)
        y_label = self._label_lines(chart.y.label, box.height - 24 * scale)
        widest = max((lettering.width(text, pens.y_tick) for _, text in up), default=0)
        left = widest + self._beyond_ticks("y", y_label)
        x_label = self._label_lines(chart.x.label, box.width - left - 8)
        for most in range(int(min(max(box.width / scale / 42, 3), 7)), 1, -1):
            across = axis_marks(chart.x, most, _LEAST_TICKS)
            longest = max((lettering.width(text, pens.x_tick) for _, text in across), default=0)
            if (longest + 6) * len(across) < box.width - left:
                break
        below = pens.x_tick.size + self._beyond_ticks("x", x_label)
        box = box.inset(left, 5 * scale, max(longest / 2 - 4, 2), below)
        if min(box.width, box.height) < 10:
            raise JdrlError(
                "The ticks and labels leave no room for a plot. Choose smaller text or a larger "
                "figure."
            )
        axes = self._axes(box)
        self._brush.paint_chart(axes, chart)
        for name, axis, marks, label, log in (
            ("x", axes.xaxis, across, x_label, chart.x.log),
            ("y", axes.yaxis, up, y_label, chart.y.log),
        ):
            places = [10**at if log else at for at, _ in marks]
            axis.set_ticks(places, [text for _, text in marks], parse_math=False)
            axis.set_label_text("").set(**self._brush.written("\n".join(label), pens.label))
            axis.set_minor_formatter(NullFormatter())
            if not self._appearance.settings.get(f"{name}tick.minor.visible"):
                axis.set_minor_locator(NullLocator())
        axes.set(xlim=chart.x.limits, ylim=chart.y.limits)

    def _label_lines(self, label: str, room: float) -> list[str]:
        lines = self.lettering.wrapped(label, room, pen := self._appearance.pens.label)
        if len(lines) <= _MOST_LINES:
            return lines
        rest = " ".join(lines[_MOST_LINES - 1 :])
        return [*lines[: _MOST_LINES - 1], self.lettering.shortened(rest, room, pen)]

    def _beyond_ticks(self, axis: str, label: list[str]) -> float:
        """The room beside an axis for all but its ticks' labels."""
        settings, pen = self._appearance.settings, self._appearance.pens.label
        ticks = settings[f"{axis}tick.major.size"] * _OUTSIDE[settings[f"{axis}tick.direction"]]
        pads = settings[f"{axis}tick.major.pad"] + settings["axes.labelpad"]
        return float(ticks + pads + 0.95 * sum(sum(self.lettering.line(x, pen)) for x in label))

    def _place(self, x: float, y: float) -> tuple[float, float]:
        return x / self._size[0], 1 - y / self._size[1]

    def _axes(self, box: Box) -> Axes:
        x, y = self._place(box.left, box.top + box.height)
        return self.add_axes((x, y, box.width / self._size[0], box.height / self._size[1]))


def thumbnail(body: Chart | Scene, canvas: Canvas) -> bytes:
    """A PNG of the canvas's size, in its theme."""
    brush = Brush(Appearance.of(Look(), canvas.theme))
    with brush.appearance.lettering.applied():
        figure, content = Figure((canvas.width / 100, canvas.height / 100), 100), io.BytesIO()
        axes = figure.add_axes((0, 0, 1, 1))
        if isinstance(body, Chart):
            brush.paint_chart(axes, body)
        else:
            scale = min(canvas.width / body.width, canvas.height / body.height)
            brush.paint_scene(axes, body, scale * POINTS_PER_PIXEL)
        figure.savefig(content, format="png", metadata={"Software": None})
    return content.getvalue()
