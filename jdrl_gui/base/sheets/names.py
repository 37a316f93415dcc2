"""Decides when two spellings are the same name."""

import re

_FRACTION_ZEROS = re.compile(r"(?<=\d)\.0+(?![\d.])|(\.\d*[1-9])0+(?![\d.])|(?<=^\d),0+$")
_WHOLE_ZEROS = re.compile(r"(?<![\d.])(\d+)\.0+(?![\d.])|(?<=^\d),0+$")
_IDLE_SPACE = re.compile(r"(?<!\w) | (?!\w)|(?<=[^\W\d]) (?=\d)|(?<=\d) (?=[^\W\d])")
_LETTERS = re.compile(r"[^\W\d_]+")


def surely(name: str) -> str:
    """Equal for 1 and 1.0, for (0, 1) and (0,1), and for Home and home.

    Not for 1.1 and 1.10, a and A, or 'A BC' and 'AB C', which are often different things.
    """
    if name.isdecimal():
        return name
    if any(
        len(x) > 2 and (x.istitle() or x.isupper() or x.islower()) for x in _LETTERS.findall(name)
    ):
        name = name.casefold()
    if name.isalnum():
        return name
    return _WHOLE_ZEROS.sub(r"\1", _IDLE_SPACE.sub("", name).replace("−", "-"))


def loosely(name: str) -> str:
    """Equal whatever the case, spacing or trailing zeros. Not for '1 11' and '11 1'."""
    if name.isalnum():
        return name.casefold()
    closed = re.sub(r"(?<!\d) | (?!\d)", "", name.casefold()).replace("−", "-")
    return _FRACTION_ZEROS.sub(r"\1", closed)
