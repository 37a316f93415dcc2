"""What a run takes from an agent that was trained elsewhere, beyond its actions."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jdrl_gui.agents.kind import RunKind
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.options import Options
from jdrl_gui.envs.atari.options import SB3_PREPROCESSING
from jdrl_gui.envs.gym.user_modules import Lacking, find_object, import_module, is_object, module_of
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.policies.outputs import Outputs
from jdrl_gui.policies.sb3_agents import env_settings
from jdrl_gui.policies.sb3_models import is_model, require_fit, spaces_of
from jdrl_gui.policies.sb3_networks import sb3_outputs
from jdrl_gui.policies.sb3_spaces import Spaces
from jdrl_gui.policies.sb3_zips import read_model, read_settings
from jdrl_gui.runs.inputs import Inputs


def implied_env_args(
    request: Mapping[str, Any], kind: RunKind, options: type[Options], inputs: Inputs
) -> dict[str, Any]:
    """Defaults for the environment's settings, so that the policies play as they were trained."""
    given, known = request["env_args"], options.model_fields
    if not {"actions_from_zero", "preprocessing"} & known.keys():
        return {}
    policies = [str(request.get("policy", ""))]
    if "rivals" in request["settings"]:
        policies += kind.rivals(kind.settings.checked(request["settings"], f"{kind.name} setting"))
    trained = {name: trained_spaces(name, inputs) for name in policies}
    implied = {
        key: value
        for spaces in trained.values()
        if spaces
        for key, value in env_settings(spaces).items()
        if key in known
    }
    if given.get("preprocessing") not in (None, SB3_PREPROCESSING):
        return {}
    if "actions_from_zero" in implied and given.get("actions_from_zero") is None:
        for other in (name for name, spaces in trained.items() if not spaces):
            raise JdrlError(
                "Stable-Baselines3 counts actions from 0, but this environment's actions start at "
                f"another number, so {other} and the Stable-Baselines3 agent choose among "
                "different actions. Evaluate each alone, or add --env-arg actions_from_zero=true "
                "to count from 0 for both."
            )
    # The wrapper is made for NoFrameskip-v4, where ALE neither skips frames nor repeats actions.
    skips = str(given.get("frameskip", 1)) != "1"
    if "preprocessing" in implied and str(request["env"]).startswith("ALE/") and not skips:
        implied["repeat_action_probability"] = 0.0
    return implied


def trained_spaces(name: str, inputs: Inputs) -> Spaces | None:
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
    return sb3_outputs(name, read_model(name, inputs.used.get(name) or inputs.read(name)), env)


def check_model(name: str, code: object, env: Simulator, inputs: Inputs) -> None:
    """Refuse a live model that does not suit. A stored run still opens, with a caveat."""
    inputs.keep_caveat(name)
    try:
        if is_model(code):
            require_fit(name, code, env)
    except JdrlError as error:
        if inputs.from_disk:
            raise
        inputs.outdated.append(f"A new run would be refused. {error}")
