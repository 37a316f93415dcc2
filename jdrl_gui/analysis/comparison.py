"""Another run, or the exact answer, to set beside the one on screen."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath

import numpy as np

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.tabular.policy_sheets import policy_csv
from jdrl_gui.runs.agent_folders.requests import zoo_file
from jdrl_gui.runs.groups import Sweep, read_sweep
from jdrl_gui.runs.inputs import Inputs
from jdrl_gui.runs.kinds import find_kind
from jdrl_gui.runs.naming import distinguishing_names
from jdrl_gui.runs.opening import Source, names_a_policy
from jdrl_gui.runs.preparing import horizon_of, prepare
from jdrl_gui.runs.settings import RunSettings
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.runs.storage.locations import run_folder
from jdrl_gui.runs.storage.notes import read_notes
from jdrl_gui.runs.training import Training
from jdrl_gui.runs.variants import recoupled

EXACT = "exact"
_OF_THE_ENV = {"env", "env_args"}


@dataclass(frozen=True, eq=False)
class Comparison:
    snapshot: Snapshot
    label: str
    location: str | None = None
    """What `--against` would be given, unless it is not in any file."""
    sweep: Sweep | None = None
    """The folder of runs that `snapshot` came from, without any runs on another environment."""
    own_label: str = ""
    """The label of the run that it is compared with, unless that is labelled by its step."""

    def labels(self, own: Snapshot) -> tuple[str, str]:
        """The labels of `own` and of the other run."""
        return self.own_label or _step_label(own), self.label


def compare(own: Snapshot, location: str, trust: bool = False) -> Comparison:
    """With a checkpoint, a run, a policy, a folder of runs (of which one is drawn), or `EXACT`."""
    if location == EXACT:
        is_exact = own.setup.problem.horizon and own.simulator.table  # by backward induction
        solved = own if is_exact else _solved(own)
        return Comparison(solved, "exact", EXACT, own_label=own.setup.kind.label)
    sweep = read_sweep(location, trust, partial(_same_env, own)) or read_sweep(location, trust)
    found = {
        x.folder: x.settings for group in (sweep.groups if sweep else ()) for x in group.members
    }
    nearest = min(found, key=lambda run: _distance(own, found[run]), default=location)
    other = _beside(own, str(nearest), trust).open()
    if other.is_evaluation:  # which can answer for any horizon
        other = recoupled(other, None, horizon=horizon_of(own.setup.settings, own.setup.kind))
    require_comparable(own, other)
    own_label, label = _labels(own, other, nearest)
    return Comparison(other, label, location, sweep, own_label)


def _beside(own: Snapshot, location: str, trust: bool) -> Source:
    """A policy plays in the run's environment, unless it brings its own."""
    if not names_a_policy(location):
        return Source(location, trust=trust)
    settings, shared = own.setup.settings, {"coupling", "gamma", "seed", "processes"}
    request = settings.model_dump(include=shared if zoo_file(location) else shared | _OF_THE_ENV)
    request["horizon"] = horizon_of(settings, own.setup.kind)
    if own.is_evaluation:
        request["settings"] = {"rollouts": own.problem.rollouts}
    stored = {name: each for name, each in own.setup.inputs.items() if name == settings.env}
    return Source(location, request, trust=trust, stored=stored)


def earlier_self(snapshot: Snapshot) -> Comparison:
    return Comparison(snapshot, f"kept at {_step_label(snapshot)}")


def require_comparable(own: Snapshot, other: Snapshot) -> None:
    first, second = own.setup.settings, other.setup.settings
    if own.setup.inputs.get(first.env, first.env) != other.setup.inputs.get(second.env, second.env):
        reason = (
            f"one is on {first.env} and the other on {second.env}, which is another environment"
        )
    elif changed := [
        name
        for name in first.env_args | second.env_args
        if first.env_args.get(name) != second.env_args.get(name)
        and name != "apply_action_mask"
        and (name != "use_table" or own.simulator.space != other.simulator.space)
    ]:
        values = (str(each.env_args.get(changed[0])) for each in (first, second))
        reason = f"their environments differ in {changed[0]}: {' and '.join(values)}"
    elif own.setup.problem.horizon != other.setup.problem.horizon:
        reason = "only one has an unlimited horizon. Set this run's horizon to unlimited"
    elif not same_memory(own, other):
        reason = (
            "one compares several policies, or its policy depends on the return so far or on the "
            "steps left. Use `jdrl versus`"
        )
    elif own.entries != other.entries:
        reason = "one describes each action's return, and the other only the state's"
    else:
        return
    raise JdrlError(f"These runs cannot be compared: {reason}.")


def same_memory(own: Snapshot, other: Snapshot) -> bool:
    """Whether a state means the same in both runs, including any policy memory in it."""
    first, second = own.problem.memory, other.problem.memory
    if own.setup.problem.branches.keys() != other.setup.problem.branches.keys():
        return False
    if first.needs is None or second.needs is None:
        return first.needs is second.needs
    return np.array_equal(first.needs, second.needs, equal_nan=True)


def _solved(own: Snapshot) -> Snapshot:
    env, settings = own.simulator, own.setup.settings
    if env.table is None or not own.setup.problem.per_action:
        raise JdrlError(
            "An exact answer needs a finite environment and an agent that describes each action. "
            "Use rollouts for a Monte Carlo estimate instead."
        )
    request = settings.model_dump(
        include={"env", "env_args", "policy", "likeliest", "coupling", "gamma"}
    )
    inputs = dict(own.setup.inputs)
    if own.setup.problem.policy is None:
        request["policy"] = f"greedy-at-{own.step}.csv"
        inputs[request["policy"]] = policy_csv(env, own.policy.probabilities(env.table.states))
    solved = Training(prepare(request | {"agent": "jipe"}, Inputs(inputs)), None).run()
    if solved.is_unconverged:
        raise JdrlError(f"There is no exact answer, as JIPE has not converged{solved.reached}.")
    return solved


def _labels(own: Snapshot, other: Snapshot, location: str | Path) -> tuple[str, str]:
    """For each, what tells them apart, unless the user has named the other."""
    mine, theirs = distinguishing_names([each.setup.settings for each in (own, other)])
    policies = [each.setup.inputs.get(each.setup.settings.policy) for each in (own, other)]
    if mine == theirs and policies[0] != policies[1]:
        name = PurePath(own.setup.settings.policy).name
        mine, theirs = f"this {name}", f"the other {name}"
    elif mine == theirs and own.step != other.step:
        return "", _step_label(other)
    elif mine == theirs:
        mine, theirs = "this run", Path(location).name
    folder = run_folder(location)
    return mine or "this run", (folder and read_notes(folder).name) or theirs or "the other run"


def _step_label(snapshot: Snapshot) -> str:
    return f"{snapshot.setup.kind.unit} {snapshot.step:,}"


def _same_env(own: Snapshot, other: RunSettings) -> bool:
    return Path(other.env).name == Path(own.setup.settings.env).name


def _distance(own: Snapshot, other: RunSettings) -> tuple[bool, ...]:
    """A sort key that is lowest for a comparable run that differs in more than its seed."""
    mine = own.setup.settings
    return (
        not _same_env(own, other),
        other.env_args != mine.env_args,
        find_kind(other.agent).per_action != own.setup.kind.per_action,
        other.model_copy(update={"seed": mine.seed}) == mine,
        other == mine,
        other.seed != mine.seed,
    )
