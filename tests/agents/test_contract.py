"""What every agent and its model promise, run over each that is registered and takes steps."""

from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from jdrl_gui import JdrlError
from jdrl_gui.agents.agent import Budget
from jdrl_gui.agents.registry import AGENTS
from jdrl_gui.agents.tabular.jipe import MomentTable
from jdrl_gui.plots.colouring import Colouring
from jdrl_gui.runs.preparing import prepare
from jdrl_gui.runs.snapshot import Snapshot

STATES = np.arange(9)
GOAL = 2

pytestmark = pytest.mark.usefixtures("extended")
every_agent = pytest.mark.parametrize("name", [*AGENTS, "extremes"])


def new_agent(name, **request):
    setup = prepare({"env": "windy-gridworld", "agent": name, **request})
    return setup, setup.new_agent(Budget(1000))


def advanced(agent, times=6):
    for _ in range(times):
        before = agent.step
        agent.advance()
        assert agent.step > before
    return agent


def model_of(name, **request):
    setup, agent = new_agent(name, **request)
    return agent.model(setup.problem, setup.agent_settings, advanced(agent).arrays())


@every_agent
def test_arrays_are_a_copy_and_the_curves_are_measured(name):
    setup, agent = new_agent(name, env="bandit")
    arrays = advanced(agent, 1).arrays()
    copies = {key: each.copy() for key, each in arrays.items()}
    later = advanced(agent, 12).arrays()
    np.testing.assert_equal(arrays, copies)
    assert any(not np.array_equal(later[key], copies[key]) for key in copies)
    assert agent.metrics().keys() & {line for panel in setup.kind.curves for line in panel.lines}
    with pytest.raises((JdrlError, KeyError)):
        agent.model(setup.problem, setup.agent_settings, {})


@every_agent
def test_a_state_dict_carries_all_that_the_next_steps_need(name):
    first, second = advanced(new_agent(name)[1]), new_agent(name)[1]
    second.load_state_dict(
        first.step, {key: each.copy() for key, each in first.state_dict().items()}
    )
    np.testing.assert_equal(advanced(second).arrays(), advanced(first).arrays())


@every_agent
def test_a_models_means_values_and_policy_agree_with_its_laws(name):
    model = model_of(name, policy="uniform")
    means = model.laws(STATES).mean
    assert means.shape == model.available(STATES).shape == (9, len(model.problem.entries))
    assert_allclose(model.means(STATES), means, atol=1e-6)
    assert_array_equal(model.policy.probabilities(STATES), np.full((9, 4), 0.25))
    assert_allclose(model.values(STATES), means.mean(1) * (STATES != GOAL), atol=1e-6)
    assert (model.study is None) == AGENTS[name].per_action


@pytest.mark.parametrize("name", [name for name in AGENTS if AGENTS[name].controls])
def test_under_control_the_policy_takes_the_highest_mean(name):
    model = model_of(name)
    means = model.laws(STATES).mean
    assert_array_equal(model.policy.act(STATES, np.zeros(9)), means.argmax(1))
    assert_allclose(model.values(STATES), means.max(1) * (STATES != GOAL), atol=1e-6)


def test_whatever_asks_a_model_for_its_policy_respects_the_actions_that_a_state_has():
    @dataclass(frozen=True, eq=False)
    class WithoutTheLast(MomentTable):
        def available(self, states):
            return np.tile([True, True, True, False], (len(states), 1))

    setup = prepare({"env": "windy-gridworld", "agent": "c51"})
    means, covariance = np.tile([0.0, 1.0, 3.0, 9.0], (9, 1)), np.diag([2.0, 2.0, 2.0, 50.0])
    model = WithoutTheLast(setup.problem, means, np.tile(covariance, (9, 1, 1)))
    snapshot, start = Snapshot(setup, 0, {}, model, None), np.array([6])
    assert snapshot.policy.probabilities(start).tolist() == [[0, 0, 1, 0]]
    found = [Colouring(each).values(snapshot, start)[0] for each in ("value", "spread", "upset")]
    assert_allclose(found, [3, 2**0.5, 0.158655], rtol=1e-5)  # the rival is one deviation behind


@every_agent
def test_a_setting_that_is_not_marked_structural_can_change_on_a_resume(name):
    """Each number is moved, and the stored state must still load and train."""
    setup, agent = new_agent(name)
    options, stored = setup.kind.settings, advanced(agent).state_dict()
    for key, value in setup.agent_settings.model_dump().items():
        if key not in options.structural() and type(value) in (int, float):
            moved = value + 1 if type(value) is int else 0.9 * value + 0.1
            other = new_agent(name, settings={key: moved})[1]
            other.load_state_dict(agent.step, stored)
            arrays = advanced(other, 1).arrays()
            assert np.isfinite(
                other.model(setup.problem, setup.agent_settings, arrays).means(STATES)
            ).all()


def test_what_shapes_a_network_or_a_return_is_marked_structural():
    assert {key for kind in AGENTS.values() for key in kind.settings.structural()} >= {
        *("width", "layers", "components", "embedding", "atoms", "v_min", "v_max"),
        *("features", "variance_features", "resolution", "moments", "learners", "runs"),
        *("kappa", "discounts"),
    }
