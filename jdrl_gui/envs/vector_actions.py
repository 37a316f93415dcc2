"""Actions that cannot be listed: continuous ones, or too many combinations of discrete choices."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.draws import choose, normal, spread

Action = int | Array
"""An index into a simulator's `actions`, or else a float64 vector [D]."""

_UNBOUNDED = 1e6  # a bound beyond this says nothing of how large an action is
_STEPS_IN_A_RANGE, _CANDIDATES = 5, 4


@dataclass(frozen=True, eq=False)
class VectorActions:
    """Each action is a flat float64 vector [D] between `low` and `high`, which may be infinite."""

    low: Array
    high: Array
    names: tuple[str, ...]
    """Of the dimensions."""
    dtype: np.dtype
    """The environment's own."""

    @property
    def size(self) -> int:
        return len(self.names)

    @property
    def whole(self) -> bool:
        """Whether its numbers are integers."""
        return self.dtype.kind != "f"

    @property
    def kind(self) -> str:
        """As in "has continuous actions"."""
        return "too many actions to list" if self.whole else "continuous actions"

    @property
    def bounded(self) -> Array:
        """[D] flags."""
        return np.asarray((self.low > -_UNBOUNDED) & (self.high < _UNBOUNDED))

    def nearest(self, actions: Array) -> Array:
        """The closest that the environment takes, [..., D]."""
        inside = np.clip(np.round(actions) if self.whole else actions, self.low, self.high)
        return np.asarray(inside.astype(self.dtype), dtype=float)

    def stretched(self, actions: Array) -> Array:
        """From [−1, 1] to the bounds."""
        return np.asarray(self.low + 0.5 * (actions + 1) * (self.high - self.low))

    @property
    def mask_size(self) -> int:
        """A mask has a flag for each value of each discrete choice in turn."""
        return int((self.high - self.low + 1).sum()) if self.whole and self.bounded.all() else 0

    def by_choice(self, values: Array) -> list[Array]:
        """Splits a mask, or logits of that layout, along the last axis."""
        return np.split(values, np.cumsum(self.high - self.low + 1)[:-1].astype(int), axis=-1)

    def allows(self, actions: Array, masks: Array) -> Array:
        """Flags those of the actions [batch, D] that the masks [batch, mask_size] allow."""
        starts = np.cumsum([0, *(self.high - self.low + 1)[:-1]])
        places = (actions - self.low + starts).astype(int)
        return np.asarray(np.take_along_axis(masks, places, axis=1).all(1))

    def random(self, uniforms: Array, masks: Array | None = None) -> Array:
        """[batch, D], from one uniform each. An unbounded dimension is standard normal."""
        draws, (low, high) = spread(uniforms, self.size), self.range(np.zeros(self.size))
        if masks is not None:
            return np.asarray(low + np.array(list(map(choose, self.by_choice(masks), draws.T))).T)
        even = (
            np.floor(low + draws * (high - low + 1)) if self.whole else low + draws * (high - low)
        )
        return self.nearest(
            even if self.bounded.all() else np.where(self.bounded, even, normal(draws))
        )

    def range(self, action: Array) -> tuple[Array, Array]:
        """The finite range that is worth trying: the bounds, or else a stretch around `action`."""
        reach = 2 * np.maximum(np.abs(action), 1.25)
        low = np.where(self.bounded, self.low, np.maximum(action - reach, self.low))
        return low, np.where(self.bounded, self.high, np.minimum(action + reach, self.high))

    def around(self, action: Array) -> Array:
        """[candidates, D]: up to four distinct actions, each of which differs in one dimension.

        They lie whole steps of a fifth of the range away. Their number is the same for any action.
        """
        low, high = self.range(action)
        action, steps = np.clip(action, low, high), (high - low) / _STEPS_IN_A_RANGE
        steps = np.maximum(np.floor(steps), 1) if self.whole else steps
        free = np.flatnonzero(high > low)
        chosen = free[np.unique(np.linspace(0, len(free) - 1, _CANDIDATES).round().astype(int))]
        found = []
        for axis in chosen.tolist():
            inwards = 1 if action[axis] <= (low[axis] + high[axis]) / 2 else -1
            values = action[axis] + inwards * steps[axis] * np.array([1, -1, 2, -2, 3, -3, 4, -4])
            inside = values[(low[axis] <= values) & (values <= high[axis])]
            for value in np.sort(inside[: _CANDIDATES // len(chosen)]):
                found.append(np.where(np.arange(self.size) == axis, value, action))
        return self.nearest(np.array(found))

    def parse(self, given: str | float | Sequence[float] | Array) -> Array:
        """One action as a user typed or passed it."""
        parts = (
            given.strip(" []()").replace("−", "-").split(",") if isinstance(given, str) else given
        )
        try:
            action = np.ravel(np.asarray(parts, dtype=float))
        except (TypeError, ValueError):
            action = np.empty(0)
        if action.shape != (self.size,) or not np.isfinite(action).all():
            wanted = "one number" if self.size == 1 else f"{self.size} numbers, separated by commas"
            raise JdrlError(f"An action here is {wanted}, and '{given!s:.100}' is not.")
        for axis in np.flatnonzero(~np.isclose(self.nearest(action), action, 1e-6, 1e-9))[:1]:
            raise JdrlError(
                f"{self.names[axis]} must be a {'whole ' if self.whole else ''}number from "
                f"{self.low[axis]:g} to {self.high[axis]:g}, and it is {action[axis]:g}."
            )
        return self.nearest(action)

    def text(self, action: Array) -> str:
        """As `parse` reads it back, exactly."""
        return ",".join(str(each).removesuffix(".0") for each in action.astype(self.dtype))

    def label(self, action: Array, beside: Array | None = None) -> str:
        """A label for display. If only one dimension differs from `beside`, it alone is named."""
        differs = np.arange(self.size) if beside is None else np.flatnonzero(action != beside)
        axes = differs if len(differs) == 1 else np.arange(self.size)
        low, high = self.range(action)
        digits = np.clip(2 - np.floor(np.log10(np.maximum(high - low, 1e-9))), 0, 9)
        digits = (digits * (not self.whole)).astype(int)
        numbers = [f"{action[x]:z.{digits[x]}f}".replace("-", "−") for x in axes]
        if len(axes) == 1:
            return f"{self.names[axes[0]]}={numbers[0]}"
        return f"({', '.join(numbers if len(axes) <= 4 else [*numbers[:3], '…'])})"
