from pathlib import Path

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

import jdrl_gui
from jdrl_gui.agents.agent import Budget
from jdrl_gui.agents.deep.autograd import joint_targets
from jdrl_gui.agents.deep.autograd.devices import available_devices
from jdrl_gui.agents.deep.autograd.joint_targets import BranchLaws
from jdrl_gui.agents.deep.experience.collector import Steps
from jdrl_gui.agents.deep.experience.replay import Replay
from jdrl_gui.agents.deep.gmm import JointGmm
from jdrl_gui.laws.distribution import Distribution
from jdrl_gui.runs.preparing import prepare
from tests.oracles import EXACT

# Each branch is an even mixture of two atoms: at 0 ± 1, and at 5 ± 2.
TWO_COINS = BranchLaws(
    torch.tensor([[0.0, 5.0]]),
    torch.full((1, 2, 2), 0.5),
    torch.tensor([[[-1.0, 1.0], [2.0, -2.0]]]),
    torch.zeros(1, 2, 2, 2),
    torch.zeros(1, 2, 1),
)
QUICK = {"steps": 60_000, "settings": {"environments": 64, "batch_size": 256}}


@pytest.mark.parametrize("correlation", [-1.0, -0.4, 0.0, 0.7, 1.0])
def test_the_target_mixture_keeps_the_marginals_and_has_the_correlation(correlation):
    mixture = joint_targets.target_mixture(TWO_COINS, torch.tensor([correlation]))
    weights, centres = mixture.weights[0].numpy(), mixture.centres[0].numpy()
    assert_allclose(weights @ centres, [0, 5], atol=1e-6)
    assert_allclose(weights @ (centres - [0, 5]) ** 2, [1, 4], atol=1e-6)
    assert joint_targets.mixture_covariance(mixture).item() == pytest.approx(2 * correlation)


def test_the_moment_targets_follow_the_covariance_identity():
    target = joint_targets.bootstrap(TWO_COINS, torch.ones(1, 2), torch.full((1, 2), 0.5))
    moments = joint_targets.moment_targets(torch.tensor([[0.0, 0.5]]), target, torch.tensor([0.8]))
    # The means are 1 and 3.5, so δ = (1, 3). The discounted variances are 0.25 and 1.
    assert moments.mean.tolist() == [[1, 3.5]]
    assert moments.variance.tolist() == [[0.25 + 1, 1 + 9]]
    assert moments.covariance.item() == pytest.approx(0.8 * 0.5 + 1 * 3)


def replay_of(follows, terminated_at=None, capacity=100):
    """One environment whose step t is observed as t and pays t + 1."""
    replay = Replay(capacity, 1, gamma=0.5, n_step=3)
    for step, goes_on in enumerate(follows):
        index = np.array([[step]])
        ended = np.array([[step == terminated_at]])
        flags = np.array([False]), np.array([bool(goes_on)])
        replay.add(Steps(index, 0 * index, index + 1.0, ended, index + 1, 0 * index, *flags))
    return replay


def test_n_step_targets_are_cut_at_a_break_an_ending_and_the_newest_step():
    batch = replay_of([0, 1, 1, 1, 0, 1, 0, 1], terminated_at=5).batch(np.array([0, 2, 4, 6]))
    assert batch.returns.ravel().tolist() == [1 + 2 / 2 + 3 / 4, 3 + 4 / 2, 5 + 6 / 2, 7 + 8 / 2]
    assert batch.discounts.ravel().tolist() == [1 / 8, 1 / 4, 0, 1 / 4]
    assert batch.next_observations.ravel().tolist() == [3, 4, 6, 8]


def test_no_target_crosses_the_write_position_of_a_full_replay():
    batch = replay_of([1] * 13, capacity=5).batch(np.arange(5))
    assert_array_equal(batch.next_observations, np.minimum(batch.observations + 3, 13))


