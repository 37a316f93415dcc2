"""Stable-Baselines3 zips against that library, and ONNX models against onnx's own evaluator."""

import contextlib
import copy
import io
import json
import pickle
import struct
from pathlib import Path

import gymnasium
import numpy as np
import onnx
import pytest
import torch
from numpy.testing import assert_allclose
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from sb3_contrib import QRDQN
from scipy.special import softmax
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from jdrl_gui import JdrlError
from jdrl_gui.runs.inputs import Inputs
from jdrl_gui.runs.policies import imported_policy
from jdrl_gui.runs.preparing import prepare
from tests.fuzzing.mutations import (
    ODD_VALUES,
    damaged,
    deformed,
    fuzz,
    members_of,
    npz,
    repacked,
    zipped,
)
from tests.own_tasks import Spot
from tests.policies.test_sb3 import assert_same, theirs, untrained

STATES = np.random.default_rng(0).uniform(-0.2, 0.2, (4, 4)) * [10, 10, 1, 10]
STATISTICS = {"mean": np.array([0.1, 0, -0.1, 1]), "var": np.arange(1.0, 5), "clip": np.array(0.8)}
WEIGHTS = np.float32([[1, 0], [0, -1], [0, 2], [0.5, 1]])


@pytest.fixture(scope="module")
def pole():
    return prepare({"env": "CartPole-v1", "agent": "monte-carlo"}).simulator


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """Each with its zip."""
    options = {"net_arch": [3, 3, 3], "activation_fn": torch.nn.ELU}
    with contextlib.chdir(tmp_path_factory.mktemp("models")):
        return [
            (untrained(kind, "CartPole-v1", **options, **more), Path("agent.zip").read_bytes())
            for kind, more in ((DQN, {}), (QRDQN, {"n_quantiles": 3}), (PPO, {}))
        ]


def read(task, name, content):
    Path(name).write_bytes(content)
    policy = imported_policy(name, False, task, Inputs())
    return policy, policy.probabilities(STATES), policy.critic and policy.critic(STATES).mean


def assert_as(model, found, seen=STATES):
    chances, values = zip(*(theirs(model, np.float32(each)) for each in seen), strict=True)
    assert_allclose(found[1], chances, atol=1e-4)
    if seen is STATES:
        assert_allclose(found[2], values, rtol=1e-4, atol=1e-4, equal_nan=False)


def test_a_zip_is_the_same_however_it_was_packed(pole, models):
    def case(rng):
        model, content = rng.choice(models)
        assert_as(model, read(pole, "a.zip", repacked(rng, content)))

    fuzz(15, case, may_refuse=False)


def test_a_damaged_zip_is_never_another_policy(pole, models):
    def case(rng):
        model, content = rng.choice(models)
        content = repacked(rng, content) if rng.random() < 0.3 else content
        assert_as(model, read(pole, "a.zip", damaged(rng, content)))

    fuzz(100, case)


def test_odd_settings_in_a_zip(pole, models):
    def case(rng):
        model, content = rng.choice(models)
        members = members_of(content)
        data, odd = json.loads(members["data"]), rng.choice([*ODD_VALUES[:-1], None, np.nan])
        key = rng.choice(["policy_class", "policy_kwargs", "observation_space", "action_space"])
        key = rng.choice([key, key, "gamma", rng.choice(list(data))])
        if isinstance(data[key], dict) and data[key] and rng.random() < 0.6:
            data[key][rng.choice(list(data[key]))] = odd
        elif rng.random() < 0.7:
            data[key] = odd
        else:
            del data[key]
        found = read(pole, "a.zip", zipped(members | {"data": json.dumps(data)}))
        assert_as(model, found)
        assert data["gamma"] is not True
        assert 0 <= found[0].gamma == float(data["gamma"]) <= 1

    fuzz(90, case)


def test_odd_weights_in_a_zip(pole, models):
    def case(rng):
        model, content = rng.choice(models)
        state = dict(model.policy.state_dict())
        key = rng.choice([each for each in state if "_target" not in each])
        layer, array = key.rpartition(".")[0], deformed(rng, state[key].numpy())
        both = f"{layer}.weight", f"{layer}.bias"
        if (how := rng.random()) < 0.15:
            state |= {each: torch.cat([state[each]] * 2) for each in both}
        elif how < 0.3:
            state = {name: each for name, each in state.items() if name not in both}
        elif array.dtype.char in "fdFDb?":
            state[key] = torch.tensor(array.copy())
        else:
            del state[key]
        torch.save(state, weights := io.BytesIO())
        found = read(
            pole, "a.zip", zipped(members_of(content) | {"policy.pth": weights.getvalue()})
        )
        meant = copy.copy(model)
        meant.policy = copy.deepcopy(model.policy)
        meant.policy.load_state_dict(state)
        if not isinstance(meant, PPO):
            meant._create_aliases()
        assert_as(meant, found)

    fuzz(90, case)


