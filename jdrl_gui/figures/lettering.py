"""A figure's fonts and matplotlib settings, and text measured in them. Lengths are in points."""

import logging
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from jdrl_gui.figures.fonts import OWN_FAMILY, covering, is_true_type, path_of
from jdrl_gui.figures.formulas import runs

_ASCENT, _DESCENT = 0.95, 0.37  # the room that a line of plain text has, in ems
_EM = 100.0
_EXPECTED = "Glyph .* missing|Matplotlib currently does|cmr10 font should"
_CHATTY = "matplotlib.font_manager", "fontTools"  # a font need not have a bold, or be plain


class Pen(NamedTuple):
    """How one kind of text is written."""

    size: float
    colour: str = "ink"
    weight: str | int | None = None
    """None is the font's usual one."""


class Lettering(NamedTuple):
    families: tuple[str, ...] = (OWN_FAMILY,)
    missing: str = ""
    """Letters that no font on this machine has."""
    settings: Mapping[str, Any] = {}
    """For `rcParams`."""

    def having(self, texts: Iterable[str]) -> "Lettering":
        """With any more fonts that these texts need."""
        letters = {each for text in texts for each in text if each.isprintable()}
        with self.applied():
            wanted = frozenset(each for each in letters if not each.isascii())
            return Lettering(*covering(self.families[0], wanted), self.settings)

    @property
    def warning(self) -> str:
        if not self.missing:
            return ""
        return (
            f"No font on this machine has the letters {self.missing[:12]}, so they are drawn as "
            "boxes. Install one that does, such as Noto Sans CJK, or rename them with --labels."
        )

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Over matplotlib's own defaults, so that no matplotlibrc changes a figure."""
        own = {
            "font.family": list(self.families),
            "svg.fonttype": "none",
            "svg.hashsalt": "jdrl",
            "text.hinting": "no_hinting",  # or a line's width would depend on the resolution
        }
        levels = {each: each.level for each in map(logging.getLogger, _CHATTY)}
        with matplotlib.style.context(["default", {**self.settings, **own}]):
            try:
                for logger in levels:
                    logger.setLevel(logging.ERROR)
                true_type = all(is_true_type(path_of(each)) for each in self.families)
                matplotlib.rcParams["pdf.fonttype"] = 42 if true_type else 3
                with warnings.catch_warnings():
                    warnings.filterwarnings("ignore", _EXPECTED)
                    yield
            finally:
                for logger, level in levels.items():
                    logger.setLevel(level)

    def width(self, text: str, pen: Pen) -> float:
        return sum(self.run_width(*each, pen) for each in runs(text))

    def run_width(self, run: str, is_math: bool, pen: Pen) -> float:
        return pen.size * _extent(run, is_math, self._font(pen))[0]

    def line(self, text: str, pen: Pen) -> tuple[float, float]:
        """The room that it needs above its baseline, and below."""
        tall = [_extent(run, True, self._font(pen)) for run, is_math in runs(text) if is_math]
        above = max([_ASCENT, *(height - descent + 0.1 for _, height, descent in tall)])
        return pen.size * above, pen.size * max([_DESCENT, *(x + 0.1 for *_, x in tall)])

    def wrapped(self, text: str, width: float, pen: Pen) -> list[str]:
        """At spaces, or anywhere within a word that no line can hold."""
        lines: list[str] = []
        for paragraph in text.splitlines():
            line, used = "", 0.0
            for word in re.findall(r" *[^ ]+", paragraph):
                for piece in [word] if self.width(word, pen) <= width else word:
                    if line and (wide := self.width(piece, pen)) and used + wide > width:
                        lines.append(line)
                        line, used, piece = "", 0.0, piece.lstrip(" ")
                    line, used = line + piece, used + self.width(piece, pen)
            if line:
                lines.append(line)
        return lines

    def shortened(self, text: str, width: float, pen: Pen) -> str:
        kept, fitting = len(text), text
        while kept > 1 and self.width(fitting, pen) > width:
            kept = min(kept - 1, int(kept * width / self.width(fitting, pen)) + 1)
            fitting = f"{text[: kept - kept // 3]}…{text[len(text) - kept // 3 :]}"
        return fitting

    def _font(self, pen: Pen) -> FontProperties:
        return FontProperties(family=list(self.families), size=_EM, weight=pen.weight)


@lru_cache(maxsize=4096)
def _extent(run: str, is_math: bool, font: FontProperties) -> tuple[float, float, float]:
    """Width, height and descent in ems. Outer spaces have no ink, so are measured between bars."""
    measure = text_to_path.get_text_width_height_descent
    width, height, descent = measure(run if is_math else f"|{run}|", font, is_math)
    width -= 0 if is_math else measure("||", font, False)[0]
    return width / _EM, height / _EM, descent / _EM
