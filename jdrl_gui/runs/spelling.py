"""The stored spelling of a name that a user may have typed in any letter case.

A name that is not known, or that is an existing file's, is returned as it is.
"""

import re

from jdrl_gui.base.registry import canonical
from jdrl_gui.envs.atari.options import atari_options
from jdrl_gui.envs.registry import ENVS
from jdrl_gui.runs.inputs import Inputs
from jdrl_gui.runs.kinds import RUN_KINDS
from jdrl_gui.runs.policies import POLICIES
from jdrl_gui.runs.storage.locations import EXAMPLE_PREFIX, example_names


def canonical_agent(name: str) -> str:
    return canonical(name, RUN_KINDS)


def canonical_env(name: str) -> str:
    """For a built-in environment, or an id that Gymnasium itself registers."""
    if Inputs().names_a_file(name):
        return name
    name = canonical(name, ENVS)
    if name in ENVS or atari_options(name) or not re.fullmatch(r"[\w/-]+-[vV]\d+", name):
        return name
    import gymnasium  # which is slow to import

    return canonical(name, gymnasium.registry)


def canonical_policy(name: str, *others: str) -> str:
    """For a built-in policy, `example:NAME`, or one of the `others`."""
    if name.lower().startswith(EXAMPLE_PREFIX):
        return canonical(name, (EXAMPLE_PREFIX + each for each in example_names()))
    if Inputs().names_a_file(name):
        return name
    return (
        name.lower()
        if re.fullmatch(r"(?i)cvar:[\d.]+%?", name)
        else canonical(name, [*POLICIES, *others])
    )
