"""Compiles functions with numba, and keeps them on disk wherever it can."""

import dis
import hashlib
import inspect
import itertools
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import is_jitted

from jdrl_gui.base import compiled_store
from jdrl_gui.base.waiting import check_cancelled

Function = TypeVar("Function", bound=Callable[..., Any])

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
    with global_compiler_lock, ExitStack() as stack:
        if types in dispatcher.overloads:
            return compile_(signature)
        key, folder = _key(dispatcher, types), None
        with suppress(OSError, RuntimeError):  # no temporary folder can be written
            private = tempfile.TemporaryDirectory(prefix="jdrl-", ignore_cleanup_errors=True)
            folder = _cache_in(stack.enter_context(private), dispatcher)
        if not (folder and compiled_store.restore(key, folder)):
            check_cancelled(f"Compiling for this machine, once: part {next(_parts)}")
        try:
            function = compile_(signature)
        except OSError:
            if types not in dispatcher.overloads:
                raise
            return compile_(signature)  # it was compiled, and only saving it failed
        if folder and dispatcher.stats.cache_misses[signature]:
            compiled_store.keep(key, folder)
        return function


def _cache_in(folder: str, dispatcher: Any) -> Path:
    """Gives the folder inside `folder` that numba will use. The user's own settings are kept."""
    config: Any = numba.config
    usual = config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES
    config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES = folder, "UserProvidedCacheLocator"
    try:
        dispatcher.enable_caching()
    finally:
        config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES = usual
    return Path(dispatcher.stats.cache_path)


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
