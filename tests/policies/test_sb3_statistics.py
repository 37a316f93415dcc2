"""Agents that were trained under VecNormalize, and the files that hold its statistics."""

import pickle
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from jdrl_gui import JdrlError
from jdrl_gui.policies.inert_pickles import read_pickle
from tests.policies.agents import (
    Desk,
    Dial,
    Gauges,
    Screen,
    Studio,
    assert_plays_as,
    set_up,
    trained,
)


def normalised(algorithm, env=Gauges, name="agent", seed=0, callback=None, **settings):
    normaliser = VecNormalize(DummyVecEnv([env]), **settings)
    model = trained(algorithm, normaliser, seed, callback=callback)
    model.save(name)
    return model, normaliser


TRAININGS = [
    *((env, None) for env in (Gauges, Dial, Studio, Screen)),
    (Gauges, {}),
    (Gauges, {"clip_obs": 0.5, "epsilon": 0.1}),
    (Gauges, {"norm_obs": False}),
    (Desk, {"norm_obs_keys": ["gauges"]}),
    (Screen, {}),
]
ONLY_ON_POLICY = [(Dial, {"norm_obs": False}), (Studio, {"norm_obs_keys": ["gauges"]})]
"""The library's DQN fails to train on these."""


@pytest.mark.parametrize(
    ("algorithm", "env", "settings"),
    [*((DQN, *each) for each in TRAININGS), *((PPO, *each) for each in TRAININGS + ONLY_ON_POLICY)],
)
def test_an_episode_has_the_actions_of_predict(algorithm, env, settings):
    if settings is None:
        model, normaliser = trained(algorithm, env()), None
        model.save("agent")
    else:
        model, normaliser = normalised(algorithm, env, **settings)
        normaliser.save("vec_normalize.pkl")
    for given in ("agent.zip", model):
        assert_plays_as(model, env, given, normaliser)


@pytest.mark.parametrize("algorithm", [DQN, A2C])
def test_statistics_are_found_under_each_usual_name(algorithm):
    model, normaliser = normalised(algorithm)
    names = (
        "vecnormalize",
        "agent/vecnormalize",
        "Gauges-v0/vecnormalize",
        "agent_vecnormalize",
        "env",
    )
    for path in (Path(f"{name}.pkl") for name in names):
        path.parent.mkdir(exist_ok=True)
        normaliser.save(path)
        assert len(set(assert_plays_as(model, Gauges, "agent.zip", normaliser))) > 1
        path.unlink()


def test_each_of_a_callbacks_zips_gets_the_statistics_of_its_step():
    normalised(DQN, callback=CheckpointCallback(15, ".", save_vecnormalize=True))
    for step in (15, 30):
        model = DQN.load(f"rl_model_{step}_steps")
        saved = VecNormalize.load(f"rl_model_vecnormalize_{step}_steps.pkl", DummyVecEnv([Gauges]))
        saved.norm_reward = False
        saved.save(f"rl_model_vecnormalize_{step}_steps.pkl")
        setup = set_up(Gauges, f"rl_model_{step}_steps.zip")
        states = setup.simulator.start(2, np.random.default_rng(0))
        seen = saved.normalize_obs(np.array(setup.simulator.raw.observations(states)))
        values = model.q_net(model.policy.obs_to_tensor(seen)[0]).detach()
        assert_allclose(setup.problem.policy.critic(states).mean, values, atol=1e-6)


@pytest.mark.parametrize("algorithm", [DQN, PPO])
def test_another_models_statistics_are_never_used(algorithm):
    _, others = normalised(algorithm, name="other", seed=1)
    others.save("vecnormalize.pkl")
    plain = trained(algorithm, Gauges())
    plain.save("plain")
    assert_plays_as(plain, Gauges, "plain.zip")
    model, own = normalised(algorithm)
    with pytest.raises(JdrlError, match=r"Copy the file .* to agent\.vecnormalize\.pkl"):
        set_up(Gauges, "agent.zip")
    own.save("vec_normalize.pkl")
    assert_plays_as(model, Gauges, "agent.zip", own)


