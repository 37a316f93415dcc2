"""Plots drawn into a user's axes, whose fonts and style are left as the user has them."""

import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.text import Text

from jdrl_gui.figures.appearance import DPI, Appearance
from jdrl_gui.figures.formulas import typeset
from jdrl_gui.figures.look import words_of
from jdrl_gui.figures.painting import Brush
from jdrl_gui.plots.plot import Canvas, Chart, Plot


def canvas_of(axes: Axes, appearance: Appearance) -> Canvas:
    width, height = (float(each) * 72 / axes.figure.dpi for each in axes.bbox.size)
    return appearance.canvas(
        max(width, 86 * appearance.scale), max(height, 65 * appearance.scale), DPI
    )


def paint_into(axes: Axes, plot: Plot, appearance: Appearance, title: str, warning: str) -> None:
    brush, body, canvas = Brush(appearance), plot.body, canvas_of(axes, appearance)
    pens, labels = appearance.pens, []
    if isinstance(body, Chart):
        brush.paint_chart(axes, body)
        labels = [(axes.xaxis.label, body.x.label), (axes.yaxis.label, body.y.label)]
        if not body.x.log:
            axes.locator_params(axis="x", integer=body.x.whole)
    else:
        scale = min(canvas.width / body.width, canvas.height / body.height)
        brush.paint_scene(axes, body, scale * appearance.points_per_pixel)
    heading = axes.set_title("")
    heading.set(**typeset("\n".join(filter(None, [title, warning]))))
    if plot.keys:
        below: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "ncols": 3}
        legend = axes.legend(
            list(map(brush.sample, plot.keys)),
            ["key"] * len(plot.keys),
            frameon=False,
            fontsize=pens.legend.size,
            **({} if isinstance(body, Chart) else below),
        )
        for text, key in zip(legend.get_texts(), plot.keys, strict=True):
            text.set(**typeset(key.label))
    if plot.scale:
        colours = ListedColormap(plot.scale.ramp.table / 255)
        bar = axes.inset_axes((1.03, 0.15, 0.03, 0.7))
        axes.figure.colorbar(ScalarMappable(Normalize(*plot.scale.limits), colours), cax=bar)
        labels.append((bar.yaxis.label, plot.scale.label))
    for text, label in labels:
        text.set(**typeset(label))
    if appearance.look.font_size:
        heading.set_fontsize(pens.heading.size)
        for each in (axes, *axes.child_axes):
            each.tick_params(labelsize=pens.x_tick.size)
        for text, _ in labels:
            text.set_fontsize(pens.label.size)
    _add_fonts(axes, appearance, [title, *words_of(plot)])


def _add_fonts(axes: Axes, appearance: Appearance, texts: Sequence[str]) -> None:
    """After the user's own, for letters that theirs may lack, or in their place if one is named."""
    lettering = appearance.lettering.having(texts)
    if lettering.warning:
        warnings.warn(lettering.warning, stacklevel=5)
    own = [] if appearance.look.font else matplotlib.rcParams["font.family"]
    for text in axes.findobj(Text) if lettering.families[1:] or not own else ():
        text.set_fontfamily([*own, *lettering.families])
