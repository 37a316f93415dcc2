"""Finds fonts, and embeds them in an SVG."""

import base64
import io
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from fontTools import subset
from fontTools.ttLib import TTFont, TTLibError
from matplotlib import font_manager
from matplotlib.mathtext import MathTextParser
from matplotlib.text import Text

from jdrl_gui.base.errors import JdrlError, unknown_name
from jdrl_gui.base.files import explained
from jdrl_gui.runs.storage.locations import expanded

OWN_FAMILY = "DejaVu Sans"  # matplotlib ships it, so it is the same everywhere
_UNREADABLE = OSError, RuntimeError, ValueError, NotImplementedError, TTLibError


def find_family(names: Sequence[str]) -> str:
    """The first that this machine has. Each is a family's name or a font file."""
    for name in names:
        if name.lower().endswith((".ttf", ".otf", ".ttc")):
            return _family_in(name)
        if found := _families().get(name.casefold()):
            return found
    # matplotlib's own list is cached, and may be older than a font that the user has installed.
    listed = {each.fname for each in font_manager.fontManager.ttflist}
    for path in sorted({*font_manager.findSystemFonts()} - listed):
        with suppress(*_UNREADABLE):
            font_manager.fontManager.addfont(path)
    families = _families()
    for name in (each for each in names if each.casefold() in families):
        return families[name.casefold()]
    nearest = str(unknown_name("font", names[0] if names else "", families.values()))
    raise JdrlError(
        f"{nearest} Install it, or give its .ttf file. These are always there: DejaVu Sans, DejaVu "
        "Serif, and STIXGeneral, which is like Times."
    )


def _families() -> dict[str, str]:
    return {each.name.casefold(): each.name for each in font_manager.fontManager.ttflist}


def _family_in(location: str) -> str:
    path = expanded(location)
    with explained("read", path):
        path.stat()
    try:
        is_true_type(str(path))
        if str(path) not in {each.fname for each in font_manager.fontManager.ttflist}:
            font_manager.fontManager.addfont(path)
        return str(font_manager.get_font(path).family_name)
    except _UNREADABLE:
        raise JdrlError(f"{path} is not a TrueType or OpenType font.") from None


def path_of(family: str) -> str:
    return font_manager.findfont(font_manager.FontProperties(family=[family]))


@lru_cache(maxsize=32)
def is_true_type(path: str) -> bool:
    """Only such fonts can be embedded whole in a PDF."""
    with Path(path).open("rb") as file:
        return "glyf" in TTFont(file, fontNumber=0, lazy=True)


@lru_cache(maxsize=16)
def covering(family: str, letters: frozenset[str]) -> tuple[tuple[str, ...], str]:
    """That family and any others that the letters need, and the letters that none has."""

    def lacked(font: Any) -> set[str]:
        return {each for each in wanted if not font.get_char_index(ord(each))}

    wanted, found = set(letters), tuple(dict.fromkeys([family, OWN_FAMILY]))
    for each in found:
        wanted = lacked(font_manager.get_font(path_of(each)))
    paths = font_manager.findSystemFonts() if wanted else []
    for path in sorted(paths, key=lambda x: ("Sans" not in x, "Regular" not in x, x)):
        with suppress(*_UNREADABLE):
            font = font_manager.get_font(path)
            if wanted and font.scalable and (left := lacked(font)) != wanted:
                font_manager.fontManager.addfont(path)
                found, wanted = (*found, font.family_name), left
    return found, "".join(sorted(wanted))


def font_faces(texts: Iterable[Text]) -> str:
    """CSS that holds the letters of these texts, so that an SVG looks the same on any machine."""
    letters: dict[str, set[int]] = defaultdict(set)
    for text in texts:
        written, properties = text.get_text(), text.get_fontproperties().copy()
        if text.get_parse_math() and "$" in written:
            for line in written.splitlines():
                for font, _, code, *_ in MathTextParser("path").parse(line, 72, properties).glyphs:
                    letters[str(font.fname)].add(code)
            continue
        wanted = set(map(ord, written))
        for family in text.get_fontfamily():
            properties.set_family([family])
            font = font_manager.get_font(font_manager.findfont(properties))
            if found := {each for each in wanted if font.get_char_index(each)}:
                letters[str(font.fname)] |= found
                wanted -= found
    return "".join(_font_face(path, codes) for path, codes in sorted(letters.items()))


def _font_face(path: str, codes: set[int]) -> str:
    entry = font_manager.ttfFontProperty(font_manager.get_font(path))
    options, content = subset.Options(font_number=0, hinting=False), io.BytesIO()
    with subset.load_font(path, options) as font:
        subsetter = subset.Subsetter(options)
        subsetter.populate(unicodes=codes)
        subsetter.subset(font)
        font.save(content)
    return (
        f"@font-face {{font-family: {json.dumps(entry.name, ensure_ascii=False)}; "
        f"font-style: {entry.style}; font-weight: {entry.weight}; "
        f"src: url(data:font/ttf;base64,{base64.b64encode(content.getvalue()).decode()})}}\n"
    )
