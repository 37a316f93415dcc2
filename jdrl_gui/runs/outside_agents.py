"""What a run takes from an agent that was trained elsewhere, beyond its actions."""

from collections.abc import Mapping
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from jdrl_gui.agents.kind import RunKind
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.machine.libraries import preload_torch
from jdrl_gui.base.options import Options
from jdrl_gui.envs.atari.options import SB3_PREPROCESSING
from jdrl_gui.envs.gym.user_modules import Lacking, find_object, import_module, is_object, module_of
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.policies.outputs import Outputs
from jdrl_gui.policies.sb3_agents import env_settings
from jdrl_gui.policies.sb3_format_2 import misreading
from jdrl_gui.policies.sb3_models import is_model, require_fit, spaces_of
from jdrl_gui.policies.sb3_spaces import Spaces
from jdrl_gui.policies.sb3_zips import read_model, read_settings
from jdrl_gui.runs.inputs import Inputs

_AS_IN_FORMAT_2 = {"actions_from_zero": False, "preprocessing": "jdrl"}
# A metadata entry, {"jdrl": "format 2"}, which protobuf takes at the end of a file.
_OLDER_ONNX = b"\x72\x10\x0a\x04jdrl\x12\x08format 2"


def implied_env_args(
    request: Mapping[str, Any], kind: RunKind, options: type[Options], inputs: Inputs
) -> dict[str, Any]:
    """Defaults for the environment's settings, so that the policies play as they were trained."""
    given, known = request["env_args"], options.model_fields
    if not _AS_IN_FORMAT_2.keys() & known.keys():
        return {}
    policies = [str(request.get("policy", ""))]
    if "rivals" in request["settings"]:
        policies += kind.rivals(kind.settings.checked(request["settings"], f"{kind.name} setting"))
    trained = {name: _spaces(name, inputs) for name in policies}
    implied = {
        key: value
        for spaces in trained.values()
        if spaces
        for key, value in env_settings(spaces).items()
        if key in known
    }
    if implied and inputs.format_version < 3:
        _keep_older_reading(policies[0], "the environment would be as in its training.", inputs)
        return {key: value for key, value in _AS_IN_FORMAT_2.items() if key in implied}
    if given.get("preprocessing") not in (None, SB3_PREPROCESSING):
        return {}
    if "actions_from_zero" in implied and given.get("actions_from_zero") is None:
        for other in (name for name, spaces in trained.items() if not spaces):
            raise JdrlError(
                "Stable-Baselines3 counts actions from 0, and this environment's start elsewhere, "
                f"so {other} and that library's agent choose among different actions. Evaluate "
                "each alone, or add --env-arg actions_from_zero=true to count from 0 for both."
            )
    # The wrapper is made for NoFrameskip-v4, where ALE neither skips frames nor repeats actions.
    skips = str(given.get("frameskip", 1)) != "1"
    if "preprocessing" in implied and str(request["env"]).startswith("ALE/") and not skips:
        implied["repeat_action_probability"] = 0.0
    return implied


def _spaces(name: str, inputs: Inputs) -> Spaces | None:
    """Those of a Stable-Baselines3 agent. None for any other policy."""
    if Path(name).suffix.lower() == ".zip":
        return read_settings(name, inputs.read(name)).spaces
    if inputs.names_a_file(name) or name.lower().startswith("cvar:"):
        return None
    if module := module_of(name):
        code = vars(import_module(module)).get(name.partition(":")[2])
    else:
        try:
            code = find_object(name, "policy") if is_object(name) else None
        except Lacking:
            return None
    return spaces_of(name, code) if is_model(code) else None


def zip_outputs(name: str, env: Simulator, inputs: Inputs) -> Outputs:
    preload_torch()
    from jdrl_gui.policies.sb3_networks import sb3_outputs  # torch is slow to import

    model = read_model(name, inputs.used.get(name) or inputs.read(name))
    outputs = sb3_outputs(name, model, env)
    if model.settings.spaces is None and (change := misreading(model.settings, env)):
        _keep_older_reading(name, f"{change}.", inputs)
    return outputs


def check_model(name: str, code: object, env: Simulator, inputs: Inputs) -> None:
    """Refuse a live model that does not suit, unless an older run has been played with it."""
    try:
        if is_model(code):
            require_fit(name, code, env)
    except JdrlError as error:
        if inputs.format_version > 2:
            raise
        _keep_older_reading(name, f"it would be refused. {error}", inputs)


def onnx_file_outputs(name: str, env: Simulator, inputs: Inputs) -> Outputs:
    """A checkpoint's model means what it did when its run was trained."""
    from jdrl_gui.policies.onnx_files import onnx_outputs  # Gymnasium is slow to import

    content = inputs.read(name)
    if inputs.format_version > 2 and not content.endswith(_OLDER_ONNX):
        return onnx_outputs(name, content, env)
    old = onnx_outputs(name, content, env, as_format_2=True)
    try:
        today = onnx_outputs(name, content, env)
        starts = env.raw_observations(env.start(3, np.random.default_rng(0)))
        if today.samples == old.samples and np.allclose(today.scores(starts), old.scores(starts)):
            return old
        _keep_older_reading(name, "it would be played differently.", inputs)
    except JdrlError as error:
        _keep_older_reading(name, f"it would be refused. {error}", inputs)
    inputs.used[name] = content.removesuffix(_OLDER_ONNX) + _OLDER_ONNX
    return old


def _keep_older_reading(name: str, today: str, inputs: Inputs) -> None:
    inputs.outdated.append(
        f"{PurePath(name).name} is played as by the older jdrl that made this run. Today {today} "
        "Start a new run with the agent itself to see that."
    )
