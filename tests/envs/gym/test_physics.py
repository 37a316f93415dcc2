"""MuJoCo and Box2D environments branch exactly, as a plain Gymnasium loop shows."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jdrl_gui
from jdrl_gui.envs.gym import mujoco_data
from jdrl_gui.envs.gym.lookup import find_maker
from jdrl_gui.envs.gym.options import GymnasiumOptions
from jdrl_gui.envs.gym.simulator import GymnasiumSimulator
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import Canvas
from jdrl_gui.plots.views.states import frame
from tests.cases import robots

pytestmark = pytest.mark.filterwarnings("ignore:.*is out of date")

ROBOTS, STEPS, DRAW = "tests.cases.robots:", 30, np.array([0.5])


@pytest.fixture(autouse=True)
def shorter_trials(monkeypatch):
    monkeypatch.setattr("jdrl_gui.envs.stateful.branching.SHORT_STEPS", 25)
    monkeypatch.setattr("jdrl_gui.envs.gym.resets._SHORT_EPISODES", 10)
    monkeypatch.setattr("jdrl_gui.envs.gym.resets._STEPS", 40)
    monkeypatch.setattr("jdrl_gui.envs.stateful.hidden_randomness._UNLESS_COUNTED", 10)


def simulator_of(name):
    return GymnasiumSimulator(find_maker(name, []), GymnasiumOptions())


def new(name):
    return getattr(robots, name.removeprefix(ROBOTS))() if ":" in name else gymnasium.make(name)


def plain_loop(env, seed, forced=None):
    """Each step's observation, action and reward. `forced` gives the action at some steps."""
    policy, (seen, _) = robots.wiggle(env.action_space.shape[0]), env.reset(seed=seed)
    steps = []
    for step in range(STEPS):
        action = np.float32((forced or {}).get(step, policy(seen)))
        seen, paid, ended, *_ = env.step(action)
        steps.append((np.array(seen), action, paid))
        if ended:
            break
    return steps


def evaluated(name, env=None):
    policy = robots.wiggle(new(name).action_space.shape[0])
    limit = {"max_episode_steps": STEPS}
    return jdrl_gui.train(env or name, "monte-carlo", policy=policy, gamma=1, env_args=limit)


def assert_rollouts_are_plain(checkpoint, make, step, rounding=0):
    seed = checkpoint._snapshot.episode.states[0, 0].trajectory.seed
    firsts = checkpoint.action_vectors(f"@{step}")
    plain = [plain_loop(make(), seed, {step: each})[step:] for each in firsts]
    returns = [sum(paid for *_, paid in reversed(each)) for each in plain]
    assert len(set(returns)) == len(firsts)
    assert_allclose(checkpoint.rollouts(f"@{step}", 3).returns, [returns] * 3, rounding)


@pytest.mark.parametrize(
    "name",
    [
        "Hopper-v4",
        "Hopper-v5",
        "Ant-v4",
        "Ant-v5",
        "Humanoid-v4",
        "Humanoid-v5",
        ROBOTS + "wrapped",
    ],
)
def test_a_restored_branch_repeats_the_unbranched_episode_exactly(name):
    checkpoint, unbranched = evaluated(name), plain_loop(new(name), 7)
    env, other = (checkpoint._snapshot.simulator.stateful_env() for _ in range(2))
    assert env.restores
    env.reset(7)
    other.reset(8)
    for step, (seen, action, paid) in enumerate(unbranched):
        saved = env.save()
        for _ in range(2):
            env.step(-action, DRAW)
        env.restore(saved)
        other.restore(pickle.loads(pickle.dumps(saved)) if step % 5 == 0 else saved)
        for each in (env, other):
            assert each.step(action, DRAW).reward == paid
            assert_array_equal(each.observation, seen)
    assert step > 10
    # In a user's own code the unseen place on the floor may matter, so it is drawn again.
    assert_rollouts_are_plain(checkpoint, lambda: new(name), 6, 1e-9 if ":" in name else 0)


@pytest.mark.parametrize(("name", "restores"), [("InAClosure", False), ("UnpicklableLater", True)])
def test_what_no_snapshot_holds_is_replayed(name, restores):
    checkpoint = evaluated(ROBOTS + name)
    assert checkpoint._snapshot.simulator.stateful_env().restores == restores
    assert_rollouts_are_plain(checkpoint, lambda: new(ROBOTS + name), 12)


def test_an_instance_keeps_the_changes_that_were_made_to_its_model():
    checkpoint = evaluated("Hopper-v5", robots.heavy_hopper())
    assert_rollouts_are_plain(checkpoint, robots.heavy_hopper, 3)


