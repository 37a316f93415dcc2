import pytest
from PySide6.QtCore import QCoreApplication, QEvent, QSettings

from jdrl_gui.ui.dialogs import prompts
from tests.ui.user import User


@pytest.fixture
def trash(tmp_path, monkeypatch):
    """Qt keeps it under XDG_DATA_HOME, if the home folder is on the same disk as the file."""
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "data").mkdir(exist_ok=True)
    return tmp_path / "data/Trash/files"


@pytest.fixture
def launch(qtbot, tmp_path):
    """Opens a window as `jdrl app` does, and gives a user to drive it."""
    QSettings.setPath(QSettings.Format.NativeFormat, QSettings.Scope.UserScope, str(tmp_path))
    prompts.preferences().setValue("speed", "Full speed")
    users = []

    def launch(location="example:windy-gridworld", **request):
        users.append(User(qtbot, location, request))
        return users[-1]

    yield launch
    for user in users:
        user.window.session.shut_down(wait=True)
        user.window.close()
        user.window.deleteLater()
    QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
