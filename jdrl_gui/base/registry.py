"""Things that users choose by name: environments, agents and views."""

from collections.abc import Iterator, Mapping
from typing import Protocol, TypeVar

from jdrl_gui.base.errors import JdrlError, unknown_name


class _Named(Protocol):
    @property
    def name(self) -> str: ...


T = TypeVar("T", bound=_Named)


class Registry(Mapping[str, T]):
    """In the order of registering. `noun` is what the messages call a member."""

    def __init__(self, noun: str, *members: T) -> None:
        self._noun = noun
        self._members: dict[str, T] = {}
        for member in members:
            self.register(member)

    def register(self, member: T) -> None:
        """A name is never taken over, for checkpoints and commands refer to it."""
        if member.name in self._members:
            raise JdrlError(f"The {self._noun} '{member.name}' is registered already.")
        self._members[member.name] = member

    def find(self, name: str) -> T:
        """For a name that a user gave."""
        if name not in self._members:
            raise unknown_name(self._noun, name, self._members)
        return self._members[name]

    def __getitem__(self, name: str) -> T:
        return self._members[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)
