"""How a task's states are named, typed and fed to a network."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError, unknown_name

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


@dataclass(frozen=True)
class NamedStates:
    """Finitely many states, each held as its index."""

    names: tuple[str, ...]

    @property
    def size(self) -> int:
        return len(self.names)

    def parse(self, state: StateLike) -> Array:
        return np.asarray(find_name("state", state, self.names), dtype=np.int64)

    def format(self, state: Array) -> str:
        return self.names[int(state)]

    def encode(self, states: Array) -> Array:
        return states


@dataclass(frozen=True)
class Dimension:
    """One coordinate of a state, with the range that maps show."""

    name: str
    unit: str
    low: float
    high: float

    @property
    def label(self) -> str:
        return f"{self.name} ({self.unit})"


@dataclass(frozen=True)
class VectorStates:
    """States that are float64 vectors. `map_axes` are the two that a map starts with."""

    dimensions: tuple[Dimension, ...]
    map_axes: tuple[int, int] = (0, 1)

    @property
    def size(self) -> int:
        return len(self.dimensions)

    @cached_property
    def centre(self) -> Array:
        return np.array([(each.low + each.high) / 2 for each in self.dimensions])

    @cached_property
    def _half_range(self) -> Array:
        return np.array([(each.high - each.low) / 2 for each in self.dimensions])

    def parse(self, state: StateLike) -> Array:
        names = ", ".join(each.name for each in self.dimensions)
        expected = f"This task's state is {self.size} comma-separated numbers: {names}."
        parts = (
            state.replace("−", "-").strip("[]() ").split(",") if isinstance(state, str) else state
        )
        try:
            vector = np.array(parts, dtype=np.float64, ndmin=1)
        except (TypeError, ValueError):
            raise JdrlError(f"Cannot read the state '{state}'. {expected}") from None
        if vector.shape != (self.size,):
            raise JdrlError(f"The state '{state}' has length {vector.size}. {expected}")
        if not (np.abs(vector) <= _LARGEST_COORDINATE).all():
            raise JdrlError(f"The state '{state}' must hold finite numbers, none beyond a million.")
        return vector

    def format(self, state: Array, digits: int | None = None) -> str:
        """Text that `parse` reads back: exactly, unless rounded to `digits` decimals."""
        values = state if digits is None else np.round(state, digits) + 0.0
        return ", ".join(repr(value).removesuffix(".0") for value in values.tolist())

    def encode(self, states: Array) -> Array:
        return np.asarray((states - self.centre) / self._half_range, dtype=np.float32)

    def unit(self, states: Array) -> Array:
        """Each dimension's range as 0 to 1."""
        return np.asarray((states - self.centre) / (2 * self._half_range) + 0.5)


StateSpace = NamedStates | VectorStates
