"""Functions and ONNX models that give action vectors, and the manual's lines for torch."""

import pickle
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import cloudpickle
import gymnasium
import numpy as np
import onnx
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from onnx import TensorProto, helper, numpy_helper
from scipy.special import expit, softmax
from torch import distributions, nn

from jdrl_gui import JdrlError
from jdrl_gui.envs.draws import normal, spread
from jdrl_gui.policies.functions import code_outputs
from jdrl_gui.policies.onnx_files import onnx_outputs
from jdrl_gui.policies.outputs import as_policy
from tests.policies.agents import Desk, Levers
from tests.policies.test_sb3_algorithms import (
    Knobs,
    ManyKnobs,
    ManySwitches,
    Switches,
    episode_of,
    simulator,
)

MANUAL = (Path(__file__).parents[2] / "docs/reference/policies.md").read_text(encoding="utf-8")
LOW, HIGH, UNIFORMS = np.array([-1, 0]), np.array([3, 0.5]), np.linspace(0.05, 0.95, 12)
NOISE = normal(spread(UNIFORMS, 2))
FIRST, SECOND, NONE = np.eye(3)[:, :2], np.eye(3)[:, 1:] / 4, np.zeros((3, 2))


def of_function(function, kind=Levers):
    env = simulator(kind)
    return as_policy("it", env, code_outputs("it", function, env))


def of_onnx(weights, kind=Levers):
    """Each output is the observation times its weights."""
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["seen", f"{key}'s"], [key]) for key in weights],
        "policy",
        [helper.make_tensor_value_info("seen", TensorProto.FLOAT, ["n", 3])],
        [onnx.ValueInfoProto(name=key) for key in weights],
        [numpy_helper.from_array(np.float32(x), f"{key}'s") for key, x in weights.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    env = simulator(kind)
    return as_policy("it", env, onnx_outputs("it", model.SerializeToString(), env))


def stretched(actions):
    return LOW + (actions + 1) / 2 * (HIGH - LOW)


@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        ({"action": FIRST, "value": SECOND}, lambda x: x @ FIRST),
        ({"tanh_action": SECOND}, lambda x: stretched(x @ SECOND)),
        ({"mean": FIRST, "log_std": NONE, "action": FIRST}, lambda x: x @ FIRST + NOISE),
        ({"action_mean": FIRST, "std": NONE}, lambda x: x @ FIRST),
        (
            {"pre_tanh_mean": FIRST, "log_std": SECOND},
            lambda x: stretched(np.tanh(x @ FIRST + np.exp(x @ SECOND) * NOISE)),
        ),
    ],
)
def test_each_name_means_what_the_manual_says(weights, expected):
    states, _, batch = episode_of(simulator(Levers))
    for policy in of_onnx(weights), of_function(lambda x: {k: x @ y for k, y in weights.items()}):
        actions = policy.act(states, UNIFORMS)
        assert_allclose(actions, expected(batch).clip(LOW, HIGH), atol=1e-6)
        received = pickle.loads(cloudpickle.dumps(policy.raw))
        alone = [received([x], [y])[0][0] for x, y in zip(batch, UNIFORMS, strict=True)]
        assert_array_equal(alone, actions)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ({"mean": FIRST, "log_std": SECOND}, "name the mean pre_tanh_mean"),
        ({"action_mean": FIRST, "log_std": NONE, "action": SECOND}, "not the most probable action"),
        ({"7": FIRST, "8": SECOND}, "cannot tell which output"),
        ({"7": SECOND / 9}, "Name it tanh_action"),
        ({"action": np.eye(3)}, "must be 2 numbers"),
        ({"action": FIRST * np.nan}, "not finite"),
        ({"action_mean": FIRST, "std": SECOND}, "std below 0"),
        ({"log_std": FIRST}, "The names must be action"),
    ],
)
def test_an_unclear_or_unsound_model_is_refused(weights, message):
    with pytest.raises(JdrlError, match=message):
        of_onnx(weights)


def test_the_only_output_that_can_be_an_action_needs_no_name():
    batch = episode_of(simulator(Levers))[2]
    policy = of_onnx({"values": SECOND, "7": 3 * FIRST, "8": np.eye(3)})
    assert_allclose(policy.predict(batch)[0], (3 * batch[:, :2]).clip(LOW, HIGH), atol=1e-6)


@pytest.mark.parametrize(
    ("kind", "function", "message"),
    [
        (Levers, lambda x: 0.5, "must be 2 numbers"),
        (Levers, lambda x: None, "must be 2 numbers"),
        (Levers, lambda x: [np.inf, 0], "not finite"),
        (Levers, lambda x: (x[:2], x[1:]), "tuple of arrays"),
        (Levers, lambda x: {"mu": x[:2], "sigma": 1}, "gives mu, sigma. The names must be"),
        (Levers, lambda x: np.random.default_rng().random(2), "different answers"),
        (Levers, lambda x: x[:2] if x[2] > 0 else {"mean": x[:2], "std": 1}, "the same form"),
        (Levers, lambda x: distributions.Beta(torch.ones(2), 1), "gave a Beta"),
        (ManyKnobs, lambda x: [5, 0, 0], "not one of the environment's actions"),
        (ManySwitches, lambda x: [0.5] * 7, "not one of the environment's actions"),
    ],
)
def test_an_unsound_function_is_refused(kind, function, message):
    with pytest.raises(JdrlError, match=message):
        of_function(function, kind)


