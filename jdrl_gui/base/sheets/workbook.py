"""The pages of an Excel workbook. No formula or macro is run."""

import datetime
import io
import itertools
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Any

import openpyxl
from openpyxl.utils import range_boundaries

from jdrl_gui.base.archives import readable
from jdrl_gui.base.sheets.cells import (
    MOST_LINES,
    MOST_TITLE_ROWS,
    DateCell,
    NumberCell,
    Page,
    UncalculatedCell,
)
from jdrl_gui.base.waiting import check_cancelled

LARGEST_UNPACKED_WORKBOOK = 64 << 20
MOST_CELLS = 5_000_000
_KIND = "an Excel workbook"
_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
_FORMULA = re.compile(rb"<(?:\w+:)?f[\s/>]")
_NEVER_CALCULATED = re.compile(rb"""fullCalcOnLoad=["'](1|true)""")


@lru_cache(maxsize=2)  # the form prepares its settings after every edit
def workbook_pages(name: str, content: bytes) -> list[Page]:
    """One for each sheet that is not hidden."""
    with readable(name, _KIND):
        book = _Workbook(name, content)
        shown = [each for each in book.values.worksheets if each.sheet_state == "visible"]
        return [book.page(each.title) for each in shown]


class _Workbook:
    def __init__(self, name: str, content: bytes) -> None:
        self._name, self._content = name, content
        archive = zipfile.ZipFile(io.BytesIO(content))
        if "xl/workbook.xml" not in archive.namelist():
            raise ValueError("it is some other kind of zip archive")
        if sum(each.file_size for each in archive.infolist()) > LARGEST_UNPACKED_WORKBOOK:
            limit = LARGEST_UNPACKED_WORKBOOK >> 20
            raise ValueError(f"unpacked, it is larger than the limit, {limit} MB")
        # A library that cannot calculate, such as XlsxWriter, stores 0 as each formula's result.
        self._has_placeholders = bool(_NEVER_CALCULATED.search(archive.read("xl/workbook.xml")))
        self.values = self._load(data_only=True)

    def page(self, title: str) -> Page:
        @lru_cache(maxsize=1)
        def whole() -> list[list[str]]:
            with readable(self._name, _KIND):
                return list(itertools.islice(self._records(title), MOST_LINES + 1))

        top = list(itertools.islice(self._records(title), MOST_TITLE_ROWS))
        return Page(top, lambda: iter(whole()), title=title)

    @cached_property
    def _formulas(self) -> Any:
        return self._load(data_only=False)

    def _load(self, data_only: bool) -> Any:
        warnings.filterwarnings("ignore", module="openpyxl")  # of styles that it would not save
        book: Any = openpyxl.load_workbook(
            io.BytesIO(self._content), read_only=True, data_only=data_only, keep_links=False
        )
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs state them wrongly
        return book

    def _records(self, title: str) -> Iterator[list[str]]:
        """A cell that is merged over several rows counts in each of them."""
        sheet = self.values[title]
        # The streaming reader omits merged ranges, and the other can exhaust memory on one.
        with sheet._get_source() as file:
            source = file.read()
        merged: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
        for area in _MERGED.findall(source):
            bounds: Any = range_boundaries(area.decode())
            merged[bounds[1]].append((bounds[0] - 1, bounds[3]))
        formulas = self._formulas[title].iter_rows() if _FORMULA.search(source) else ()
        spanning: dict[int, tuple[str, int]] = {}
        count = 0
        for number, (row, typed) in enumerate(
            itertools.zip_longest(sheet.iter_rows(), formulas, fillvalue=()), 1
        ):
            check_cancelled()
            record = list(map(_text, row))
            for at, cell in enumerate(typed):
                if cell.data_type == "f" and self._lacks_result(row[at]):
                    record[at] = UncalculatedCell(cell.coordinate)
            spanning = {at: each for at, each in spanning.items() if number <= each[1]}
            for at, last in merged.get(number, ()):
                spanning[at] = record[at] if at < len(record) else "", last
            for at, (text, _) in spanning.items():
                record += [""] * (at + 1 - len(record))
                record[at] = text
            if (count := count + len(record)) > MOST_CELLS:
                raise ValueError(
                    f"the sheet '{title}' has more cells than the limit, {MOST_CELLS:,}"
                )
            yield record

    def _lacks_result(self, cell: Any) -> bool:
        if cell.value is None:
            return bool(cell.data_type != "str")  # which is a result of ""
        return bool(self._has_placeholders and cell.value == 0)


def _text(cell: Any) -> str:
    match value := cell.value:
        case None:
            return ""
        case str() | bool():
            return str(value)
        case int() | float():
            number = NumberCell(_shown(value, cell.number_format))
            number.value = float(value)
            return number
        case datetime.datetime() if value.time() == datetime.time():
            return DateCell(value.date())
    return DateCell(value)


def _shown(value: float, number_format: str) -> str:
    """Every digit, and any zeros that the format adds, since 1.10 may be another name than 1.1."""
    pattern = re.sub(r'"[^"]*"|\\.|[_*].|\[.*?\]', "", number_format)
    if "%" in pattern:
        return f"{100 * value:.15g}%"
    text = f"{value:.15g}"
    if fixed := re.fullmatch(r"(0+)(?:\.(0+))?", pattern):
        places = len(fixed[2] or "")
        padded = f"{value:0{len(pattern)}.{places}f}"
        return padded if float(padded) == float(text) else text
    return text
