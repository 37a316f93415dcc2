"""Numbers as people read them."""

import math


def number(value: float, digits: int = 3) -> str:
    """A number for people to read, to `digits` significant digits."""
    if not math.isfinite(value):
        return "undefined"
    return signed(f"{value:,.0f}" if 10**digits <= abs(value) < 1e9 else f"{value + 0:.{digits}g}")


def fixed(value: float, decimals: int) -> str:
    text = f"{round(value, decimals) + 0:.{decimals}f}"
    return signed(text) if math.isfinite(value) else "undefined"


def signed(text: str) -> str:
    """With a true minus sign."""
    return text.replace("-", "−")


def percent(probability: float) -> str:
    """Only a certainty reads as 0% or 100%."""
    nearer = min(probability, 1 - probability)
    if 1e-9 < nearer < 0.0005:
        return "<0.1%" if probability < 0.5 else ">99.9%"
    return f"{probability:.1%}" if 1e-9 < nearer < 0.0995 else f"{abs(probability):.0%}"