@pytest.mark.parametrize("capacity", [5, 100])
def test_a_replay_can_forget_all_but_its_latest_steps(capacity):
    (replay := replay_of([1] * 13, capacity=capacity)).keep_latest(3)
    assert replay.rewards_in_order().ravel().tolist() == [11, 12, 13]
    assert replay.batch(np.arange(3)).returns.ravel().tolist() == [20.25, 18.5, 13]


def test_rescaling_keeps_the_law():
    setup = prepare(
        {"env": "gusty-cartpole", "agent": "joint-gmm", "settings": {"backend": "torch"}}
    )
    agent = JointGmm(setup.problem, setup.agent_settings, Budget(2000))
    while agent.learner.updates < 5:
        agent.advance()

    def law():
        return agent.model(setup.problem, agent.settings, agent.arrays()).laws(np.zeros((1, 4)))

    before, scale = law(), agent.learner.scale.item()
    agent.learner._adapt_scale()
    assert agent.learner.scale != scale
    assert_allclose(law().mean, before.mean, rtol=1e-5)
    assert_allclose(law().covariance, before.covariance, rtol=1e-4)


@pytest.mark.parametrize("device", ["cpu", "cuda", "mps"])
def test_a_short_run_learns_the_gridworld(device, tmp_path):
    if device not in available_devices():
        pytest.skip(f"no {device} device")
    run = {"policy": "default", "device": device, "out": tmp_path / "run", **QUICK}
    jdrl_gui.train("windy-gridworld", "joint-gmm", **run)
    law, exact = jdrl_gui.load(tmp_path / "run").law(), EXACT["windy-gridworld"]["shared"]
    assert_allclose(law.mean, exact["mean"], rtol=0.02)
    assert_allclose(law.correlation, exact["correlation"], atol=0.06)


@pytest.mark.parametrize("covariance", ["separate", "shared"])
@pytest.mark.parametrize(("chance", "outcomes"), [(0.5, (1, 0)), (0.8, (0, 1))])
def test_a_short_run_keeps_two_atoms_apart(few_evaluations, covariance, chance, outcomes):
    """One Gaussian would score 0.54. The components start in one order for both actions, so
    opposed outcomes once led the moment terms to merge them."""
    rows = f"s,a,0.5,end,0\ns,a,0.5,end,1\ns,b,{chance},end,{outcomes[0]}\n"
    rows += f"s,b,{1 - chance:.1f},end,{outcomes[1]}\n"
    Path("coins.csv").write_text("state,action,probability,next_state,reward\n" + rows)
    settings = {"environments": 16, "batch_size": 64, "covariance": covariance}
    law = jdrl_gui.train("coins.csv", "joint-gmm", steps=8000, settings=settings).law()
    for action, (low, values) in enumerate([(0.5, (0, 1)), (chance, outcomes)]):
        true = Distribution(np.array([low, 1 - low]), np.array(values, dtype=float))
        assert law.marginal(action).distance(true) < 0.15 * true.std
    assert (law.within[0] == law.within[1]).all() == (covariance == "shared")


def test_control_finds_the_best_actions():
    learned = jdrl_gui.train("windy-gridworld", "joint-gmm", steps=36_000)
    best = jdrl_gui.train("windy-gridworld", "jipe", policy="optimal")
    for state in (0, 1, 3, 4, 5, 6, 7, 8):
        values = best.law(state).mean
        assert values[learned.law(state).mean.argmax()] > values.max() - 0.01


@pytest.mark.parametrize("components", [1, 5])
def test_one_seed_gives_one_result_for_any_number_of_components(components):
    def law(seed):
        run = {"steps": 400, "seed": seed, "device": "cpu", "settings": {"components": components}}
        return jdrl_gui.train("CartPole-v1", "joint-gmm", **run).law([0, 0, 0.1, 0])

    assert len(law(1).weights) == components
    assert_array_equal(law(1).covariance, law(1).covariance)
    assert (law(1).mean != law(2).mean).all()
