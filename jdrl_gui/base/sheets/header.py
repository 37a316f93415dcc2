"""Finds the header of a table, among a file's pages and below any title."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.sheets.cells import Page
from jdrl_gui.base.sheets.columns import Column
from jdrl_gui.base.sheets.text import text_pages

LARGEST_SHEET = 16 << 20


class NoHeader(JdrlError):
    """No row of the file names the required columns."""


class Header(NamedTuple):
    page: Page
    number: int
    cells: list[str]


def pages(name: str, content: bytes) -> Iterable[Page]:
    if len(content) > LARGEST_SHEET:
        raise JdrlError(f"{name}: it is larger than the limit, {LARGEST_SHEET >> 20} MB.")
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise JdrlError(
            f"{name}: this workbook has a password, or is in the old .xls format. Open it in a "
            "spreadsheet program, and save it as .xlsx with no password."
        )
    if content.startswith(b"PK\x03\x04"):
        from jdrl_gui.base.sheets.workbook import workbook_pages  # openpyxl is slow to import

        return workbook_pages(name, content)
    return text_pages(name, content)


def missing(wanted: Sequence[Column], cells: Sequence[str]) -> list[Column]:
    return [each for each in wanted if each.required and not each.candidates(cells)]


def find_header(
    name: str, content: bytes, wanted: Sequence[Column], other_table: Sequence[Column] = ()
) -> Header:
    """A workbook's sheet that has the columns of `other_table` is passed over."""
    found: list[Header] = []
    required = fewest = [each for each in wanted if each.required]
    for page in pages(name, content):
        if page.title and other_table and any(not missing(other_table, x) for x in page.top):
            continue
        for number, cells in enumerate(page.top, 1):
            if not (lacking := missing(wanted, cells)):
                found.append(Header(page, number, cells))
                break
            fewest = min(fewest, lacking, key=len)
        if found and page.delimiter:
            break
    if not found:
        names = ", ".join(each.name for each in required)
        raise NoHeader(
            f"{name}: there is no column '{fewest[0].name}'. The header must name {names}."
        )
    require_one_sheet(name, found)
    return found[0]


def require_one_sheet(name: str, headers: Sequence[Header]) -> None:
    if len(titles := list(dict.fromkeys(each.page.title for each in headers))) > 1:
        raise JdrlError(
            f"{name}: the sheets '{titles[0]}' and '{titles[1]}' could each be the table that is "
            "meant. Hide the sheets that jdrl should not read, and save the workbook."
        )
