"""A table's rows by column, and the names, numbers and flags in their cells."""

import difflib
import itertools
import math
import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TypeVar

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.sheets.cells import MOST_LINES, DateCell, NumberCell, Row, some_of, tidy
from jdrl_gui.base.sheets.header import Column, Header, key
from jdrl_gui.base.sheets.numbers import GROUPED, quantity
from jdrl_gui.base.waiting import check_cancelled

MOST_ROWS = 200_000
YES = {"true", "yes", "y", "t", "1", "1.0", "x", "wahr", "vrai", "verdadero", "ja", "oui"}
NO = {"false", "no", "n", "f", "0", "0.0", "", "falsch", "faux", "falso", "nein", "non"}
_PERCENT = re.compile("%|per ?cent", re.IGNORECASE)
_UNMISTAKABLE = re.compile(r"-?([0-9]{1,30}|0\.[0-9]+)")  # most cells, which this makes quick

T = TypeVar("T")


class Sheet:
    """The rows under a header that hold anything. `layout.read_sheet` keeps only those of data."""

    def __init__(self, name: str, header: Header, wanted: Sequence[Column]) -> None:
        self.name = f"{name}, sheet '{header.page.title}'" if header.page.title else name
        self.wanted, self.delimiter = wanted, header.page.delimiter
        self.header, self.header_row = list(map(tidy, header.cells)), header.number
        self.columns = self._find_columns()
        self.ignored = [
            at for at, cell in enumerate(self.header) if cell and at not in self.columns.values()
        ]
        self.in_percent = {x for x, at in self.columns.items() if _PERCENT.search(self.header[at])}
        """The columns whose headings give that unit."""
        self.notes: list[str] = []
        """Sentences that say what was ignored or corrected."""
        if others := [self.header[at] for at in self.ignored]:
            self._require_no_misspelling(others)
            which = "column {} is" if len(others) == 1 else "columns {} are"
            self.notes.append(f"The {which.format(some_of(list(map(repr, others))))} ignored.")
        records = enumerate(header.page.records(), 1)
        within = itertools.islice(records, header.number, MOST_LINES)
        filled = (each for each in within if _holds_data(each[1]))
        self.rows = list(itertools.starmap(self._row, itertools.islice(filled, MOST_ROWS)))
        if next(filled, None) or next(records, None):
            raise self.error(f"it has more rows than the limit, {MOST_ROWS:,}")

    def error(self, cause: str, *rows: int) -> JdrlError:
        where = f", {'rows' if len(rows) > 1 else 'row'} {some_of(rows)}" if rows else ""
        return JdrlError(f"{self.name}{where}: {cause.rstrip('.')}.")

    def text(self, row: Row, column: str) -> str:
        if not row.cells[column]:
            raise self.error(
                f"the {column} is empty. Fill it in, or start the row with # if it is a note",
                row.number,
            )
        return row.cells[column]

    def texts(self, column: str) -> list[str]:
        if not all(found := [row.cells[column] for row in self.rows]):
            self.text(self.rows[found.index("")], column)
        return found

    def each(self, column: str, read: Callable[[Row], T]) -> list[T]:
        """For every row, though each distinct text is read once."""
        known: dict[str, T] = {}
        found = []
        for row in self.rows:
            if type(cell := row.cells.get(column, "")) is not str or not cell:
                found.append(read(row))
                continue
            if cell not in known:
                known[cell] = read(row)
            found.append(known[cell])
        return found

    def flag(self, row: Row, column: str) -> bool:
        text = row.cells.get(column, "")
        if text.casefold() not in YES | NO:
            raise self.error(f"the {column} '{text}' should be true or false", row.number)
        return text.casefold() in YES

    def number(self, row: Row, column: str) -> float:
        text = self.text(row, column)
        if isinstance(text, DateCell):
            raise self.error(
                f"the {column} is the date {text}. A spreadsheet turns 1/2 into a date, so type "
                "=1/2 or 0.5 in a cell that is formatted as a number",
                row.number,
            )
        if isinstance(text, NumberCell) and math.isfinite(text.value):
            return text.value
        if _UNMISTAKABLE.fullmatch(text):
            return float(text)
        try:
            value = self._quantity(text)
        except JdrlError as error:
            raise self.error(f"the {column} '{text}' {error}", row.number) from None
        except (ValueError, ArithmeticError):
            raise self.error(f"the {column} '{text}' is not a number", row.number) from None
        if not math.isfinite(value):
            raise self.error(f"the {column} '{text}' is not finite", row.number)
        return value

    def _quantity(self, text: str) -> float:
        return quantity(text, self._decimal)

    def _decimal(self, text: str) -> float:
        point = max(".,", key=text.rfind)
        if "." in text and "," in text:
            whole, _, fraction = text.rpartition(point)
            grouping = ".,".replace(point, "")
            if not GROUPED[grouping].fullmatch(whole):
                raise ValueError(text)
            return float(f"{whole.replace(grouping, '')}.{fraction}")
        if GROUPED[point].fullmatch(text):
            if text.count(point) > 1 or self._decimal_marks == set(".,") - {point}:
                return float(text.replace(point, ""))
            by_default = "." if self.delimiter == "," else None
            if self._decimal_marks != {point} and (self._decimal_marks or point != by_default):
                raise JdrlError(
                    f"is ambiguous. Write {text.replace(point, '')} for the whole number, or "
                    f"{text}0 for the decimal"
                )
        return float(text.replace(",", "."))

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """The marks that some number of this file can only be using as its decimal point."""
        numeric = [each.name for each in self.wanted if each.numeric]
        cells = (row.cells.get(name, "") for row in self.rows for name in numeric)
        typed = {cell for cell in cells if not isinstance(cell, NumberCell)}
        digits = (re.sub(r"[^\d.,]", "", cell) for cell in typed)
        marks = ((text, max(".,", key=text.rfind)) for text in digits)
        return {mark for text, mark in marks if mark in text and not GROUPED[mark].fullmatch(text)}

    def _find_columns(self) -> dict[str, int]:
        found = {}
        for column in self.wanted:
            match column.candidates(self.header):
                case [at]:
                    found[column.name] = at
                case [first, second, *_]:
                    both = f"'{self.header[first]}' and '{self.header[second]}'"
                    cause = f"there are two columns for the {column.name}, {both}"
                    raise self.error(cause, self.header_row)
        return found

    def _require_no_misspelling(self, others: list[str]) -> None:
        keys = [key(each) for each in others if not each.startswith("#")]
        for name in (x.name for x in self.wanted if x.name not in self.columns and not x.finder):
            if near := difflib.get_close_matches(name, keys, 1, 0.8):
                cause = f"should the column '{near[0]}' be called '{name}'"
                raise self.error(cause, self.header_row)

    def _row(self, number: int, record: list[str]) -> Row:
        check_cancelled()
        cells = record + [""] * (len(self.header) - len(record))
        return Row(number, {name: tidy(cells[at]) for name, at in self.columns.items()}, record)


def _holds_data(cells: list[str]) -> bool:
    if len(cells) > 1 and cells[0].isalnum():
        return True
    filled = [cell for cell in cells if cell.strip(" \t\xa0\x1a")]
    return bool(filled) and not (len(filled) == 1 and filled[0].startswith("#"))
