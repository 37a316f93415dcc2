"""Policies as functions, tables and ONNX models."""

import random
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose
from onnx import TensorProto, helper, numpy_helper

import jdrl_gui
from jdrl_gui.envs.gym import user_modules

STATE = [0.5, 0, 0.1, 1]
WEIGHTS = np.float32([[1, 0], [0, 0], [0, 2], [0, 1]])
SCORES = np.array([0.5, 1.2])
SOFT = np.exp(SCORES) / np.exp(SCORES).sum()


def looked_into(policy, env="CartPole-v1", **request):
    return jdrl_gui.train(env, "monte-carlo", policy=policy, **request)


class Predictor:
    def predict(self, observation, deterministic=False):
        return np.array(int(observation[2] > 0)), None


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        (lambda seen: seen[2] > 0, [0, 1]),
        (lambda seen: "LEFT", [1, 0]),
        (lambda seen: [0.25, 0.75], [0.25, 0.75]),
        (Predictor(), [0, 1]),
        (Predictor().predict, [0, 1]),
        (SimpleNamespace(predict=lambda seen, deterministic: (0.0, 1.0)), [0, 1]),
    ],
)
def test_a_function_gives_an_action_or_probabilities(policy, expected):
    assert_allclose(looked_into(policy).policy(STATE), expected)


def test_a_stochastic_policy_is_sampled_from_the_shared_draw():
    """Both branches meet in one state, where the policy tosses for a reward of 0 or 1."""
    Path("meet.csv").write_text(
        "state,action,probability,next_state,reward\ns,a,1,t,0\ns,b,1,t,0\nt,a,1,end,0\nt,b,1,end,1"
    )
    law = looked_into(lambda _: [0.3, 0.7], "meet.csv", gamma=1).rollouts(count=2000)
    assert (law.ties[0, 1], law.mean[0]) == (1, pytest.approx(0.7, abs=0.04))
    likeliest = looked_into(lambda _: [0.3, 0.7], "meet.csv", gamma=1, likeliest=True)
    assert likeliest.law().mean.tolist() == [1, 1]


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        (lambda _: 2, "gave 2. It must give one of the environment's actions, or 2 probabilities"),
        (lambda _: [0.5, 0.6], "2 probabilities that sum to 1"),
        (lambda _: None, "gave None"),
        (lambda _: random.randrange(2), "different answers to the same observation"),
        (lambda seen: seen[9], r"IndexError.*test_policies.py, line \d+"),
        (3.5, "A float is not an environment or a policy"),
        ("tests.own_tasks:Stalll", "Did you mean 'Stall'"),
    ],
)
def test_a_faulty_function_is_refused(policy, message):
    with pytest.raises(jdrl_gui.JdrlError, match=message):
        looked_into(policy)


def test_a_tie_that_is_broken_at_random_in_a_later_state_is_refused():
    with pytest.raises(jdrl_gui.JdrlError, match="different answers"):
        looked_into(lambda cell: random.randrange(4) if cell == 14 else 0, "FrozenLake-v1")


