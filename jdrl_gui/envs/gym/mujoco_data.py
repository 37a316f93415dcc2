"""Copies of MuJoCo's `MjData` and of what can change in an `MjModel`, in little memory."""

import copy
import itertools
import operator
import sys
import threading
import weakref
import zlib
from typing import Any, NamedTuple

import numpy as np

_MOST_OPEN = 32  # each reserves an arena of 14 MB or more

_open: "weakref.WeakValueDictionary[int, DataCopy]" = weakref.WeakValueDictionary()
_numbers, _lock = itertools.count(), threading.Lock()


def is_mujoco_data(value: object) -> bool:
    return type(value) is getattr(sys.modules.get("mujoco"), "MjData", None)


class Packed(NamedTuple):
    """An `MjData`'s pickle, less the model in the middle of it, which is most of its size."""

    before: bytes
    after: bytes

    @classmethod
    def of(cls, data: Any) -> "Packed":
        before, _, after = data.__getstate__().partition(_binary(data.model))
        return cls(zlib.compress(before, 1), after and zlib.compress(after, 1))

    def opened(self, model: Any) -> Any:
        """Any model of the same sizes will do."""
        import mujoco

        rest = self.after and _binary(model) + zlib.decompress(self.after)
        loaded, data = mujoco.MjData.__new__(mujoco.MjData), mujoco.MjData(model)
        loaded.__setstate__(zlib.decompress(self.before) + rest)
        mujoco.mj_copyData(data, model, loaded)
        return data


class DataCopy:
    """It is packed when it is sent to another process, or many newer ones are in use."""

    def __init__(self, content: Any) -> None:
        """From an `MjData`, which is copied, or a `Packed`."""
        self._content = content
        if not isinstance(content, Packed):
            self._hold(copy.copy(content))

    def copy_to(self, data: Any) -> None:
        import mujoco

        if isinstance(content := self._content, Packed):
            self._hold(content := content.opened(data.model))
        mujoco.mj_copyData(data, data.model, content)

    def __reduce__(self) -> tuple[Any, ...]:
        return DataCopy, (self._packed(),)

    def _packed(self) -> Packed:
        return content if isinstance(content := self._content, Packed) else Packed.of(content)

    def _hold(self, data: Any) -> None:
        with _lock:
            for number in sorted(_open)[: 1 - _MOST_OPEN]:
                if oldest := _open.pop(number, None):
                    oldest._content = oldest._packed()
            self._content, _open[next(_numbers)] = data, self


ModelValues = tuple[bytes, list[tuple[Any, ...]]]


class ModelFields:
    """A model's numbers, but for its textures. MuJoCo cannot copy one model into another."""

    def __init__(self, model: Any) -> None:
        owners = model, model.opt, model.stat
        self._scalars = [(each, fields_of(each, int | float)) for each in owners]
        arrays = (
            getattr(x, y) for x in owners for y in fields_of(x, np.ndarray) if y != "tex_data"
        )
        self._arrays = [each for each in arrays if each.size]
        self._latest: ModelValues | None = None

    def values(self) -> ModelValues:
        """The same object for as long as they do not change, so that snapshots share it."""
        scalars = [operator.attrgetter(*names)(owner) for owner, names in self._scalars]
        if (found := (b"".join(self._arrays), scalars)) != self._latest:
            self._latest = found
        return self._latest or found

    def assign(self, values: ModelValues) -> None:
        if values == (own := self.values()):
            return
        if len(values[0]) != len(own[0]):
            raise ValueError("two instances have MuJoCo models of different sizes")
        start = 0
        for array in self._arrays:
            array.flat = np.frombuffer(values[0], array.dtype, array.size, start)
            start += array.nbytes
        for (owner, names), wanted in zip(self._scalars, values[1], strict=True):
            for name, value in zip(names, wanted, strict=True):
                if getattr(owner, name) != value:
                    setattr(owner, name, value)


def fields_of(struct: Any, kind: Any) -> list[str]:
    """The names of a MuJoCo structure's members of that type."""
    return [x for x in dir(struct) if x[0] != "_" and isinstance(getattr(struct, x), kind)]


def _binary(model: Any) -> bytes:
    import mujoco

    mujoco.mj_saveModel(model, None, buffer := np.empty(mujoco.mj_sizeModel(model), np.uint8))
    return buffer.tobytes()
