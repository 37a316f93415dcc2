"""What the form holds, and what it brings back for each environment and agent."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from jdrl_gui.runs.kinds import RUN_KINDS
from jdrl_gui.runs.settings import TABLES, merged

FIRST_RUN = {"env": "gusty-cartpole", "agent": "joint-gmm", "gamma": 0.95}
"""The gusts make the returns random, so there is a joint distribution to watch as it forms."""

Place = tuple[str | None, str]
"""A table of the settings, or None for the top level, and a name."""
_Scope = tuple[str, ...]

_ENV, _AGENT, _POLICY, _STEPS = ((None, name) for name in ("env", "agent", "policy", "steps"))
_OF_ANY_RUN = {"coupling", "seed", "device", "processes", "autosave"}
_OF_THE_ENV = {"env_args", "policy", "likeliest", "gamma"}
_OF_THE_PROBLEM = {"env_args", "policy", "likeliest", "coupling"}


class Draft:
    """Each value belongs to every run, to one environment, or to one agent on one environment.

    It applies only there, and is back when they are chosen again.
    """

    def __init__(self, request: Mapping[str, Any]) -> None:
        """The request counts as typed."""
        self.env, self.agent = str(request["env"]), str(request["agent"])
        self._values: dict[_Scope, dict[Place, Any]] = defaultdict(dict)
        self._stored: dict[str, Mapping[str, bytes]] = {}
        self._typed_steps: tuple[str, Any] | None = None
        """With their unit."""
        for place, value in _flattened(request).items():
            self.set(place, value)

    @property
    def values(self) -> dict[Place, Any]:
        """All that is set, but for the environment and the agent."""
        found = self._values[()] | self._values[self.env,] | self._values[self.env, self.agent]
        if self._typed_steps and self._typed_steps[0] == self._unit:
            found.setdefault(_STEPS, self._typed_steps[1])
        return found

    @property
    def request(self) -> dict[str, Any]:
        request = merged({"env": self.env, "agent": self.agent})
        for (table, name), value in self.values.items():
            (request[table] if table else request)[name] = value
        return request

    @property
    def stored(self) -> Mapping[str, bytes]:
        """Files that came with a checkpoint, and that need not be on this disk."""
        return self._stored.get(self.env, {})

    def set(self, place: Place, value: Any) -> None:
        """As the user chose it. "" brings back the default."""
        if place == _ENV:
            self.env = value
        elif place == _AGENT:
            self.agent = value
        else:
            self._forget(place)
            if value != "":
                self._values[self._scope(place, value)][place] = value
                if place == _STEPS:
                    self._typed_steps = self._unit, value

    def adopt(self, request: Mapping[str, Any], stored: Mapping[str, bytes]) -> None:
        """Exactly a run's settings. Only those that pose its problem pass to another agent."""
        self.env, self.agent = str(request["env"]), str(request["agent"])
        self._stored[self.env] = stored
        for place in self.values:
            self._forget(place)
        for place, value in _flattened(request).items():
            shared = (place[0] or place[1]) in _OF_THE_PROBLEM and value != "greedy"
            self._values[(self.env,) if shared else (self.env, self.agent)][place] = value

    def set_policy_file(self, path: str) -> None:
        """It is read again, even if a checkpoint brought a file of that name."""
        self._stored[self.env] = {name: x for name, x in self.stored.items() if name != path}
        self.set(_POLICY, path)

    @property
    def _unit(self) -> str:
        return RUN_KINDS[self.agent].unit if self.agent in RUN_KINDS else ""

    def _forget(self, place: Place) -> None:
        for scope in ((), (self.env,), (self.env, self.agent)):
            self._values[scope].pop(place, None)
        if place == _STEPS:
            self._typed_steps = None

    def _scope(self, place: Place, value: Any) -> _Scope:
        name = place[0] or place[1]
        if name in _OF_ANY_RUN:
            return ()
        is_control = place == _POLICY and value == "greedy"  # which only some agents can learn
        return (self.env,) if name in _OF_THE_ENV and not is_control else (self.env, self.agent)


def _flattened(request: Mapping[str, Any]) -> dict[Place, Any]:
    whole = merged(request)
    found: dict[Place, Any] = {(None, k): v for k, v in whole.items() if k not in TABLES}
    found |= {(table, k): v for table in TABLES for k, v in whole[table].items()}
    return {place: value for place, value in found.items() if place not in (_ENV, _AGENT)}
