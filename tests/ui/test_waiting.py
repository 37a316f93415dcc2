"""The window goes on while a worker is held, and closes without it."""

import threading
import traceback
from pathlib import Path

import pytest

import jdrl_gui
from jdrl_gui.analysis import queries
from jdrl_gui.base.waiting import Cancelled, check_cancelled, watched
from jdrl_gui.figures.export import picture
from jdrl_gui.runs import checkpoint
from jdrl_gui.runs.storage.lock import read_status
from jdrl_gui.runs.training import Training
from jdrl_gui.ui.cards.card import Card
from jdrl_gui.ui.panels import form
from jdrl_gui.ui.session import files
from jdrl_gui.ui.session import training as control
from tests.ui.user import HUNG_MS

TABULAR = {"env": "windy-gridworld", "agent": "joint-dvtd", "steps": 10**11}


@pytest.fixture
def hold(monkeypatch):
    """Makes a function wait, deaf to any cancelling, until `release` is set."""

    class Hold:
        entered, release = threading.Event(), threading.Event()

        def __call__(self, owner, name):
            usual = getattr(owner, name)

            def held(*arguments):
                assert threading.current_thread() is not threading.main_thread()
                self.entered.set()
                assert self.release.wait(HUNG_MS / 1000)
                return usual(*arguments)

            monkeypatch.setattr(owner, name, held)

    yield Hold()
    Hold.release.set()


def training(launch):
    user = launch(**TABULAR)
    user.press(user.commands.train)
    user.wait(lambda: user.focus.snapshot.setup.settings.agent == "joint-dvtd")
    user.wait(lambda: user.focus.snapshot.step)
    return user, user.window.session.run.folder


def test_a_file_opens_once_the_run_has_saved_and_the_window_goes_on_meanwhile(launch, hold):
    user, folder = training(launch)
    hold(Training, "_autosave")
    user.window.open("example:cliff")
    user.wait(hold.entered.is_set)
    assert (user.news, user.window.status.cancel.isVisible()) == (
        "Stopping and saving the run…",
        True,
    )
    hold.release.set()
    user.wait(lambda: "cliff" in user.news)
    assert read_status(folder) == "stopped"
    assert not user.window.status.cancel.isVisible()


def test_the_window_is_gone_at_once_and_closes_when_its_run_is_saved(launch, hold):
    user, folder = training(launch)
    hold(Training, "_autosave")
    closed = []
    user.window.closed.connect(lambda: closed.append(read_status(folder)))
    user.window.close()
    user.wait(lambda: hold.entered.is_set() and not user.window.isVisible())
    assert not closed
    hold.release.set()
    user.wait(lambda: closed)
    assert closed == ["stopped"]


def test_closing_cancels_an_export_and_finishes_a_save(launch, monkeypatch, capsys):
    def endless(*_):
        while True:
            check_cancelled()

    user, closed = launch(), []
    monkeypatch.setattr(files, "export", endless)
    user.window.closed.connect(lambda: closed.append(True))
    user.window.session.files.export(user.focus, "calibration", Path("slow.pdf"))
    user.window.session.files.save(Path("kept.jdrl"))
    user.window.close()
    user.wait(lambda: closed)
    assert jdrl_gui.load("kept.jdrl").step == user.focus.snapshot.step
    assert "slow.pdf… was cancelled" in capsys.readouterr().err


def test_the_window_comes_back_if_a_save_fails(launch, hold, monkeypatch):
    user = launch()
    Path("taken").write_text("")
    hold(checkpoint, "encode_checkpoint")
    user.window.session.files.save(Path("taken/lost.jdrl"))
    user.window.close()
    user.wait(lambda: not user.window.isVisible())
    hold.release.set()
    user.wait(lambda: "Cannot create the folder" in user.banner)


def test_a_file_that_fails_to_open_does_not_bring_the_window_back(launch, hold):
    user, closed = launch(), []
    hold(files.Source, "open")
    user.window.closed.connect(lambda: closed.append(True))
    user.window.open("absent.jdrl")
    user.window.close()
    hold.release.set()
    user.wait(lambda: closed)


def test_a_slow_task_holds_up_neither_the_form_nor_stop(launch, hold):
    user = launch()
    hold(form, "prepare")
    hold(control, "prepare")
    user.window.sidebar.form.set_request(TABULAR)
    user.commands.train.trigger()
    assert user.commands.stop.isEnabled()
    user.commands.stop.trigger()
    hold.release.set()
    user.wait(lambda: user.field("gamma").text() == "0.95")
    assert (user.news, user.window.session.trainer) == ("Stopped before training began.", None)


def test_an_opened_mdp_says_how_it_was_read(launch):
    Path("m.csv").write_text("from,a,p,to,r,why\nhome,go,1,work,1\n")
    user = launch()
    user.drop("m.csv")
    user.wait(lambda: user.banner)
    assert user.banner.startswith(
        "Read m.csv: 2 states; 1 action (go); start: home; terminal: work"
    )
    assert "'why' is ignored" in user.badges["Import details"]


def test_the_episodes_behind_choice_by_earnings_are_played_in_the_background(launch, hold):
    user = launch("example:ventures")
    hold(queries, "arrivals")
    user.turn_to("decide")
    user.show("frontier")
    user.wait(hold.entered.is_set)
    card = user.views.frontier.earned
    assert card.plot.note == "Playing episodes…"
    hold.release.set()
    user.wait(lambda: card.chart)
    assert {key.label for key in card.plot.keys} <= set(user.focus.actions)


def test_no_view_is_drawn_while_the_docks_are_rearranged(launch, monkeypatch):
    user, drawn = launch(), []
    monkeypatch.setattr(Card, "display", lambda card, _: drawn.append(card.view))
    user.window.workspaces.reset()
    assert drawn == []
    user.wait(lambda: "marginals" in drawn)


def test_a_figure_can_be_cancelled_while_matplotlib_is_at_work(launch):
    def wanted():
        return not any("matplotlib" in each.filename for each in traceback.extract_stack())

    focus = launch().focus
    picture(focus, "marginals", "single", 50)
    with watched(wanted), pytest.raises(Cancelled):
        picture(focus, "marginals", "single", 50)
