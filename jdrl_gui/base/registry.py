"""Things that users choose by name: environments, agents and views."""

from typing import Protocol, TypeVar

from jdrl_gui.base.errors import JdrlError, unknown_name


class _Named(Protocol):
    @property
    def name(self) -> str: ...


T = TypeVar("T", bound=_Named)


class Registry(dict[str, T]):
    """In the order of registering. `noun` is what the messages call a member."""

    def __init__(self, noun: str, *members: T) -> None:
        self._noun = noun
        for member in members:
            self.register(member)

    def register(self, member: T) -> None:
        """A name is never taken over, for checkpoints and commands refer to it."""
        if member.name in self:
            raise JdrlError(f"The {self._noun} '{member.name}' is registered already.")
        self[member.name] = member

    def find(self, name: str) -> T:
        """For a name that a user gave."""
        if name not in self:
            raise unknown_name(self._noun, name, self)
        return self[name]
