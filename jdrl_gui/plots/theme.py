"""Colours, the same on screen and in exports."""

import colorsys
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.caching import cached_property

Rgba = tuple[int, int, int, int]


@dataclass(frozen=True)
class Ramp:
    """A colour scale through evenly spaced stops."""

    stops: tuple[str, ...]

    @cached_property
    def table(self) -> Array:
        """[256, 4] bytes."""
        stops = np.array([_parse(stop) for stop in self.stops])
        places, levels = np.linspace(0, 1, len(stops)), np.linspace(0, 1, 256)
        channels = [np.interp(levels, places, channel) for channel in stops.T]
        return np.column_stack(channels).round().astype(np.uint8)

    def __call__(self, levels: Array) -> Array:
        """RGBA for levels from 0 to 1."""
        rows: Array = (np.clip(levels, 0, 1) * 255 + 0.5).astype(np.intp)
        return self.table.take(rows, axis=0)


@dataclass(frozen=True, eq=False)
class Theme:
    paper: str
    window: str
    faint: str
    rule: str
    muted: str
    ink: str
    accent: str
    actions: tuple[str, ...]
    tint: Ramp
    """Quiet enough to carry text and arrows."""
    height: Ramp
    diverging: Ramp

    def rgba(self, colour: str) -> Rgba:
        name, _, opacity = colour.partition("@")
        if name.startswith("action:"):
            index = int(name.removeprefix("action:"))
            name = self.actions[index] if index < len(self.actions) else _further(index)
        red, green, blue, _ = _parse(name if name.startswith("#") else getattr(self, name))
        return red, green, blue, round(255 * float(opacity or 1))


@cache
def _parse(code: str) -> Rgba:
    return int(code[1:3], 16), int(code[3:5], 16), int(code[5:7], 16), 255


def _further(index: int) -> str:
    """For an action beyond the listed colours. The golden ratio never repeats a hue."""
    channels = colorsys.hls_to_rgb(index * 0.618034 % 1, 0.4 + 0.07 * (index % 4), 0.65)
    return "#" + bytes(round(255 * each) for each in channels).hex()


def readable_on(pixel: Array) -> str:
    """Dark or light text, whichever stands out on this RGB colour."""
    return "#14181f" if pixel[:3] @ np.array([0.299, 0.587, 0.114]) > 140 else "#ffffff"


# The first five actions' colours are Okabe and Ito's, which stay distinct under colour blindness.
# Each later one is the farthest in OKLab from those before it and from the accent.
_ON_LIGHT = """
#0072b2 #e69f00 #009e73 #cc79a7 #d55e00 #87002d #78d2a5 #785a69 #005a00 #a51e96 #78b400 #ff87ff
#003c96 #3cb4ff #787800 #a59678 #c3b4e1 #5a0f96 #5a3c0f #d21e4b #ff9687 #006969 #a53c0f #6987c3
#008700 #ff5a5a #0fb4b4 #692d69 #00e178 #c3c31e #875ab4 #4b78ff
"""
_ON_DARK = """
#3d9fe0 #e69f00 #1fbf92 #dd8ab8 #f0742a #f0e442 #9edfbe #9e8893 #478847 #be5db3 #9ec947 #ffa9ff
#4773b3 #73c9ff #9e9e47 #beb39e #d4c9e9 #8852b3 #887352 #df5d7d #ffb3a9 #479393 #be7352 #93a9d4
#47a947 #ff8888 #52c9c9 #936893 #47e99e #d4d45d #a988c9 #7d9eff
"""
LIGHT = Theme(
    paper="#ffffff",
    window="#eef0f4",
    faint="#f3f5f8",
    rule="#d5d9e0",
    muted="#636c7a",
    ink="#1d232d",
    accent="#6a3fd0",
    actions=tuple(_ON_LIGHT.split()),
    tint=Ramp(("#f7f8fb", "#e0e4f1", "#bfc6e3")),
    height=Ramp(("#b9c4ec", "#5f7fd6", "#2f9fb5", "#4fc48b", "#c4df55", "#fde95c")),
    diverging=Ramp(("#1f5fa6", "#7fb2d8", "#f5f5f5", "#ee9c7d", "#b0202f")),
)
DARK = Theme(
    paper="#1c2028",
    window="#12151b",
    faint="#252a34",
    rule="#3a414e",
    muted="#9aa3b2",
    ink="#e6e9ef",
    accent="#b79cff",
    actions=tuple(_ON_DARK.split()),
    tint=Ramp(("#222731", "#303950", "#454f7a")),
    height=Ramp(("#38427e", "#4a68c4", "#2f9fb5", "#4fc48b", "#c4df55", "#fde95c")),
    diverging=Ramp(("#6db3f2", "#33669c", "#2c313b", "#a44a42", "#f28b74")),
)

PALETTES = {
    "default": LIGHT,
    # Paul Tol's muted scheme, with stops from viridis.
    "tol": replace(
        LIGHT,
        actions=("#332288", "#cc6677", "#117733", "#999933", "#882255", "#44aa99", "#88ccee"),
        accent="#aa4499",
        height=Ramp(("#440154", "#3b528b", "#21918c", "#5ec962", "#fde725")),
    ),
    # For a journal that prints in black. Its correlations run from light to dark.
    "grey": replace(
        LIGHT,
        actions=("#111111", "#a0a0a0", "#585858", "#c8c8c8", "#343434", "#7c7c7c"),
        accent="#6a6a6a",
        ink="#111111",
        muted="#606060",
        rule="#d8d8d8",
        faint="#f4f4f4",
        tint=Ramp(("#f8f8f8", "#c4c4c4")),
        height=Ramp(("#dcdcdc", "#303030")),
        diverging=Ramp(("#ffffff", "#c0c0c0", "#282828")),
    ),
}
