"""The flags with which a command opens a run again."""

import json

from jdrl_gui.envs.gym.user_modules import module_of, passes_text, without_gymnasium
from jdrl_gui.envs.registry import ENVS
from jdrl_gui.runs.setup import Setup


def trust_flags(*setups: Setup) -> list[str]:
    """For checkpoints of runs that the user has already opened, and so has trusted."""

    def needs_trust(setup: Setup) -> bool:
        env, names = setup.settings.env, (name for _, name in setup.roles)
        if any(module_of(without_gymnasium(x)) for x in names if not x.lower().startswith("cvar:")):
            return True
        return env not in ENVS and env not in setup.inputs and passes_text(setup.settings.env_args)

    return ["--trust"] if any(map(needs_trust, setups)) else []


def policy_flags(setup: Setup) -> list[str]:
    """For the file or the folder of its policy."""
    request = setup.request
    flags = [
        f"--{x}={request[x]}"
        for x in ("env", "gamma", "seed", "coupling", "horizon")
        if x in request
    ]
    for flag, table in (("env-arg", "env_args"), ("set", "settings")):
        for name, each in request[table].items():
            flags.append(f"--{flag}={name}={each if isinstance(each, str) else json.dumps(each)}")
    return [*flags, "--likeliest" if setup.settings.likeliest else "--stochastic"]
