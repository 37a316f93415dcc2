"""Zips that Stable-Baselines3 writes, against that library's own answers."""

import io
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces
from numpy.testing import assert_allclose
from sb3_contrib import QRDQN
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import jdrl_gui
from jdrl_gui.runs.preparing import prepare
from tests.exported import rows_of
from tests.own_tasks import Spot


class Mixed(Spot):
    observation_space = spaces.Dict(
        {
            "side": spaces.Discrete(2),
            "picture": Spot.observation_space,
            "at": spaces.MultiDiscrete([2, 3]),
        }
    )

    def reset(self, **arguments):
        picture, _ = super().reset(**arguments)
        return {"side": self.side, "picture": picture, "at": np.array([1, self.side])}, {}

    def step(self, action):
        return self.reset()[0], 0.0, True, False, {}


class Composite(Spot):
    action_space = spaces.MultiDiscrete([2, 3])

    def step(self, action):
        return super().step(action[0])


def untrained(algorithm, env, policy="MlpPolicy", **options):
    """With its weights shaken, so that its choices differ from state to state."""
    small = {"buffer_size": 10} if algorithm in (DQN, QRDQN) else {}
    model = algorithm(
        policy, env() if callable(env) else env, seed=0, policy_kwargs=options, **small
    )
    with torch.no_grad():
        for each in model.policy.parameters():
            each += torch.randn_like(each) / max(each[0].numel(), 16) ** 0.5
    model.save("agent.zip")
    return model


def theirs(model, observation):
    """Probabilities, and the values of each action or of the state."""
    seen = model.policy.obs_to_tensor(observation)[0]
    with torch.no_grad():
        if isinstance(model, PPO | A2C):
            shape = np.ravel(
                getattr(model.action_space, "nvec", None)
                if model.action_space.shape
                else model.action_space.n
            )
            found = model.policy.get_distribution(seen)
            chances = [found.log_prob(torch.tensor([x])).exp().item() for x in np.ndindex(*shape)]
            return chances, model.policy.predict_values(seen)[0].numpy()
        values = model.q_net(seen) if isinstance(model, DQN) else model.quantile_net(seen).mean(1)
    action = model.predict(observation, deterministic=True)[0]
    return np.eye(model.action_space.n)[action], values[0].numpy()


def assert_same(model, env, given="agent.zip", seen=lambda observation: observation):
    snapshot = jdrl_gui.train(env, "monte-carlo", policy=given)._snapshot
    task = snapshot.simulator
    states = task.table.live_states if task.table else task.start(12, np.random.default_rng(0))
    chances, values = zip(
        *(theirs(model, seen(x)) for x in task.raw.observations(states)), strict=True
    )
    assert_allclose(snapshot.policy.probabilities(states), chances, atol=1e-5)
    if snapshot.critic:
        assert_allclose(snapshot.critic(states).mean, values, rtol=1e-4, atol=1e-4)
    return snapshot


@pytest.mark.parametrize("algorithm", [DQN, QRDQN, PPO, A2C])
@pytest.mark.parametrize(
    ("env", "policy", "options"),
    [
        ("Acrobot-v1", "MlpPolicy", {}),
        ("FrozenLake-v1", "MlpPolicy", {"net_arch": [9] * 6, "activation_fn": torch.nn.ELU}),
        (Spot, "CnnPolicy", {}),
        (Spot, "MlpPolicy", {"net_arch": []}),
        (Mixed, "MultiInputPolicy", {}),
    ],
    ids=["vector", "discrete", "image", "flattened", "dict"],
)
def test_a_zip_and_a_live_model_give_the_librarys_own_numbers(algorithm, env, policy, options):
    model = untrained(algorithm, env, policy, **options)
    assert assert_same(model, env).critic
    assert assert_same(model, env, model).critic


def test_composite_actions_and_separate_extractors():
    model = untrained(PPO, Composite, "CnnPolicy", share_features_extractor=False)
    assert_same(model, Composite)
    assert_same(model, Composite, model)


def test_a_checkpoint_opens_without_the_zip_the_library_or_any_pickle():
    model = untrained(PPO, "CartPole-v1")
    checkpoint = jdrl_gui.train("CartPole-v1", "monte-carlo", policy="agent.zip", out="run")
    Path("agent.zip").unlink()
    with zipfile.ZipFile(io.BytesIO(checkpoint._snapshot.setup.inputs["agent.zip"])) as carried:
        assert carried.namelist() == ["data", "policy.safetensors"]
        assert b":serialized:" not in carried.read("data")
    program = (
        "import sys; sys.modules['stable_baselines3'] = None; import jdrl_gui\n"
        "print(jdrl_gui.load('run').policy([0, 1, 0, 1]).tolist())\n"
        "print(jdrl_gui.train(config='run/settings.toml').policy([0, 1, 0, 1]).tolist())"
    )
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    expected = theirs(model, np.float32([0, 1, 0, 1]))[0]
    assert_allclose(list(map(json.loads, output.splitlines())), [expected] * 2, atol=1e-5)
    likeliest = jdrl_gui.train(config="run/settings.toml", likeliest=True).policy([0, 1, 0, 1])
    assert likeliest.tolist() == np.eye(2)[np.argmax(expected)].tolist()


