import pytest
from numpy.testing import assert_allclose
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest


def settings_of(user):
    return user.focus.snapshot.setup.settings.settings


def test_pointing_at_the_chain_shows_the_return_three_ways(launch):
    user = launch("example:tamar-chain")
    study = user.views
    user.hover(study.estimates.cards[1], (4, 60))
    user.wait(lambda: user.focus.check)
    assert user.focus.state == 4
    assert [key.label for key in study.marginals.plot.keys] == ["normal", "skew-normal", "C51"]
    assert user.focus.check.rollouts.mean[0] == pytest.approx(-13.94, abs=3)


def test_the_map_and_the_sliders_rerun_the_study(launch):
    user = launch("example:tamar-chain")
    study = user.views
    user.pin(study.map, 3)
    user.pin(study.fixed_points.cards[0], (0.9, 0.5))
    QTest.keyClick(study.tuning.sliders["lambda_bar"], Qt.Key.Key_End)
    user.wait(
        lambda: settings_of(user)["lambda_bar"] == 1 and not user.window.session.solving.solver.busy
    )
    assert (settings_of(user)["lambda"], user.focus.state) == (0.9, 3)
    assert user.focus.snapshot.curves["dvtd_variance_fixed_point"][-1] == pytest.approx(4.09999)
    assert "linear-c51" in settings_of(user)["learners"]


def test_a_variance_map_of_mountain_car_can_be_pointed_at(launch):
    user = launch("example:mountain-car")
    user.pin(user.views.estimates.cards[1], (-0.8, 0.02))
    assert_allclose(user.focus.state / [1, 0.1], [-0.8, 0.2], atol=0.03)


@pytest.mark.parametrize("agent", ["td", "linear-c51", "joint-dvtd"])
def test_a_linear_agent_trains_live(launch, agent):
    user = launch(env="windy-gridworld", agent=agent, steps=300_000)
    user.press(user.commands.train)
    user.wait(lambda: user.focus.snapshot.step == 300_000)
    assert user.focus.law.mean[0] == pytest.approx(0.771, abs=0.02)
    assert not user.banner
