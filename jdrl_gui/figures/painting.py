"""Paints charts and scenes on matplotlib axes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon

from jdrl_gui.base.scene import Dots, Picture, Scene, Shape, Text
from jdrl_gui.plots.plot import Chart, Key
from jdrl_gui.plots.theme import LIGHT, Theme

POINTS_PER_PIXEL = 0.72
FONT_SIZE, SMALL, LEAST_SIZE = 8.5, 7.5, 7.0
_DASHES = (0, (4, 2.5))
AS_WRITTEN: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Text properties under which a user's dollar signs stay dollar signs."""


@dataclass(frozen=True)
class Brush:
    theme: Theme = LIGHT

    def colour(self, name: str | None) -> Any:
        return "none" if name is None else tuple(np.array(self.theme.rgba(name)) / 255)

    def plain(self, size: float = FONT_SIZE, name: str = "ink") -> dict[str, Any]:
        return {"fontsize": max(size, LEAST_SIZE), "color": self.colour(name), **AS_WRITTEN}

    def sample(self, key: Key) -> Line2D:
        """For a legend."""
        line = Line2D([], [], color=self.colour(key.colour), linewidth=1.3)
        if key.style == "dot":
            line.set(linestyle="none", marker="o", markersize=4, markeredgewidth=0)
        elif key.style != "line":
            line.set_linestyle(_DASHES if key.style == "dashed" else ":")
        return line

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
                linewidth=line.width * POINTS_PER_PIXEL,
                linestyle=_DASHES if line.dashed else ":" if line.dotted else "-",
            )
        for markers in chart.markers:
            axes.scatter(
                markers.x,
                markers.y,
                s=(markers.size * POINTS_PER_PIXEL) ** 2,
                color=colour(markers.colour),
                edgecolors=colour(markers.outline),
                zorder=3,
            )
        for x, y, text, name in chart.labels:
            above: dict[str, Any] = {"xytext": (0, 4), "textcoords": "offset points"}
            above["bbox"] = {"facecolor": colour("paper@0.75"), "linewidth": 0, "pad": 0}
            axes.annotate(text, (x, y), ha="center", **above, **self.plain(SMALL, name))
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
                    style: dict[str, Any] = {
                        "linewidth": item.width * POINTS_PER_PIXEL,
                        "linestyle": _DASHES if item.dashed else "-",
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
                        item.text,
                        horizontalalignment=item.align.replace("centre", "center"),
                        verticalalignment="center_baseline",
                        rotation=item.angle,
                        rotation_mode="anchor",
                        zorder=order,
                        **self.plain(min(item.size * points_per_unit, 10), item.colour),
                    )
                case Dots():
                    areas, ink = (item.sizes * POINTS_PER_PIXEL) ** 2, colour(item.colour)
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
