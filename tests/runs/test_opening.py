"""A policy needs no run: in the commands, and in Python."""

import json
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor

import jdrl_gui
from jdrl_gui import JdrlError
from tests.zoo_folders import library_returns, trained, vectorised

POLICY = f"{__name__}:by_turns", "--env", "windy-gridworld", "--gamma=0.8", "--horizon=6"


def by_turns(state):
    return state % 4


def test_each_command_gives_for_a_policy_what_it_gives_for_the_saved_run(jdrl):
    flags = "--env-arg=wind=0.6", "--seed=3"
    assert jdrl("train", "--agent=monte-carlo", "--out=run", "--policy", *POLICY, *flags)[0] == 0
    for command in ("inspect --state=@1 --rollouts=20", "evaluate"):
        direct = jdrl(*command.split(), *POLICY, *flags, "--json")
        seed = flags[1:] if command == "evaluate" else ()
        assert direct[:2] == (0, jdrl(*command.split(), "run", *seed, "--trust", "--json")[1])
    for source, out in ((POLICY + flags, "direct.csv"), (["run", "--trust"], "saved.csv")):
        assert jdrl("export", *source, "--view=compare", "--against=uniform", "--out", out)[0] == 0
    assert Path("direct.csv").read_text() == Path("saved.csv").read_text()
    assert not Path("data").exists()


def test_a_table_of_values_is_calibrated_and_a_checkpoint_plays_elsewhere(jdrl):
    exact = jdrl_gui.train("FrozenLake-v1", "jipe", out="run")
    np.save("q.npy", [exact.law(state).mean + 0.25 for state in range(16)])
    found = jdrl("calibrate", "q.npy", "--env=FrozenLake-v1", "--likeliest", "--json")[1]
    assert json.loads(found)["mean_error"] == pytest.approx(0.25, abs=1e-3)
    assert "give --env too" in jdrl("inspect", "run", "--gamma=0.5")[2]
    found = jdrl("inspect", "run", "--env=FrozenLake-v1", "--gamma=0.5", "--json")[1]
    assert 0 < max(json.loads(found)["mean"]) < 0.01


def test_a_trained_checkpoint_takes_a_number_of_processes(jdrl):
    usual = jdrl("evaluate", "example:cartpole", "--episodes", 2)
    assert jdrl("evaluate", "example:cartpole", "--episodes", 2, "--processes", 0) == usual
    assert "processes" in jdrl("evaluate", "example:cartpole", "--processes", -1)[2]


def test_with_no_environment_those_whose_spaces_match_are_listed(jdrl):
    pytest.importorskip("minigrid")  # whose environments have a space that cannot be flattened
    trained(gymnasium.make("MountainCarContinuous-v0")).save("car.zip")
    np.save("table.npy", np.zeros((32, 11, 2), int))
    torch.onnx.export(torch.nn.Linear(6, 3), (torch.zeros(1, 6),), "swing.onnx", dynamo=False)
    for file, env in [
        ("car.zip", "MountainCarContinuous-v0"),
        ("table.npy", "Blackjack-v1"),
        ("swing.onnx", "Acrobot-v1"),
    ]:
        code, _, errors = jdrl("evaluate", file)
        assert code == 2
        assert f"action spaces: {env}." in errors
    assert jdrl("evaluate", "uniform")[2].endswith("Give that as --env.\n")
    Path("car.zip").write_bytes(Path("car.zip").read_bytes()[:900])
    assert "Cannot read car.zip" in jdrl("evaluate", "car.zip")[2]


@pytest.mark.parametrize(
    ("env", "package", "extra"),
    [("Hopper-v4", "mujoco", "mujoco"), ("LunarLander-v3", "Box2D", "box2d")],
)
def test_a_missing_package_is_named_with_its_command(monkeypatch, env, package, extra):
    for name in [each for each in sys.modules if each.startswith(f"gymnasium.envs.{extra}")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(JdrlError, match=rf'pip install "\.\[{extra}\]"'):
        jdrl_gui.load("uniform", env)


def test_a_live_model_and_a_function_are_loaded_and_evaluate_policy_takes_them():
    def make():
        return Monitor(gymnasium.make("Pendulum-v1", max_episode_steps=9))

    model, env = trained(vectorised(make)), vectorised(make)
    for source in (model, lambda seen: model.predict(seen, deterministic=True)[0]):
        env.seed(5)
        mean, _ = evaluate_policy(jdrl_gui.load(source, "Pendulum-v1"), env, 1)
        assert mean == pytest.approx(library_returns(model, [5])[0], rel=1e-5)


@pytest.mark.parametrize("env", ["CartPole-v1", "Acrobot-v1", "Blackjack-v1", "Taxi-v4"])
def test_jdrls_own_agent_predicts_from_raw_observations_what_it_plays(env):
    checkpoint = jdrl_gui.train(env, "c51", steps=1)
    snapshot = checkpoint._snapshot
    states, actions = snapshot.episode.states[:-1], snapshot.episode.actions
    seen = snapshot.simulator.raw.observations(states)
    assert [checkpoint.predict(each) for each in seen] == [(each, None) for each in actions]
    if env != "Blackjack-v1":
        assert checkpoint.predict(np.array(seen))[0].tolist() == actions.tolist()
    masks = np.arange(len(checkpoint.actions)) != actions[0]
    second = np.where(masks, checkpoint.law().mean, -np.inf).argmax()
    assert checkpoint.predict(seen[0], action_masks=masks)[0] == second


def test_a_trained_example_balances_the_pole_for_evaluate_policy(cartpole):
    env = vectorised(lambda: Monitor(gymnasium.make("CartPole-v1")))
    env.seed(0)
    assert evaluate_policy(cartpole, env, 1)[0] > 400


def test_predict_samples_counts_steps_and_refuses_what_it_cannot_know():
    uniform = jdrl_gui.load("uniform", "FrozenLake-v1")
    drawn = uniform.predict(np.zeros(4000, int), deterministic=False)[0]
    assert_allclose(np.bincount(drawn) / 4000, 0.25, atol=0.03)
    with pytest.raises(JdrlError, match="from 0 to 15"):
        uniform.predict(-1)
    assert jdrl_gui.load("uniform", "Pendulum-v1").predict(np.zeros((5, 3)), False)[0].std() > 0.1

    hurried = jdrl_gui.load("optimal", "FrozenLake-v1", horizon=8)
    actions, state = [], None
    for _ in range(8):
        action, state = hurried.predict(np.arange(16), state=state)
        actions.append(action)
    assert np.array_equal(actions, hurried._snapshot.problem.memory.schedule.actions[:0:-1])
    assert np.ptp(actions, axis=0).any()
    with pytest.raises(JdrlError, match="return so far"):
        jdrl_gui.load("cvar:0.5", "FrozenLake-v1", horizon=8).predict(0)
