"""Paints charts and scenes on matplotlib axes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.scene import Dots, Picture, Scene, Shape, Text
from jdrl_gui.figures.appearance import POINTS_PER_PIXEL, Appearance
from jdrl_gui.figures.formulas import typeset
from jdrl_gui.figures.lettering import Pen
from jdrl_gui.plots.plot import Chart, Key

_LEAST_TEXT, _MOST_TEXT = 7.0, 10.0  # in a scene, at the usual size of text


@dataclass(frozen=True)
class Brush:
    appearance: Appearance

    def colour(self, name: str | None) -> Any:
        return "none" if name is None else tuple(np.array(self.appearance.theme.rgba(name)) / 255)

    def written(self, text: str, pen: Pen) -> dict[str, Any]:
        """The properties of a matplotlib `Text`."""
        weight = {"fontweight": pen.weight} if pen.weight else {}
        return {"fontsize": pen.size, "color": self.colour(pen.colour), **weight, **typeset(text)}

    def sample(self, key: Key) -> Line2D:
        """For a legend."""
        line = Line2D([], [], color=self.colour(key.colour), linewidth=1.7 * self._line_unit)
        if key.is_marker:
            size = 4 * self.appearance.pens.legend.size / 7.5
            line.set(linestyle="none", marker="o", markersize=size, markeredgewidth=0)
            if key.style == "ring":
                line.set(markerfacecolor="none", markeredgewidth=0.9, markersize=1.3 * size)
        elif key.style != "line":
            line.set_linestyle("--" if key.style == "dashed" else ":")
        return line

    @property
    def _line_unit(self) -> float:
        """Points for each pixel of a line's width."""
        return POINTS_PER_PIXEL * self.appearance.weight_of("lines.linewidth")

    def _areas(self, diameters: Array | float) -> Array | float:
        unit = self.appearance.points_per_pixel * self.appearance.weight_of("lines.markersize")
        return (diameters * unit) ** 2

    def _pen_for(self, item: Text, scene: Scene, points_per_unit: float) -> Pen:
        pens, scale = self.appearance.pens, self.appearance.scale
        if scene.axis_labels and any(item is each for each in scene.backdrop):
            return pens.label if item.angle else pens.x_tick
        size = min(max(item.size * points_per_unit, _LEAST_TEXT * scale), _MOST_TEXT * scale)
        return Pen(size, item.colour)

    def paint_chart(self, axes: Axes, chart: Chart) -> None:
        """Its marks and limits. How the axes look is for whoever owns them."""
        colour = self.colour
        if chart.image is not None:
            axes.imshow(
                chart.image,
                extent=(*chart.x.limits, *chart.y.limits),
                origin="lower",
                aspect="auto",
                interpolation="bilinear" if chart.smooth else "nearest",
            )
        for line in chart.lines:
            if line.fill:
                (axes.fill if line.closed else axes.fill_between)(
                    line.x, line.y, color=colour(line.fill), linewidth=0
                )
            axes.plot(
                line.x,
                line.y,
                color=colour(line.colour),
                linewidth=line.width * self._line_unit,
                linestyle="--" if line.dashed else ":" if line.dotted else "-",
            )
        for markers in chart.markers:
            axes.scatter(
                markers.x,
                markers.y,
                s=self._areas(markers.size),
                color=colour(markers.colour),
                edgecolors=colour(markers.outline),
                zorder=3,
            )
        for x, y, text, name in chart.labels:
            above: dict[str, Any] = {"xytext": (0, 4), "textcoords": "offset points"}
            above["bbox"] = {"facecolor": colour("paper@0.75"), "linewidth": 0, "pad": 0}
            pen = self.appearance.pens.legend._replace(colour=name)
            axes.annotate(xy=(x, y), ha="center", **above, **self.written(text, pen))
        if chart.x.log:
            axes.set_xscale("log")
        if chart.y.log:
            axes.set_yscale("log")
        axes.set_xlim(chart.x.limits)
        axes.set_ylim(chart.y.limits)

    def paint_scene(self, axes: Axes, scene: Scene, points_per_unit: float) -> None:
        colour = self.colour
        for order, item in enumerate([*scene.backdrop, *scene.items]):
            match item:
                case Shape():
                    is_data = (item.stroke or "").startswith("action:")
                    style: dict[str, Any] = {
                        "linewidth": item.width
                        * (self._line_unit if is_data else POINTS_PER_PIXEL),
                        "linestyle": "--" if item.dashed else "-",
                        "zorder": order,
                    }
                    if item.fill:
                        style |= {"facecolor": colour(item.fill), "edgecolor": colour(item.stroke)}
                        axes.add_patch(Polygon(item.points, **style))
                    else:
                        axes.plot(*item.points.T, color=colour(item.stroke), **style)
                case Text():
                    axes.text(
                        item.x,
                        item.y,
                        "",
                        horizontalalignment=item.align.replace("centre", "center"),
                        verticalalignment="center_baseline",
                        rotation=item.angle,
                        rotation_mode="anchor",
                        zorder=order,
                    ).set(**self.written(item.text, self._pen_for(item, scene, points_per_unit)))
                case Dots():
                    areas, ink = self._areas(item.sizes), colour(item.colour)
                    x, y = item.points.T
                    axes.scatter(x, y, s=areas, color=ink, linewidths=0, zorder=order)
                case Picture():
                    axes.imshow(
                        item.pixels,
                        extent=(item.x, item.x + item.width, item.y + item.height, item.y),
                        origin="upper",
                        interpolation="antialiased" if item.smooth else "nearest",
                        zorder=order,
                    )
        axes.set_xlim(0, scene.width)
        axes.set_ylim(scene.height, 0)
        axes.set_aspect("equal")
        axes.set_axis_off()