def test_statistics_that_were_saved_apart_are_asked_for_and_used():
    env = VecNormalize(DummyVecEnv([lambda: gymnasium.make("CartPole-v1")]))
    model = A2C("MlpPolicy", env, seed=0, learning_rate=0.01).learn(50)
    model.save("agent.zip")
    with pytest.raises(jdrl_gui.JdrlError, match=r'np.savez\("agent.normalize.npz"'):
        jdrl_gui.train("CartPole-v1", "monte-carlo", policy="agent.zip")
    np.savez("agent.normalize.npz", mean=env.obs_rms.mean, var=env.obs_rms.var, clip=env.clip_obs)
    assert assert_same(model, "CartPole-v1", seen=env.normalize_obs).critic is None


class Doubling(FlattenExtractor):
    def forward(self, observations):
        return 2 * super().forward(observations)


@pytest.mark.parametrize(
    ("made", "message"),
    [
        ((PPO, "Acrobot-v1"), r"does not fit this environment: it has \[3\] actions"),
        ((DQN, Spot), r"its observations are Box\(0, 255, \(3, 36, 36\), uint8\), and the env"),
    ],
)
def test_a_network_that_does_not_fit_is_refused(made, message):
    untrained(*made)
    with pytest.raises(jdrl_gui.JdrlError, match=message):
        prepare({"env": "CartPole-v1", "agent": "monte-carlo", "policy": "agent.zip"})


def test_a_network_that_cannot_be_rebuilt_works_as_an_object():
    model = untrained(PPO, "CartPole-v1", features_extractor_class=Doubling)
    with pytest.raises(jdrl_gui.JdrlError, match=r"cannot be rebuilt.*Doubling.*module:model"):
        jdrl_gui.train("CartPole-v1", "monte-carlo", policy="agent.zip")
    assert_same(model, "CartPole-v1", model)


@pytest.mark.parametrize("algorithm", [DQN, QRDQN, PPO])
def test_its_own_values_are_laid_over_the_truth_and_its_worst_states_ranked(algorithm, jdrl):
    model = untrained(algorithm, "FrozenLake-v1")
    checkpoint = jdrl_gui.train("FrozenLake-v1", "monte-carlo", policy="agent.zip", out="run")
    exact = jdrl_gui.train("FrozenLake-v1", "jipe", policy="agent.zip")
    assert checkpoint.settings["gamma"] == model.gamma
    errors = {}
    for state in exact._snapshot.simulator.table.reachable_states.tolist():
        (chances, own), true = theirs(model, state), exact.law(state).mean
        errors[str(state)] = own - (true @ chances if algorithm is PPO else true)
    ranked = sorted(errors, key=lambda state: -np.abs(errors[state]).max())
    worst = json.loads(jdrl("calibrate", "run", "--json")[1])["worst"]
    assert [miss["state"] for miss in worst] == ranked[:5]
    own = json.loads(jdrl("inspect", "run", "--json")[1])["own"]
    assert_allclose(own["mean"] or [own["value"]], theirs(model, 0)[1], atol=1e-5)
    jdrl("export", "run", "--view", "map", "--colour", "overestimate", "--out", "map.csv")
    expected = errors["0"][0 if algorithm is PPO else exact.policy(0).argmax()]
    assert float(rows_of(Path("map.csv"))[0]["overestimate"]) == pytest.approx(expected, abs=1e-5)
    drawn = jdrl_gui.figure(checkpoint, "marginals").axes[0]
    upright = [line.get_xdata()[0] for line in drawn.lines if np.ptp(line.get_xdata()) == 0]
    assert all(np.isclose(upright, each, atol=1e-5).any() for each in theirs(model, 0)[1][:2])


def test_values_for_another_discount_are_left_out(jdrl):
    untrained(DQN, "FrozenLake-v1")
    jdrl_gui.train("FrozenLake-v1", "monte-carlo", policy="agent.zip", gamma=0.9, out="run")
    found = json.loads(jdrl("inspect", "run", "--json")[1])
    assert (found["own"], "γ = 0.99" in found["caveat"]) == (None, True)
    assert "nothing to calibrate" in jdrl("calibrate", "run")[2]