def test_a_module_is_imported_only_when_trusted(jdrl, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("pilot.py").write_text("def lean(seen):\n    return int(seen[2] > 0)\n")
    looked_into("pilot:lean", out="run")
    del sys.modules["pilot"]
    monkeypatch.setattr(user_modules, "_trusted", set())
    code, _, errors = jdrl("evaluate", "run")
    assert (code, "--trust" in errors, "pilot" in sys.modules) == (2, True, False)
    assert jdrl_gui.load("run", trust=True).policy(STATE).tolist() == [0, 1]


def test_a_checkpoint_carries_an_objects_table_or_says_that_it_lacks_the_object(monkeypatch):
    finite = jdrl_gui.train("FrozenLake-v1", "jipe", policy=lambda cell: cell % 4, out="lake")
    with pytest.warns(UserWarning, match="a file cannot hold"):
        learned = jdrl_gui.train("CartPole-v1", "c51", policy=Predictor(), steps=64, out="pole")
    monkeypatch.setattr(user_modules, "_objects", {})
    for opened in (jdrl_gui.load("lake"), jdrl_gui.train(config="lake/settings.toml")):
        assert opened.policy(6).tolist() == finite.policy(6).tolist() == [0, 0, 1, 0]
    opened = jdrl_gui.load("pole")
    assert_allclose(opened.law().mean, learned.law().mean)
    jdrl_gui.figure(opened)
    with pytest.raises(jdrl_gui.JdrlError, match="map needs the policy"):
        jdrl_gui.figure(opened, "map")
    with pytest.raises(jdrl_gui.JdrlError, match=r"The policy Predictor .* a file cannot hold"):
        opened.rollouts()


def test_tables():
    values = np.random.default_rng(0).normal(size=(16, 4))
    np.save("q.npy", values)
    np.save("soft.npy", soft := np.exp(values) / np.exp(values).sum(1, keepdims=True))
    np.save("cards.npy", np.indices((32, 11, 2))[0] < 17)
    assert_allclose(looked_into("soft.npy", "FrozenLake-v1").policy(6), soft[6])
    greedy = looked_into("q.npy", "FrozenLake-v1", likeliest=True)
    assert greedy.policy(6).argmax() == values[6].argmax()
    assert_allclose(greedy._snapshot.critic(np.array([6])).mean[0], values[6])
    cards = looked_into("cards.npy", "Blackjack-v1")
    assert [cards.policy(f"{hand}, 10, 0")[1] for hand in (16, 17)] == [1, 0]
    for name, env, message in (
        ("q.npy", "FrozenLake-v1", "not probabilities.*--likeliest"),
        ("q.npy", "Taxi-v4", r"needs \(500,\)"),
        ("q.npy", "CartPole-v1", "states are not discrete"),
    ):
        with pytest.raises(jdrl_gui.JdrlError, match=message):
            looked_into(name, env)


def write_onnx(output, last="Identity", batch="batch", weights=WEIGHTS, **saving):
    whole = last == "ArgMax"
    graph = helper.make_graph(
        [
            helper.make_node("MatMul", ["seen", "weights"], ["scores"]),
            helper.make_node(last, ["scores"], [output], **{"axis": 1} if whole else {}),
        ],
        "policy",
        [helper.make_tensor_value_info("seen", TensorProto.FLOAT, [batch, len(weights)])],
        [
            helper.make_tensor_value_info(
                output, TensorProto.INT64 if whole else TensorProto.FLOAT, None
            )
        ],
        [numpy_helper.from_array(weights, "weights")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    onnx.save(model, "agent.onnx", **saving)


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (("logits",), SOFT),
        (("y", "Softmax"), SOFT),
        (("y", "ArgMax", 1), [0, 1]),
        (("y",), [0, 1]),
        (("q_values",), [0, 1]),
    ],
)
def test_an_onnx_output_is_taken_for_what_it_is(model, expected):
    write_onnx(*model)
    checkpoint = looked_into("agent.onnx")
    assert_allclose(checkpoint.policy(STATE), expected, atol=1e-6)
    assert len(checkpoint.evaluate(3)) == 3
    critic = checkpoint._snapshot.critic
    assert (critic is not None) == (model == ("q_values",))
    if critic:
        assert_allclose(critic(np.array([STATE])).mean[0], SCORES, rtol=1e-6)


def test_onnx_takes_a_discrete_state_one_hot_and_reads_no_other_file():
    write_onnx("y", weights=np.tile(np.eye(4, dtype=np.float32), (4, 1)))
    assert looked_into("agent.onnx", "FrozenLake-v1").policy(6).tolist() == [0, 0, 1, 0]
    with pytest.raises(jdrl_gui.JdrlError, match=r"observations of shape \(16,\)"):
        looked_into("agent.onnx")
    write_onnx("y", save_as_external_data=True, size_threshold=0, location="weights.bin")
    with pytest.raises(jdrl_gui.JdrlError, match="must hold its own weights"):
        looked_into("agent.onnx")


@pytest.mark.parametrize("suffix", ["zip", "onnx", "npy"])
@pytest.mark.parametrize("content", [b"", b"PK\x03\x04 not much"])
def test_a_damaged_file_is_named(suffix, content):
    Path(f"agent.{suffix}").write_bytes(content)
    with pytest.raises(jdrl_gui.JdrlError, match=f"Cannot read agent.{suffix}"):
        looked_into(f"agent.{suffix}", "FrozenLake-v1")
