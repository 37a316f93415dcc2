"""A run's other steps: its folder's checkpoints, or the models that another library saved."""

from dataclasses import replace
from pathlib import Path

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.runs.agent_folders.requests import keep_model
from jdrl_gui.runs.agent_folders.zoo import arguments_file, read_zoo
from jdrl_gui.runs.checkpoint import read_checkpoint
from jdrl_gui.runs.evaluating import evaluated
from jdrl_gui.runs.inputs import Inputs
from jdrl_gui.runs.origins import origin_of
from jdrl_gui.runs.policies import imported_policy
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.runs.storage.locations import checkpoint_path, saved_steps


def steps_of(snapshot: Snapshot, folder: Path | None) -> list[int]:
    """In order, with its own among them. `folder` is its run's, if it has one."""
    saved = saved_steps(folder) if folder else snapshot.setup.lineage.models
    return sorted({*saved, snapshot.step})


def at_step(snapshot: Snapshot, folder: Path | None, step: int) -> Snapshot:
    """Open one of its `steps_of`.

    The two share a simulator, so their states are interchangeable.
    """
    setup = snapshot.setup
    if folder:
        return read_checkpoint(checkpoint_path(folder, step), setup)
    model, settings = setup.lineage.models[step], setup.settings
    inputs = Inputs({name: x for name, x in setup.inputs.items() if name == settings.env})
    inputs.used |= inputs.stored
    zoo = read_zoo(file) if (file := arguments_file(model.parent)) else None
    usual = origin_of(settings.policy, setup.inputs).likeliest
    keep_model(model, zoo, inputs, usual, settings.env)
    policy = imported_policy(str(model), bool(settings.likeliest), setup.simulator, inputs)
    assert policy is not None
    if policy.memory and setup.simulator.table:
        raise JdrlError(
            f"{model.name} has a memory, which on a finite environment becomes part of the state, "
            "so it cannot be shown with the other steps. Open that file by itself."
        )
    played = policy.likeliest() if settings.likeliest else policy
    changed = replace(
        setup,
        settings=settings.model_copy(update={"policy": str(model)}),
        problem=replace(setup.problem, policy=played).with_horizon(settings.horizon or "episode"),
        inputs=inputs.used,
        is_for_critic=False,
    )
    then = replace(evaluated(changed), step=step)
    return then.for_critic if setup.is_for_critic and then.has_critic else then