def test_old_snapshots_are_packed_and_still_restore(monkeypatch):
    monkeypatch.setattr(mujoco_data, "_MOST_OPEN", 3)
    env, unbranched = simulator_of("Ant-v5").stateful_env(), plain_loop(new("Ant-v5"), 7)[:10]
    env.reset(7)
    saved = [(env.save(), env.step(action, DRAW))[0] for _, action, _ in unbranched]
    assert sum(not isinstance(x.data._content, mujoco_data.Packed) for x in saved) == 3
    assert len(pickle.dumps(saved[0])) < 60_000  # an MjData's own pickle has 700,000 bytes
    for snapshot, (_, action, paid) in zip(saved, unbranched, strict=True):
        env.restore(snapshot)
        assert env.step(action, DRAW).reward == paid


def test_snapshots_go_to_worker_processes_and_back():
    simulator, unbranched = simulator_of("Ant-v5"), plain_loop(new("Ant-v5"), 7)[:5]
    simulator.processes, states = 2, np.array([[simulator.first(7)]] * 3)
    for _, action, paid in unbranched:
        states, rewards, _ = simulator.step(states, np.outer([0, -1, 1], action), np.zeros((3, 1)))
        assert rewards[2] == paid
        states = states[[2, 2, 2]]
    simulator.instances._pool.close()


@pytest.mark.parametrize(
    "name", ["Pendulum-v1", "MountainCarContinuous-v0", "Hopper-v4", "Swimmer-v5", "Reacher-v5"]
)
def test_nothing_is_random_after_the_reset(name):
    checkpoint = evaluated(name)
    for step in (0, 1):
        assert not checkpoint.rollouts(f"@{step}", 2).is_hindsight
        assert_rollouts_are_plain(checkpoint, lambda: new(name), step)


def test_running_means_of_the_observations_are_no_hindsight():
    assert_rollouts_are_plain(evaluated(ROBOTS + "normalised"), robots.normalised, 3)


def test_an_unseen_start_that_does_matter_is_drawn_again():
    found = evaluated("Hopper-v5", ROBOTS + "FinishLine").rollouts("@0", 60)
    assert found.std[0] == pytest.approx(1, abs=0.3)


def test_a_used_bipedal_walker_replays_as_a_new_one_does():
    simulator = simulator_of("BipedalWalker-v3")
    env, used, differed = simulator.stateful_env(), new("BipedalWalker-v3"), False
    assert not simulator.starts.carries
    simulator.branching.require()
    for seed in range(10):
        steps = plain_loop(new("BipedalWalker-v3"), seed)
        differed |= plain_loop(used, seed)[-1][2] != steps[-1][2]
        env.reset(seed)
        assert [env.step(action, DRAW).reward for _, action, _ in steps] == [x[2] for x in steps]
    assert differed


def test_mujoco_prints_nothing_and_leaves_no_log():
    Path("own.py").write_text(
        "import gymnasium\nmake = lambda: gymnasium.make('HalfCheetah-v4', max_episode_steps=2)"
    )
    command = ["evaluate", "rules:still", "--env", "own:make", "--episodes", "2", "--json"]
    Path("rules.py").write_text("still = lambda seen: [0.0] * 6")
    done = subprocess.run([sys.executable, "-m", "jdrl_gui", *command], capture_output=True)
    assert json.loads(done.stdout)["lengths"] == [2, 2]
    assert b"warn" not in done.stderr.lower()
    assert not Path("MUJOCO_LOG.TXT").exists()


def walked(simulator, steps):
    states = [simulator.first(7)]
    for _, action, _ in plain_loop(new(simulator.name), 7)[:steps]:
        states.append(simulator.after(states[-1], action.astype(float), DRAW))
    return np.array(states)[:, None]


def test_a_mujoco_frame_depends_on_the_state_alone(monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.setenv("MUJOCO_GL", "no-such-backend")
    simulator = simulator_of("Hopper-v5")
    states, draw = walked(simulator, 20), simulator.presentation.picture
    # Each step back takes another instance, which has an OpenGL context and a camera of its own.
    first = {step: draw(states[step], None).items[0].pixels for step in (10, 5, 0)}
    again = {step: draw(states[step], None).items[0].pixels for step in (20, 10, 5, 0)}
    for step, pixels in first.items():
        assert_array_equal(again[step], pixels)
        assert (pixels != again[20]).any(-1).mean() > 0.01
    red, green, blue, _ = np.moveaxis(first[0].astype(int), -1, 0)
    rows, columns = np.nonzero((red > green + 30) & (green > blue))  # the robot is brown
    assert np.ptp(rows) > 200
    assert_allclose(columns.mean(), 240, atol=40)


def test_without_opengl_the_observation_is_shown(monkeypatch):
    monkeypatch.setattr("jdrl_gui.envs.gym.mujoco_setup._BACKENDS", ["glfw"])
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "MUJOCO_GL"):
        monkeypatch.delenv(name, raising=False)
    checkpoint = evaluated("Hopper-v5")
    with pytest.warns(UserWarning, match="observations are shown.*install libegl1"):
        [plot] = frame.VIEW.plots(Focus.of(checkpoint._snapshot), Canvas(300, 300))
    assert plot.title == "Observation"
