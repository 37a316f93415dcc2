"""Finds a table's header, among a file's pages and below any title, and the columns in it."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.sheets.cells import Page
from jdrl_gui.base.sheets.pages import pages


class Column(NamedTuple):
    name: str
    others: str = ""
    """Its other names, separated by spaces. Names after a | have lower priority."""
    required: bool = True
    numeric: bool = False
    finder: Callable[[Sequence[str]], list[int]] | None = None
    """Gives the candidates in a header, for a column that does not go by its usual names."""

    def candidates(self, header: Sequence[str]) -> list[int]:
        """The header cells that match it best."""
        if self.finder:
            return self.finder(header)
        keys = [key(cell) for cell in header]
        for names in (self.name, *self.others.split("|")):
            known = {key(name) for name in names.split()}
            known |= {f"{name}s" for name in known if len(name) > 2}
            if found := [at for at, each in enumerate(keys) if each in known]:
                return found
        return []


@lru_cache(maxsize=1024)
def key(heading: str) -> str:
    """Without case, punctuation or a unit. A prime, or (t+1), marks the next of something."""
    text = heading.casefold().strip()
    text = re.sub(r"[(\[{]\s*(next|t\s*\+\s*1)\s*[)\]}]", " next", text)
    text = re.sub(r"[(\[].*[)\]]", "", text) or text
    text = re.sub(r"^([^'′’]*)['′’]\s*$|(.*)_t\s*\+\s*1$", r"\1\2 next", text)
    return re.sub(r"[\W_]", "", text)


class NoHeader(JdrlError):
    """No row of the file names the required columns."""


class Header(NamedTuple):
    page: Page
    number: int
    cells: list[str]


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
            f"{name}: the sheets '{titles[0]}' and '{titles[1]}' both look like the table to read. "
            "Hide the sheets that jdrl should not read, and save the workbook."
        )
