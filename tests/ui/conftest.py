import pytest
from PySide6.QtCore import QCoreApplication, QEvent, QSettings

from tests.ui.user import User


@pytest.fixture
def launch(qtbot, tmp_path):
    """Opens a window as `jdrl app` does, and gives a user to drive it."""
    QSettings.setPath(QSettings.Format.NativeFormat, QSettings.Scope.UserScope, str(tmp_path))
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
