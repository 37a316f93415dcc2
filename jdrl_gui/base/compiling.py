"""Compiles functions with numba, and keeps them on disk wherever it can.

numba's cache overlooks a change to a callee or a constant in another file. So each function is
cached in a folder that is named after a hash of all that went into it.
"""

import dis
import hashlib
import inspect
import itertools
import os
import shutil
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import platformdirs
from numba.core.caching import UserProvidedCacheLocator
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import is_jitted

from jdrl_gui.base.waiting import check_cancelled

Function = TypeVar("Function", bound=Callable[..., Any])

_KEPT_SECONDS = 30 * 24 * 3600  # since a folder was last used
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
        # It is read now, as the file may be edited before the first call.
        dispatcher.source_hash = _hash(Path(inspect.getfile(function)).read_bytes())
        dispatcher.compile = partial(_load_or_compile, dispatcher, dispatcher.compile)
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


def _load_or_compile(dispatcher: Any, compile_: Callable[[Any], Any], signature: Any) -> Any:
    """Takes the place of `dispatcher.compile`, which numba calls for each new signature."""
    types = tuple(getattr(signature, "args", signature))
    with global_compiler_lock:
        if types in dispatcher.overloads:
            return compile_(signature)
        home = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_path("jdrl", False)
        folder = Path(home, "jdrl-compiled", _key(dispatcher, types))
        if not any(folder.glob("*.nbc")):
            check_cancelled(f"Compiling for this machine, once: part {next(_parts)}")
            _delete_unused(folder.parent)
        with suppress(OSError, RuntimeError):  # the folder cannot be written
            _cache_in(folder, dispatcher)
        try:
            return compile_(signature)
        except Exception:  # a damaged file or a full disk. Any other error is raised again
            shutil.rmtree(folder, ignore_errors=True)
            return compile_(signature)


class _Locator(UserProvidedCacheLocator):
    """Adds no subfolder for the source's path, so that copies of the package share their code."""

    @classmethod
    def get_suitable_cache_subpath(cls, py_file: str) -> str:
        return ""


def _cache_in(folder: Path, dispatcher: Any) -> None:
    """The user's own numba settings are put back afterwards."""
    config: Any = numba.config
    usual = config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES
    config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES = str(folder), f"{__name__}._Locator"
    try:
        dispatcher.enable_caching()
    finally:
        config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES = usual
    os.utime(folder)


def _delete_unused(home: Path) -> None:
    with suppress(OSError):
        for folder in home.iterdir():
            if folder.stat().st_mtime < time.time() - _KEPT_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)


def _key(dispatcher: Any, types: tuple[Any, ...]) -> str:
    """A hash of everything that the machine code depends on."""
    machine = dispatcher.targetctx.codegen().magic_tuple()
    versions = sys.version, numba.__version__, np.__version__
    parts = _describe(dispatcher), [_describe(each) for each in types], machine, versions
    return _hash(repr(parts).encode())


def _describe(value: Any) -> object:
    """For a compiled function, this covers its file, its options and each global that it names."""
    if is_jitted(value):
        function, source_hash = value.py_func, vars(value)["source_hash"]
        named = {name: function.__globals__.get(name) for name in _globals_of(function)}
        used = _describe({name: each for name, each in named.items() if each is not value})
        options = _describe(value.targetoptions), _describe(function.__defaults__)
        parts = function.__module__, function.__qualname__, source_hash, options, used
        return _hash(repr(parts).encode())
    if isinstance(value, numba.types.BaseTuple):  # whose name leaves out the names of its fields
        members = [_describe(each) for each in cast(Any, value)]
        return str(value), getattr(value, "fields", ()), members
    if isinstance(value, numba.types.FunctionType):
        return [_describe(each) for each in (value.signature.return_type, *value.signature.args)]
    if isinstance(value, np.ndarray):
        return str(value.dtype), value.tolist()
    if isinstance(value, dict):
        return [(name, _describe(each)) for name, each in value.items()]
    if isinstance(value, set):
        return sorted(value)
    if inspect.ismodule(value):
        return value.__name__
    return repr(value), getattr(value, "_fields", ())


@cache
def _globals_of(function: Callable[..., Any]) -> list[str]:
    return [each.argval for each in dis.get_instructions(function) if each.opname == "LOAD_GLOBAL"]


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
