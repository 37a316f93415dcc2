"""Reads a CSV file as people and spreadsheets save one."""

import codecs
import csv
import difflib
import io
import itertools
import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from jdrl_gui.base.errors import JdrlError

_DELIMITERS = ",;\t|"
LARGEST_SHEET = 16 << 20
MOST_ROWS = 200_000
_MOST_LINES = 1 << 20  # as many as a spreadsheet has, for it may save its empty ones
_MOST_TITLE_ROWS, _LONGEST_TOP = 100, 200_000
_YES = {"true", "yes", "y", "t", "1", "1.0", "x", "wahr", "vrai", "verdadero", "ja", "oui"}
_NO = {"false", "no", "n", "f", "0", "0.0", "", "falsch", "faux", "falso", "nein", "non"}
_UNMISTAKABLE = re.compile(r"-?([0-9]{1,30}|0\.[0-9]+)")  # most cells, which this makes quick
_GROUPED = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ".,"}


@dataclass(frozen=True)
class Row:
    number: int
    """As a spreadsheet counts them."""
    cells: dict[str, str]


class Sheet:
    """The rows under the header that has the `required` columns. Other columns are ignored."""

    def __init__(
        self,
        name: str,
        content: bytes,
        required: Sequence[str],
        optional: Sequence[str],
        numeric: Sequence[str],
    ) -> None:
        self.name, self._numeric = name, numeric
        if len(content) > LARGEST_SHEET:
            raise self.error(f"it is larger than the limit, {LARGEST_SHEET >> 20} MB")
        text = self._decode(content)
        try:
            self._delimiter, header_row, header = self._find_header(text, required)
            self.columns = self._find_columns(header, header_row, [*required, *optional])
            records = enumerate(_records(text, self._delimiter), 1)
            rows = (
                self._row(number, cells, len(header))
                for number, cells in itertools.islice(records, header_row, _MOST_LINES)
                if _holds_data(cells)
            )
            self.rows = list(itertools.islice(rows, MOST_ROWS))
            if next(rows, None) or next(records, None):
                raise self.error(f"it has more rows than the limit, {MOST_ROWS:,}")
        except csv.Error as error:
            raise self.error(f"it cannot be read as CSV ({error})") from None
        if not self.rows:
            raise self.error("there are no rows under the header")

    def error(self, cause: str, *rows: int) -> JdrlError:
        listed = ", ".join(map(str, rows[:8])) + (" and more" if len(rows) > 8 else "")
        where = f", row{'s' * (len(rows) > 1)} {listed}" if rows else ""
        return JdrlError(f"{self.name}{where}: {cause.rstrip('.')}.")

    def text(self, row: Row, column: str) -> str:
        if not row.cells[column]:
            raise self.error(f"the {column} is empty", row.number)
        return row.cells[column]

    def flag(self, row: Row, column: str) -> bool:
        text = row.cells.get(column, "")
        if text.casefold() not in _YES | _NO:
            raise self.error(f"the {column} '{text}' should be true or false", row.number)
        return text.casefold() in _YES

    def number(self, row: Row, column: str) -> float:
        """A decimal, a percentage or a fraction."""
        text = self.text(row, column)
        if _UNMISTAKABLE.fullmatch(text):
            return float(text)
        bare = re.sub(r"[\s']", "", re.sub("[−–]", "-", text))
        try:
            top, slash, bottom = bare.removesuffix("%").replace("\u2044", "/").partition("/")
            value = self._decimal(top) / (self._decimal(bottom) if slash else 1)
        except JdrlError as error:
            raise self.error(f"the {column} '{text}' {error}", row.number) from None
        except (ValueError, ZeroDivisionError):
            raise self.error(f"the {column} '{text}' is not a number", row.number) from None
        if not math.isfinite(value):
            raise self.error(f"the {column} '{text}' is not finite", row.number)
        return value / 100 if bare.endswith("%") else value

    def _decimal(self, text: str) -> float:
        point = max(".,", key=text.rfind)
        if "." in text and "," in text:
            whole, _, fraction = text.rpartition(point)
            grouping = ".,".replace(point, "")
            if not _GROUPED[grouping].fullmatch(whole):
                raise ValueError(text)
            return float(f"{whole.replace(grouping, '')}.{fraction}")
        if _GROUPED[point].fullmatch(text):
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
        cells = {row.cells.get(name, "") for row in self.rows for name in self._numeric}
        digits = (re.sub(r"[^\d.,]", "", cell) for cell in cells)
        marks = ((text, max(".,", key=text.rfind)) for text in digits)
        return {mark for text, mark in marks if mark in text and not _GROUPED[mark].fullmatch(text)}

    def _decode(self, content: bytes) -> str:
        if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return content.decode("utf-16", errors="replace")
        if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            raise self.error("this is a workbook or an archive. Save the sheet as CSV")
        if b"\0" in content:
            raise self.error("this is not a text file. Save it as CSV, in UTF-8")
        try:
            return content.decode("utf-8-sig")
        except UnicodeDecodeError:
            return content.decode("cp1252", errors="replace")

    def _find_header(self, text: str, required: Sequence[str]) -> tuple[str, int, list[str]]:
        if not text.strip():
            raise self.error("the file is empty")
        fewest = list(required)
        for delimiter in _DELIMITERS:
            top = itertools.islice(_records(text[:_LONGEST_TOP], delimiter), _MOST_TITLE_ROWS)
            for number, cells in enumerate(top, 1):
                missing = [name for name in required if _key(name) not in map(_key, cells)]
                if not missing:
                    return delimiter, number, cells
                fewest = min(fewest, missing, key=len)
        raise self.error(
            f"there is no column '{fewest[0]}'. The header must name {', '.join(required)}"
        )

    def _find_columns(self, header: list[str], number: int, names: list[str]) -> dict[str, int]:
        keys = [_key(cell) for cell in header]
        others = [key for key in keys if key not in map(_key, names)]
        for name in names:
            if keys.count(_key(name)) > 1:
                raise self.error(f"there are two columns called '{name}'", number)
            if _key(name) not in keys and (near := difflib.get_close_matches(name, others, 1, 0.8)):
                raise self.error(f"should the column '{near[0]}' be called '{name}'", number)
        return {name: keys.index(_key(name)) for name in names if _key(name) in keys}

    def _row(self, number: int, cells: list[str], width: int) -> Row:
        if any(cell.strip() for cell in cells[width:]):
            raise self.error(
                f"it has {len(cells)} cells and the header has {width}. Put quotes around any cell "
                f"that holds '{self._delimiter}'",
                number,
            )
        found = self.columns.items()
        return Row(
            number, {name: _tidy(cells[at]) if at < len(cells) else "" for name, at in found}
        )


def _records(text: str, delimiter: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)


def _holds_data(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell.strip(" \t\xa0\x1a")]
    return bool(filled) and not (len(filled) == 1 and filled[0].startswith("#"))


def _key(column: str) -> str:
    return re.sub(r"[\W_]", "", column.casefold())


def _tidy(cell: str) -> str:
    cell = cell if cell.isascii() else unicodedata.normalize("NFC", cell).replace("\u200b", "")
    return " ".join(cell.split())
