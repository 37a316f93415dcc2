"""The policy that a setting names."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Protocol

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError, unknown_name
from jdrl_gui.envs.gym.user_modules import Lacking, find_object, import_module, is_object, module_of
from jdrl_gui.envs.policies import Memory, Policy, Schedule
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.envs.tabular.policy_sheets import policy_csv, read_policy
from jdrl_gui.envs.tabular.schedule import optimal_for
from jdrl_gui.improving.model import ImprovedModel
from jdrl_gui.policies.functions import code_outputs
from jdrl_gui.policies.outputs import as_policy
from jdrl_gui.policies.tables import table_outputs
from jdrl_gui.runs.inputs import Inputs
from jdrl_gui.runs.outside_agents import check_model, zip_outputs
from jdrl_gui.runs.settings import RunSettings
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.runs.storage.locations import SUFFIX

POLICIES = ("greedy", "default", "optimal", "uniform")
LEAST_LEVEL = 0.001
_DEEPEST_NESTING = 4


class Decoder(Protocol):
    def __call__(self, content: bytes, path: Path, *, depth: int) -> Snapshot: ...


def cvar_level(name: str) -> float | None:
    """L for "cvar:L", and None for any other name, such as a function of a module called cvar."""
    kind, colon, text = (each.strip() for each in name.partition(":"))
    if kind.lower() != "cvar" or not colon or text.isidentifier():
        return None
    try:
        level = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        level = math.nan
    if not LEAST_LEVEL <= level <= 1:
        raise JdrlError(
            f"Bad policy {name}: the level is the fraction of worst outcomes that CVaR averages, "
            f"and must be from {LEAST_LEVEL:g} to 1, as in cvar:0.1."
        )
    return level


def imported_policy(name: str, likeliest: bool, env: Simulator, inputs: Inputs) -> Policy | None:
    """A network, an array or code. None for any other name."""
    suffix = Path(name).suffix.lower()
    if suffix == ".zip":
        outputs = zip_outputs(name, env, inputs)
    elif suffix == ".onnx":
        from jdrl_gui.policies.onnx_files import onnx_outputs  # Gymnasium is slow to import

        outputs = onnx_outputs(name, inputs.read(name), env)
    elif suffix == ".npy":
        outputs = table_outputs(name, inputs.read(name), env, likeliest)
    elif is_code(name, inputs):
        return _from_code(name, env, inputs)
    else:
        return None
    return as_policy(name, env, outputs)


def is_code(name: str, inputs: Inputs) -> bool:
    coded = is_object(name) or module_of(name)
    return bool(coded) and not (inputs.names_a_file(name) or cvar_level(name))


def is_checkpoint(name: str, content: bytes) -> bool:
    return name.endswith(SUFFIX) or content[8:10] == b'{"'


def _from_code(name: str, env: Simulator, inputs: Inputs) -> Policy:
    """On a finite environment, a checkpoint carries an object's table in its place."""
    if module := module_of(name):
        members, wanted = vars(import_module(module)), name.partition(":")[2]
        if wanted not in members:
            raise unknown_name("policy", wanted, (x for x in members if not x.startswith("_")))
        check_model(name, members[wanted], env, inputs)
        return as_policy(name, env, code_outputs(name, members[wanted], env))
    try:
        code = find_object(name, "policy")
    except Lacking as error:
        return Policy.lacking(str(error))
    check_model(name, code, env, inputs)
    policy = as_policy(name, env, code_outputs(name, code, env))
    if env.table:
        inputs.used[name] = policy_csv(env, policy.probabilities(env.table.states))
    return policy


def on_observations(
    find: Callable[[Simulator], Policy], env: Simulator, plain: Callable[[], Simulator] | None
) -> Policy:
    """Where `env` is a `plain` environment played through step(), a policy may need that one."""
    try:
        return find(env)
    except JdrlError:
        if plain is None or (policy := find(own := plain())).memory:
            raise

    def probabilities(states: Array) -> Array:
        return policy.probabilities(own.raw.states(env.raw.observations(states)))

    return Policy(probabilities, policy.deterministic)


