"""Reads the data in a pickle, and runs none of its code.

Every class and function that a pickle names is replaced by a stand-in that only records its
arguments. That includes numpy's own, so arrays are rebuilt here from their bytes.
"""

import io
import pickle
import pickletools
from typing import Any

import numpy as np

from jdrl_gui.base.arrays import Array


class StandIn:
    """Its class has the name of the class or function that it stands for."""

    arguments: tuple[Any, ...]
    entries: dict[Any, Any]
    state: Any = None

    def __new__(cls, *arguments: Any, **keywords: Any) -> Any:
        if cls.__name__ == "_make_skeleton_class":  # cloudpickle's, for a class of the user's
            return type("UserClass", (StandIn,), {})
        made = super().__new__(cls)
        made.arguments, made.entries = arguments, {}
        return made

    def __call__(self, *arguments: Any) -> Any:
        return StandIn(*arguments)

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __setitem__(self, key: Any, value: Any) -> None:
        self.entries[key] = value

    def extend(self, values: Any) -> None:
        """The items of a deque, say, which nothing here needs."""


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type:
        return type(name.rpartition(".")[2], (StandIn,), {})

    def persistent_load(self, reference: Any) -> Any:
        """torch uses persistent ids to refer to a tensor's storage."""
        return reference


def load_inertly(stream: io.BytesIO) -> Any:
    """The next pickle in the stream, with a `StandIn` for each object."""
    start, size = stream.tell(), stream.getbuffer().nbytes
    for code, argument, _ in pickletools.genops(stream):  # which also checks each length
        if code.name.endswith("PUT") and isinstance(argument, int) and argument > size:
            raise ValueError("its pickle is damaged")  # and would have gigabytes set aside
    length = stream.tell() - start
    stream.seek(start)
    return _Unpickler(io.BytesIO(stream.read(length))).load()


def read_pickle(content: bytes) -> tuple[str, Any]:
    """The name of the pickled object's class, and its data.

    Arrays and dtypes are numpy's. Any other object becomes a dict of its items or attributes.
    """
    found = load_inertly(io.BytesIO(content))
    return type(found).__name__, _data(found, {})


def _data(value: Any, known: dict[int, Any]) -> Any:
    """`known` holds what has been converted, as objects may refer to each other."""
    if id(value) in known:
        return known[id(value)]
    if isinstance(value, list | tuple):
        known[id(value)] = items = list[Any]()
        items.extend(_data(each, known) for each in value)
        return items
    if not isinstance(value, StandIn | dict):
        return value
    if isinstance(value, StandIn):
        if type(value).__name__ == "dtype":
            return _dtype(value)
        if (array := _array(value)) is not None:
            known[id(value)] = array
            return array
    known[id(value)] = table = dict[Any, Any]()
    if isinstance(value, StandIn):
        value = value.state if isinstance(value.state, dict) else value.entries
    table.update({key: _data(each, known) for key, each in value.items()})
    return table


def _dtype(value: StandIn) -> np.dtype[Any] | None:
    """None unless it is of plain numbers."""
    code = value.arguments[0]
    if code[0] not in "biuf" or not code[1:].isdecimal():
        return None
    return np.dtype(">" + code if value.state[1] == ">" else code)  # type: ignore[no-any-return]


def _array(value: StandIn) -> Array | None:
    """From any of the three ways in which numpy pickles numbers."""
    order: Any = "C"
    match type(value).__name__:
        case "_reconstruct":
            shape, kind, by_columns, content = value.state[-4:]
            order = "F" if by_columns else "C"
        case "_frombuffer":
            content, kind, shape, order, *axes = value.arguments
        case "scalar":
            (kind, content), shape = value.arguments, ()
        case _:
            return None
    if (dtype := _dtype(kind)) is None:
        return None
    numbers = np.frombuffer(content, dtype)
    if order == "K":  # in the order of its memory, as after a transposition
        return numbers.reshape(shape).transpose(axes[0]).copy()
    return numbers.reshape(shape, order=order).copy()
