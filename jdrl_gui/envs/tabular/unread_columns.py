"""Refuses an MDP's table if a column that jdrl would ignore seems to be part of the MDP."""

import re
from collections.abc import Sequence

from jdrl_gui.base.sheets.cells import tidy
from jdrl_gui.base.sheets.header import key
from jdrl_gui.base.sheets.numbers import looks_numeric
from jdrl_gui.base.sheets.sheet import NO, YES, Sheet

_PAYMENT = re.compile(r"(?<![a-z])(costs?|penalty|penalties|fees?|bonus)(?![a-z])")
_DISCOUNT = {"discount", "discountfactor", "discountrate", "gamma", "γ"}
_START = {"start", "isstart", "initial", "isinitial", "initialstate", "startprobability"}
_TIME_LIMIT = {"truncated", "truncation", "timeout"}


def require_no_unread_meaning(sheet: Sheet, ends: Sequence[bool]) -> None:
    """`ends` says of each row whether it ends the episode, as the table is read."""
    for at in sheet.ignored:
        heading = sheet.header[at]
        cells = [tidy("".join(row.record[at : at + 1])).casefold() for row in sheet.rows]
        if not heading.startswith("#") and (meaning := _meaning(sheet, heading, cells, ends)):
            raise sheet.error(
                f"the column '{heading}' {meaning}. To have it ignored, put # before its heading",
                sheet.header_row,
            )


def _meaning(sheet: Sheet, heading: str, cells: list[str], ends: Sequence[bool]) -> str:
    values, name = set(cells), key(heading)
    has_numbers = any(map(looks_numeric, values - NO))
    if has_numbers and _PAYMENT.search(heading.casefold()):
        reward = sheet.header[sheet.columns["reward"]]
        return (
            f"may have to be combined with '{reward}', or may be counted in it already. To count "
            "both, put the net amount in one column 'reward'"
        )
    if has_numbers and name in _DISCOUNT:
        return "is not read, because the discount is a setting. Give it with --gamma"
    if name in _START and cells[0] in NO and values - NO:
        return (
            "is not read, because the first row's state is the start. Move the start state's rows "
            "to the top"
        )
    if name in _START | _TIME_LIMIT or "terminal" in sheet.columns:
        return ""
    flags = values <= YES | NO and values & NO and (len(cells) > 2 or not has_numbers)
    if flags and any(cell in YES and not end for cell, end in zip(cells, ends, strict=True)):
        return "holds true and false, so it may say where episodes end. If so, call it 'terminal'"
    return ""
