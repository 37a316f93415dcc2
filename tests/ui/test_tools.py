"""The window's counterparts of check-env, doctor, reproduce and sweep, and the trash."""

import sys
from pathlib import Path

import pytest
from PySide6.QtWidgets import QApplication, QComboBox, QPushButton

import jdrl_gui
from jdrl_gui.runs.storage.lock import lock
from jdrl_gui.ui.dialogs.report import ReportDialog


def opened(user, action):
    action.trigger()
    return next(each for each in user.window.findChildren(ReportDialog) if each.isVisible())


def copied(user, dialog):
    user.wait(lambda: not dialog.work.busy and dialog.copy.isEnabled())
    dialog.copy.click()
    return QApplication.clipboard().text()


def start(dialog):
    next(each for each in dialog.findChildren(QPushButton) if each.isDefault()).click()


def test_an_environment_is_checked_as_by_the_command(launch, jdrl):
    user = launch(None, env="bandit")
    dialog = opened(user, user.commands.check_env)
    start(dialog)
    assert copied(user, dialog) == jdrl("check-env", "bandit")[1].strip()
    dialog.findChild(QComboBox).setEditText("bandt")
    start(dialog)
    assert "Did you mean 'bandit'" in copied(user, dialog)


def test_the_diagnostics_can_be_copied(launch, monkeypatch):
    monkeypatch.setattr("jdrl_gui.analysis.diagnostics._opengl", lambda: "not tried")
    user = launch(None)
    lines = copied(user, opened(user, user.commands.diagnostics)).splitlines()
    assert lines[0].split() == ["jdrl", jdrl_gui.__version__]
    assert "Window is open, on Qt's offscreen platform" in [" ".join(x.split()) for x in lines]


def test_a_table_of_the_paper_is_reproduced(launch, tmp_path):
    user = launch(None)
    start(dialog := opened(user, user.commands.reproduce))
    user.answer_dialog(tmp_path)
    said = copied(user, dialog)
    assert Path("table-1.txt").read_text().splitlines()[0] in said


def test_a_sweep_runs_from_its_file_and_fills_the_form(launch):
    Path("mine.toml").write_text('env = "bandit"\nagent = "jipe"\ngamma = [0.1, 0.2]\n')
    user = launch(None)
    user.commands.sweep.trigger()
    user.answer_dialog(Path("mine.toml").absolute())
    assert user.window.sidebar.heading.text() == "Next run" or user.focus
    user.wait(lambda: user.banner or user.focus.comparison)
    gammas = {x.setup.settings.gamma for x in (user.focus.snapshot, user.focus.comparison.snapshot)}
    assert (gammas, user.window.sidebar.heading.text()) == ({0.1, 0.2}, "This run")


@pytest.mark.skipif(sys.platform != "linux", reason="only there can the trash be a temporary one")
def test_the_command_moves_only_an_idle_run_to_the_trash(jdrl, trash):
    for folder in ("work/run", "work/other"):
        jdrl_gui.train("bandit", "jipe", steps=1, out=folder)
    Path("work/thesis.tex").touch()

    def refusal(location, *flags):
        code, _, said = jdrl("trash", location, *flags)
        assert (code, list(trash.glob("*"))) == (2, [])
        return said

    assert "--yes" in refusal("work/run")
    assert "part of jdrl" in refusal("example:cliff", "--yes")
    for other in ("work", "work/run/checkpoints", "work/thesis.tex", "absent"):
        assert "not the folder of a jdrl run" in refusal(other, "--yes")
    Path("work/grid.toml").touch()
    assert "holds thesis.tex" in refusal("work", "--yes")
    with lock(Path("work/run")):
        assert "still being trained" in refusal("work/run", "--yes")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("PySide6.QtCore.QFile.supportsMoveToTrash", lambda: False)
        assert "no trash" in refusal("work/run", "--yes")
    assert jdrl("trash", "work/run", "--yes")[0] == 0
    assert (jdrl_gui.load(trash / "run").step, Path("work/run").exists()) == (1, False)
    Path("work/thesis.tex").unlink()
    assert (jdrl("trash", "work", "--yes")[0], (trash / "work/other").is_dir()) == (0, True)
