"""Files that people try and jdrl does not read: what each one is, and how to use what it holds."""

from pathlib import PurePath

from jdrl_gui.base.errors import JdrlError

_AS_A_MODULE = """\
Put these lines in my_policy.py, and give --policy my_policy:act.

{code}"""

_TORCH = """\
import torch
from my_training import Network  # the class that you trained

network = Network()  # with the arguments that it was trained with
network.load_state_dict(torch.load({path}, map_location="cpu"))
network.eval()

def act(observation):
    return int(network(torch.tensor(observation).float()[None]).argmax())

If the file holds the whole network, use network = torch.load({path}, weights_only=False)."""

_CLEANRL = """\
import gymnasium
import torch
from dqn import QNetwork  # from the script that you trained with

network = QNetwork(gymnasium.make_vec("CartPole-v1"))  # your environment
weights = torch.load({path}, map_location="cpu")
network.load_state_dict(weights.get("model_weights", weights))

def act(observation):
    return int(network(torch.tensor(observation).float()[None]).argmax())

For C51, return int(network.get_action(...)[0]). For PPO, import Agent and return the softmax of \
its actor's output. A JAX script's file is loaded with flax.serialization.from_bytes."""

_PICKLE = """\
import pickle

with open({path}, "rb") as file:
    agent = pickle.load(file)

def act(observation):
    return agent[observation]  # or however your object chooses an action

If it holds an MDP's arrays, load it likewise and save them with numpy.savez("mdp.npz", P=P, R=R). \
If it holds VecNormalize statistics, give the agent's .zip, and leave this file beside it."""

_MATLAB = """\
is a MATLAB file. If it holds P as [states, states, actions] and R as [states, actions] or like P, \
convert it with these lines of Python, and give --env {npz}.

import numpy as np
import scipy.io

saved = scipy.io.loadmat({path})
P, R = (np.moveaxis(x, 2, 0) if x.ndim == 3 else x for x in (saved["P"], saved["R"]))
np.savez({npz}, P=P, R=R)

SciPy reads files that were saved with -v7 or earlier."""

_JSON = """\
is a JSON file, which has no standard layout for an MDP or a policy. If it holds a list of records \
with the keys state, action, probability, next_state and reward, or a policy's first three, \
convert it with these lines of Python, and give {csv}.

import csv
import json

with open({path}, encoding="utf-8") as file:
    records = json.load(file)
with open({csv}, "w", newline="", encoding="utf-8") as file:
    writer = csv.DictWriter(file, list(records[0]))
    writer.writeheader()
    writer.writerows(records)"""

_MDP_TEXT = """\
is a model in the text format of an MDP solver, such as Cassandra's pomdp-solve. Write its \
transitions in a .csv file, with the start state's rows first, and give its discount with --gamma. \
For example, the lines 'T: go : a : b 1.0' and 'R: go : a : b : * 5' become

state,action,probability,next_state,reward
a,go,1.0,b,5"""

_SPREADSHEET = "Open it in a spreadsheet program, and save it as .xlsx or CSV."
_NO_CLASS = "without the class that they belong to. "
_OWN_LOADER = (
    "Load it with its own library in a Python module, such as my_policy.py. Write a function there "
    "from an observation to an action, such as act, and give --policy my_policy:act."
)

_UNREAD = {
    ".cleanrl_model": f"is a CleanRL model: a network's weights, {_NO_CLASS}"
    + _AS_A_MODULE.format(code=_CLEANRL),
    ".pt .pth .ckpt": f"is a PyTorch file, which usually holds a network's weights {_NO_CLASS}"
    + _AS_A_MODULE.format(code=_TORCH),
    ".pkl .pickle": "is a Python pickle, which jdrl does not load because that can run any code. "
    + _AS_A_MODULE.format(code=_PICKLE),
    ".h5 .hdf5 .keras .safetensors .joblib .msgpack": f"is another library's file. {_OWN_LOADER}",
    ".mat": _MATLAB,
    ".json": _JSON,
    ".mdp .pomdp": _MDP_TEXT,
    ".xls .xlsb": f"is an Excel workbook in a binary format. {_SPREADSHEET}",
    ".ods .fods": f"is an OpenDocument spreadsheet. {_SPREADSHEET}",
    ".numbers": "is an Apple Numbers spreadsheet. Export it from Numbers as Excel or CSV.",
    ".py": "is Python code. Name a class or function in it as {stem}:name, and run jdrl in the "
    "folder that holds it.",
}
_MISPLACED = {
    ".zip": "is a zip archive, not an MDP. If it is a Stable-Baselines3 agent, give it as "
    "--policy, with its environment as --env. If it holds a table, unpack it.",
    ".onnx": "is a network, not an MDP. Give it as --policy, with its environment as --env.",
    ".npy": "holds one array, and an MDP needs two. Save them with "
    'numpy.savez("mdp.npz", P=P, R=R). If it is a policy, give it as --policy.',
    ".jdrl": "is a checkpoint, not an MDP. Open it with jdrl app {path}, or give it as --policy.",
    ".npz": "holds several arrays, and a policy must be a single array. Save that one with "
    'numpy.save("policy.npy", array). If it is an MDP, give it as --env.',
}


def refuse_unread(name: str) -> None:
    """Raises if the name is that of a kind of file which jdrl never reads."""
    _refuse(name, _UNREAD)


def refuse_as_table(name: str) -> None:
    """Raises if the name is that of a file which jdrl reads, but not as a table."""
    _refuse(name, _MISPLACED)


def _refuse(name: str, kinds: dict[str, str]) -> None:
    path = PurePath(name)
    for suffixes, advice in kinds.items():
        if path.suffix.lower() in suffixes.split():
            npz, csv = (repr(str(path.with_suffix(each))) for each in (".npz", ".csv"))
            advice = advice.format(path=repr(name), npz=npz, csv=csv, stem=path.stem)
            raise JdrlError(f"{name} {advice}")
