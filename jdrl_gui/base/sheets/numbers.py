"""Numbers as they are typed in cells."""

import re
import unicodedata
from collections.abc import Callable

from jdrl_gui.base.errors import JdrlError

GROUPED = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ".,"}
_DIGIT, _LETTER = re.compile(r"[\d¼-¾⅐-⅞]"), re.compile(r"[^\W\d_eE¼-¾⅐-⅞]")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_MIXED = re.compile(r"([+-]?)(\d+) (\d+)/(\d+)")
_THOUSANDS_GAP = re.compile(r"(?<![.,/\d])(\d{1,3})((?:[ '’]\d{3})+)(?!\d)")


def looks_numeric(text: str) -> bool:
    """Whether it has a digit, and no letter but an exponent's."""
    return bool(_DIGIT.search(text)) and not _LETTER.search(text)


def quantity(text: str, decimal: Callable[[str], float]) -> float:
    """A decimal, a fraction, a mixed number, a percentage or an amount of money.

    It raises as `float` does.
    """
    text = "".join(x for x in text.translate(_FULL_WIDTH) if unicodedata.category(x) != "Sc")
    if accounting := re.fullmatch(r"\s*\(\s*(\d.*)\)\s*", text):
        text = f"-{accounting[1]}"
    if not text.isascii():  # ½ becomes 1/2, apart from any whole number before it
        text = re.sub("[¼-¾⅐-⅞]", lambda x: " " + unicodedata.normalize("NFKC", x[0]), text)
        text = re.sub("[−–]", "-", text).replace("\u2044", "/")
    text = re.sub(r"\s*([-+/%])\s*", r"\1", " ".join(text.split()))
    scale, text = (100 if text.endswith("%") else 1), text.removesuffix("%")
    if mixed := _MIXED.fullmatch(text):
        whole, top, bottom = map(int, mixed.groups()[1:])
        if top >= bottom:
            raise JdrlError("is ambiguous. Write it as a decimal, or as one fraction")
        return (-1 if mixed[1] == "-" else 1) * (whole + top / bottom) / scale
    text = _THOUSANDS_GAP.sub(lambda x: re.sub(r"\D", "", x[0]), text)
    if "_" in text:  # which `float` would pass over
        raise ValueError(text)
    above, slash, below = text.partition("/")
    return decimal(above) / (decimal(below) if slash else 1) / scale


def last_place(text: str) -> float | None:
    """The value of a decimal's last digit. None for a fraction, which is not rounded."""
    found = re.fullmatch(r"\+?\d*(?:[.,](\d*))?(?:[eE]([+-]?\d{1,2}))?\s*(%?)", text)
    if found is None:
        return None
    return float(10.0 ** (int(found[2] or 0) - len(found[1] or "") - 2 * len(found[3])))
