import pytest

import jdrl_gui
from jdrl_gui.ui.controllers.questioning import Question


@pytest.mark.parametrize("location", ["example:shortcut", "example:ledge"])
def test_the_window_opens_at_a_step_of_the_episode_with_that_seed(launch, location):
    user, question = launch(location), Question("@3", hold=2, hold_others=True)
    window, wanted = user.window, jdrl_gui.load(location, episode=6)._snapshot.episode
    window.reviewer.open_seed(6, lambda: window.questioning.ask(question))
    user.wait(lambda: user.focus.branches.hold == 2 and user.focus.episode_index == 3)
    assert user.focus.snapshot.episode_seed == 6
    assert user.focus.snapshot.episode.actions.tolist() == wanted.actions.tolist()
    assert user.focus.unheld == wanted.actions[3]