def find_policy(
    name: str,
    settings: RunSettings,
    horizon: int | None,
    inputs: Inputs,
    decode: Decoder,
    rival: bool,
    simulator: Simulator,
) -> Policy:
    """Find a policy that is not imported. A `rival` may take over another policy's episode."""
    if name == "greedy":
        raise JdrlError(
            "The policy greedy exists only while an agent learns it. Give the path of a trained "
            "run instead."
        )
    if name == "uniform":
        return simulator.uniform_policy
    if name == "default":
        if simulator.default_policy is None:
            raise JdrlError(f"{settings.env} has no default policy. Try optimal or uniform.")
        return simulator.default_policy
    solved = name == "optimal" or (level := cvar_level(name))
    if not solved and not inputs.names_a_file(name):
        raise JdrlError(
            f"{unknown_name('policy', name, POLICIES)} cvar:L, a file or module:function works too."
        )
    content = b"" if solved else inputs.read(name)
    if is_checkpoint(name, content):
        return _from_checkpoint(
            name, content, settings.gamma, horizon, simulator, inputs.depth + 1, decode
        )
    if simulator.table is None:
        raise JdrlError(
            f"The policy {name} works only on finite environments, and {settings.env} is not one. "
            "Choose greedy to learn one, or give your own: a file, or module:function."
        )
    if name == "optimal":
        best = optimal_for(simulator.table, settings.gamma, horizon, rival)
        return best if isinstance(best, Policy) else Policy.from_memory(Memory(schedule=best))
    if level:
        return Policy.from_memory(Memory(level=level))
    return Policy.from_table(
        inputs.sheet(name, lambda x, note: read_policy(name, x, simulator, note))
    )


def _from_checkpoint(
    name: str,
    content: bytes,
    gamma: float,
    horizon: int | None,
    simulator: Simulator,
    depth: int,
    decode: Decoder,
) -> Policy:
    if depth > _DEEPEST_NESTING:
        raise JdrlError(
            "A checkpoint's policy can be another checkpoint, but only to a depth of "
            f"{_DEEPEST_NESTING}."
        )
    snapshot = decode(content, Path(name), depth=depth)
    env, memory = snapshot.simulator, snapshot.problem.memory
    theirs, names = env.plain.space, simulator.space.names
    improved = snapshot.model.improved if isinstance(snapshot.model, ImprovedModel) else None
    if improved and improved.corrections and env.table and env.table.base is not env.table:
        raise JdrlError(
            f"The policy of {name} improves a tabular policy that depends on the steps left or on "
            "the return so far, so it can be played only in its own run."
        )
    if improved and improved.corrections and improved.target is not None:
        improved = replace(improved, env=simulator)  # whose rewards it is to remember
    counted = [str(x.first + n) for x in theirs.categories for n in range(x.count)]
    played = len(theirs.labels) == 1 and names and counted == list(names)  # without its table
    if not (theirs == simulator.space or played) or snapshot.simulator.actions != simulator.actions:
        raise JdrlError(
            f"The checkpoint {name} cannot be the policy: it was made on "
            f"{snapshot.setup.settings.env}, whose states or actions differ from this "
            "environment's."
        )
    if improved and improved.env is simulator:
        return improved.policy
    if memory.level:
        own = env.plain.table
        alike = own and simulator.table and simulator.table.digest == own.digest
        if not alike or gamma != snapshot.problem.gamma or horizon != memory.horizon:
            raise JdrlError(
                f"The policy of {name} depends on the return so far, and was planned for its own "
                f"environment at discount {snapshot.problem.gamma:g} and horizon "
                f"{memory.horizon or 'unlimited'}. Give cvar:{memory.level:g} to plan a new policy "
                "for this environment."
            )
        return Policy.from_memory(Memory(level=memory.level))
    if memory.schedule:
        return _playable(name, memory.schedule, simulator)
    if simulator.table:
        states = np.array(list(map(theirs.parse, names))) if played else simulator.table.states
        probs = snapshot.policy.probabilities(states) * simulator.table.available
        if not (legal := probs.any(1, keepdims=True)).all():  # it knew nothing of the masks
            means = np.where(simulator.table.available, snapshot.model.means(states), -np.inf)
            probs = np.where(legal, probs, np.eye(len(simulator.actions))[means.argmax(1)])
        return Policy.from_table(probs / probs.sum(1, keepdims=True))
    return snapshot.policy


def _playable(name: str, schedule: Schedule, simulator: Simulator) -> Policy:
    actions, table = schedule.actions, simulator.table
    if table is None or not table.available[table.states, actions].all():
        raise JdrlError(
            f"The policy of {name} depends on the steps left, so it needs a finite environment "
            "that allows its actions. Make it again with --horizon unlimited."
        )
    return Policy.from_memory(Memory(schedule=schedule))