def test_two_files_that_may_both_be_its_own_are_refused_until_one_is_named():
    model, normaliser = normalised(PPO)
    for name in ("vecnormalize.pkl", "vec_normalize.pkl"):
        normaliser.reset()
        normaliser.save(name)
    with pytest.raises(JdrlError, match=r"whether vec_normalize\.pkl or vecnormalize\.pkl holds"):
        set_up(Gauges, "agent.zip")
    shutil.copy("vec_normalize.pkl", "agent.vecnormalize.pkl")
    assert_plays_as(model, Gauges, "agent.zip", normaliser)


def test_a_runs_best_model_gets_the_runs_final_statistics():
    _, normaliser = normalised(DQN, callback=CheckpointCallback(3, "."))
    Path("rl_model_3_steps.zip").rename("best_model.zip")
    normaliser.save("vecnormalize.pkl")
    assert_plays_as(DQN.load("best_model"), Gauges, "best_model.zip", normaliser)


@pytest.mark.parametrize("algorithm", [DQN, PPO])
@pytest.mark.parametrize("env", ["CartPole-v1", Gauges, Screen])
def test_a_model_that_has_lost_its_statistics_is_refused(algorithm, env):
    make = (lambda: gymnasium.make(env)) if isinstance(env, str) else env
    model, normaliser = normalised(algorithm, make)
    with pytest.raises(JdrlError, match=r"trained under VecNormalize.*agent\.vecnormalize\.pkl"):
        set_up(env, "agent.zip")
    with pytest.raises(JdrlError, match=r"loaded without it.*env=VecNormalize\.load"):
        set_up(env, algorithm.load("agent"))
    normaliser.save("statistics")
    loaded = algorithm.load("agent", env=VecNormalize.load("statistics", DummyVecEnv([make])))
    assert_plays_as(model, env, loaded, normaliser)


def test_values_are_left_out_where_they_predict_other_returns(jdrl):
    normalised(DQN, clip_reward=0.1)[1].save("vecnormalize.pkl")
    code, _, errors = jdrl("calibrate", "agent.zip", "--env", "tests.policies.agents:Gauges")
    assert (code, "VecNormalize clipped" in " ".join(errors.split())) == (2, True)
    normalised(PPO, norm_reward=False)[1].save("vecnormalize.pkl")
    assert set_up(Gauges, "agent.zip").problem.policy.critic
    likeliest = set_up(Gauges, "agent.zip", likeliest=True).problem.policy
    assert (likeliest.critic, "that it samples its actions" in likeliest.left_out) == (None, True)


def test_a_dqn_shows_that_only_its_rewards_were_scaled():
    model, _ = normalised(DQN, norm_obs=False)
    assert_plays_as(model, Gauges, "agent.zip")
    assert "VecNormalize" in set_up(Gauges, "agent.zip").problem.policy.left_out


def test_code_in_a_file_of_statistics_is_never_run():
    class Trap:
        def __reduce__(self):
            return Path("sprung").touch, ()

    model, normaliser = normalised(A2C)
    normaliser.extra = Trap()
    normaliser.save("vecnormalize.pkl")
    assert_plays_as(model, Gauges, "agent.zip", normaliser)
    assert not Path("sprung").exists()


@pytest.mark.parametrize("protocol", [3, 4, 5])
def test_arrays_come_out_of_a_pickle_as_they_went_in(protocol):
    cube = np.arange(24.0).reshape(2, 3, 4)
    arrays = [
        cube,
        cube.T,
        np.moveaxis(cube, 2, 0),
        cube[:, ::2],
        cube.astype(">i2"),
        np.float32(2),
    ]
    for found, array in zip(read_pickle(pickle.dumps(arrays, protocol))[1], arrays, strict=True):
        assert_array_equal(found, array)
