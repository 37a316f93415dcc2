"""Policy objects that remember earlier steps."""

import numpy as np
import pytest

import jdrl_gui
from tests.cases.policy_memory import BLANK, Cue, Remembers
from tests.policies.agents import set_up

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
    with pytest.raises(jdrl_gui.JdrlError, match=r"If it samples.*If it has a memory"):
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


@pytest.mark.parametrize("name", ["CartPole-v1", "gusty-cartpole"])
def test_a_memory_is_followed_on_a_shipped_environment(name):
    checkpoint = jdrl_gui.train(name, "monte-carlo", policy=Lagging())
    snapshot = checkpoint._snapshot
    seen = np.array(snapshot.simulator.raw.observations(snapshot.episode.states[:-2]))
    assert snapshot.episode.actions.tolist() == [0, *(seen[:, 2] > 0)]
    assert checkpoint.rollouts("@3", 4).mean.min() > 1


class Repeats:
    last = 0

    def __call__(self, observation):
        action, self.last = self.last, int(observation) % 4
        return action


def test_a_learner_that_needs_a_table_says_that_the_memory_prevents_it():
    with pytest.raises(jdrl_gui.JdrlError, match=r"has a memory.*jipe"):
        jdrl_gui.train("FrozenLake-v1", "jipe", policy=Repeats())


def test_predict_hands_the_memory_back():
    predict = set_up(Cue, Counts().act).problem.policy.predict
    actions, first = predict([0, 1])
    assert actions.tolist() == predict([BLANK, BLANK], first)[0].tolist() == [0, 1]
    assert predict([1, 0], first, [True, False])[0].tolist() == [1, 1]
    assert predict([1, 0], first)[0].tolist() == [0, 1]


def test_a_mere_log_is_no_memory():
    logged, plain = (
        jdrl_gui.train("CartPole-v1", "monte-carlo", policy=each).evaluate(3)
        for each in (Logging(), lambda seen: int(seen[2] > 0))
    )
    assert logged.tolist() == plain.tolist()
