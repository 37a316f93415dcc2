"""Tells a table's data from the comments, notes, units and totals that people put around it."""

import itertools
import re
from collections.abc import Collection, Sequence

from jdrl_gui.base.sheets.cells import DateCell, Row, UncalculatedCell, some_of, tidy
from jdrl_gui.base.sheets.header import Column, Header
from jdrl_gui.base.sheets.names import loosely
from jdrl_gui.base.sheets.numbers import looks_numeric
from jdrl_gui.base.sheets.sheet import Sheet

_COMMENT = "#", "//"
_TOTAL = re.compile(
    r"((grand|sub)[ -]?)?(totals?|sums?|summe|somme|suma|gesamt|average|mean|Σ):?", re.IGNORECASE
)
_FAILED_FORMULA = re.compile(r"#(N/A|NV|[A-Z/0]{3,9}[!?])")
_TYPED_DATE = re.compile(r"\d{1,2}[-/]\d{1,2}")


def read_sheet(
    name: str, header: Header, wanted: Sequence[Column], known: Collection[str] = ()
) -> Sheet:
    """The table under `header`, with only its rows of data. `known` is as for `Layout`."""
    sheet = Sheet(name, header, wanted)
    sheet.rows = Layout(sheet, known).data(sheet.rows)
    if not sheet.rows:
        raise sheet.error("there are no rows under the header")
    return sheet


