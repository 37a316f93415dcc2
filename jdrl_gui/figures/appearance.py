"""A look worked out: its style file read, its font found and its mathematics checked."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.colors import is_color_like, to_hex, to_rgba
from matplotlib.font_manager import font_scalings

from jdrl_gui.figures.fonts import OWN_FAMILY, find_family, is_true_type, path_of
from jdrl_gui.figures.formulas import marked
from jdrl_gui.figures.lettering import Lettering, Pen
from jdrl_gui.figures.look import Look
from jdrl_gui.figures.style_file import StyleFile, read_style
from jdrl_gui.plots.plot import Canvas
from jdrl_gui.plots.theme import DARK, PALETTES, Ramp, Theme, readable_on

DPI = 300
POINTS_PER_PIXEL = 0.72
_FONT_SIZE = 8.0
_GENERIC = "serif", "sans-serif", "monospace", "cursive", "fantasy"
_SIZES = {
    "axes.labelsize": 8.0,
    "xtick.labelsize": 7.5,
    "ytick.labelsize": 7.5,
    "legend.fontsize": 7.5,
    "axes.titlesize": 9.0,
    "figure.titlesize": 10.5,
}
_TICKS = {"major.size": 2.5, "major.width": 0.5, "major.pad": 2.0, "minor.size": 1.5}
_USUAL: dict[str, Any] = {
    **{f"{axis}tick.{key}": value for axis in "xy" for key, value in _TICKS.items()},
    **{f"{axis}tick.minor.width": 0.4 for axis in "xy"},
    **{f"{axis}tick.direction": "out" for axis in "xy"},
    "axes.linewidth": 0.5,
    "axes.labelpad": 2.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "figure.titleweight": "bold",
    "grid.linewidth": 0.4,
    "lines.linewidth": 1.5 * POINTS_PER_PIXEL,
    "lines.markersize": 6.0,
    "lines.dashed_pattern": [4, 2.5],
}


class Pens(NamedTuple):
    label: Pen
    x_tick: Pen
    y_tick: Pen
    legend: Pen
    heading: Pen
    """A panel's title."""
    title: Pen
    caption: Pen


@dataclass(frozen=True)
class Appearance:
    look: Look
    """With any mathematics in its text already `formulas.marked`."""
    theme: Theme
    lettering: Lettering
    pens: Pens
    warning: str = ""

    @classmethod
    def of(cls, look: Look, theme: Theme | None = None) -> "Appearance":
        """The look's own font, size and palette come before its style's."""
        style, warning = read_style(look.style) if look.style else StyleFile({})
        theme, family = theme or _theme(style, look.palette), _family(style, look.font)
        settings = {
            **_USUAL,
            **dict.fromkeys(("axes.edgecolor", "xtick.color", "ytick.color"), theme.ink),
            **dict.fromkeys(("axes.facecolor", "figure.facecolor"), theme.paper),
            "grid.color": theme.rule,
            "mathtext.fontset": _math_fonts(family),
            **{key: value for key, value in style.items() if key != "axes.prop_cycle"},
            **_sizes({} if look.font_size else style, look.font_size),
        }
        lettering = Lettering((family,), "", settings)
        with lettering.applied():
            look = replace(look.with_text(marked), math=False) if look.math else look
            if not is_true_type(path_of(family)):
                warning += f" {family} is not a TrueType font, so a PDF holds it as Type 3."
        if family == "cmr10":
            warning += " cmr10 has TeX's encoding, so it draws <, >, _, { and } as other signs."
        return cls(look, theme, lettering, _pens(settings), warning.strip())

    @property
    def settings(self) -> Mapping[str, Any]:
        """By their names in `rcParams`."""
        return self.lettering.settings

    @property
    def scale(self) -> float:
        """How much larger than usual the text is, and so whatever is spaced around it."""
        return self.pens.label.size / _FONT_SIZE

    @property
    def points_per_pixel(self) -> float:
        return POINTS_PER_PIXEL * self.scale

    @property
    def dpi(self) -> int:
        """Of a saved figure."""
        chosen = self.settings.get("savefig.dpi")
        return round(chosen) if isinstance(chosen, float) else DPI

    def canvas(self, width: float, height: float, dpi: int) -> Canvas:
        """For a plot's body of this size in points."""
        unit = self.points_per_pixel
        return Canvas(
            width / unit,
            height / unit,
            self.theme,
            unit * min(dpi, 2 * DPI) / 72,
            label_text=self.pens.label.size / unit,
            tick_text=self.pens.x_tick.size / unit,
        )

    def weight_of(self, key: str) -> float:
        """How many times its usual value a setting has."""
        return float(self.settings[key] / _USUAL[key])