def test_discrete_choices_are_drawn_from_their_logits():
    logits, batch = np.linspace(-2, 2, 14), np.zeros((3000, 3), np.float32)
    knobs = of_function(lambda x: {"logits": logits}, ManyKnobs).predict(batch, deterministic=False)
    assert_allclose(np.bincount(knobs[0][:, 1]) / 3000, softmax(logits[5:8]), atol=0.03)
    flags = distributions.Bernoulli(logits=torch.tensor(logits[::2]))
    switches = of_function(lambda x: flags, ManySwitches).predict(batch, deterministic=False)
    assert_allclose(switches[0].mean(0), expit(logits[::2]), atol=0.03)
    for kind, given, expected in (
        (Knobs, logits[:5], np.outer(softmax(logits[:2]), softmax(logits[2:5])).ravel()),
        (Switches, np.log([1, 1, 3]), [1 / 16, 3 / 16] * 4),
    ):
        policy = of_function(lambda x, given=given: {"logits": given}, kind)
        assert_allclose(policy.probabilities(episode_of(simulator(kind))[0])[3], expected)


def test_predict_takes_one_observation_or_a_batch():
    predict = of_function(lambda x: int(x["dial"]) % 3, Desk).predict
    action, state = predict({"gauges": np.zeros(3), "dial": 5})
    assert (action.shape, action, state) == ((), 2, None)
    assert predict({"gauges": np.zeros((2, 3)), "dial": [4, 3]})[0].tolist() == [1, 0]
    for wrong in (
        {"dial": 5},
        {"gauges": np.zeros(4), "dial": 5},
        {"gauges": [[0] * 3], "dial": 5},
    ):
        with pytest.raises(JdrlError, match="observation"):
            predict(wrong)


class Network(nn.Module):
    """With the members and the outputs of CleanRL's networks."""

    def __init__(self, envs, outputs=1, paired=False):
        super().__init__()
        self.actor = self.actor_mean = nn.Linear(envs.single_observation_space.shape[0], outputs)
        self.actor_logstd, self.paired = nn.Parameter(torch.randn(1, outputs)), paired

    def forward(self, x):
        return (self.actor(x), -self.actor(x).abs()) if self.paired else self.actor(x)


def test_the_manuals_lines_bring_in_a_torch_network(monkeypatch):
    section = MANUAL.partition("### CleanRL and plain PyTorch")[2]
    code = re.search(r"```py\n(.*?)```", section, re.DOTALL)[1]
    torch.manual_seed(0)
    saved, members = Network(gymnasium.make_vec("Pendulum-v1")).requires_grad_(False), {}
    torch.save(saved.state_dict(), "agent.cleanrl_model")
    monkeypatch.setitem(sys.modules, "ppo_continuous_action", SimpleNamespace(Agent=Network))
    states, _, batch = episode_of(simulator("Pendulum-v1"))
    states, mean, noise = states[:12], saved(torch.tensor(batch[:12])).numpy(), NOISE[:, :1]
    exec(code, members)
    played = of_function(members["policy"], "Pendulum-v1").act(states, UNIFORMS)
    assert_allclose(played, (mean + saved.actor_logstd.exp().item() * noise).clip(-2, 2), atol=1e-5)

    def with_last_line(line, agent, env):
        exec(f"{code.rpartition('    return')[0]}    {line}", members)
        members["agent"] = agent
        return of_function(members["policy"], env)

    ppo, dqn, sac, td3 = re.findall(r"\| `(return .*)` \|", section)
    assert_allclose(
        with_last_line(td3, saved, "Pendulum-v1").act(states, None), mean.clip(-2, 2), atol=1e-5
    )
    saved.paired = True
    played = with_last_line(sac, saved, "Pendulum-v1").act(states, UNIFORMS)
    assert_allclose(played, 2 * np.tanh(mean + np.exp(-np.abs(mean)) * noise), atol=1e-5)
    agent = Network(gymnasium.make_vec("CartPole-v1"), 2).requires_grad_(False)
    states, _, batch = episode_of(simulator("CartPole-v1"))
    logits = agent(torch.tensor(batch))
    sampled, greedy = (
        with_last_line(x, agent, "CartPole-v1").probabilities(states) for x in (ppo, dqn)
    )
    assert_allclose(sampled, logits.softmax(1), atol=1e-6)
    assert_array_equal(greedy, np.eye(2)[logits.argmax(1)])
