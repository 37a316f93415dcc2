"""A layout as a matplotlib figure."""

import io
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure

from jdrl_gui.base.scene import Scene
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.figures.layout import BAR, DPI, SAMPLE, Box, Layout
from jdrl_gui.figures.lettering import Lettering
from jdrl_gui.figures.painting import AS_WRITTEN, POINTS_PER_PIXEL, SMALL, Brush
from jdrl_gui.plots.plot import Canvas, Chart, Key, axis_marks

_TICK, _PAD, _LABEL = 2.5, 2.0, 8.0


class Page(Figure):
    """A figure that saves with real text, and with its footer in the file's metadata."""

    def __init__(self, layout: Layout) -> None:
        self._size, self._description = (layout.width, layout.height), layout.description
        self.lettering, self._brush = layout.lettering, Brush(layout.look.theme)
        with self.lettering.applied():
            super().__init__(figsize=(layout.width / 72, layout.height / 72), facecolor="white")
            # matplotlib calls this for every change.
            self.stale_callback = lambda *_: check_cancelled()
            for plot, box in zip(layout.plots, layout.bodies, strict=True):
                if isinstance(body := plot.body, Chart):
                    self._add_chart(body, box)
                else:
                    scale = min(box.width / body.width, box.height / body.height)
                    self._brush.paint_scene(self._axes(box), body, scale)
            for x, y, entry in layout.entries:
                if isinstance(entry, Key):
                    ends = [SAMPLE / 2] if entry.style == "dot" else [0, SAMPLE]
                    sample = self._brush.sample(entry)
                    sample.set_data(*zip(*(self._place(x + each, y) for each in ends), strict=True))
                    self.add_artist(sample)
                else:
                    bar = self._axes(Box(x, y - 3, BAR, 6))
                    bar.imshow(entry.ramp.table[None], aspect="auto")
                    bar.set_axis_off()
            for x, y, text, size, colour, bold in layout.words:
                (x, y), weight = self._place(x, y), "bold" if bold else "normal"
                style = self._brush.plain(size, colour)
                self.text(x, y, text, va="center_baseline", weight=weight, **style)

    def draw(self, renderer: RendererBase) -> None:
        with self.lettering.applied():
            super().draw(renderer)

    def savefig(self, fname: Any, **options: Any) -> None:
        kind = options.get("format") or Path(str(fname)).suffix[1:].lower()
        if field := {"pdf": "Subject", "svg": "Description", "png": "Description"}.get(kind):
            options.setdefault("metadata", {field: self._description})
        with self.lettering.applied():
            super().savefig(fname, **{"dpi": DPI, **options})

    def encoded(self, kind: str, dpi: int = DPI) -> bytes:
        content = io.BytesIO()
        self.savefig(content, format=kind, dpi=dpi)
        return content.getvalue()

    def _repr_png_(self) -> bytes:
        return self.encoded("png", 110)

    def _add_chart(self, chart: Chart, box: Box) -> None:
        """Its axes fill whatever their labels leave."""
        lettering, ink = self.lettering, self._brush.colour("ink")
        up = axis_marks(chart.y, int(min(max(box.height / 30, 3), 6)), 3)
        y_label = lettering.wrapped(chart.y.label, box.height - 24, _LABEL)
        widest = max((lettering.width(text, SMALL) for _, text in up), default=0)
        left = widest + _TICK + _PAD + 1.25 * _LABEL * len(y_label) + _PAD
        x_label = lettering.wrapped(chart.x.label, box.width - left - 8, _LABEL)
        for most in range(int(min(max(box.width / 42, 3), 7)), 1, -1):
            across = axis_marks(chart.x, most, 3)
            longest = max((lettering.width(text, SMALL) for _, text in across), default=0)
            if (longest + 6) * len(across) < box.width - left:
                break
        below = _TICK + 2 * _PAD + SMALL + 1.25 * _LABEL * len(x_label)
        axes = self._axes(box.inset(left, 5, max(longest / 2 - 4, 2), below))
        self._brush.paint_chart(axes, chart)
        for axis, marks, label, log in (
            (axes.xaxis, across, x_label, chart.x.log),
            (axes.yaxis, up, y_label, chart.y.log),
        ):
            places = [10**at if log else at for at, _ in marks]
            axis.set_ticks(places, [text for _, text in marks], **AS_WRITTEN)
            axis.set_label_text("\n".join(label), **self._brush.plain(_LABEL))
            axis.labelpad = _PAD
        axes.set(xlim=chart.x.limits, ylim=chart.y.limits)
        axes.minorticks_off()
        axes.tick_params(labelsize=SMALL, colors=ink, length=_TICK, width=0.5, pad=_PAD)
        for side, spine in axes.spines.items():
            spine.set(visible=side in ("left", "bottom"), edgecolor=ink, linewidth=0.5)

    def _place(self, x: float, y: float) -> tuple[float, float]:
        return x / self._size[0], 1 - y / self._size[1]

    def _axes(self, box: Box) -> Axes:
        x, y = self._place(box.left, box.top + box.height)
        return self.add_axes((x, y, box.width / self._size[0], box.height / self._size[1]))


def thumbnail(body: Chart | Scene, canvas: Canvas) -> bytes:
    """A PNG of the canvas's size."""
    with Lettering().applied():
        figure, content = Figure((canvas.width / 100, canvas.height / 100), 100), io.BytesIO()
        axes = figure.add_axes((0, 0, 1, 1))
        if isinstance(body, Chart):
            Brush().paint_chart(axes, body)
        else:
            scale = min(canvas.width / body.width, canvas.height / body.height)
            Brush().paint_scene(axes, body, scale * POINTS_PER_PIXEL)
        figure.savefig(content, format="png", metadata={"Software": None})
    return content.getvalue()
