"""The rules by which checkpoints of formats 1 and 2 read the CSV files that they carry.

A file that means something else today gains a first line that asks for its rules, so the old
reading goes wherever its content does. Such a file was accepted once, so it is not checked again.
"""

import re
from collections.abc import Collection, Sequence
from functools import partial

from jdrl_gui.base.sheets.cells import Row
from jdrl_gui.base.sheets.columns import Column
from jdrl_gui.base.sheets.header import find_header
from jdrl_gui.base.sheets.layout import Layout
from jdrl_gui.base.sheets.names import loosely
from jdrl_gui.base.sheets.sheet import Sheet
from jdrl_gui.base.sheets.text import decoded

OLD_FORMATS = 1, 2
_MARK = re.compile(rb"# jdrl: read as in format ([12])\n")


def marked(name: str, content: bytes, version: int) -> bytes:
    return f"# jdrl: read as in format {version}\n{decoded(name, content)}".encode()


def unmarked(content: bytes) -> tuple[bytes, int]:
    """The content without its mark, and the format that the mark names, or else 0."""
    mark = _MARK.match(content)
    return (content[mark.end() :], int(mark[1])) if mark else (content, 0)


def old_sheet(
    name: str, content: bytes, wanted: Sequence[Column], known: Collection[str] = ()
) -> Sheet | None:
    """None unless the content is marked."""
    content, version = unmarked(content)
    if not version:
        return None
    if version == 1:
        wanted = [each._replace(finder=partial(_by_own_name, each.name)) for each in wanted]
    kind = _Format1Sheet if version == 1 else _Format2Sheet
    return kind(name, find_header(name, content, wanted), wanted, known)


class _Format2Sheet(Sheet):
    folds = loosely, str.casefold, str
    old_format = 2

    def _data(self, layout: Layout, rows: list[Row]) -> list[Row]:
        return layout.uncommented(rows)


class _Format1Sheet(Sheet):
    folds = str.casefold, str
    old_format = 1

    def probability(self, row: Row, column: str) -> float:
        return self.number(row, column)

    def _quantity(self, text: str) -> float:
        bare = re.sub(r"[\s']", "", re.sub("[−–]", "-", text))
        top, slash, bottom = bare.removesuffix("%").replace("\u2044", "/").partition("/")
        value = self._decimal(top) / (self._decimal(bottom) if slash else 1)
        return value / 100 if bare.endswith("%") else value

    def _data(self, layout: Layout, rows: list[Row]) -> list[Row]:
        return rows


def _by_own_name(name: str, header: Sequence[str]) -> list[int]:
    keys = (re.sub(r"[\W_]", "", cell.casefold()) for cell in header)
    return [at for at, each in enumerate(keys) if each == name.replace("_", "")]
