"""A file that jdrl does not read is named for what it is, and the step that is given works."""

import csv
import io
import json
import pickle
import re
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import scipy.io
import torch
from numpy.testing import assert_allclose

import jdrl_gui
from jdrl_gui import JdrlError
from tests.envs.tabular.sheets import COMMUTE, meaning

NETWORKS = """
import torch

class Network(torch.nn.Sequential):
    def __init__(self, inputs=4, outputs=2):
        super().__init__(torch.nn.Linear(inputs, 16), torch.nn.Tanh(), torch.nn.Linear(16, outputs))

class QNetwork(Network):
    def __init__(self, envs):
        super().__init__(envs.single_observation_space.shape[0], envs.single_action_space.n)
"""


@pytest.fixture(autouse=True)
def own_modules(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    yield
    for name in ("my_policy", "my_training", "dqn"):
        sys.modules.pop(name, None)


def refusal(env, **options):
    with pytest.raises(JdrlError) as raised:
        jdrl_gui.train(env, "monte-carlo", **options)
    return str(raised.value)


def code_in(message):
    return "\n".join(each for each in message.split("\n\n")[1:] if not each.endswith(".")) + "\n"


@pytest.mark.parametrize("name", ["dqn.cleanrl_model", "agent.pt", "agent.pth"])
def test_a_state_dict_is_played_by_the_module_in_the_refusal(name):
    for module in ("dqn", "my_training"):
        Path(f"{module}.py").write_text(NETWORKS)
    exec(NETWORKS, classes := {})
    torch.manual_seed(0)
    torch.save((network := classes["Network"]()).state_dict(), name)
    message = refusal("CartPole-v1", policy=name)
    assert re.match(f"{name} is a (CleanRL model|PyTorch file).*my_policy:act", message)
    Path("my_policy.py").write_text(code_in(message))
    played = jdrl_gui.train("CartPole-v1", "monte-carlo", policy="my_policy:act")
    for state in np.random.default_rng(0).uniform(-0.2, 0.2, (8, 4)) * [10, 10, 1, 10]:
        best = int(network(torch.tensor(state).float()).argmax())
        assert played.policy(",".join(map(str, state))).argmax() == best


def test_a_pickle_is_played_by_the_module_in_the_refusal():
    actions = [n % 4 for n in range(gymnasium.make("FrozenLake-v1").observation_space.n)]
    Path("agent.pkl").write_bytes(pickle.dumps(actions))
    Path("my_policy.py").write_text(code_in(refusal("FrozenLake-v1", policy="agent.pkl")))
    played = jdrl_gui.train("FrozenLake-v1", "monte-carlo", policy="my_policy:act")
    assert [played.policy(state).argmax() for state in (0, 1, 2, 3)] == actions[:4]


@pytest.mark.parametrize("by_outcome", [False, True])
def test_a_matlab_file_is_converted_by_the_lines_in_the_refusal(by_outcome):
    wait, cut = [[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0]] * 3
    rewards = np.array([[0, 0], [0, 1], [4, 2]])
    saved = np.repeat(rewards[:, None], 3, 1) if by_outcome else rewards
    scipy.io.savemat("forest.mat", {"P": np.dstack([wait, cut]), "R": saved})
    exec(code_in(refusal("forest.mat")), {})
    waiting = np.linalg.solve(np.eye(3) - 0.95 * np.array(wait), rewards[:, 0])
    assert_allclose(jdrl_gui.train("forest.npz", "jipe").law(0).mean[0], waiting[0], rtol=1e-6)


def test_json_records_are_converted_by_the_lines_in_the_refusal():
    Path("m.json").write_text(json.dumps(list(csv.DictReader(io.StringIO(COMMUTE)))))
    exec(code_in(refusal("m.json")), {})
    assert meaning(Path("m.csv").read_bytes()) == meaning(COMMUTE)


def test_the_table_in_the_refusal_of_an_mdp_file_means_what_that_file_does():
    Path("m.mdp").write_text("states: a b\nactions: go\nT: go : a : b 1.0\nR: go : a : b : * 5\n")
    Path("m.csv").write_text(code_in(refusal("m.mdp")))
    assert jdrl_gui.train("m.csv", "jipe").law("a").mean[0] == 5


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("a.cleanrl_model", "is a CleanRL model"),
        ("a.mat", "is a MATLAB file"),
        ("a.xls", "save it as .xlsx or CSV"),
        ("a.ods", "save it as .xlsx or CSV"),
        ("a.keras", "Load it with its own library"),
    ],
)
def test_it_is_named_wherever_it_is_given(jdrl, name, words):
    Path(name).write_bytes(b"PK\x03\x04\0\0")
    for arguments in (
        f"train --out run --agent jipe --env {name}",
        f"train --out run --agent jipe --env bandit --policy {name}",
        f"versus --env CartPole-v1 --policy uniform --policy {name}",
        f"inspect {name}",
        f"evaluate {name}",
    ):
        code, _, errors = jdrl(*arguments.split())
        assert (code, words in errors) == (2, True), arguments


def test_a_file_in_the_wrong_role_is_sent_to_the_right_one():
    np.save("p.npy", [0])
    np.savez("m.npz", P=[[[1.0]]], R=[[1.0]])
    assert "give it as --policy" in refusal("p.npy")
    assert "give it as --env" in refusal("bandit", policy="m.npz")
    assert "Stable-Baselines3 agent, give it as --policy" in refusal("ppo.zip")


def test_a_checkpoint_opens_under_any_name(gridworld):
    gridworld.save("saved.jdrl")
    Path("saved.jdrl").rename("saved.pt")
    assert jdrl_gui.load("saved.pt").step == gridworld.step
