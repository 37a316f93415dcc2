"""What the tests of users' tables share."""

import io
import re

import openpyxl

from jdrl_gui.envs.tabular.csv_files import MdpOptions, read_mdp
from tests.oracles import DATA

HEADER = "state,action,probability,next_state,reward\n"
COMMUTE, COMMUTE_POLICY = ((DATA / f"commute{x}.csv").read_text() for x in ("", "-policy"))
# For the states home, ring road, jam and station, and the actions car and train.
COMMUTE_CHOICES = [[0.5, 0.5], [1, 0], [0.8, 0.2], [0, 1]]


def read(content, notes=None):
    content = content.encode() if isinstance(content, str) else content
    return read_mdp("m.csv", content, MdpOptions(), ([] if notes is None else notes).append)


def meaning(content):
    task = read(content)
    return task.space.names, task.actions, task.table.digest


def workbook(**sheets):
    """From each sheet's CSV text. Numbers become numbers, as they do when they are typed."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, text in sheets.items():
        sheet = book.create_sheet(title)
        for line in text.splitlines():
            cells = line.split(",")
            sheet.append([float(x) if re.fullmatch(r"-?[\d.]+", x) else x or None for x in cells])
    return book


def saved(book):
    book.save(content := io.BytesIO())
    return content.getvalue()
