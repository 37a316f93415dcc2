"""What every deep learner promises to the loop that drives it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from jdrl_gui.agents.agent import Budget
from jdrl_gui.agents.deep.agent import DeepAgent
from jdrl_gui.agents.registry import AGENTS
from jdrl_gui.runs.preparing import prepare

DEEP = [name for name, kind in AGENTS.items() if issubclass(kind.load(), DeepAgent)]
STATES = np.arange(9)


@pytest.fixture(params=["compiled", "torch"])
def backend(request):
    return request.param


@pytest.fixture(params=DEEP)
def agent(request, backend):
    """Under control, a few updates in."""
    settings = {"width": 16, "batch_size": 32, "warm_up_share": 0.1, "backend": backend}
    setup = prepare({"env": "windy-gridworld", "agent": request.param, "settings": settings})
    agent = setup.new_agent(Budget(4000))
    while agent.learner.updates < 3:
        agent.advance()
    return agent


def means_of(learner):
    return learner.head.model(learner.arrays()).means(STATES)


def test_it_plays_the_policy_of_the_model_that_it_publishes(agent):
    assert_array_equal(agent.learner.greedy(STATES), means_of(agent.learner).argmax(1))


def test_updates_fit_the_batch_that_they_are_given_and_are_counted(agent):
    learner = agent.learner
    batch = learner.sample(agent.replay, np.random.default_rng(0))
    assert all(isinstance(part, np.ndarray) and len(part) == 32 for part in batch)
    ending = batch._replace(returns=np.full_like(batch.returns, 0.5), discounts=0 * batch.discounts)

    def error():
        return np.abs(means_of(learner)[batch.observations, batch.actions] - 0.5).mean()

    before = error()
    learner.update(ending, 0.0)
    assert error() == before
    for _ in range(60):
        learner.update(ending, 0.01)
    assert error() < 0.2 * before
    assert (learner.updates, learner.unreported) == (64, 64)
    assert np.isfinite(list(learner.metrics().values())).all()
    assert learner.unreported == 0


def test_once_averaging_begins_it_publishes_the_mean_of_the_weights(agent):
    learner, biases = agent.learner, []
    for _ in range(3):
        learner.update(learner.sample(agent.replay, agent.rng), 0.01)
        learner.average()
        biases.append(learner.state_dict()["online/0.bias"])
    assert_allclose(learner.arrays()["0.bias"], np.mean(biases, axis=0), atol=1e-6)


def test_the_target_network_follows_at_its_rate(agent):
    learner = agent.learner
    old = learner.state_dict()["target/0.bias"]
    learner.update(learner.sample(agent.replay, agent.rng), 0.01)
    new = learner.state_dict()
    assert_allclose(new["target/0.bias"], 0.9 * old + 0.1 * new["online/0.bias"], atol=1e-7)


def test_published_arrays_give_another_learner_the_same_means(agent):
    learner = agent.learner
    other = type(learner)(learner.head, "cpu", np.random.default_rng(5))
    other.load_arrays(learner.arrays())
    assert_array_equal(means_of(other), means_of(learner))
