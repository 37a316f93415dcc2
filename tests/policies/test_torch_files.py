"""torch's files against torch, and zips that are cut short or that name functions."""

import base64
import io
import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from numpy.testing import assert_array_equal
from stable_baselines3 import SAC

from jdrl_gui import JdrlError
from jdrl_gui.policies.torch_files import read_tensors
from jdrl_gui.runs.inputs import Inputs
from jdrl_gui.runs.outside_agents import zip_outputs
from tests.fuzzing.mutations import damaged, fuzz, members_of, zipped
from tests.policies.agents import Levers
from tests.policies.test_sb3_algorithms import briefly_trained, simulator

GRID = torch.arange(24.0).reshape(4, 6) / 7
TENSORS = {
    "view": GRID[1:, ::2].T,
    "whole": GRID,
    "scalar": torch.tensor(0.3),
    "parameter": torch.nn.Parameter(GRID[0]),
    **{str(x): GRID.to(x) for x in (torch.float64, torch.float16, torch.bfloat16, torch.int64)},
}


class Trap:
    def __reduce__(self):
        return os.mkdir, ("sprung",)


def saved(value, as_zip=True):
    torch.save(value, stream := io.BytesIO(), _use_new_zipfile_serialization=as_zip)
    return stream.getvalue()


@pytest.mark.parametrize("as_zip", [True, False])
def test_tensors_are_read_as_torch_saved_them(as_zip):
    found = read_tensors(saved(TENSORS | {"unused": None}, as_zip))
    assert list(found) == list(TENSORS)
    for key, each in TENSORS.items():
        assert_array_equal(found[key], each.detach().float().numpy(), strict=True)


def test_a_tensor_cannot_reach_outside_its_storage():
    members = members_of(saved({"x": torch.zeros(77)}))
    [name] = (each for each in members if each.endswith("data.pkl"))
    for change in (b"KN\x85", b"J\xff\xff\xff\xff\x85"):  # its shape becomes (78,) or (-1,)
        with pytest.raises(ValueError, match="outside its storage"):
            read_tensors(zipped(members | {name: members[name].replace(b"KM\x85", change)}))


@pytest.fixture
def members():
    briefly_trained(SAC, Levers)
    return members_of(Path("agent.zip").read_bytes())


def read(content):
    Path("other.zip").write_bytes(content)
    return zip_outputs("other.zip", simulator(Levers), Inputs())


def test_a_truncated_zip_or_member_is_refused(members):
    whole = zipped(members)
    for share in (0, 0.1, 0.5, 0.999):
        cut = [whole[: int(share * len(whole))]]
        for name in ("data", "policy.pth", "pytorch_variables.pth"):
            cut.append(zipped(members | {name: members[name][: int(share * len(members[name]))]}))
        for content in cut:
            with pytest.raises(JdrlError, match=r"Cannot read other\.zip as a Stable-Baselines3"):
                read(content)


def test_damaged_weights_in_the_old_format_give_no_other_error(members):
    """That format has no checksum, so a changed number makes other sound weights."""
    old = saved(torch.load(io.BytesIO(members["policy.pth"])), as_zip=False)

    def case(rng):
        outputs = read(zipped(members | {"policy.pth": damaged(rng, old)}))
        assert outputs.has_values

    fuzz(20, case)


def test_a_function_that_a_file_of_weights_names_is_never_run(members):
    for name in ("policy.pth", "pytorch_variables.pth"):
        for content in (saved({"x": Trap()}), saved(Trap(), False), pickle.dumps(Trap())):
            with pytest.raises(JdrlError, match=f"'{name}' is damaged, or holds more than weights"):
                read(zipped(members | {name: content}))
    assert read(zipped(members | {"actor.optimizer.pth": saved(Trap())})).has_values
    assert not Path("sprung").exists()


def test_a_function_that_the_data_names_is_never_run(members):
    data, refused = json.loads(members["data"]), set()
    trap = {":serialized:": base64.b64encode(pickle.dumps(Trap())).decode()}
    for key in (key for key, each in data.items() if isinstance(each, dict)):
        try:
            read(zipped(members | {"data": json.dumps(data | {key: data[key] | trap})}))
        except JdrlError:
            refused.add(key)
    assert {"observation_space", "action_space"} <= refused
    assert not Path("sprung").exists()


@pytest.mark.usefixtures("members")
def test_a_zip_is_played_with_neither_torch_nor_the_library():
    program = (
        "import sys; from jdrl_gui.runs.preparing import prepare; import gymnasium, numpy as np\n"
        "class Env(gymnasium.Env):\n"
        "    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (3,))\n"
        "    action_space = gymnasium.spaces.Box(np.float32([-1, 0]), np.float32([3, 0.5]))\n"
        "    def reset(self, **_): return np.float32([1, 2, 3]), {}\n"
        "    def step(self, _): return np.float32([1, 2, 3]), 0, True, False, {}\n"
        "setup = prepare({'env': '__main__:Env', 'agent': 'monte-carlo', 'policy': 'agent.zip'})\n"
        "setup.problem.policy.predict(np.zeros(3))\n"
        "print({'torch', 'stable_baselines3'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
