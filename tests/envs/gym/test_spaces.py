"""Masks, unusual spaces, tables, and the ways in which an environment can be given or go wrong."""

import json
import re
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jdrl_gui
from jdrl_gui.agents.agent import Budget
from jdrl_gui.envs.gym import user_modules
from jdrl_gui.runs.preparing import prepare
from tests.cases import spaces
from tests.exported import rows_of
from tests.own_tasks import Stall

CASES = "tests.cases."
pytestmark = pytest.mark.usefixtures("few_evaluations")


def task_of(env, **request):
    return prepare({"env": env, "agent": "c51", **request}).simulator


@pytest.mark.parametrize("name", ["ByInfo", "ByMethod", "Strict"])
def test_a_masked_door_is_never_taken(name, jdrl):
    env = f"{CASES}masked_actions:{name}"
    assert jdrl("check-env", env, "--steps", 50)[0] == 0
    checkpoint = jdrl_gui.train(env, "joint-gmm", steps=1000, out="run")
    assert checkpoint.evaluate().tolist() == [2] * 10
    found = json.loads(jdrl("inspect", "run", "--rollouts", 5, "--json")[1])
    assert found["available"] == [True, True, False]
    for law in (found, found["rollouts"]):
        assert law["mean"] == [pytest.approx(1, abs=0.1), pytest.approx(2, abs=0.1), None]
        assert law["wins"][2] == [row[2] for row in law["ties"]] == [None] * 3
        assert law["covariance"][2] == [law["cvar"][2]] * 3 == [None] * 3


@pytest.mark.parametrize("agent", ["joint-gmm", "joint-particles", "c51"])
def test_a_target_never_looks_to_an_action_that_the_next_state_lacks(agent):
    """Room r's door r is locked, and the last room ends the episode."""
    own = {"v_min": -1, "v_max": 9} if agent == "c51" else {}
    setup = prepare(
        {
            "env": CASES + "spaces:Corridor",
            "agent": agent,
            "settings": own | {"n_step": 1, "backend": "torch"},
        }
    )
    learning, chosen = setup.new_agent(Budget(800)), []
    loss = learning.learner.loss
    learning.learner.loss = lambda batch: chosen.append(batch) or loss(batch)
    while learning.progress < 1:
        learning.advance()
    for batch in chosen:
        assert (batch.next_observations.argmax(-1) != batch.next_actions).all()
    assert len(chosen) > 40


def test_composite_actions_are_flattened_named_and_masked():
    plain, named = (
        jdrl_gui.train(f"{CASES}spaces:{x}", "monte-carlo") for x in ("Lunch", "NamedLunch")
    )
    assert plain.actions == ("1-1", "1-2", "1-3", "2-1", "2-2", "2-3")
    assert plain.law().mean.tolist() == [11, 12, 13, 21, 22, 23]
    assert named.actions[::4] == ("tea+soup", "milk+stew")
    assert_array_equal(named.law().mean, [11, 12, np.nan, 21, 22, np.nan])
    assert named.policy().tolist() == [0.25, 0.25, 0, 0.25, 0.25, 0]
    chosen = jdrl_gui.train(spaces.Lunch, "monte-carlo", policy=lambda _: np.array([2, 1]))
    assert chosen.evaluate(1) == 21


@pytest.mark.parametrize("name", ["Tight", "Loose", "Large", "Offset"])
def test_observations_of_any_size_are_learned_from(name):
    jdrl_gui.train(f"{CASES}observation_scale:{name}", "joint-gmm", steps=2500, out="run")
    assert jdrl_gui.load("run").evaluate(300).mean() > 0.93


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("outside_space:Corridor", r"observation is 3, which is outside Discrete\(3\)"),
        ("step_shapes:VectorReward", "reward must be one number"),
        ("step_shapes:FourParts", r"4 parts.*\(observation, reward, terminated, truncated, info\)"),
        ("spaces:TwoByTwo", "action mask is ambiguous"),
        ("spaces:nothing", "returned a NoneType"),
    ],
)
def test_a_broken_contract_is_named(jdrl, name, message):
    code, _, errors = jdrl("check-env", CASES + name)
    assert code == 2
    assert re.search(message, errors)


def test_an_exception_gives_the_users_file_and_line(jdrl):
    file, line = re.search(
        r" \((/.*), line (\d+)\)", jdrl("check-env", "tests.own_tasks:Crashes")[2]
    ).groups()
    assert Path(file).read_text().splitlines()[int(line) - 1].strip() == 'raise KeyError("flour")'


@pytest.mark.parametrize("prize", [np.int64(3), np.float32(3), np.array(3)])
def test_numpy_numbers_are_arguments(prize):
    env, own = CASES + "numpy_argument:Prize", {"prize": prize}
    checkpoint = jdrl_gui.train(env, "monte-carlo", env_args=own, seed=np.int64(1), out="run")
    assert checkpoint.law().mean.tolist() == [0, 3]


