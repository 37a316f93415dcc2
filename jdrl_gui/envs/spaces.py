"""How an environment's states are named, typed and fed to a network."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.caching import cached_property
from jdrl_gui.base.errors import JdrlError, unknown_name
from jdrl_gui.base.numbers import typed_numbers

StateLike = str | int | Sequence[float] | Array
_LARGEST_COORDINATE = 1e6


def find_name(kind: str, wanted: object, names: Sequence[str]) -> int:
    """The index of a name, in any letter case if that is unambiguous, or of its number."""
    text = str(wanted).strip()
    if text in names:
        return names.index(text)
    alike = [index for index, name in enumerate(names) if name.casefold() == text.casefold()]
    if len(alike) == 1:
        return alike[0]
    if text.removeprefix("-").isdecimal():
        if len(text) < 10 and 0 <= int(text) < len(names):
            return int(text)
        raise JdrlError(f"There is no {kind} {text}: the numbers run from 0 to {len(names) - 1}.")
    raise unknown_name(kind, text, names)


def state_key(state: Array) -> Hashable:
    """A key that is equal only for states with the same future, not merely the same observation."""
    key: Hashable = state.item() if state.size == 1 else state.tobytes()
    return getattr(key, "trajectory", None) or key


def same_state(first: Array, second: Array) -> bool:
    return state_key(first) == state_key(second)


@dataclass(frozen=True)
class Dimension:
    """One coordinate of a state, with the range that maps show."""

    name: str
    unit: str
    low: float
    high: float
    periodic: bool = False
    """An angle in radians, which a network is given as its cosine and sine."""

    @property
    def label(self) -> str:
        return f"{self.name} ({self.unit})"


@dataclass(frozen=True)
class Category:
    """An entry of a vector that is one of `count` whole numbers. A network is given it one-hot."""

    index: int
    first: int
    count: int


class StateSpace(ABC):
    """A space has `names` if its states are listed, and `dimensions` if they fill a box.

    With neither, its states can be reached only by playing the environment.
    """

    names: tuple[str, ...] = ()
    dimensions: tuple[Dimension, ...] = ()
    map_axes: tuple[int, int] = (0, 1)
    """The two dimensions that a map starts with."""
    rows: int = 1
    """Of the grid that listed states lie on."""
    categories: tuple[Category, ...] = ()
    fresh_planes: int = 0
    """How many of an image's planes are new on each step."""
    standardised: bool = False
    """Whether its encoding may be far from unit size, so that a learner scales it by the data."""

    @property
    @abstractmethod
    def size(self) -> int:
        """How many states there are if they are listed, and otherwise how many numbers make one."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]:
        """Of a network's input."""

    @property
    @abstractmethod
    def labels(self) -> tuple[str, ...]:
        """Of a state's `coordinates`, unless those are an image."""

    @abstractmethod
    def parse(self, state: StateLike) -> Array:
        """From what a user typed or passed."""

    @abstractmethod
    def format(self, state: Array, digits: int | None = None) -> str:
        """Text for `parse`, with any numbers in full unless rounded to `digits` decimals."""

    @abstractmethod
    def holds(self, states: Array) -> bool:
        """Whether an array from a file could be a batch of these states."""

    @abstractmethod
    def encode(self, states: Array) -> Array:
        """For a network: indices, float32 vectors of about unit size, or uint8 images."""

    @property
    def has_images(self) -> bool:
        return len(self.shape) > 1

    @property
    def has_plane(self) -> bool:
        return len(self.dimensions) > 1

    def survives_typing(self, state: Array) -> bool:
        """Whether `parse(format(state))` is that very state, with its future."""
        return True

    def label(self, state: Array, episode_index: int | None = None) -> str:
        """For a person to read."""
        return self.format(state, digits=4)

    def coordinates(self, state: Array) -> Array:
        """The numbers that a person is shown: a vector, or an image as [planes, rows, columns]."""
        return state.ravel()

    def scaled(self, coordinates: Array) -> Array:
        """With each one's usual range as −1 to 1."""
        return (coordinates - self.centre) / self._half_range if self.dimensions else coordinates

    def distinct(self, states: Array) -> Array:
        """Each state once, in order of first appearance."""
        return np.asarray(states[np.sort(np.unique(states, axis=0, return_index=True)[1])])

    @cached_property
    def centre(self) -> Array:
        return np.array([(each.low + each.high) / 2 for each in self.dimensions])

    def unit(self, states: Array) -> Array:
        """Each dimension's range as 0 to 1."""
        return np.asarray((states - self.centre) / (2 * self._half_range) + 0.5)

    @cached_property
    def _half_range(self) -> Array:
        return np.array([(each.high - each.low) / 2 for each in self.dimensions])


@dataclass(frozen=True)
class NamedStates(StateSpace):
    """Finitely many states, each held as its index."""

    names: tuple[str, ...]
    rows: int = field(default=1, compare=False)

    @property
    def size(self) -> int:
        return len(self.names)

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.size,)

    @property
    def labels(self) -> tuple[str, ...]:
        return ("state",)

    def parse(self, state: StateLike) -> Array:
        index, text = find_name("state", state, self.names), str(state).strip()
        name = self.names[index]
        if name.removeprefix("-").isdecimal() and name.lstrip("0") != text.lstrip("0"):
            raise unknown_name("state", text, self.names)  # 0 is not the state that is named 1
        return np.asarray(index, dtype=np.int64)

    def holds(self, states: Array) -> bool:
        whole = states.ndim == 1 and states.dtype.kind == "i"
        return whole and bool(0 <= states.min() <= states.max() < self.size)

    def format(self, state: Array, digits: int | None = None) -> str:
        return self.names[int(state)]

    def encode(self, states: Array) -> Array:
        return states


@dataclass(frozen=True)
class VectorStates(StateSpace):
    """States that are float64 vectors."""

    dimensions: tuple[Dimension, ...]
    map_axes: tuple[int, int] = (0, 1)

    @property
    def size(self) -> int:
        return len(self.dimensions)

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.size + len(self._angles),)

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(each.label for each in self.dimensions)

    @cached_property
    def _angles(self) -> list[int]:
        return [index for index, each in enumerate(self.dimensions) if each.periodic]

    def parse(self, state: StateLike) -> Array:
        names = ", ".join(each.name for each in self.dimensions)
        expected = f"This environment's state is {self.size} comma-separated numbers: {names}."
        try:
            parts = typed_numbers(state) if isinstance(state, str) else state
            vector = np.array(parts, dtype=np.float64, ndmin=1)
        except (TypeError, ValueError, OverflowError):
            raise JdrlError(
                f"Cannot read the state '{state}' as finite numbers. {expected}"
            ) from None
        if vector.shape != (self.size,):
            raise JdrlError(f"The state '{state}' has length {vector.size}. {expected}")
        if not (np.abs(vector) <= _LARGEST_COORDINATE).all():
            raise JdrlError(
                f"The state '{state}' must hold finite numbers, each at most a million in "
                "magnitude."
            )
        return vector

    def holds(self, states: Array) -> bool:
        return states.shape[1:] == (self.size,) and states.dtype == np.float64

    def format(self, state: Array, digits: int | None = None) -> str:
        values = state if digits is None else np.round(state, digits) + 0.0
        return ", ".join(repr(value).removesuffix(".0") for value in values.tolist())

    def encode(self, states: Array) -> Array:
        scaled = self.scaled(states)
        if angles := self._angles:
            scaled[:, angles] = np.cos(states[:, angles])
            scaled = np.hstack([scaled, np.sin(states[:, angles])])
        return np.asarray(scaled, dtype=np.float32)
