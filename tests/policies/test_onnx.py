"""ONNX models whose input or output could be read in more than one way."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from gymnasium import spaces
from gymnasium.wrappers import TransformObservation
from numpy.testing import assert_allclose
from onnx import TensorProto, helper, numpy_helper
from scipy.special import softmax

import jdrl_gui
from jdrl_gui.runs.storage.container import encode_container, read_container
from tests.cases.saved_agents import Valves
from tests.policies.agents import Screen, set_up


def write(weights, output, shape=None, last="Identity", runs=1):
    """A linear model. `last` applies to each of so many equal runs of its outputs."""
    nodes = [
        helper.make_node("Flatten", ["seen"], ["flat"]),
        helper.make_node("MatMul", ["flat", "weights"], ["scores"]),
        helper.make_node("Reshape", ["scores", "runs"], ["split"]),
        helper.make_node(last, ["split"], [output]),
    ]
    constants = {"weights": np.float32(weights), "runs": np.int64([0, runs, -1])}
    graph = helper.make_graph(
        nodes,
        "policy",
        [
            helper.make_tensor_value_info(
                "seen", TensorProto.FLOAT, ["n", *(shape or [len(weights)])]
            )
        ],
        [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)],
        [numpy_helper.from_array(each, name) for name, each in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    onnx.save(model, "agent.onnx")


def first_step(env):
    """The first observation, and the policy's probabilities there."""
    setup = set_up(env, "agent.onnx")
    states = setup.simulator.start(1, np.random.default_rng(1))
    return setup.simulator.raw.observations(states)[0], setup.problem.policy.probabilities(states)[
        0
    ]


def planes():
    space = spaces.Box(0, 255, (3, 5, 6), np.uint8)
    return TransformObservation(Screen(), lambda seen: np.moveaxis(seen, 2, 0), space)


@pytest.mark.parametrize(
    ("env", "shape", "axes"),
    [
        (planes, (5, 6, 3), (1, 2, 0)),
        (planes, ("rows", "columns", 3), (1, 2, 0)),
        (Screen, (3, "rows", "columns"), (2, 0, 1)),
        (Screen, (5, 6, 3), (0, 1, 2)),
    ],
)
def test_an_image_has_its_channels_where_the_model_takes_them(env, shape, axes):
    weights = np.random.default_rng(0).normal(size=(90, 3)) / 1000
    write(weights, "logits", shape)
    seen, chances = first_step(env)
    assert_allclose(chances, softmax(seen.transpose(axes).ravel() @ weights), atol=1e-5)


def test_an_image_is_not_dealt_into_another_grid():
    write(np.zeros((90, 3)), "logits", (6, 5, 3))
    with pytest.raises(jdrl_gui.JdrlError, match=r"\(6, 5, 3\), and this .* \(5, 6, 3\)"):
        first_step(Screen)


def test_log_probabilities_are_sampled_whatever_their_name():
    weights = np.random.default_rng(0).normal(size=(4, 2)) * 20
    write(weights, "output", last="LogSoftmax")
    seen, chances = first_step("CartPole-v1")
    assert_allclose(chances, softmax(seen @ weights), atol=1e-5)


def test_values_that_look_like_log_probabilities_only_at_the_start_are_not_sampled():
    values = np.random.default_rng(0).normal(size=(16, 4))
    values[0] = np.log([0.1, 0.2, 0.4, 0.3])
    write(values, "output")
    assert first_step("FrozenLake-v1")[1].tolist() == [0, 0, 1, 0]


SCORES = np.array([-1.0, 1, 0.5, 0])
JOINT, PER_CHOICE = softmax(SCORES), np.outer(softmax(SCORES[:2]), softmax(SCORES[2:])).ravel()


@pytest.mark.parametrize(
    ("output", "last", "runs", "expected"),
    [
        ("per_choice_logits", "Identity", 1, PER_CHOICE),
        ("joint_logits", "Identity", 1, JOINT),
        ("y", "Softmax", 2, PER_CHOICE),
        ("log_probs", "LogSoftmax", 2, PER_CHOICE),
        ("y", "LogSoftmax", 1, JOINT),
        ("per_choice_q", "Identity", 1, [0, 0, 1, 0]),
    ],
)
def test_numbers_for_each_choice_are_told_from_those_for_joint_actions(
    output, last, runs, expected
):
    write([SCORES], output, last=last, runs=runs)
    assert_allclose(first_step(Valves)[1], expected, atol=1e-6)


def test_logits_with_two_readings_are_refused_until_they_are_named():
    write([[-10, 10, 10, -10]], "logits")
    with pytest.raises(jdrl_gui.JdrlError, match=r"is ambiguous.*joint_logits.*per_choice_logits"):
        first_step(Valves)
    write([[-10, 10, 10, -10]], "per_choice_logits")
    assert np.mean(jdrl_gui.train(Valves, "monte-carlo", policy="agent.onnx").evaluate(20)) == 1


def test_logits_for_each_choice_need_no_name_where_their_count_tells():
    class MoreValves(Valves):
        action_space = spaces.MultiDiscrete([2, 3])

    write([[*SCORES, 2]], "logits")
    expected = np.outer(softmax(SCORES[:2]), softmax([*SCORES[2:], 2])).ravel()
    assert_allclose(first_step(MoreValves)[1], expected, atol=1e-6)


def test_format_2_still_plays_the_highest_of_a_log_softmax():
    write(np.arange(8).reshape(4, 2), "out", last="LogSoftmax")
    today = jdrl_gui.train("CartPole-v1", "monte-carlo", policy="agent.onnx")
    today.save("old.jdrl")
    header, arrays = read_container(Path("old.jdrl"))
    Path("old.jdrl").write_bytes(encode_container(header | {"format_version": 2}, arrays))
    with pytest.warns(UserWarning, match="played differently"):
        stored = jdrl_gui.load("old.jdrl")
    assert 0.1 < today.policy("@0")[0] < 0.9
    assert stored.policy("@0").tolist() == np.eye(2)[today.policy("@0").argmax()].tolist()
