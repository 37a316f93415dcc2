"""MDPs and policies in Excel workbooks."""

import datetime
import io
import json
import random
import re
import shutil
import zipfile
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import jdrl_gui
from jdrl_gui import JdrlError
from jdrl_gui.base.sheets.workbook import LARGEST_UNPACKED_WORKBOOK
from jdrl_gui.runs.inputs import is_policy
from tests.envs.tabular.sheets import (
    COMMUTE,
    COMMUTE_CHOICES,
    COMMUTE_POLICY,
    HEADER,
    meaning,
    read,
    saved,
    workbook,
)
from tests.oracles import DATA

SHEET = "xl/worksheets/sheet1.xml"


def rewritten(content, member, pattern, replacement):
    """As another program would have written one of the workbook's parts."""
    source, result = zipfile.ZipFile(io.BytesIO(content)), io.BytesIO()
    with zipfile.ZipFile(result, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in source.namelist():
            part = source.read(name)
            archive.writestr(name, re.sub(pattern, replacement, part) if name == member else part)
    return result.getvalue()


def test_one_workbook_gives_the_mdp_and_the_policy_and_travels_with_the_run(jdrl):
    book = workbook(about="A commute\nby Ann", policy=COMMUTE_POLICY, model=COMMUTE)
    Path("c.xlsx").write_bytes(saved(book))
    assert not is_policy("c.xlsx")
    arguments = "--env", "c.xlsx", "--policy", "c.xlsx", "--agent", "jipe", "--out", "run"
    assert jdrl("train", *arguments)[0] == 0
    Path("c.xlsx").unlink()
    shutil.move("run", "moved")
    plain = jdrl_gui.train(DATA / "commute.csv", "jipe", policy=DATA / "commute-policy.csv").law()
    assert_allclose(json.loads(jdrl("inspect", "moved", "--json")[1])["mean"], plain.mean)
    again = jdrl_gui.train(config="moved/settings.toml")
    assert_allclose(again.law().covariance, plain.covariance)
    assert_allclose(again.policy("jam"), COMMUTE_CHOICES[2])


def test_two_sheets_with_an_mdp_are_refused_until_one_is_hidden():
    book = workbook(summer=COMMUTE.replace("-15", "-5"), winter=COMMUTE)
    with pytest.raises(JdrlError, match=r"'summer' and 'winter'.*Hide"):
        read(saved(book))
    book.active, book["summer"].sheet_state = 1, "hidden"
    assert meaning(saved(book)) == meaning(COMMUTE)


def test_a_formula_counts_by_its_stored_result():
    book = workbook(model=COMMUTE)
    book["model"]["F3"], book["model"]["H3"] = "=F2-5", "=1+1"
    content = saved(book)
    with pytest.raises(JdrlError, match="sheet 'model', row 3: the reward in cell F3 is a formula"):
        read(content)
    result = rb"F2-5</f><v ?/>|F2-5</f><v></v>"
    assert meaning(rewritten(content, SHEET, result, b"F2-5</f><v>-15</v>")) == meaning(COMMUTE)
    # XlsxWriter stores 0 for every formula, and asks for the workbook to be calculated.
    zero = rewritten(content, SHEET, result, b"F2-5</f><v>0</v>")
    with pytest.raises(JdrlError, match="F3 is a formula"):
        read(zero)
    calculated = rewritten(zero, "xl/workbook.xml", rb'fullCalcOnLoad="1"', b"")
    assert read(calculated).table.reward[0, 0].tolist() == [-10, 0]


def test_merged_cells_count_in_each_of_their_rows():
    text = HEADER + "a,x,0.5,b,7\na,x,0.5,e,7\na,y,1,e,7\nb,x,1,e,2\n"
    book = workbook(model="A title\n" + text)
    for area in ("A1:E1", "A3:A5", "B3:B4", "C3:C4", "E3:E5"):
        book["model"].merge_cells(area)
    assert meaning(saved(book)) == meaning(text)


@pytest.mark.parametrize("heading", ["probability", "probability (%)"])
def test_a_percent_format_is_not_applied_twice(heading):
    book = workbook(model=COMMUTE.replace("probability", heading))
    for cell in book["model"]["D"]:
        cell.number_format = "0%"
    assert meaning(saved(book)) == meaning(COMMUTE)


def test_a_number_keeps_every_digit_whatever_its_format_and_the_text_around_it():
    book = workbook(model=HEADER + "a,x,1,e,1.234\na,y,1,e,0\na,z,1,e,0\n")
    sheet = book["model"]
    sheet["E2"].number_format, sheet["E3"], sheet["E4"] = "0.0", "0,5", 1 / 3
    assert read(saved(book)).table.reward[0, :, 0].tolist() == [1.234, 0.5, 1 / 3]


def test_numbers_and_dates_are_names_as_they_are_shown():
    book, day = workbook(model=HEADER), datetime.date(2025, 1, 2)
    sheet = book["model"]
    for row in ([1, 0, 1, 1.1, 1], [1.1, 0, 1, 1.1, 1], [1.1, 0, 1, day, 1], [day, 0, 1, "1", 1]):
        sheet.append(row)
    sheet["D3"].number_format = sheet["A4"].number_format = "0.00"
    task = read(saved(book))
    assert (task.space.names, task.actions) == (("1", "1.1", "1.10", "2025-01-02"), ("0",))
    assert task.table.next_state.ravel().tolist() == [1, 2, 3, 0]
    sheet["D4"] = "1-2"
    with pytest.raises(JdrlError, match="'1-2' is text, while '2025-01-02' is a date"):
        read(saved(book))


@pytest.mark.parametrize(
    ("cell", "value", "message"),
    [
        ("D2", datetime.date(2025, 1, 2), "the probability is the date 2025-01-02"),
        ("E2", "#REF!", "the next_state is the spreadsheet error #REF!"),
    ],
)
def test_what_a_spreadsheet_did_to_a_cell_is_named(cell, value, message):
    book = workbook(model=COMMUTE)
    book["model"][cell] = value
    with pytest.raises(JdrlError, match=f"row 2: {message}"):
        read(saved(book))


def test_a_small_file_cannot_ask_for_much_memory(monkeypatch):
    content = saved(workbook(model=COMMUTE))
    spaces = b" " * LARGEST_UNPACKED_WORKBOOK + b"<sheetData>"
    with pytest.raises(JdrlError, match="unpacked, it is larger than the limit, 64 MB"):
        read(rewritten(content, SHEET, rb"<sheetData>", lambda _: spaces))
    whole = b'</sheetData><mergeCells><mergeCell ref="H1:XFD1048576"/></mergeCells>'
    assert meaning(rewritten(content, SHEET, rb"</sheetData>", whole)) == meaning(COMMUTE)
    monkeypatch.setattr("jdrl_gui.base.sheets.workbook.MOST_CELLS", 50)
    with pytest.raises(JdrlError, match="more cells than the limit"):
        read(content + b" ")


def test_a_damaged_workbook_is_refused_by_name_or_still_holds_probabilities():
    content, refusals = saved(workbook(model=COMMUTE)), []
    for seed in range(40):
        rng = random.Random(seed)
        member = rng.choice([SHEET, SHEET, "xl/workbook.xml", "xl/styles.xml"])
        pattern = rb"(?s)^(.{%d}).{%d}" % (rng.randrange(3000), rng.randint(0, 3))
        junk = rng.choice([b"", b"9", b"e999", b'"', b"<", b"x"])
        damaged = rewritten(content, member, pattern, rb"\g<1>" + junk)
        try:
            assert_allclose(
                read(damaged[: rng.choice([None] * 9 + [900])]).table.probability.sum(-1), 1
            )
        except JdrlError as error:
            refusals.append(str(error))
    assert len(refusals) > 10
    assert all("m.csv" in each for each in refusals)
