"""Policy objects that remember earlier steps."""

import numpy as np
import pytest

import jdrl_gui
from tests.cases.policy_memory import BLANK, Cue, Remembers

CUE = "tests.cases.policy_memory:"


def test_it_is_played_in_order_and_copied_at_each_branch():
    checkpoint = jdrl_gui.train(CUE + "Cue", "monte-carlo", policy=CUE + "remembers", gamma=1)
    assert checkpoint.evaluate(100).tolist() == [1] * 100
    for seen in ("0", "1"):
        assert checkpoint.rollouts(seen, 30).mean.tolist() == [1, 1]
    both = jdrl_gui.versus(Cue, [Remembers(), lambda _: 0], gamma=1).rollouts(count=200)
    assert both.mean == pytest.approx([1, 0.5], abs=0.12)


class Counts:
    """It answers rightly only if it was reset at the start of this episode."""

    def __init__(self):
        self.seen = []

    def reset(self):
        self.seen = []

    def act(self, observation):
        self.seen.append(observation)
        return int(self.seen[0])


def test_reset_is_called_and_the_users_own_object_is_left_alone():
    policy = Counts()
    checkpoint = jdrl_gui.train(Cue, "monte-carlo", policy=policy.act, gamma=1)
    assert checkpoint.evaluate(40).tolist() == [1] * 40
    assert checkpoint.evaluate(10, state="@1").tolist() == [1] * 10
    assert policy.seen == []


def closure():
    cue = [0]

    def remembers(observation):
        cue[0] = cue[0] if observation == BLANK else int(observation)
        return cue[0]

    return remembers


class Draws:
    def __init__(self):
        self.rng = np.random.default_rng(0)

    def __call__(self, observation):
        return int(self.rng.integers(2))


@pytest.mark.parametrize("policy", [closure, Draws])
def test_a_memory_that_cannot_be_copied_or_a_generator_is_refused(policy):
    with pytest.raises(jdrl_gui.JdrlError, match=r"If it draws.*If it has a memory"):
        jdrl_gui.train(Cue, "monte-carlo", policy=policy())


class Lagging:
    last = 0

    def __call__(self, observation):
        action, self.last = self.last, int(observation[2] > 0)
        return action


class Logging:
    calls = 0

    def __call__(self, observation):
        self.calls += 1
        return int(observation[2] > 0)


def test_a_shipped_environment_refuses_a_memory_and_accepts_a_log():
    with pytest.raises(jdrl_gui.JdrlError, match="has a memory"):
        jdrl_gui.train("CartPole-v1", "monte-carlo", policy=Lagging())
    logged, plain = (
        jdrl_gui.train("CartPole-v1", "monte-carlo", policy=each).evaluate(3)
        for each in (Logging(), lambda seen: int(seen[2] > 0))
    )
    assert logged.tolist() == plain.tolist()
