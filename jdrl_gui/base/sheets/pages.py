"""The pages of a file, which is a workbook or CSV."""

import csv
import io
import itertools
import math
from collections.abc import Iterable, Iterator
from functools import partial

from charset_normalizer import from_bytes

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.sheets.cells import MOST_TITLE_ROWS, Page

LARGEST_SHEET = 16 << 20
_DELIMITERS = ",;\t|"
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
_LONGEST_TOP = 200_000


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
    return _text_pages(name, content)


def _text_pages(name: str, content: bytes) -> Iterator[Page]:
    if not (text := _decoded(name, content)).strip():
        raise JdrlError(f"{name}: the file is empty.")
    for delimiter in _DELIMITERS:
        top = itertools.islice(_records(name, text[:_LONGEST_TOP], delimiter), MOST_TITLE_ROWS)
        yield Page(list(top), partial(_records, name, text, delimiter), delimiter)


def _decoded(name: str, content: bytes) -> str:
    readings = from_bytes(content, cp_isolation=_ENCODINGS, threshold=math.inf)
    # The library's first choice misreads a lone UTF-8 minus sign as three Latin letters.
    text = str(min(readings, key=lambda each: _ENCODINGS.index(each.encoding), default="\0"))
    if "\0" in text:
        raise JdrlError(
            f"{name}: this is neither a text file nor an .xlsx workbook. An MDP may also be an "
            ".npz, and a policy a Stable-Baselines3 .zip, an .onnx, an .npy or module:function."
        )
    return text


def _records(name: str, text: str, delimiter: str) -> Iterator[list[str]]:
    lines = io.StringIO(text, newline=None)
    try:
        yield from csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    except csv.Error as error:
        raise JdrlError(f"{name}: it cannot be read as CSV ({error}).") from None
