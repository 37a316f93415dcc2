"""Lets every name on the command line be typed in any letter case."""

from collections.abc import Mapping
from typing import Any

from jdrl_gui.base.registry import canonical

_LOWER_CASE_WORDS = {
    *("workspace", "show", "coupling", "device", "objective"),
    *("colour", "metric", "size", "animate", "outcome", "start", "palette"),
}
_LOCATIONS = {"path", "run", "policy", "policies", "against"}


def with_canonical_names(command: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """A command's parameters, with each known name spelled as jdrl spells it."""

    def respelled(parameter: str, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return type(value)(respelled(parameter, each) for each in value)
        return _canonical(command, parameter, value) if isinstance(value, str) else value

    return {parameter: respelled(parameter, value) for parameter, value in given.items()}


def _canonical(command: str, parameter: str, name: str) -> str:
    """Each list of names is imported only if it is needed, so that commands start quickly."""
    if parameter in _LOWER_CASE_WORDS or (command, parameter) == ("reproduce", "name"):
        return name.lower()
    if parameter == "view":
        from jdrl_gui.plots.views.registry import VIEWS

        return ",".join(canonical(each.strip(), VIEWS) for each in name.split(","))
    if parameter in {"env", "agent", *_LOCATIONS} or (command, parameter) == ("list", "name"):
        from jdrl_gui.runs.spelling import canonical_agent, canonical_env, canonical_policy

        if parameter in _LOCATIONS:
            return canonical_policy(name, *(["exact"] if parameter == "against" else []))
        name = name if parameter == "env" else canonical_agent(name)
        return name if parameter == "agent" else canonical_env(name)
    return name