class Layout:
    def __init__(self, sheet: Sheet, known: Collection[str]) -> None:
        """`known` holds the names that cells may have. Without it, the rows show them."""
        self._sheet, self._known = sheet, set(known)
        present = [each for each in sheet.wanted if each.name in sheet.columns]
        self._naming = [each.name for each in present if each.required and not each.numeric]
        self._numeric = [each.name for each in present if each.numeric]

    def data(self, rows: list[Row]) -> list[Row]:
        """Return the data rows. Refuse a row that might or might not be data, if that matters."""
        headings = {name: self._sheet.header[at] for name, at in self._sheet.columns.items()}
        rows = [row for row in rows if row.cells != headings]  # as after a page break
        self._require_calculated(rows)
        kept = self.uncommented(rows)
        if len(kept) < len(rows):
            self._require_plain_comments(rows, kept)
        self._require_no_units(kept)
        kept = self._without_notes(kept)
        self._require_no_extra_cells(kept)
        self._require_no_accidental_dates(kept)
        return kept

    def uncommented(self, rows: list[Row]) -> list[Row]:
        """A mark at the start of a row makes it a comment, unless names such as #1 are in use."""
        marked = {row.number for row in rows if row.record[0].startswith(_COMMENT)}
        if not marked:
            return rows
        later = [at for at in self._sheet.columns.values() if at]
        cells = (row.record[at] for row in rows for at in later if at < len(row.record))
        in_use = any(each.startswith(_COMMENT) for each in itertools.chain(self._known, cells))
        if in_use or len(marked) == len(rows):
            return rows
        which = "Row {} is a comment." if len(marked) == 1 else "Rows {} are comments."
        self._sheet.notes.append(which.format(some_of(sorted(marked))))
        return [row for row in rows if row.number not in marked]

    def _names(self, row: Row) -> list[str]:
        return [row.cells[each] for each in self._naming]

    def _names_in(self, rows: Sequence[Row]) -> set[str]:
        names = self._known or {row.cells[each] for each in self._naming for row in rows}
        return set(map(loosely, names)) - {""}

    def _has_number(self, row: Row) -> bool:
        cells = (row.cells[each] for each in self._numeric)
        return any(map(looks_numeric, cells))

    def _is_whole(self, row: Row) -> bool:
        if not all(self._names(row)):
            return False
        if self._has_number(row):
            return True
        cut_short = self._sheet.delimiter and len(row.record) <= max(self._sheet.columns.values())
        return not (self._known or cut_short or any(row.cells[each] for each in self._numeric))

    def _require_calculated(self, rows: list[Row]) -> None:
        for row in rows:
            for column, cell in row.cells.items():
                if isinstance(cell, UncalculatedCell):
                    raise self._sheet.error(
                        f"the {column} in cell {cell} is a formula whose result is not stored. "
                        "Open the workbook in a spreadsheet program, recalculate it and save it, "
                        "or write the value in place of the formula",
                        row.number,
                    )
                failed = cell.startswith("#") and _FAILED_FORMULA.fullmatch(cell)
                if failed and cell not in self._known:
                    cause = f"the {column} is the spreadsheet error {cell}. Correct its formula"
                    raise self._sheet.error(cause, row.number)

    def _require_plain_comments(self, rows: list[Row], kept: list[Row]) -> None:
        """'#1' may be a name. As a state that nothing leads to, it matters only as the start."""
        column = next((x for x in self._naming if self._sheet.columns[x] == 0), None)
        if self._known or column is None:
            return
        names, numbers = self._names_in(kept), {row.number for row in kept}
        for row in rows[:1] if column == self._naming[0] else rows:
            name = row.cells[column]
            marked = row.number not in numbers and re.match(r"#[^\s#]", name)
            if marked and self._is_whole(row) and loosely(name[1:]) not in names:
                raise self._sheet.error(
                    f"this row may be a comment, or its {column} may be called '{name}'. Put a "
                    f"space after the # of a comment, or rename the {column} without the #",
                    row.number,
                )

    def _require_no_units(self, rows: list[Row]) -> None:
        if len(rows) < 2 or not any(rows[0].cells[each] for each in self._numeric):
            return
        row, names = rows[0], self._names_in(rows[1:])
        if any(self._is_name(x, names) for x in self._names(row) if any(map(str.isalnum, x))):
            return
        cells = [row.cells[each] for each in self._numeric]
        if not any(looks_numeric(x) and not re.search(r"^[(\[]|\d[-–]\d", x) for x in cells):
            raise self._sheet.error(
                "this looks like a row of units instead of data. Delete it, and put any unit in "
                "its column's heading, as in 'probability (%)'",
                row.number,
            )

    def _without_notes(self, rows: list[Row]) -> list[Row]:
        """A note has neither a number nor one of the table's names."""
        whole = list(map(self._is_whole, rows))
        self._require_no_totals(rows, whole)
        if all(whole):
            return rows
        names, kept, notes = self._names_in(list(itertools.compress(rows, whole))), [], []
        for row, is_whole in zip(rows, whole, strict=True):
            own = (self._is_name(each, names) for each in self._names(row))
            if is_whole or self._has_number(row) or any(own) or not names:
                kept.append(row)
            else:
                notes.append(row.number)
        if notes:
            which = "Row {} is a note, and is" if len(notes) == 1 else "Rows {} are notes, and are"
            self._sheet.notes.append(f"{which.format(some_of(notes))} ignored.")
        return kept

    def _is_name(self, text: str, names: set[str]) -> bool:
        """A name that is known beforehand may also be given by its index."""
        return loosely(text) in names or (bool(self._known) and looks_numeric(text))

    def _require_no_totals(self, rows: list[Row], whole: list[bool]) -> None:
        first, *others = self._naming
        labels = {x for x in {row.cells[first] for row in rows} if _TOTAL.fullmatch(x)}
        if labels:  # a state may really be called 'sum'
            entered = {row.cells[each] for row in rows for each in others if each != "action"}
            real = set(map(loosely, self._known or {rows[0].cells[first], *entered}))
            labels = {each for each in labels if loosely(each) not in real}
        for row, is_whole in zip(rows, whole, strict=True):
            if (is_whole and row.cells[first] not in labels) or not self._has_number(row):
                continue
            words = " ".join(map(tidy, row.record)).split()
            unnamed = not any(self._names(row)) and any(whole) and (others or row is rows[-1])
            if unnamed or any(map(_TOTAL.fullmatch, words)):
                raise self._sheet.error(
                    "this looks like a row of totals. Delete it, or start it with #",
                    row.number,
                )

    def _require_no_extra_cells(self, rows: list[Row]) -> None:
        width, delimiter = len(self._sheet.header), self._sheet.delimiter
        for row in rows if delimiter else ():
            if len(row.record) > width and any(cell.strip() for cell in row.record[width:]):
                raise self._sheet.error(
                    f"it has {len(row.record)} cells and the header has {width}. Put quotes around "
                    f"any cell that holds '{delimiter}'",
                    row.number,
                )

    def _require_no_accidental_dates(self, rows: list[Row]) -> None:
        """A spreadsheet turns the name 1-2 into a date, except in cells formatted as text."""
        if self._sheet.delimiter:
            return
        cells = [(row.number, name) for row in rows for name in self._names(row)]
        dates = [each for each in cells if isinstance(each[1], DateCell)]
        typed = [each for each in cells if _TYPED_DATE.fullmatch(each[1])] if dates else []
        if typed:
            raise self._sheet.error(
                f"the name '{typed[0][1]}' is text, while '{dates[0][1]}' is a date, which the "
                "spreadsheet may have converted from a similar name. Format these columns as text, "
                "and type the names again",
                *sorted({typed[0][0], dates[0][0]}),
            )
