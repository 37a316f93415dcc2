"""The history of the state under the pointer."""

import numpy as np
from numpy.testing import assert_allclose

import jdrl_gui
from jdrl_gui.runs.storage.locations import saved_steps
from tests.exported import rows_of


def drawn(user):
    """The run's line, as steps and values."""
    chart = user.views.history.chart
    line = chart and next(each for each in chart.lines if each.width == 1.5)
    return (line.x, line.y) if line else ([], [])


def test_it_follows_the_pointer_and_the_metric_and_a_click_goes_to_its_step(launch, jdrl, tmp_path):
    jdrl_gui.train("windy-gridworld", "joint-dvtd", steps=100_000, out="run")
    steps = saved_steps(tmp_path / "run")[1:]  # a logarithmic axis has no step 0
    saved = [jdrl_gui.load("run", checkpoint=step) for step in steps]
    user = launch(tmp_path / "run")
    user.turn_to("train")
    user.pick_pair("UP", "RIGHT")
    user.wait(lambda: len(drawn(user)[0]))
    user.choose(user.views.history.chooser, "correlation")
    for state in (4, 7):
        user.hover(user.views.map, state)
        user.wait(
            lambda state=state: (user.focus.state, user.focus.metric) == (state, "correlation")
        )
        assert_allclose(drawn(user), [steps, [x.law(state).correlation[2, 0] for x in saved]])

    user.pin(user.views.map, 4)
    user.pin(user.views.history, (np.log10(3000), np.mean(user.views.history.chart.y.limits)))
    user.wait(lambda: user.focus.snapshot.step == 3000)
    user.window.exporting.export("history")
    assert jdrl(*user.copied_command(user.export_dialog())[1:-1], "--out=a.csv")[0] == 0
    rows = [row for row in rows_of("a.csv") if row["step"] != "0"]
    assert_allclose(
        [float(row["value"] or "nan") for row in rows], [x.law(4).correlation[2, 0] for x in saved]
    )


def test_it_grows_as_jipe_is_stepped(launch):
    user = launch(env="windy-gridworld", agent="jipe")
    user.turn_to("train")
    for count in range(4):
        user.press(user.commands.step)
        user.wait(lambda count=count: len(drawn(user)[0]) > count)
    user.wait(lambda: len(drawn(user)[0]) == user.focus.snapshot.step + 1)
    assert_allclose(drawn(user)[1][-1], user.focus.learned.mean[user.focus.pair[0]])


def test_the_form_shows_the_step_decay_that_suits_the_run(launch):
    user = launch(env="tamar-chain", agent="dvtd", steps=5000)
    user.wait(lambda: ("settings", "step_decay") in user.window.sidebar.form.fields)
    user.wait(lambda: user.field("step_decay", "settings").text() == "4.5")
    decay, alpha = (user.field(name, "settings") for name in ("step_decay", "alpha"))
    assert (decay.isHidden(), alpha.isHidden()) == (False, True)
