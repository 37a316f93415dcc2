"""The rules by which format 1's checkpoints read the CSV files that they carry.

A file that means something else today gains a first line that asks for these rules, so the old
reading goes wherever its content does.
"""

import re
from collections.abc import Collection, Sequence

from jdrl_gui.base.sheets.columns import Column
from jdrl_gui.base.sheets.sheet import Record, Row, Sheet

_MARK = b"# jdrl: read as in format 1\n"


def marked(name: str, content: bytes) -> bytes:
    return _MARK + Sheet.decoded(name, content).encode()


def unmarked(content: bytes) -> bytes:
    return content.removeprefix(_MARK)


def open_sheet(
    name: str, content: bytes, wanted: Sequence[Column], known: Collection[str] = ()
) -> Sheet:
    if content.startswith(_MARK):
        return _Format1Sheet(name, unmarked(content), wanted)
    return Sheet(name, content, wanted, known)


class _Format1Sheet(Sheet):
    folds = str.casefold, str
    forgives = False

    def chance(self, row: Row, column: str) -> float:
        return self.number(row, column)

    def _quantity(self, text: str) -> float:
        bare = re.sub(r"[\s']", "", re.sub("[−–]", "-", text))
        top, slash, bottom = bare.removesuffix("%").replace("\u2044", "/").partition("/")
        value = self._decimal(top) / (self._decimal(bottom) if slash else 1)
        return value / 100 if bare.endswith("%") else value

    def _candidates(self, column: Column, header: list[str]) -> list[int]:
        keys = (re.sub(r"[\W_]", "", cell.casefold()) for cell in header)
        return [at for at, each in enumerate(keys) if each == column.name.replace("_", "")]

    def _require_no_misspelling(self, name: str, others: list[str], number: int) -> None:
        """The file was accepted once."""

    def _uncommented(self, listed: list[Record], known: Collection[str]) -> list[Record]:
        return listed
