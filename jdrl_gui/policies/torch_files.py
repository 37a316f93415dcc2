"""The tensors in a file of `torch.save`, read without torch and with none of its code run."""

import io
import math
from typing import Any

import numpy as np

from jdrl_gui.base.archives import LARGEST_UNPACKED, zip_members
from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.policies.inert_pickles import StandIn, load_inertly

_TYPES = {
    "FloatStorage": "f4",
    "DoubleStorage": "f8",
    "HalfStorage": "f2",
    "BFloat16Storage": "u2",
    "LongStorage": "i8",
    "IntStorage": "i4",
    "ByteStorage": "u1",
    "BoolStorage": "?",
}
_OLD_SIGNATURE = 0x1950A86A20F9469CFC6C


def read_tensors(content: bytes) -> Arrays:
    """A saved dict of tensors, as float32. Anything else raises an error, of any kind."""
    saved, storages, order = (_zipped if content.startswith(b"PK") else _streamed)(content)
    tensors = {key: _tensor(each, storages, order) for key, each in saved.items()}
    if 4 * sum(each.size for each in tensors.values()) > LARGEST_UNPACKED:
        raise ValueError("its tensors are too large")
    with np.errstate(over="ignore"):
        return {str(key): each.astype(np.float32, order="C") for key, each in tensors.items()}


_Saved = tuple[dict[Any, StandIn], dict[str, bytes], str]
"""The tensors' descriptions, the bytes of each storage by its key, and the order of those bytes."""


def _zipped(content: bytes) -> _Saved:
    members = {name: each().read() for name, each in zip_members(content).items()}
    storages = {name.removeprefix("data/"): each for name, each in members.items()}
    order = ">" if members.get("byteorder") == b"big" else "<"
    return _entries(load_inertly(io.BytesIO(members["data.pkl"]))), storages, order


def _streamed(content: bytes) -> _Saved:
    """Before torch 1.6: five pickles, and then each storage after the count of its numbers."""
    stream = io.BytesIO(content)
    signature, _, _, table, keys = (load_inertly(stream) for _ in range(5))
    if signature != _OLD_SIGNATURE:
        raise ValueError("it is not a PyTorch file")
    saved, storages = _entries(table), {}
    kinds = {key: kind for _, kind, key, *_ in (_arguments(x)[0] for x in saved.values())}
    for key in keys:
        count = int.from_bytes(stream.read(8), "little")
        storages[key] = stream.read(count * np.dtype(_TYPES[kinds[key].__name__]).itemsize)
    return saved, storages, "<"


def _entries(table: Any) -> dict[Any, StandIn]:
    """Some versions of Stable-Baselines3 save None for a variable that they do not use."""
    entries = table.entries if type(table).__name__ == "OrderedDict" else table
    return {key: each for key, each in entries.items() if each is not None}


def _arguments(tensor: StandIn) -> tuple[Any, ...]:
    if type(tensor).__name__ == "_rebuild_parameter":
        tensor = tensor.arguments[0]
    if type(tensor).__name__ != "_rebuild_tensor_v2":
        raise ValueError("it holds more than tensors")
    return tensor.arguments[:4]


def _tensor(tensor: StandIn, storages: dict[str, bytes], order: str) -> Array:
    (_, kind, key, _, count, *_), offset, shape, strides = _arguments(tensor)
    numbers = np.frombuffer(storages[key], order + _TYPES[kind.__name__])
    if kind.__name__ == "BFloat16Storage":  # the upper half of a float32
        numbers = (numbers.astype(np.uint32) << 16).view(np.float32)
    last = offset + sum((side - 1) * step for side, step in zip(shape, strides, strict=True))
    inside = min(offset, 0, *shape, *strides) == 0 and last < count == len(numbers)
    if not inside or math.prod(shape) > count:
        raise ValueError("a tensor lies outside its storage")
    steps = [each * numbers.itemsize for each in strides]
    return np.ndarray(shape, numbers.dtype, numbers, offset * numbers.itemsize, steps)
