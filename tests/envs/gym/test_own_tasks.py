"""Gymnasium's other environments, and the user's own."""

import json
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jdrl_gui
from jdrl_gui.envs.classic.acrobot import Acrobot
from jdrl_gui.envs.gym import user_modules
from jdrl_gui.evaluation.rollouts import roll_out
from jdrl_gui.runs.preparing import prepare

OWN = "tests.own_tasks:"


def problem_of(name, **request):
    return prepare({"env": OWN + name, "agent": "c51", "policy": "uniform", **request}).problem


def first_state(problem):
    return problem.simulator.start(1, np.random.default_rng(0))[0]


@pytest.mark.parametrize("name", ["Stall", "SavedStall", "PrivateGenerator"])
def test_rollouts_give_the_moments_worked_out_by_hand(name):
    """A day pays (−1, 2, 2) or (−2, 1, 4). Later days are the same in both branches."""
    problem = problem_of(name, gamma=0.5)
    assert problem.simulator.actions == ("1", "2")
    law = roll_out(problem, first_state(problem), 600, np.random.default_rng(0))
    later = 4 * (0.5**2 + 0.5**4)
    assert_allclose(law.mean, [1.75, 1.75], atol=0.3)
    assert_allclose(law.covariance, np.array([[2, 3], [3, 6]]) + later, rtol=0.15)
    assert set(np.round(law.returns[:, 1] - law.returns[:, 0], 9)) == {-1, 2}


@pytest.mark.parametrize(
    ("env", "way"),
    [
        (OWN + "Stall", "seeded replay"),
        (OWN + "SavedStall", "saving and restoring"),
        ("Blackjack-v1", "seeded replay"),
        ("gusty-cartpole", "saving and restoring"),
    ],
)
def test_check_env_passes_sound_tasks(jdrl, env, way):
    code, output, _ = jdrl("check-env", env, "--steps", 200)
    assert code == 0
    assert f"branches faithfully, by {way}" in output


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("GlobalRandom", "the global `random`"),
        ("Forgetful", "missing from the saved state"),
        ("ForgetsItsReset", "in another instance"),
    ],
)
def test_a_faulty_task_is_refused_for_branching_and_c51_still_trains(jdrl, name, cause):
    train = "train", "--env", OWN + name, "--out", "run", "--steps", 100, "--agent"
    for command in (("check-env", OWN + name), (*train, "joint-gmm")):
        code, _, errors = jdrl(*command)
        assert code == 2
        assert cause in errors
        assert "At step " in errors
    assert not Path("run").exists()
    assert jdrl(*train, "c51")[0] == 0
    assert jdrl("export", "run", "--state", "@2", "--view", "frame", "--out", "seen.csv")[0] == 0
    assert "observation,2.0" in Path("seen.csv").read_text()
    assert cause in jdrl("inspect", "run", "--rollouts", 10)[2]


def test_a_task_that_truncates_is_never_stepped_past_its_end():
    checkpoint = jdrl_gui.train(OWN + "Truncates", "joint-gmm", steps=200)
    assert checkpoint.rollouts(count=10).cut_share == 1


def test_nested_observations_are_named_scaled_and_one_hot():
    task = problem_of("Nested").simulator
    state = task.start(1, np.random.default_rng(0))
    assert task.space.labels == ("day", "oven.0[0]", "oven.0[1]", "oven.1[0]")
    assert_array_equal(task.observe(state), [[-0.5, 1, 1, 1, 0, 0, 0]])
    assert_array_equal(
        task.observe(task.space.parse("2, 200, 100, 0")[None]), [[0, -1, 0, 0, 0, 0, 1]]
    )
    with pytest.raises(jdrl_gui.JdrlError, match="day must be a whole number from -1 to 2"):
        task.space.parse("3, 200, 100, 0")


@pytest.mark.parametrize(
    ("agent", "own"),
    [("joint-gmm", {}), ("joint-particles", {}), ("c51", {"v_min": -1, "v_max": 2, "atoms": 4})],
)
def test_the_pixel_path_learns_a_small_image_task(agent, own):
    settings = {"width": 32, "learning_rate": 1e-3, **own}
    checkpoint = jdrl_gui.train(OWN + "Spot", agent, steps=800, settings=settings)
    assert checkpoint.evaluate(100).mean() > 0.95


