"""Things that users choose by name: environments, agents and views."""

from collections.abc import Iterable
from typing import Protocol, TypeVar

from jdrl_gui.base.errors import JdrlError, unknown_name


class _Named(Protocol):
    @property
    def name(self) -> str: ...


T = TypeVar("T", bound=_Named)


def canonical(name: str, choices: Iterable[str]) -> str:
    """The one choice that differs from `name` only in letter case, or else `name` itself."""
    alike = [each for each in choices if each.casefold() == name.casefold()]
    return alike[0] if len(alike) == 1 else name


class Registry(dict[str, T]):
    """Members in order of registration. `noun` is what the messages call a member."""

    def __init__(self, noun: str, *members: T) -> None:
        self._noun = noun
        for member in members:
            self.register(member)

    def register(self, member: T) -> None:
        """Add a member. A name is never replaced, because checkpoints and commands refer to it."""
        if member.name in self:
            raise JdrlError(f"The {self._noun} '{member.name}' is registered already.")
        self[member.name] = member

    def find(self, name: str) -> T:
        """Look up a name that a user gave, or raise an error that suggests the nearest one."""
        if name not in self:
            raise unknown_name(self._noun, name, self)
        return self[name]
