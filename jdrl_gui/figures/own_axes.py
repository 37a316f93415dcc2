"""Plots drawn into a user's axes, whose fonts and style are left as the user has them."""

import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.text import Text

from jdrl_gui.figures.layout import DPI
from jdrl_gui.figures.lettering import Lettering
from jdrl_gui.figures.look import Look, words_of
from jdrl_gui.figures.painting import AS_WRITTEN, POINTS_PER_PIXEL, SMALL, Brush
from jdrl_gui.plots.plot import Canvas, Chart, Plot


def canvas_of(axes: Axes, look: Look) -> Canvas:
    width, height = (
        float(each) * 72 / axes.figure.dpi / POINTS_PER_PIXEL for each in axes.bbox.size
    )
    return Canvas(max(width, 120), max(height, 90), look.theme, POINTS_PER_PIXEL * DPI / 72)


def paint_into(axes: Axes, plot: Plot, look: Look, title: str, warning: str) -> None:
    brush, body, canvas = Brush(look.theme), plot.body, canvas_of(axes, look)
    if isinstance(body, Chart):
        brush.paint_chart(axes, body)
        axes.set_xlabel(body.x.label, **AS_WRITTEN)
        axes.set_ylabel(body.y.label, **AS_WRITTEN)
        if not body.x.log:
            axes.locator_params(axis="x", integer=body.x.whole)
    else:
        scale = min(canvas.width / body.width, canvas.height / body.height)
        brush.paint_scene(axes, body, scale * POINTS_PER_PIXEL)
    axes.set_title("\n".join(filter(None, [title, warning])), **AS_WRITTEN)
    if plot.keys:
        below: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "ncols": 3}
        legend = axes.legend(
            list(map(brush.sample, plot.keys)),
            [key.label for key in plot.keys],
            frameon=False,
            fontsize=SMALL,
            **({} if isinstance(body, Chart) else below),
        )
        for text in legend.get_texts():
            text.set(**AS_WRITTEN)
    if plot.scale:
        colours = ListedColormap(plot.scale.ramp.table / 255)
        bar = axes.inset_axes((1.03, 0.15, 0.03, 0.7))
        mapped = ScalarMappable(Normalize(*plot.scale.limits), colours)
        axes.figure.colorbar(mapped, cax=bar).set_label(plot.scale.label, **AS_WRITTEN)
    _add_fonts(axes, [title, *words_of(plot)])


def _add_fonts(axes: Axes, texts: Sequence[str]) -> None:
    """After the user's own, for letters that theirs may lack."""
    lettering = Lettering.having(texts)
    if lettering.warning:
        warnings.warn(lettering.warning, stacklevel=5)
    for text in axes.findobj(Text) if lettering.families[1:] else ():
        text.set_fontfamily([*matplotlib.rcParams["font.family"], *lettering.families])
