"""What every simulator promises, run over each registered one and each kind of outside one."""

from functools import cache

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from numpy.testing import assert_allclose, assert_array_equal

import jdrl_gui
from jdrl_gui.base.scene import Scene
from jdrl_gui.envs.registry import ENVS
from jdrl_gui.runs.inputs import Inputs
from jdrl_gui.runs.setup import env_kind
from tests.oracles import DATA

OWN = [f"tests.own_tasks:{name}" for name in ("SavedStall", "Nested", "Spot")]
NAMES = [*ENVS, "harvest", str(DATA / "ferry.csv"), "Blackjack-v1", *OWN]

pytestmark = pytest.mark.usefixtures("extended")


@cache
def played(name):
    """The simulator, and some live states that are a few steps into their episodes."""
    kind, rng = env_kind(name, Inputs()), np.random.default_rng(0)
    task = kind.build(kind.options.checked({}))
    states = task.start(6, rng)
    for _ in range(2):
        actions, draws = random_step(task, 6, rng)
        after, _, ended = task.step(states, actions, draws)
        states[~ended] = after[~ended]
    return task, states


def random_step(task, count, rng):
    return rng.integers(len(task.actions), size=count), rng.random((count, task.draw_count))


every_task = pytest.mark.parametrize("name", NAMES, ids=lambda name: name.split("/")[-1])


@every_task
def test_a_step_depends_on_its_own_row_alone_and_changes_no_argument(name):
    task, states = played(name)
    given = states, *random_step(task, len(states), np.random.default_rng(1))
    copies = [each.copy() for each in given]
    together = task.step(*given)
    assert all(map(np.array_equal, given, copies))
    assert together.terminated[task.is_terminal(together.states)].all()
    for row in range(len(states)):
        alone = task.step(*(each[[row]] for each in given))
        assert_allclose(
            task.observe(alone.states)[0], task.observe(together.states)[row], rtol=1e-6
        )
        assert alone.rewards[0] == pytest.approx(together.rewards[row], rel=1e-13)
        assert alone.terminated[0] == together.terminated[row]


@every_task
def test_states_are_encoded_labelled_typed_and_stored(name):
    task, states = played(name)
    space, seen = task.space, task.observe(states)
    assert space.holds(states)
    assert seen.shape[1:] == (() if space.names else space.shape)
    assert seen.dtype == (np.int64 if space.names else np.uint8 if space.has_images else np.float32)
    assert len(space.distinct(np.concatenate([states[:1], states[:1]]))) == 1
    for state in states:
        assert space.label(state)
        assert space.has_images or len(space.labels) == len(space.coordinates(state))
        if space.survives_typing(state):
            assert_array_equal(space.parse(space.format(state)), state)
    stored = task.codec.serialize(states)
    assert all(each.dtype != object for each in stored.values())
    assert_array_equal(task.observe(task.codec.deserialize(stored)), seen)


@every_task
def test_a_table_lists_the_states_and_is_what_a_step_plays(name):
    task, states = played(name)
    assert (task.table is not None) == bool(task.space.names)
    if table := task.table:
        assert_array_equal(task.is_terminal(table.states), table.terminal_states)
        count, state, action = 4000, int(states[0]), len(task.actions) - 1
        draws = np.random.default_rng(2).random((count, task.draw_count))
        after, rewards, _ = task.step(np.full(count, state), np.full(count, action), draws)
        chances = table.probability[state, action]
        expected = np.bincount(table.next_state[state, action], chances, table.size)
        assert_allclose(np.bincount(after, minlength=table.size) / count, expected, atol=0.03)
        error = 4 * rewards.std() / count**0.5 + 1e-9
        assert rewards.mean() == pytest.approx(chances @ table.reward[state, action], abs=error)


@every_task
def test_the_presentation_fits_the_task(name):
    task, states = played(name)
    shown = task.presentation
    assert shown.frame_rate > 0
    assert isinstance(shown.draw(states[0], 0), Scene) == (shown.picture is not None)
    if grid := shown.grid:
        assert (grid.rows * grid.columns, len(grid.moves)) == (task.space.size, len(task.actions))
    if shown.slider:
        assert 0 <= ENVS[name].options.fields()[shown.slider].default <= 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", [*ENVS, "harvest"])
def test_gymnasiums_checker_passes_every_registered_task(name):
    check_env(jdrl_gui.make_env(name).unwrapped)


def test_gymnasium_ids():
    names = "bandit", "windy-gridworld", "gusty-cartpole", "CartPole-v1"
    ids = "Bandit-v0", "WindyGridworld-v0", "GustyCartPole-v0", "CartPole-v1"
    assert [jdrl_gui.make_env(name).spec.id for name in names] == [f"jdrl/{each}" for each in ids]


@pytest.mark.parametrize("name", ["CartPole-v1", "MountainCar-v0", "Acrobot-v1", "Taxi-v4"])
def test_a_raw_observation_is_what_gymnasiums_own_task_shows(name):
    task, theirs = played(name)[0], gymnasium.make(name).unwrapped
    theirs.reset(seed=0)
    for _ in range(5):
        expected = theirs.step(0)[0]
    [seen] = task.raw.observations(np.array([theirs.s if task.table else theirs.state]))
    assert theirs.observation_space.contains(seen)
    assert_allclose(seen, expected, rtol=1e-6)


@pytest.mark.parametrize("name", ["Blackjack-v1", *OWN])
def test_a_raw_observation_is_the_environments_own_at_any_state(name):
    """Whether an instance still stands there, or must be restored, or must replay."""
    task = played(name)[0]
    first = task.start(1, np.random.default_rng(3))
    reference = task.stateful_env()
    expected = reference.env.reset(seed=first[0, 0].trajectory.seed)[0]
    np.testing.assert_equal(task.raw.observations(first), [expected])
    after = task.step(first, np.array([0]), np.array([[0.5]])).states
    following = reference.env.step(reference.env.action_space.start)[0]
    np.testing.assert_equal(task.raw.observations(first), [expected])
    np.testing.assert_equal(task.raw.observations(after), [following])
