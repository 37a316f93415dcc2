"""Atari games against make_atari_env, VecFrameStack and model.predict."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from stable_baselines3 import DQN
from stable_baselines3.common.atari_wrappers import NoopResetEnv
from stable_baselines3.common.env_util import make_atari_env, unwrap_wrapper
from stable_baselines3.common.vec_env import VecFrameStack

import jdrl_gui
from jdrl_gui.envs.stateful.branching import BranchingCheck
from jdrl_gui.envs.stateful_env import as_states
from tests.policies.agents import set_up, shaken

SEED = 11


def their_game(name, stack=4, **arguments):
    import ale_py  # noqa: F401  # it registers the ids

    games = make_atari_env(name, seed=0, env_kwargs=arguments)
    unwrap_wrapper(games.envs[0], NoopResetEnv).override_num_noops = 1 + SEED
    games = VecFrameStack(games, stack)
    small = {"net_arch": [], "features_extractor_kwargs": {"features_dim": 16}}
    model = shaken(DQN("CnnPolicy", games, buffer_size=1, seed=0, policy_kwargs=small))
    model.save("agent")
    return games, model


@pytest.mark.parametrize(
    ("theirs", "own", "stack", "settings", "steps"),
    [
        ("BreakoutNoFrameskip-v4", "BreakoutNoFrameskip-v4", 4, {}, None),
        ("PongNoFrameskip-v4", "ALE/Pong-v5", 4, {}, 70),
        ("FreewayNoFrameskip-v4", "ALE/Freeway-v5", 1, {}, 10),  # it has no FIRE
        ("ALE/Pong-v5", "ALE/Pong-v5", 4, {"frameskip": 4, "repeat_action_probability": 0}, 20),
    ],
)
def test_each_frame_and_action_is_the_librarys(theirs, own, stack, settings, steps):
    """Breakout is played to its end, through each lost life."""
    games, model = their_game(theirs, stack, **settings)
    setup, rng = set_up(own, "agent.zip", env_args=settings), np.random.default_rng(0)
    task, policy = setup.simulator, setup.problem.policy
    seen, states, score = games.reset(), as_states([task.first(SEED)]), 0
    for _ in range(steps or 1000):
        assert_array_equal(task.raw.observations(states)[0], np.moveaxis(seen[0], 2, 0))
        action = model.predict(seen, deterministic=True)[0]
        assert policy.act(states, np.zeros(1)) == action
        seen, _, _, [info] = games.step(action)
        states, [reward], [ended] = task.step(states, action, rng.random((1, task.draw_count)))
        score += reward
        assert ended == ("episode" in info)
        if ended:
            assert score == info["episode"]["r"]
            break
    assert ended == (steps is None)
    assert ("one life" in policy.left_out) == (policy.critic is None) == ("Breakout" in own)


def test_a_run_keeps_its_preprocessing_and_branches_exactly():
    their_game("BreakoutNoFrameskip-v4")
    settings = {"max_episode_steps": 30, "repeat_action_probability": 0.25}
    made = jdrl_gui.train(
        "ALE/Breakout-v5", "monte-carlo", policy="agent.zip", env_args=settings, out="run"
    )
    first, opened = made._snapshot, jdrl_gui.load("run")._snapshot
    task = opened.simulator
    assert_array_equal(*(task.observe(each.episode.states) for each in (first, opened)))
    assert not task.observe(opened.episode.states)[0, :3].any()
    assert not BranchingCheck(task, 40).verdict().fault
    with pytest.raises(jdrl_gui.JdrlError, match="states or actions differ"):
        set_up("ALE/Breakout-v5", "run")
