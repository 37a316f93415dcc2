"""Reads a CSV file as people and spreadsheets save one."""

import csv
import difflib
import io
import itertools
import math
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, TypeVar

from charset_normalizer import from_bytes

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.sheets.columns import Column, key
from jdrl_gui.base.sheets.numbers import GROUPED, last_place, quantity
from jdrl_gui.base.waiting import carry_on

_DELIMITERS = ",;\t|"
LARGEST_SHEET = 16 << 20
MOST_ROWS = 200_000
_MOST_LINES = 1 << 20  # as many as a spreadsheet has, for it may save its empty ones
_MOST_TITLE_ROWS, _LONGEST_TOP = 100, 200_000
_YES = {"true", "yes", "y", "t", "1", "1.0", "x", "wahr", "vrai", "verdadero", "ja", "oui"}
_NO = {"false", "no", "n", "f", "0", "0.0", "", "falsch", "faux", "falso", "nein", "non"}
_UNMISTAKABLE = re.compile(r"-?([0-9]{1,30}|0\.[0-9]+)")  # most cells, which this makes quick
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
_COMMENT = "#", "//"
_FRACTION_ZEROS = re.compile(r"(?<=\d)\.0+(?![\d.])|(\.\d*[1-9])0+(?![\d.])|(?<=^\d),0+$")


def loosely(name: str) -> str:
    """Equal for 1 and 1.0, for (0, 1) and (0,1), and for Home and home. Not for 1 11 and 11 1."""
    if name.isalnum():
        return name.casefold()
    closed = re.sub(r"(?<!\d) | (?!\d)", "", name.casefold()).replace("−", "-")
    return _FRACTION_ZEROS.sub(r"\1", closed)


Record = tuple[int, list[str]]


T = TypeVar("T")


class Row(NamedTuple):
    number: int
    """As a spreadsheet counts them."""
    cells: dict[str, str]