def test_a_frame_of_floats_keeps_its_colours():
    task = task_of(CASES + "float_frames:Flag")
    pixels = task.presentation.draw(task.start(1, np.random.default_rng(0))[0]).items[0].pixels
    assert_allclose(pixels[0, [0, -1], :3], [[230, 128, 26], [204, 204, 204]], atol=1)


def test_a_table_makes_a_finite_task():
    checkpoint = jdrl_gui.train(CASES + "spaces:Tabled", "jipe", policy="uniform", gamma=1)
    assert_allclose(checkpoint.law("5").mean, [2.5, 3])
    assert_array_equal(checkpoint.law("6").mean, [np.nan, 3])
    made = jdrl_gui.train(gymnasium.make("FrozenLake-v1"), "jipe", gamma=0.95)
    assert_allclose(made.law().covariance, jdrl_gui.train("FrozenLake-v1", "jipe").law().covariance)
    assert made._snapshot.simulator.time_limit == 100


@pytest.mark.parametrize(
    ("name", "insisted", "cause", "leaving"),
    [
        ("doubled", None, "TransformReward may change the dynamics", 6),
        ("doubled", True, "with reward", 6),
        ("Loaded", None, "differ from its probabilities", 3),
    ],
)
def test_a_table_that_may_be_false_is_not_used(name, insisted, cause, leaving):
    with pytest.warns(UserWarning, match=f"because its transition table P .*{cause}"):
        checkpoint = jdrl_gui.train(
            f"{CASES}spaces:{name}", "monte-carlo", env_args={"use_table": insisted}
        )
    assert checkpoint.rollouts(count=5).mean[1] == leaving


def test_starts_that_resets_belie_are_counted():
    assert task_of(CASES + "spaces:Misplaced").table.start_probability.tolist() == [1, 0, 0]


def test_few_observations_get_a_map_and_rollouts_from_any(jdrl):
    """With k days left, each day's mean profit is 1."""
    jdrl_gui.train("tests.own_tasks:Stall", "monte-carlo", gamma=1, out="run")
    assert jdrl("export", "run", "--view", "map", "--out", "map.csv")[0] == 0
    rows = rows_of(Path("map.csv"))
    assert [row["state"] for row in rows] == ["0", "1", "2"]
    assert_allclose([float(row["value"]) for row in rows], [3, 2, 1], atol=0.5)
    assert_allclose(jdrl_gui.load("run").rollouts(2, 900).mean, [1, 1], atol=0.3)


def test_discount_1_needs_episodes_that_end():
    for agent in ("joint-gmm", "c51"):
        assert np.isfinite(
            jdrl_gui.train("Blackjack-v1", agent, gamma=1, steps=200).law().mean
        ).all()
    with pytest.raises(jdrl_gui.JdrlError, match="none of 10 trial episodes ended"):
        jdrl_gui.train(spaces.Endless, "c51", gamma=1, env_args={"max_episode_steps": 9})


def test_a_factory_is_called_with_its_arguments_and_its_time_limit_is_counted_here():
    checkpoint = jdrl_gui.train(spaces.limited, "monte-carlo", env_args={"price": 0}, gamma=0.5)
    assert checkpoint.settings["env"] == CASES + "spaces:limited"
    assert checkpoint.evaluate(20).min() >= -4  # two days
    assert checkpoint.rollouts(count=50).returns[:, 1].min() == -3
    assert checkpoint.rollouts(count=50, horizon="unlimited").returns[:, 1].min() == -3.5  # three


def test_an_object_works_until_the_program_ends_and_what_is_saved_says_so(monkeypatch):
    checkpoint = jdrl_gui.train(Stall(price=0), "monte-carlo", policy=lambda day: 2, gamma=1)
    assert checkpoint.law().mean.tolist() == [-5, -6]
    with pytest.warns(UserWarning, match="environment Stall .* policy lambda"):
        checkpoint.save("mine.jdrl")
    assert jdrl_gui.load("mine.jdrl").evaluate(1) == -6
    monkeypatch.setattr(user_modules, "_objects", {})
    with pytest.raises(jdrl_gui.JdrlError, match=r"environment Stall .* a file cannot hold"):
        jdrl_gui.load("mine.jdrl")


def test_minigrid_runs_without_its_mission(jdrl):
    code, output, _ = jdrl("check-env", "minigrid:MiniGrid-Empty-5x5-v0", "--steps", 40)
    assert (code, "text in its observations is left out" in output) == (0, True)
    Path("rooms.py").write_text(
        "import gymnasium, minigrid\n"
        "def make():\n"
        "    return minigrid.wrappers.ImgObsWrapper(gymnasium.make('MiniGrid-Empty-5x5-v0'))\n"
    )
    for name in ("rooms:make", "MiniGrid-Empty-5x5-v0"):
        task = task_of(name)
        assert task.actions[:3] == ("left", "right", "forward")
        assert task.presentation.draw(task.start(1, np.random.default_rng(0))[0]).width == 160
