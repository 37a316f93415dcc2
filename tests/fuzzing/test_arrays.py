"""MDPs as .npz and policies as .npy, against numpy's own reading and a dense solve."""

import io

import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_allclose

import jdrl_gui
from jdrl_gui.base.archives import read_npy
from jdrl_gui.envs.tabular.csv_files import MdpOptions
from jdrl_gui.envs.tabular.npz_files import read_mdp
from jdrl_gui.runs.inputs import Inputs
from jdrl_gui.runs.policies import imported_policy
from jdrl_gui.runs.preparing import prepare
from tests.fuzzing.mutations import (
    damaged,
    deformed,
    fuzz,
    members_of,
    npz,
    repacked,
    retyped,
    saved,
    zipped,
)

MDP = {
    "P": np.array([[[2, 2, 0], [0, 1, 3], [4, 0, 0]], [[0, 0, 4], [1, 1, 2], [0, 2, 2]]]) / 4,
    "R": np.array([[1.0, -2], [0, 3], [5, 4]]),
    "states": np.array(["dry", "humide", "gelé"]),
    "actions": np.array(["wait", "cut"]),
    "start": np.array([0, 0.25, 0.75]),
}
CHOICES = np.arange(16) * 7 % 4
CHANCES = (np.eye(4)[CHOICES] * 4 + 1) / 8


def assert_read_as(content, meant):
    """`meant` is called only if the content is accepted."""
    task = read_mdp("m.npz", content, MdpOptions())
    arrays, table = meant(), task.table
    assert arrays.keys() <= MDP.keys(), f"{[*arrays]} were not all used"
    chances, paid = arrays["P"].astype(float), arrays["R"].astype(float)
    actions, states, _ = chances.shape
    dense = np.einsum("sak,sakt->ast", table.probability, np.eye(states)[table.next_state])
    has = chances.any(-1)
    assert_allclose(dense[has], chances[has], atol=1e-5)
    assert_allclose((table.probability * table.reward).sum(-1)[has.T], paid[has.T])
    assert_allclose(table.start_probability, arrays.get("start", np.eye(states)[0]).astype(float))
    for key, own, count in ("states", task.space.names, states), ("actions", task.actions, actions):
        assert list(own) == arrays.get(key, np.arange(count)).astype(str).ravel().tolist()


def test_an_mdp_is_the_same_however_it_was_saved():
    def case(rng):
        content = npz({key: retyped(rng, each) for key, each in MDP.items()})
        assert_read_as(repacked(rng, content), lambda: MDP)

    fuzz(40, case, may_refuse=False)


def test_a_damaged_mdp_is_never_another():
    sound = npz(MDP)

    def case(rng):
        content = repacked(rng, sound) if rng.random() < 0.2 else sound
        assert_read_as(damaged(rng, content), lambda: MDP)

    fuzz(300, case)


def test_odd_arrays_in_an_mdp():
    def case(rng):
        arrays, key = dict(MDP), rng.choice(list(MDP))
        array = arrays.pop(key)
        renamed = {rng.choice([key.swapcase(), key + "s", "arr_0"]): array}
        extra = {key: array, rng.choice(["terminal", "done", "gamma"]): np.array([0, 0, 1])}
        arrays |= rng.choice([{}, renamed, extra, *[{key: deformed(rng, array)}] * 7])
        assert_read_as(npz(arrays), lambda: arrays)

    fuzz(300, case)


def test_odd_headers_in_an_mdp():
    def case(rng):
        members = members_of(npz(MDP))
        name = rng.choice(list(members))
        members[name] = damaged(rng, members[name][:128]) + members[name][128:]
        assert_read_as(content := zipped(members), lambda: dict(np.load(io.BytesIO(content))))

    fuzz(300, case)


@pytest.fixture(scope="module")
def lake():
    return prepare({"env": "FrozenLake-v1", "agent": "monte-carlo"}).simulator.plain


def assert_plays(task, content, likeliest, meant):
    policy = imported_policy("p.npy", likeliest, task, Inputs({"p.npy": content}))
    live = task.table.live_states
    found, table = policy.probabilities(live), meant()
    assert table.shape in ((16,), (16, 4))
    if (table := table[live].astype(float)).ndim == 1:
        assert_allclose(found, table[:, None] == np.arange(4))
    elif likeliest:
        assert_allclose(table[np.arange(len(live)), found.argmax(1)], table.max(1))
    else:
        assert_allclose(found, table, atol=1e-3)


def test_a_table_is_the_same_however_it_was_saved(lake):
    def case(rng):
        table = rng.choice([CHOICES, CHANCES])
        assert_plays(lake, saved(retyped(rng, table)), rng.random() < 0.5, lambda: table)

    fuzz(30, case, may_refuse=False)


def test_odd_and_damaged_tables(lake):
    def case(rng):
        table = rng.choice([CHOICES, CHANCES])
        content = rng.choice([saved(deformed(rng, table)), damaged(rng, saved(table))])

        def meant():
            array = np.load(file := io.BytesIO(content))
            assert not file.read(), "the file holds more than was read"
            return array

        assert_plays(lake, content, rng.random() < 0.5, meant)

    fuzz(600, case)


@pytest.mark.filterwarnings("error")
def test_an_escape_in_a_header_never_reaches_pythons_parser():
    with pytest.raises(jdrl_gui.JdrlError, match="its header is damaged"):
        read_npy("p.npy", saved(CHOICES).replace(b"descr", b"de\\kr"))


class Levers(gymnasium.Env):
    observation_space = gymnasium.spaces.Discrete(2)
    action_space = gymnasium.spaces.MultiDiscrete([2, 3])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 1, 0.0, True, False, {}


@pytest.mark.parametrize("number", [1.5, 6, -1])
def test_a_composite_action_is_given_by_a_whole_number(number):
    np.save("p.npy", [4, 0])
    assert jdrl_gui.train(Levers, "monte-carlo", policy="p.npy").policy().argmax() == 4
    np.save("p.npy", [number, 0])
    with pytest.raises(jdrl_gui.JdrlError, match=f"p.npy.*{number}"):
        jdrl_gui.train(Levers, "monte-carlo", policy="p.npy")
