"""The compiled learners against torch's, which define each loss."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

import jdrl_gui
from jdrl_gui.agents.agent import Budget
from jdrl_gui.agents.deep.compiled.elementary import decay, erf
from jdrl_gui.agents.deep.compiled.learner import CompiledLearner
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.runs.preparing import prepare
from tests.oracles import COUPLINGS

SIZES = {"joint-gmm": "components", "joint-particles": "particles", "c51": "atoms"}


def agent_of(name, seed=0, settings=(), **request):
    settings = {"width": 12, "batch_size": 24, "environments": 8, **dict(settings)}
    setup = prepare({"agent": name, "settings": settings, **request})
    return setup.new_agent(Budget(2000, seed))


@pytest.mark.parametrize(
    ("name", "own"), [*((each, {}) for each in SIZES), ("joint-gmm", {"covariance": "shared"})]
)
@settings(max_examples=12, derandomize=True, deadline=None)
@given(
    env=st.sampled_from(["windy-gridworld", "gusty-cartpole"]),
    policy=st.sampled_from(["uniform", "greedy"]),
    coupling=st.sampled_from(COUPLINGS),
    layers=st.integers(1, 3),
    size=st.integers(4, 7),
    seed=st.integers(0, 999),
    updates=st.sampled_from([20, 600, 900]),  # before, while and after a mixture's moments join in
)
def test_both_give_one_gradient_and_one_step(name, own, layers, size, seed, updates, **request):
    assert_one_step(name, seed, {"layers": layers, SIZES[name]: size, **own}, request, updates)


@pytest.mark.parametrize(("name", "policy"), [("joint-gmm", "greedy"), ("c51", "uniform")])
def test_both_give_one_step_from_images(name, policy):
    request = {"env": "tests.own_tasks:Spot", "policy": policy}
    assert_one_step(name, 0, {"convolutions": "light", "layers": 2}, request)


def assert_one_step(name, seed, chosen, request, updates=20):
    chosen = chosen | {"target_rate": 0.3}
    ours, torchs = (
        agent_of(name, seed, chosen | {"backend": each}, **request)
        for each in ("compiled", "torch")
    )
    while ours.learner.updates < 20:  # at which the scale is adapted
        ours.advance()
    state, rng = ours.state_dict(), np.random.default_rng(seed)
    for key, each in state.items():
        if key.startswith(("online/", "target/")):
            state[key] = (each + rng.normal(0, 0.2, each.shape)).astype(each.dtype)
        elif key.startswith("exp_avg/"):  # which then becomes a tenth of the gradient
            state[key] = np.zeros_like(each)
    for agent in (ours, torchs):
        agent.load_state_dict(ours.step, state)
        agent.learner.updates = updates
        if name == "joint-particles":
            agent.learner.use_bounds(agent.return_bounds)
        agent.update()
    found, wanted = ours.learner.state_dict(), torchs.learner.state_dict()
    assert found.keys() == wanted.keys()
    for key, each in wanted.items():
        assert_allclose(found[key], each, atol=2e-4 * np.abs(each).max() + 1e-8, err_msg=key)
    assert ours.metrics() == pytest.approx(torchs.metrics(), rel=1e-3, abs=1e-5)


@pytest.mark.parametrize(
    ("name", "env", "policy", "coupling"),
    [
        ("joint-gmm", "gusty-cartpole", "greedy", "shared"),
        ("c51", "gusty-cartpole", "greedy", "shared"),
        ("joint-gmm", "gusty-cartpole", "default", "same-state"),
        ("joint-particles", "Taxi-v4", "greedy", "same-state"),
        *(("joint-gmm", "windy-gridworld", "uniform", each) for each in COUPLINGS),
    ],
)
def test_whole_rounds_in_one_call_give_the_run_that_python_would(
    name, env, policy, coupling, monkeypatch
):
    def trained():
        agent = agent_of(name, 3, {"replay_size": 500}, env=env, policy=policy, coupling=coupling)
        while not agent.learner.updates:
            agent.advance()
        agent.learner.updates = 300  # so that a mixture's moment terms join in
        while agent.progress < 1:
            agent.advance_towards(agent.step + 200)
        return agent.state_dict(), agent.learner

    fused, learner = trained()
    assert learner._loop._entry
    monkeypatch.setattr(CompiledLearner, "plays", lambda *_: False)
    for key, each in trained()[0].items():
        assert_array_equal(fused[key], each, err_msg=key)


@pytest.mark.parametrize("name", SIZES)
def test_a_run_moves_between_backends(name, jdrl):
    run = f"train --env windy-gridworld --agent {name} --policy uniform --steps 1600".split()
    jdrl(*run, "--out", "whole")
    jdrl(*run, "--out", "moved", "--until", 800)
    jdrl("resume", "moved", "--set", "backend=torch", "--until", 840)
    assert jdrl_gui.load("moved").step == 840
    jdrl("resume", "moved", "--set", "backend=compiled")
    moved, whole = (jdrl_gui.load(each).law() for each in ("moved", "whole"))
    assert_allclose(moved.mean, whole.mean, atol=0.01)
    assert_allclose(moved.std, whole.std, atol=0.01)


def test_the_nature_cnn_is_refused():
    with pytest.raises(JdrlError, match="cannot learn from images"):
        agent_of("c51", settings={"backend": "compiled"}, env="tests.own_tasks:Spot")


def test_exp_and_erf():
    for z in np.linspace(-6, 6, 241, dtype=np.float32):
        assert decay(z * z) == pytest.approx(np.exp(-z * z), rel=1e-4, abs=1e-9)
        assert erf(z, np.float32(decay(z * z))) == pytest.approx(special.erf(z), abs=1e-6)
