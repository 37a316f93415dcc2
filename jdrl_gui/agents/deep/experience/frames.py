"""Keeps each distinct frame once, however many stacks and branches show it."""

import numpy as np

from jdrl_gui.base.arrays import Array


class FrameStore:
    """A stack is held as the numbers of its frames, and a frame lives while a stack uses it.

    Stacks are never rebuilt from neighbouring steps, so none can span two episodes or be
    overwritten in part.
    """

    def __init__(self, capacity: int, rows: int, columns: int) -> None:
        self._frames = np.empty((capacity, rows, columns), dtype=np.uint8)
        self._users = np.zeros(capacity, dtype=np.int32)
        self._by_hash: dict[int, int] = {}
        self._free = list(range(capacity))[::-1]

    def __len__(self) -> int:
        return len(self._frames) - len(self._free)

    def __getitem__(self, numbers: Array) -> Array:
        return self._frames.take(numbers, axis=0)

    def keep(self, stacks: Array) -> Array:
        """The number of each frame of uint8 [..., rows, columns]."""
        frames = stacks.reshape(-1, *stacks.shape[-2:])
        numbers = np.array([self._number(frame) for frame in frames], dtype=np.int32)
        np.add.at(self._users, numbers, 1)
        return numbers.reshape(stacks.shape[:-2])

    def release(self, numbers: Array) -> None:
        np.subtract.at(self._users, numbers, 1)
        for number in np.unique(numbers[self._users[numbers] == 0]).tolist():
            self._by_hash.pop(hash(self._frames[number].tobytes()), None)
            self._free.append(number)

    def stored(self) -> Array:
        """The stored frames, up to the last one in use."""
        return self._frames[: np.flatnonzero(self._users)[-1] + 1]

    def restore(self, frames: Array, numbers: Array) -> None:
        """Load frames into an empty store. `numbers` has an entry for each use of a frame."""
        while len(self._frames) < len(frames):
            self._grow()
        self._frames[: len(frames)] = frames
        np.add.at(self._users, numbers, 1)
        used = np.flatnonzero(self._users).tolist()
        self._by_hash = {hash(self._frames[number].tobytes()): number for number in used}
        self._free = np.flatnonzero(self._users == 0)[::-1].tolist()

    def _number(self, frame: Array) -> int:
        content = frame.tobytes()
        number = self._by_hash.get(hash(content))
        if number is None or self._frames[number].tobytes() != content:
            if not self._free:
                self._grow()
            number = self._by_hash[hash(content)] = self._free.pop()
            self._frames[number] = frame
        return number

    def _grow(self) -> None:
        """Grow in place if the allocator can, so that the old and new arrays never coexist."""
        old = len(self._frames)
        new = old + old // 16 + 64
        self._frames.resize((new, *self._frames.shape[1:]), refcheck=False)
        self._users.resize(new, refcheck=False)
        self._free = list(range(old, new))[::-1]
