"""The cells of a table, and the pages that hold them."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

MOST_TITLE_ROWS = 100
MOST_LINES = 1 << 20  # as many as a spreadsheet has, for it may save its empty ones


class NumberCell(str):
    """A workbook's number. Its text serves as a name, and its value needs no parsing."""

    value: float


class DateCell(str):
    """A workbook's date or time, in ISO form."""


class UncalculatedCell(str):
    """A formula whose result the workbook does not hold."""


class Page(NamedTuple):
    """One place to look for a table: a workbook's sheet, or a text split by one delimiter."""

    top: list[list[str]]
    """The rows among which the header must be."""
    records: Callable[[], Iterator[list[str]]]
    delimiter: str = ""
    title: str = ""


class Row(NamedTuple):
    number: int
    """As a spreadsheet counts them."""
    cells: dict[str, str]
    """By the name of the column."""
    record: list[str]
    """All of its cells, as they are in the file."""


def tidy(cell: str) -> str:
    if type(cell) is not str or (cell.isalnum() and cell.isascii()):
        return cell
    cell = cell if cell.isascii() else unicodedata.normalize("NFC", cell).replace("\u200b", "")
    return " ".join(cell.split())


def some_of(items: Sequence[object], most: int = 8) -> str:
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + rest