class Sheet:
    """The rows under the header that has the required columns."""

    folds: Sequence[Callable[[str], str]] = loosely, str.casefold, str
    """Ways to tell that two spellings are one name, the likeliest first."""
    forgives = True
    """Rounded probabilities are accepted, and a number is a name before it is an index."""

    def __init__(
        self, name: str, content: bytes, wanted: Sequence[Column], known: Collection[str] = ()
    ) -> None:
        """`known` holds names that its cells may have."""
        self.name, self._wanted = name, wanted
        self.notes: list[str] = []
        """What was passed over or mended, as sentences."""
        if len(content) > LARGEST_SHEET:
            raise self.error(f"it is larger than the limit, {LARGEST_SHEET >> 20} MB")
        text = self.decoded(name, content)
        try:
            self._delimiter, header_row, self._header = self._find_header(text)
            self.columns = self._find_columns(header_row)
            records = enumerate(_records(text, self._delimiter), 1)
            within = itertools.islice(records, header_row, _MOST_LINES)
            filled = (each for each in within if _holds_data(each[1]))
            listed = list(itertools.islice(filled, MOST_ROWS))
            if next(filled, None) or next(records, None):
                raise self.error(f"it has more rows than the limit, {MOST_ROWS:,}")
        except csv.Error as error:
            raise self.error(f"it cannot be read as CSV ({error})") from None
        self.rows = list(itertools.starmap(self._row, self._uncommented(listed, known)))
        if not self.rows:
            raise self.error("there are no rows under the header")

    def error(self, cause: str, *rows: int) -> JdrlError:
        where = f", row{'s' * (len(rows) > 1)} {some_of(rows)}" if rows else ""
        return JdrlError(f"{self.name}{where}: {cause.rstrip('.')}.")

    def text(self, row: Row, column: str) -> str:
        if not row.cells[column]:
            raise self.error(f"the {column} is empty", row.number)
        return row.cells[column]

    def texts(self, column: str) -> list[str]:
        if not all(found := [row.cells[column] for row in self.rows]):
            self.text(self.rows[found.index("")], column)
        return found

    def each(self, column: str, read: Callable[[Row], T]) -> list[T]:
        """For every row, though each distinct cell is read once."""
        known: dict[str, T] = {}
        cells = [row.cells.get(column, "") for row in self.rows]
        for cell, row in zip(cells, self.rows, strict=True):
            if cell not in known:
                known[cell] = read(row)
        return [known[cell] for cell in cells]

    def flag(self, row: Row, column: str) -> bool:
        text = row.cells.get(column, "")
        if text.casefold() not in _YES | _NO:
            raise self.error(f"the {column} '{text}' should be true or false", row.number)
        return text.casefold() in _YES

    def number(self, row: Row, column: str) -> float:
        text = self.text(row, column)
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

    def chance(self, row: Row, column: str) -> float:
        return self.number(row, column) / self._hundreds(row, column)

    def rounding(self, row: Row, column: str) -> float | None:
        """The value of a chance's last digit, if it is a decimal."""
        place = last_place(row.cells.get(column, ""))
        return place and place / self._hundreds(row, column)

    def _hundreds(self, row: Row, column: str) -> int:
        return 100 if column in self._in_percent and "%" not in row.cells[column] else 1

    @cached_property
    def _in_percent(self) -> set[str]:
        unit = re.compile("%|per ?cent", re.IGNORECASE)
        return {name for name, at in self.columns.items() if unit.search(self._header[at])}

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
            by_default = "." if self._delimiter == "," else None
            if self._decimal_marks != {point} and (self._decimal_marks or point != by_default):
                raise JdrlError(
                    f"is ambiguous. Write {text.replace(point, '')} for the whole number, or "
                    f"{text}0 for the decimal"
                )
        return float(text.replace(",", "."))

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """The marks that some number of this file can only be using as its decimal point."""
        numeric = [each.name for each in self._wanted if each.numeric]
        cells = {row.cells.get(name, "") for row in self.rows for name in numeric}
        digits = (re.sub(r"[^\d.,]", "", cell) for cell in cells)
        marks = ((text, max(".,", key=text.rfind)) for text in digits)
        return {mark for text, mark in marks if mark in text and not GROUPED[mark].fullmatch(text)}

    @staticmethod
    def decoded(name: str, content: bytes) -> str:
        if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            raise JdrlError(f"{name}: this is a workbook or an archive. Save the sheet as CSV.")
        readings = from_bytes(content, cp_isolation=_ENCODINGS, threshold=math.inf)
        # The library's own favourite takes a lone minus sign in UTF-8 for three Western letters.
        text = str(min(readings, key=lambda each: _ENCODINGS.index(each.encoding), default="\0"))
        if "\0" in text:
            raise JdrlError(f"{name}: this is not a text file. Save it as CSV, in UTF-8.")
        return text

    def _candidates(self, column: Column, header: list[str]) -> list[int]:
        return column.candidates(header)

    def _find_header(self, text: str) -> tuple[str, int, list[str]]:
        if not text.strip():
            raise self.error("the file is empty")
        required = fewest = [each for each in self._wanted if each.required]
        for delimiter in _DELIMITERS:
            top = itertools.islice(_records(text[:_LONGEST_TOP], delimiter), _MOST_TITLE_ROWS)
            for number, cells in enumerate(top, 1):
                missing = [each for each in required if not self._candidates(each, cells)]
                if not missing:
                    return delimiter, number, cells
                fewest = min(fewest, missing, key=len)
        names = ", ".join(each.name for each in required)
        raise self.error(f"there is no column '{fewest[0].name}'. The header must name {names}")

    def _find_columns(self, number: int) -> dict[str, int]:
        header, found = list(map(_tidy, self._header)), {}
        for column in self._wanted:
            match self._candidates(column, header):
                case [at]:
                    found[column.name] = at
                case [first, second, *_]:
                    both = f"'{header[first]}' and '{header[second]}'"
                    raise self.error(f"there are two columns for the {column.name}, {both}", number)
        others = [cell for at, cell in enumerate(header) if cell and at not in found.values()]
        for name in (each.name for each in self._wanted if each.name not in found):
            self._require_no_misspelling(name, others, number)
        if others:
            which = "column {} is" if len(others) == 1 else "columns {} are"
            self.notes.append(f"The {which.format(some_of(list(map(repr, others))))} ignored.")
        return found

    def _require_no_misspelling(self, name: str, others: list[str], number: int) -> None:
        if near := difflib.get_close_matches(name, list(map(key, others)), 1, 0.8):
            raise self.error(f"should the column '{near[0]}' be called '{name}'", number)

    def _uncommented(self, listed: list[Record], known: Collection[str]) -> list[Record]:
        """A mark at the start of a row makes it a comment, unless names such as #1 are in use."""
        marked = {number for number, cells in listed if cells[0].startswith(_COMMENT)}
        if not marked:
            return listed
        later = [at for at in self.columns.values() if at]
        cells = (each[at] for _, each in listed for at in later if at < len(each))
        in_use = any(each.startswith(_COMMENT) for each in itertools.chain(known, cells))
        if in_use or len(marked) == len(listed):
            return listed
        which = "Row {} is a comment." if len(marked) == 1 else "Rows {} are comments."
        self.notes.append(which.format(some_of(sorted(marked))))
        return [each for each in listed if each[0] not in marked]

    def _row(self, number: int, cells: list[str]) -> Row:
        carry_on()
        if len(cells) < (width := len(self._header)):
            cells += [""] * width
        elif len(cells) > width and any(cell.strip() for cell in cells[width:]):
            raise self.error(
                f"it has {len(cells)} cells and the header has {width}. Put quotes around any cell "
                f"that holds '{self._delimiter}'",
                number,
            )
        return Row(number, {name: _tidy(cells[at]) for name, at in self.columns.items()})


def _records(text: str, delimiter: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)


def _holds_data(cells: list[str]) -> bool:
    if len(cells) > 1 and cells[0].isalnum():
        return True
    filled = [cell for cell in cells if cell.strip(" \t\xa0\x1a")]
    return bool(filled) and not (len(filled) == 1 and filled[0].startswith("#"))


def some_of(items: Sequence[object], most: int = 8) -> str:
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + rest


def _tidy(cell: str) -> str:
    if cell.isalnum() and cell.isascii():
        return cell
    cell = cell if cell.isascii() else unicodedata.normalize("NFC", cell).replace("\u200b", "")
    return " ".join(cell.split())