def test_odd_statistics_beside_a_zip(pole, models):
    def case(rng):
        (model, content), arrays = models[2], dict(STATISTICS)
        key = rng.choice(list(arrays))
        renamed = {f"obs_{name}": each for name, each in arrays.items()}
        arrays = rng.choice([arrays, renamed, *[arrays | {key: deformed(rng, arrays[key])}] * 6])
        Path("a.normalize.npz").write_bytes(npz(arrays))
        found = read(pole, "a.zip", content)
        mean, variance, limit = (arrays[each].astype(float).ravel() for each in STATISTICS)
        assert (mean.size, variance.size, limit.size, limit > 0) == (4, 4, 1, True)
        with np.errstate(over="ignore"):
            seen = ((STATES - mean) / np.sqrt(variance + 1e-8)).clip(-limit, limit)
        assert_as(model, found, seen)

    fuzz(50, case)


def test_a_damaged_pickle_of_statistics_is_read_as_it_now_is(pole, models):
    """A pickle has no checksum, so a changed number makes other sound statistics."""
    model, content = models[2]
    normaliser = VecNormalize(DummyVecEnv([lambda: gymnasium.make("CartPole-v1")]), clip_obs=0.8)
    normaliser.obs_rms.mean, normaliser.obs_rms.var = STATISTICS["mean"], STATISTICS["var"]
    sound, numbers = pickle.dumps(normaliser), [x.tobytes() for x in STATISTICS.values()][:2]
    numbers += [struct.pack(">d", each) for each in (0.8, 1e-8)]

    def case(rng):
        Path("a.vecnormalize.pkl").write_bytes(changed := damaged(rng, sound))
        found = read(pole, "a.zip", content)
        if all(each in changed for each in numbers):
            assert_as(model, found, normaliser.normalize_obs(STATES))

    fuzz(60, case)


def test_normalised_images_are_not_scaled_again():
    env = VecNormalize(DummyVecEnv([Spot]))
    env.reset()
    model = PPO("MlpPolicy", env, seed=0, policy_kwargs={"net_arch": [4]})
    model.policy.action_net.weight.data *= 100
    model.save("agent.zip")
    np.savez("agent.normalize.npz", mean=env.obs_rms.mean, var=env.obs_rms.var, clip=env.clip_obs)
    assert_same(model, Spot, "agent.zip", env.normalize_obs)


def onnx_model(name="logits", last="Identity", given="f4", taken="f4", shape=("n", 4), **settings):
    given, taken = (helper.np_dtype_to_tensor_dtype(np.dtype(each)) for each in (given, taken))
    nodes = [
        helper.make_node("Cast", ["seen"], ["floats"], to=TensorProto.FLOAT),
        helper.make_node("MatMul", ["floats", "weights"], ["scores"]),
        helper.make_node("Cast", ["scores"], ["cast"], to=given),
        helper.make_node(last, ["cast"], [name], **settings),
    ]
    seen = helper.make_tensor_value_info("seen", taken, shape)
    weights = numpy_helper.from_array(WEIGHTS, "weights")
    graph = helper.make_graph(nodes, "policy", [seen], [onnx.ValueInfoProto(name=name)], [weights])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    return model.SerializeToString()


def test_an_onnx_model_is_the_same_in_any_precision(pole):
    def case(rng):
        name, last = rng.choice([("logits", "Identity"), ("y", "Softmax"), ("logit", "LogSoftmax")])
        given, taken = rng.choices(["f2", "f4", "f8"], k=2)
        content = onnx_model(name, last, given, taken, rng.choice([("n", 4), (1, 4), (None, "x")]))
        assert_allclose(read(pole, "a.onnx", content)[1], softmax(STATES @ WEIGHTS, 1), atol=3e-3)

    fuzz(15, case, may_refuse=False)


def test_odd_onnx_models(pole):
    def case(rng):
        last, settings = rng.choice(
            [
                *[
                    (each, {})
                    for each in ("Identity", "Transpose", "SequenceConstruct", "Optional")
                ],
                *[(each, {"axis": 0}) for each in ("LogSoftmax", "Flatten")],
                ("ReduceMean", {"axes": [0]}),
                ("RandomNormalLike", {}),
            ]
        )
        given = rng.choice(["f4"] * 4 + ["f8", "O", "?"])
        taken = rng.choice(["f4"] * 8 + ["i8", "u1", "?", "O", "bfloat16", "float8_e5m2"])
        shape = rng.choice([("n", 4)] * 6 + [None, (), (4,), (2, 4), (0, 4), ("n", 1, 4), ("n", 0)])
        found = read(pole, "a.onnx", onnx_model("logits", last, given, taken, shape, **settings))
        assert_allclose(found[1], softmax(STATES @ WEIGHTS, 1), atol=1e-4)

    fuzz(80, case)


def test_a_damaged_onnx_model_is_played_as_it_now_reads(pole):
    """The format has no checksum, so a changed weight makes another sound model."""

    def case(rng):
        found = read(pole, "a.onnx", content := damaged(rng, onnx_model()))[1]
        if not np.allclose(found, softmax(STATES @ WEIGHTS, 1), atol=1e-4):
            model = ReferenceEvaluator(onnx.load_from_string(content))
            with np.errstate(all="ignore"):
                scores = model.run(None, {"seen": np.float32(STATES)})[0].astype(float)
            assert_allclose(found, softmax(scores, 1), atol=1e-4)

    fuzz(100, case)


def test_a_pickle_of_statistics_is_noticed_inside_a_zip(pole, models):
    members = members_of(models[0][1]) | {"vecnormalize.pkl": b"."}
    with pytest.raises(JdrlError, match=r"Cannot read vecnormalize\.pkl in a\.zip"):
        read(pole, "a.zip", zipped(members))
