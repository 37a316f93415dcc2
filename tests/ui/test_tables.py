"""Users' tables and other files, dropped on the window or chosen in its dialogs."""

from pathlib import Path

import pytest
from PySide6.QtWidgets import QFileDialog

from tests.envs.tabular.sheets import HEADER, saved, workbook


def test_workbooks_are_dropped_or_chosen_and_other_files_are_explained(launch):
    Path("m.xlsx").write_bytes(saved(workbook(m=HEADER + "a,go,,b,\nb,go,,e,4\nb,stay,,e,8\n")))
    Path("p.xlsx").write_bytes(saved(workbook(p="state,go,stay\na,1,\nb,0.5,0.5\n")))
    Path("q.cleanrl_model").write_bytes(b"PK\x03\x04")
    user = launch()

    def shows(setting, name):
        user.wait(lambda: getattr(user.focus.snapshot.setup.settings, setting).endswith(name))

    user.commands.open_mdp.trigger()
    assert "*.xlsx" in user.window.findChild(QFileDialog).nameFilters()[0]
    user.answer_dialog(Path("m.xlsx").absolute())
    shows("env", "m.xlsx")
    user.drop("p.xlsx")
    shows("policy", "p.xlsx")
    user.wait(lambda: user.focus.law.mean[0] == pytest.approx(0.95 * 6))
    user.drop("q.cleanrl_model")
    user.wait(lambda: "is a CleanRL model" in user.banner)