def _family(style: Mapping[str, Any], chosen: str | None) -> str:
    names = [chosen] if chosen else style.get("font.family", ["sans-serif"])
    usual: Any = matplotlib.rcParamsDefault
    lists = {name: style.get(f"font.{name}", usual[f"font.{name}"]) for name in _GENERIC}
    lists["sans"] = lists["sans serif"] = lists["sans-serif"]
    return find_family([each for name in names for each in lists.get(name.lower(), [name])])


def _math_fonts(family: str) -> str:
    """The set of mathtext's that is most like it."""
    own = {OWN_FAMILY: "dejavusans", "DejaVu Serif": "dejavuserif", "cmr10": "cm"}
    is_sans = "Sans" in family or family in matplotlib.rcParamsDefault["font.sans-serif"]
    return own.get(family, "stixsans" if is_sans else "stix")


def _sizes(style: Mapping[str, Any], chosen: float | None) -> dict[str, float]:
    """In points. Those that the style leaves out keep their usual proportions."""
    base = chosen or style.get("font.size", _FONT_SIZE)
    sizes = {key: style.get(key, usual * base / _FONT_SIZE) for key, usual in _SIZES.items()}
    return {"font.size": base} | {
        key: base * font_scalings[size] if isinstance(size, str) else size
        for key, size in sizes.items()
    }


def _pens(settings: Mapping[str, Any]) -> Pens:
    def pen(size: str, colours: str = "", weight: str = "") -> Pen:
        colour = _first_colour(settings, colours) or "ink"
        return Pen(settings[size], colour, settings.get(weight))

    return Pens(
        pen("axes.labelsize", "axes.labelcolor", "axes.labelweight"),
        pen("xtick.labelsize", "xtick.labelcolor xtick.color"),
        pen("ytick.labelsize", "ytick.labelcolor ytick.color"),
        pen("legend.fontsize", "legend.labelcolor"),
        pen("axes.titlesize", "axes.titlecolor", "axes.titleweight"),
        pen("figure.titlesize", weight="figure.titleweight"),
        Pen(settings["font.size"] * 7 / _FONT_SIZE),
    )


def _first_colour(settings: Mapping[str, Any], keys: str) -> str | None:
    """Of those that are not a word such as "auto", "inherit" or "none"."""
    given = (settings[key] for key in keys.split() if key in settings)
    return next((to_hex(x) for x in given if is_color_like(x) and to_rgba(x)[3]), None)


def _theme(style: Mapping[str, Any], palette: str) -> Theme:
    theme = PALETTES[palette]
    if paper := _first_colour(style, "savefig.facecolor figure.facecolor"):
        is_dark = readable_on(255 * np.array(to_rgba(paper))) == "#ffffff"
        theme = replace(DARK if is_dark else theme, paper=paper)
    if ink := _first_colour(style, "text.color"):
        theme = replace(theme, ink=ink)
    if palette == "default" and "axes.prop_cycle" in style:
        theme = replace(theme, actions=tuple(dict.fromkeys(map(to_hex, style["axes.prop_cycle"]))))
    if palette == "default" and "image.cmap" in style:
        stops = matplotlib.colormaps[style["image.cmap"]](np.linspace(0, 1, 32))
        theme = replace(theme, height=Ramp(tuple(map(to_hex, stops))))
    return theme
