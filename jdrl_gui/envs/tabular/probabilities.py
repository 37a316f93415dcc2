"""The probabilities in a table's cells, which may have been rounded."""

from collections.abc import Sequence

from jdrl_gui.base.sheets.cells import Row, some_of
from jdrl_gui.base.sheets.numbers import last_place
from jdrl_gui.base.sheets.sheet import Sheet

SUM_TOLERANCE = 1e-6
# Beyond these limits, a typo is more likely than rounding.
_COARSEST_DIGIT, _MOST_ROUNDING, _LARGEST_DENOMINATOR = 0.01, 0.02, 16

Cell = tuple[Row, str]
"""A row, and the name of a column."""


def probability(sheet: Sheet, row: Row, column: str = "probability") -> float:
    """Read a probability. A blank cell means 1."""
    if not (text := row.cells.get(column)):
        return 1.0
    value = sheet.number(row, column) / _scale(sheet, row, column)
    if not 0 <= value <= 1 + SUM_TOLERANCE:
        hint = ". If these are percentages, add (%) to the heading" if 1 < value <= 100 else ""
        hint = "" if "%" in text else hint
        raise sheet.error(f"the {column} '{text}' is not between 0 and 1{hint}", row.number)
    return value


def rounded_rows(sheet: Sheet, total: float, where: str, cells: Sequence[Cell]) -> list[int]:
    """The rows to scale, if `total` misses 1 by rounding. Any other miss is refused."""
    if (miss := abs(total - 1)) <= SUM_TOLERANCE:
        return []
    rows = sorted({row.number for row, _ in cells})
    if _is_rounding(sheet, miss, cells):
        return rows
    cause = f"the probabilities for {where} sum to {total:.7g}, not to 1"
    if not all(row.cells.get(column) for row, column in cells):
        cause += ". A blank probability means 1, so write out each one where there are several"
    elif miss < 0.11:
        cause += (
            ". They may be rounded, or one may be wrong or missing. Make them sum to 1, with "
            "fractions such as 1/3 if necessary"
        )
    raise sheet.error(cause, *rows)


def scaling_notes(rows: list[int]) -> list[str]:
    words = f"The probabilities in rows {some_of(sorted(rows))} look rounded, and are scaled to 1."
    return [words] if rows else []


def _scale(sheet: Sheet, row: Row, column: str) -> int:
    """The number that stands for certainty in this cell."""
    return 100 if column in sheet.in_percent and "%" not in row.cells[column] else 1


def _last_digit(sheet: Sheet, row: Row, column: str) -> float | None:
    """The value of a probability's last digit, if it is a decimal."""
    place = last_place(row.cells.get(column, ""))
    return place and place / _scale(sheet, row, column)


def _is_rounding(sheet: Sheet, miss: float, cells: Sequence[Cell]) -> bool:
    # A spreadsheet drops trailing zeros, so the longest decimal shows how all were rounded.
    places = [x for cell in cells if (x := _last_digit(sheet, *cell)) and x < 1]
    digit = min(places, default=1.0)
    if digit > _COARSEST_DIGIT or miss > min(len(places) * digit / 2, _MOST_ROUNDING) * (1 + 1e-6):
        return False
    if digit < _COARSEST_DIGIT / 2:
        return True
    # At two decimals, 0.9 and 0.09 are as likely to lack an outcome as to be rounded.
    values = [probability(sheet, *cell) for cell in cells]
    for parts in {*range(2, _LARGEST_DENOMINATOR + 1), len(values)}:
        counts = [round(each * parts) for each in values]
        errors = (abs(count / parts - each) for count, each in zip(counts, values, strict=True))
        if sum(counts) == parts and max(errors) < 0.7 * digit:  # 2/3 is also typed as 0.66
            return True
    return False