def test_a_renderer_shows_the_state_that_was_played():
    task = prepare({"env": "Blackjack-v1", "agent": "c51"}).simulator
    state = task.start(1, np.random.default_rng(0))[0]
    env = gymnasium.make("Blackjack-v1", render_mode="rgb_array")
    env.reset(seed=state[0].trajectory.seed)
    assert_array_equal(task.presentation.draw(state).items[0].pixels[..., :3], env.render())


def test_a_module_in_this_folder_is_imported_only_when_trusted(jdrl, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("market.py").write_text(
        "import gymnasium\ngymnasium.register('Market-v0', 'tests.own_tasks:Stall')\n"
    )
    run = "--agent", "joint-gmm", "--steps", 100, "--env-arg", "price=100", "--out", "run"
    assert jdrl("train", "--env", "market:Market-v0", *run)[0] == 0
    del sys.modules["market"], gymnasium.registry["Market-v0"]
    monkeypatch.setattr(user_modules, "_trusted", set())
    for command in (
        ("inspect", "run"),
        ("resume", "run", "--steps", 200),
        ("train", "--env", "bandit", "--agent", "jipe", "--policy", "run", "--out", "other"),
    ):
        code, _, errors = jdrl(*command)
        assert (code, "--trust" in errors, "market" in sys.modules) == (2, True, False)
    found = json.loads(jdrl("inspect", "run", "--trust", "--rollouts", 20, "--json")[1])
    assert min(found["rollouts"]["mean"]) > 100


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("nowhere:Task-v0", "There is no module 'nowhere'"),
        (OWN + "Stal", "Did you mean 'Stall'?"),
        (OWN + "Crashes", "failed in step(). KeyError: 'flour'"),
        (OWN + "Stall --env-arg colour=red", "unexpected keyword argument 'colour'"),
        ("ALE/Pongg-v5", "Did you mean 'ALE/Pong-v5'?"),
    ],
)
def test_mistakes_are_named(jdrl, arguments, message):
    code, _, errors = jdrl("check-env", *arguments.split())
    assert code == 2
    assert message in errors


def test_acrobot_moves_as_gymnasiums_does():
    env, task = gymnasium.make("Acrobot-v1").unwrapped, Acrobot()
    env.reset(seed=0)
    endings = 0
    for _ in range(300):
        before = np.array([env.state], dtype=float)
        action = 2 * int(before[0, 3] > 0)  # pumps the swing
        _, reward, ended, _, _ = env.step(action)
        outcome = task.step(before, np.array([action]), np.empty((1, 0)))
        assert_allclose(outcome.states[0], env.state, atol=1e-5)
        assert (outcome.rewards[0], outcome.terminated[0]) == (reward, ended)
        endings += ended
    assert endings


def test_a_run_of_the_users_module_reopens_from_any_folder(tmp_path):
    def jdrl(folder, *arguments):
        command = [sys.executable, "-m", "jdrl_gui", *map(str, arguments)]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True)

    home, run = tmp_path / "home", tmp_path / "run"
    home.mkdir()
    (home / "my_lake.py").write_text(
        "import gymnasium\nopen('imported', 'w').close()\n"
        "def make():\n    return gymnasium.make('FrozenLake-v1')\n"
    )
    assert jdrl(home, "train", "--env=my_lake:make", "--agent=jipe", "--out", run).returncode == 0
    refusal = jdrl(tmp_path, "inspect", run).stderr
    assert (f"'my_lake' from {home}" in refusal, (tmp_path / "imported").exists()) == (True, False)
    assert "mean" in jdrl(tmp_path, "inspect", run, "--trust").stdout
    (home / "my_lake.py").unlink()
    assert f"or {home}" in jdrl(tmp_path, "inspect", run, "--trust").stderr


def test_text_for_a_yes_or_no_argument_is_read_as_one_or_refused():
    for text, value in (("no", False), ("FALSE", False), ("on", True)):
        setup = prepare({"env": "Blackjack-v1", "agent": "c51", "env_args": {"natural": text}})
        assert setup.simulator.probe.env.unwrapped.natural is value
    with pytest.raises(jdrl_gui.JdrlError, match="natural = None: write true or false"):
        jdrl_gui.train("Blackjack-v1", "monte-carlo", env_args={"natural": "None"})
