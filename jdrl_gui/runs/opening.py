"""From whatever a user can open to a snapshot: a checkpoint, a run, a policy or a Zoo folder."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.gym.user_modules import is_object, module_of
from jdrl_gui.runs.agent_folders.requests import holds_models, models_in, zoo_file
from jdrl_gui.runs.evaluating import evaluated
from jdrl_gui.runs.folders import open_snapshot
from jdrl_gui.runs.groups import read_sweep
from jdrl_gui.runs.history import at_step, steps_of
from jdrl_gui.runs.inputs import Inputs, is_policy
from jdrl_gui.runs.kinds import MONTE_CARLO, find_kind
from jdrl_gui.runs.policies import POLICIES, cvar_level
from jdrl_gui.runs.preparing import prepare
from jdrl_gui.runs.settings import RunSettings, merged
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.runs.storage.locations import EXAMPLE_PREFIX, expanded, run_folder
from jdrl_gui.runs.trust import trusting

_OF_A_VARIANT = {"coupling", "horizon"}  # which `recoupled` changes in any snapshot
_MOST_STEPS_LISTED = 12


class NeedsEnv(JdrlError):
    """A policy was given with nothing that says which environment it is for."""


@dataclass(frozen=True)
class Source:
    """What to open, for the commands, the Python API and the window alike."""

    location: str
    request: Mapping[str, Any] = field(default_factory=dict)
    """Run settings, such as `env`, which say how a policy is played."""
    checkpoint: int | None = None
    """One of the training steps that its folder holds. None is the last."""
    trust: bool = False
    stored: Mapping[str, bytes] = field(default_factory=dict)
    """Files that the request names, and that need not be on this disk."""

    @property
    def is_policy(self) -> bool:
        """If not, it is one of jdrl's checkpoints or runs."""
        return names_a_policy(self.location) or "env" in merged(self.request)

    @property
    def folder(self) -> Path | None:
        """The run that it opens, if it is one of jdrl's."""
        return None if self.is_policy else run_folder(self.location)

    def open(self, suggest: bool = True) -> Snapshot:
        """A policy plays one episode, and nothing is written.

        Raises:
            NeedsEnv: For a policy whose environment is not known. To `suggest` some that
                would suit it takes seconds.
            Untrusted: If a file names code, and there is no `trust`.
        """
        self.require_env(suggest)
        snapshot = trusting(self.trust, self._evaluated if self.is_policy else self._saved)
        if (wanted := self.checkpoint) is None or wanted == snapshot.step:
            return snapshot
        self.require_step(snapshot, wanted)
        return replace(at_step(snapshot, self.folder, wanted), bookmarks=snapshot.bookmarks)

    def open_sweep(self) -> Snapshot | None:
        """For a folder of runs, one of them that has the whole as its `sweep`. Otherwise None."""
        if self.is_policy or self.folder or not (sweep := read_sweep(self.location, self.trust)):
            return None
        kinds = {group: find_kind(group.settings.agent) for group in sweep.groups}
        group = min(kinds, key=lambda each: (kinds[each].is_evaluation, kinds[each].iterates))
        return replace(replace(self, location=str(group.members[0].folder)).open(), sweep=sweep)

    def require_step(self, opened: Snapshot, wanted: int) -> None:
        if wanted not in (steps := steps_of(opened, self.folder)):
            near = sorted(sorted(steps, key=lambda x: abs(x - wanted))[:_MOST_STEPS_LISTED])
            raise JdrlError(
                f"{self.location} has no checkpoint at step {wanted}. The nearest saved steps are: "
                f"{', '.join(map(str, near))}."
            )

    def _evaluated(self) -> Snapshot:
        request = merged(self.request, {"agent": MONTE_CARLO.name, "policy": self.location})
        setup = prepare(request, Inputs(self.stored))
        snapshot = evaluated(setup)
        if holds_models(self.location) and len(models := models_in(expanded(self.location))) > 1:
            setup.lineage.models = models
            return replace(snapshot, step=max(models))
        return snapshot

    def _saved(self) -> Snapshot:
        """A checkpoint that only evaluates a policy can do so under other settings."""
        snapshot = open_snapshot(self.location)
        changes = {k: v for k, v in merged(self.request).items() if v != {}}
        if "processes" in changes:  # which changes no result
            own = snapshot.setup.settings.model_dump() | {"processes": changes["processes"]}
            snapshot.simulator.processes = RunSettings.checked(own).processes
        if not (others := sorted(changes.keys() - _OF_A_VARIANT - {"processes"})):
            return snapshot
        if snapshot.setup.kind.trains:
            raise JdrlError(
                f"{self.location} was trained with its own {' and '.join(others)}. To play its "
                "policy under other settings, give --env too."
            )
        setup = snapshot.setup
        return evaluated(prepare(merged(setup.request, changes), Inputs(setup.inputs)))

    def require_env(self, suggest: bool = False) -> None:
        name, inputs = self.location, Inputs()
        if not self.is_policy or "env" in merged(self.request) or zoo_file(name):
            return
        # A damaged or missing file is the first thing to put right.
        if holds_models(name):
            inputs.read(str([*models_in(expanded(name)).values()][-1]))
        elif inputs.names_a_file(name):
            inputs.read(name)
        said = [f"{name} does not say which environment it is for. Give that as --env."]
        if suggest:
            from jdrl_gui.runs.matching_envs import matching_envs  # Gymnasium is slow to import

            found, remark = matching_envs(name)
            if found:
                said.append(
                    "These installed environments have matching observation and action spaces: "
                    f"{', '.join(found)}."
                )
            said.append(remark)
        raise NeedsEnv(" ".join(said).strip())


def names_a_policy(location: str) -> bool:
    if location.startswith(EXAMPLE_PREFIX):
        return False
    if is_policy(location) or holds_models(location):
        return True
    if Inputs().names_a_file(location):
        return False
    return bool(
        location in POLICIES or cvar_level(location) or module_of(location) or is_object(location)
    )
