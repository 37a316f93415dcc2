"""Numbers as people read and type them."""

import math
import re
from collections.abc import Iterable
from typing import Any

_LARGEST = 1e100  # so that a square is still finite


def number(value: float, digits: int = 3) -> str:
    """A number for people to read, to `digits` significant digits."""
    if not math.isfinite(value):
        return "undefined"
    is_whole = 10**digits - 0.5 <= abs(value) < 1e9
    return signed(f"{value:,.0f}" if is_whole else f"{value + 0:.{digits}g}")


def fixed(value: float, decimals: int) -> str:
    text = f"{round(value, decimals) + 0:.{decimals}f}"
    return signed(text) if math.isfinite(value) else "undefined"


def signed(text: str) -> str:
    """Use a typographic minus sign."""
    return text.replace("-", "−")


def percent(probability: float) -> str:
    """Format a percentage. Only exactly 0 or 1 is shown as 0% or 100%."""
    nearer = min(probability, 1 - probability)
    if 1e-9 < nearer < 0.0005:
        return "<0.1%" if probability < 0.5 else ">99.9%"
    return f"{probability:.1%}" if 1e-9 < nearer < 0.0995 else f"{abs(probability):.0%}"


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
