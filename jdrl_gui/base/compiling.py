"""Compiles functions with numba, and keeps them on disk wherever it can."""

import hashlib
import inspect
import itertools
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache, NullCache
from numba.extending import is_jitted

from jdrl_gui.base.waiting import carry_on

Function = TypeVar("Function", bound=Callable[..., Any])

_NumbasCache: Any = FunctionCache  # whose methods have no types

_parts = itertools.count(1)

LOOSE = frozenset({"arcp", "contract", "nsz", "reassoc"})
"""Arithmetic that may be reordered, so that it vectorises, but that keeps its infinities."""


def compiled(**options: Any) -> Callable[[Function], Function]:
    """It lets go of the GIL unless `nogil` is false, which suits a call of a few microseconds."""

    def decorate(function: Function) -> Function:
        if "fastmath" in options:
            options["fastmath"] = set(options["fastmath"])
        # A callee that is not inlined has several copies, which may round differently. The order
        # of loading would choose among them, and a first run would not match a later one.
        usual: dict[str, Any] = {"nogil": True, "error_model": "numpy", "forceinline": True}
        dispatcher = numba.njit(**usual | options)(function)
        try:
            dispatcher._cache = _Cache(function)
        except RuntimeError:  # no folder can be written, so each process compiles
            dispatcher._cache = _NoCache()
        return cast(Function, dispatcher)

    return decorate


def passed(function: Any, *arguments: Any) -> Any:
    """The type of a compiled function that takes arguments like these, for `entry`."""
    types = tuple(map(numba.typeof, arguments))
    function.compile(types)
    return numba.types.FunctionType(function.overloads[types].signature)


def entry(function: Any, *arguments: Any) -> Callable[..., Any]:
    """For arguments just like these, unchecked. Give `passed` in the place of a function.

    Such a function is called through its address, so that the two are compiled and cached apart.
    """
    types = (x if isinstance(x, numba.types.Type) else numba.typeof(x) for x in arguments)
    return cast(Callable[..., Any], function.compile(tuple(types)))


def _tell_of_compiling() -> None:
    carry_on(f"Compiling for this machine, once: part {next(_parts)}")


class _NoCache(NullCache):
    def load_overload(self, signature: Any, context: Any) -> None:
        _tell_of_compiling()


class _Cache(_NumbasCache):  # type: ignore[misc]
    """numba's own goes stale when another file changes, and fails on a full disk."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._function = function

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        digest = hashlib.sha256(b"".join(sorted(_ingredients(self._function)))).digest()
        return super()._index_key(signature, codegen), digest

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(OSError):
            if found := super().load_overload(signature, context):
                return found
        _tell_of_compiling()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, result)


def _ingredients(function: Callable[..., Any]) -> set[bytes]:
    """Its file and the constants that it names, and those of each compiled function it calls."""
    found = {Path(inspect.getfile(function)).read_bytes()}
    for name in function.__code__.co_names:
        named: Any = function.__globals__.get(name)
        if is_jitted(named):
            found |= _ingredients(named.py_func)
        elif isinstance(named, int | float | tuple):
            found.add(f"{name}={named}".encode())
    return found
