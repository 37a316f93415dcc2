"""Numbers and words as people type them, or paste them from what jdrl shows."""

import re
from collections.abc import Iterable
from typing import Any

from jdrl_gui.base.errors import JdrlError

_LARGEST = 1e100  # so that a square is still finite


def typed_number(given: Any) -> float:
    """It may have a true minus sign, or be a percentage. Raises ValueError."""
    try:
        if isinstance(given, str):
            text = given.strip().replace("−", "-")
            number = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        else:
            number = float(given)
    except (TypeError, OverflowError) as error:
        raise ValueError(error) from None
    if not abs(number) <= _LARGEST:
        raise ValueError("it is not finite")
    return number


def typed_numbers(given: object) -> list[float]:
    """A sequence, or text with commas between them and perhaps in brackets. Raises ValueError."""
    if isinstance(given, str):
        if re.search(r"\d,0\d", given):  # 0,05 or 1,000
            raise ValueError("a comma is part of a number")
        given = given.strip().strip("[]() ").split(",")
    if not isinstance(given, Iterable):
        raise ValueError("it is not a list")
    return list(map(typed_number, given))


def require_text(what: str, *texts: str) -> None:
    """Python keeps an argument's undecodable bytes as halves of characters."""
    try:
        "".join(texts).encode()
    except UnicodeEncodeError:
        raise JdrlError(f"{what} holds bytes that are not text in the system's encoding.") from None
