import gymnasium
import pytest
from gymnasium.wrappers import FrameStackObservation, TimeLimit

import jdrl_gui
from tests.cases.marked_up import FEATURES, Ladder

LADDER = "tests.cases.marked_up:Ladder"


class ByMetadata(Ladder):
    observation_names = None
    metadata = {"observation_names": ("low", "high")}  # noqa: RUF012


def labels(env, **env_args):
    return jdrl_gui.load("uniform", env, env_args=env_args)._snapshot.simulator.space.labels


def test_the_setting_wins_over_the_environments_own_names():
    assert labels(lambda: TimeLimit(Ladder(), 4)) == tuple(FEATURES)
    assert labels(ByMetadata) == ("low", "high")
    assert labels(LADDER, observation_names="a, b") == labels(LADDER, observation_names=["a", "b"])
    assert labels(LADDER, observation_names="a, b") == ("a", "b")
    assert labels("Pendulum-v1") == ("cos(angle)", "sin(angle)", "angular velocity")


def test_names_are_dropped_where_a_wrapper_changes_the_observation():
    stacked = labels(lambda: FrameStackObservation(gymnasium.make("Pendulum-v1"), 1))
    assert stacked[0] == "observation[0, 0]"


@pytest.mark.parametrize("names", ["a", "a,a", "a,", "a,b,c"])
def test_names_that_do_not_fit_are_refused(names):
    with pytest.raises(jdrl_gui.JdrlError, match="2 different names"):
        labels(LADDER, observation_names=names)


def test_a_checkpoint_is_a_policy_under_other_names(tmp_path):
    jdrl_gui.load("tests.cases.marked_up:idle", LADDER).save(path := tmp_path / "a.jdrl")
    renamed = jdrl_gui.load(path, LADDER, env_args={"observation_names": "a,b"})
    assert renamed.policy().tolist() == [1, 0]
