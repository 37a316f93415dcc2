"""Mathematics in the user's text.

A name that the user gives an action ends up inside the views' own sentences, beside names from the
environment, which must stay literal. So each formula is replaced by one private-use character,
which no view can cut in two, and is put back only when it is drawn.
"""

import re
from itertools import groupby

from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.plots.plot import text_width

_FILLER = "\U00100000"  # follows a formula's character, so that views leave room enough for it
_MARK = re.compile(f"([\U00100001-\U0010fffd]){_FILLER}*|{_FILLER}+")
_TYPED = re.compile(r"\\\$|\$((?:\\.|[^$\\])*)\$|\$", re.DOTALL)
_marks: dict[str, str] = {}
_formulas: dict[str, str] = {}


def marked(text: str) -> str:
    """With each `$…$` checked and replaced, and `\\$` as a dollar sign."""

    def mark(found: re.Match[str]) -> str:
        if found[0] == r"\$":
            return "$"
        if not found[1]:
            raise JdrlError(
                f"Bad mathematics in '{text}': a formula goes between two single dollar signs. "
                "Write \\$ for the sign itself."
            )
        formula = found[0].replace("\n", " ")
        try:
            width = text_to_path.get_text_width_height_descent(
                formula, FontProperties(size=1), True
            )[0]
        except (ValueError, RecursionError) as error:
            cause = re.sub(r"^\w+Exception: |, found .*|\s*\(at char.*", "", _last_line(error))
            raise JdrlError(
                f"Bad mathematics in '{found[0]}': {cause}. It is read by matplotlib's mathtext, "
                "which knows a part of LaTeX."
            ) from None
        character = _marks.setdefault(formula, chr(ord(_FILLER) + 1 + len(_marks)))
        _formulas[character] = formula
        return character + _FILLER * max(round(width / text_width(_FILLER, 1)) - 1, 0)

    return _TYPED.sub(mark, text)


def runs(text: str) -> list[tuple[str, bool]]:
    """Its pieces in order, each with whether it is a formula."""
    pieces = [
        (_formulas.get(piece, piece), piece in _formulas) for piece in _MARK.split(text) if piece
    ]
    return [
        ("".join(piece for piece, _ in same), is_math)
        for is_math, same in groupby(pieces, key=lambda each: each[1])
    ]


def typeset(text: str) -> dict[str, str | bool]:
    """The properties of a matplotlib `Text` that draw it, and parse nothing but its formulas."""
    pieces = runs(text)
    has_math = any(is_math for _, is_math in pieces)
    escaped = (x.replace("$", r"\$") if has_math and not is_math else x for x, is_math in pieces)
    return {"text": "".join(escaped), "parse_math": has_math, "usetex": False}


def as_typed(text: str) -> str:
    """With the source of each formula."""
    return "".join(piece for piece, _ in runs(text))


def _last_line(error: BaseException) -> str:
    return (str(error).strip().splitlines() or ["it cannot be read"])[-1]
