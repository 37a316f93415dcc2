"""A recurrence that is asked for its value after many different numbers of steps."""

from collections.abc import Callable

from jdrl_gui.base.arrays import Arrays
from jdrl_gui.base.waiting import check_cancelled

_MOST_BYTES = 32_000_000


class Induction:
    """x₀, x₁ = step(0, x₀), and so on. Evenly spaced values are kept, within a memory budget.

    `step` must not change its argument. It returns None once further steps would change nothing.
    Several threads may ask at once.
    """

    def __init__(self, first: Arrays, step: Callable[[int, Arrays], Arrays | None]) -> None:
        self._step, self._kept, self._stride = step, {0: first}, 1
        self._most = max(_MOST_BYTES // (1000 + sum(x.nbytes for x in first.values())), 4)
        self._limit: tuple[int, Arrays] | None = None

    def after(self, steps: int) -> Arrays:
        if self._limit and steps >= self._limit[0]:
            return self._limit[1]
        kept = dict(self._kept)
        done = steps if steps in kept else max(each for each in kept if each < steps)
        value = kept[done]
        while done < steps:
            check_cancelled()
            if (following := self._step(done, value)) is None:
                self._limit = done, value
                break
            done, value = done + 1, following
            if done % self._stride == 0:
                kept[done] = value
            if len(kept) > self._most:
                self._stride *= 2
                kept = {count: x for count, x in kept.items() if count % self._stride == 0}
            self._kept = kept
        return value
