"""The setting `wrappers`, held to a plain loop over the bare environment."""

import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_allclose

import jdrl_gui
from jdrl_gui.envs.gym.lookup import find_maker
from jdrl_gui.envs.gym.wrappers import read_wrappers

ACTIONS = np.float32([[0.5], [-1], [2], [0.25]])


def played(env, actions):
    seen, rewards = [env.reset(seed=0)[0]], []
    for action in actions:
        observation, reward, *_ = env.step(action)
        seen.append(observation)
        rewards.append(reward)
        assert env.observation_space.contains(observation)
    return np.array(seen), np.array(rewards)


def pendulum(wrappers):
    return find_maker("Pendulum-v1", ()).under(read_wrappers(wrappers), None)({})[0]


def test_a_history_holds_the_latest_observations_and_then_the_latest_actions():
    bare = played(gymnasium.make("Pendulum-v1"), ACTIONS)[0]
    seen, acted = np.vstack([np.zeros((1, 3)), bare]), np.append([0, 0], ACTIONS)
    expected = [[*seen[n], *seen[n + 1], *acted[n : n + 2]] for n in range(len(bare))]
    env = pendulum({"rl_zoo3.wrappers.HistoryWrapper": {"horizon": 2}})
    for _ in range(2):
        assert_allclose(played(env, ACTIONS)[0], expected)


def test_velocities_are_masked_and_frames_skipped():
    seen, rewards = played(gymnasium.make("Pendulum-v1"), ACTIONS.repeat(3, 0))
    found = played(pendulum('["MaskVelocityWrapper", {"FrameSkip": {"skip": 3}}]'), ACTIONS)
    assert_allclose(found[0], seen[::3] * [1, 1, 0])
    assert_allclose(found[1], rewards.reshape(-1, 3).sum(1))


def test_the_time_limit_counts_the_steps_under_a_frame_skip():
    settings = {"wrappers": "Monitor, FrameSkip", "max_episode_steps": 20}
    assert jdrl_gui.load("uniform", "MountainCar-v0", env_args=settings).evaluate(2).tolist() == [
        -20,
        -20,
    ]


@pytest.mark.parametrize(
    ("wrappers", "refusal"),
    [
        ("TimeFeature", "Did you mean 'TimeFeatureWrapper'"),
        ("[{HistoryWrapper: {horizon: 2}}]", "double quotes"),
        ("[3]", "Bad wrapper 3"),
        ("HistoryWrapper", "needs actions that are vectors"),
        ('{"FrameSkip": {"skips": 2}}', "bad argument. skips"),
        ("tests.own_tasks:Missing", "Unknown wrapper 'Missing'"),
    ],
)
def test_a_bad_wrapper_is_named(wrappers, refusal):
    with pytest.raises(jdrl_gui.JdrlError, match=refusal):
        jdrl_gui.load("uniform", "CartPole-v1", env_args={"wrappers": wrappers})
