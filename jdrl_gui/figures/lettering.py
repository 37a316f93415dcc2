"""Fonts that have a figure's letters, and text measured in them. Lengths are in points."""

import logging
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib import font_manager
from matplotlib.textpath import text_to_path

_OWN_FAMILY = "DejaVu Sans"  # matplotlib ships it, so it is the same everywhere


class Lettering(NamedTuple):
    families: tuple[str, ...] = (_OWN_FAMILY,)
    missing: str = ""
    """Letters that no font on this machine has."""
    true_type: bool = True
    """Only such fonts can be embedded whole in a PDF."""

    @classmethod
    def having(cls, texts: Iterable[str]) -> "Lettering":
        letters = {each for text in texts for each in text if each.isprintable()}
        return _having(frozenset(each for each in letters if not each.isascii()))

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
        """With matplotlib's own defaults, so that no matplotlibrc changes a figure."""
        own = {
            "font.family": list(self.families),
            "pdf.fonttype": 42 if self.true_type else 3,
            "svg.fonttype": "none",
            "svg.hashsalt": "jdrl",
            "text.hinting": "no_hinting",  # or a line's width would depend on the resolution
        }
        with matplotlib.style.context(["default", own]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            finder = logging.getLogger(font_manager.__name__)
            level = finder.level
            finder.setLevel(logging.ERROR)  # a fallback font need not have a bold
            try:
                yield
            finally:
                finder.setLevel(level)

    def width(self, text: str, size: float, bold: bool = False) -> float:
        return size * _width(text, self.families, bold)

    def wrapped(self, text: str, width: float, size: float, bold: bool = False) -> list[str]:
        """At spaces, or anywhere within a word that no line can hold."""
        lines: list[str] = []
        for paragraph in text.splitlines():
            line, used = "", 0.0
            for word in re.findall(r" *[^ ]+", paragraph):
                for piece in [word] if self.width(word, size, bold) <= width else word:
                    if line and used + self.width(piece, size, bold) > width:
                        lines.append(line)
                        line, used, piece = "", 0.0, piece.lstrip(" ")
                    line, used = line + piece, used + self.width(piece, size, bold)
            if line:
                lines.append(line)
        return lines

    def shortened(self, text: str, width: float, size: float) -> str:
        kept, fitting = len(text), text
        while kept > 1 and self.width(fitting, size) > width:
            kept = min(kept - 1, int(kept * width / self.width(fitting, size)) + 1)
            fitting = f"{text[: kept - kept // 3]}…{text[len(text) - kept // 3 :]}"
        return fitting


@lru_cache(maxsize=4096)
def _width(text: str, families: tuple[str, ...], bold: bool) -> float:
    """In ems. Spaces at either end have no ink, so they are measured between bars."""
    font = font_manager.FontProperties(
        family=list(families), size=1, weight="bold" if bold else "normal"
    )
    whole, bars = (
        text_to_path.get_text_width_height_descent(each, font, False)[0]
        for each in (f"|{text}|", "||")
    )
    return float(whole - bars)


@lru_cache(maxsize=16)
def _having(letters: frozenset[str]) -> Lettering:
    def lacked(font: Any) -> set[str]:
        return {each for each in wanted if not font.get_char_index(ord(each))}

    wanted, found = set(letters), Lettering()
    wanted = lacked(font_manager.get_font(font_manager.findfont(_OWN_FAMILY)))
    # matplotlib's own list is cached, and may be older than a font that the user has installed.
    paths = font_manager.findSystemFonts() if wanted else []
    for path in sorted(paths, key=lambda x: ("Sans" not in x, "Regular" not in x, x)):
        with suppress(OSError, RuntimeError, ValueError):  # a font that FreeType cannot read
            font = font_manager.get_font(path)
            if wanted and font.scalable and (left := lacked(font)) != wanted:
                font_manager.fontManager.addfont(path)
                true_type = found.true_type and path.lower().endswith(".ttf")
                found, wanted = Lettering((*found.families, font.family_name), "", true_type), left
    return found._replace(missing="".join(sorted(wanted)))
