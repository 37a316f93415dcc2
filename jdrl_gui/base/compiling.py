"""Compiles functions with numba, and caches them on disk wherever it can.

numba links a copy of each callee into its caller, and then optimises it again. Here a callee is
compiled once, and is called through a symbol, as in a C library. That halves the compile time. It
also leaves one copy of the callee, so that a first run rounds exactly as a later one does.

numba's cache overlooks a change to a callee or a constant in another file. So each function is
cached in a folder that is named after a hash of all that went into it.
"""

import copy
import dis
import gc
import inspect
import os
import pickle
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import binding
from numba.core.caching import NullCache, UserProvidedCacheLocator
from numba.core.compiler_lock import global_compiler_lock

from jdrl_gui.base.compile_cache import cache_folder, delete_unused, short_hash
from jdrl_gui.base.compile_progress import PROGRESS
from jdrl_gui.base.waiting import check_cancelled

Function = TypeVar("Function", bound=Callable[..., Any])
Types = tuple[Any, ...]

LOOSE = frozenset({"arcp", "contract", "nsz", "reassoc"})
"""Arithmetic that may be reordered, so that it vectorises, but that keeps its infinities."""

_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "forceinline": True,  # numba's own helpers inherit this, so no copy of them is shared either
    "no_cfunc_wrapper": True,
    # If these were not set, a function would inherit them from whichever caller came first.
    "fastmath": False,
    "_nrt": True,
}
# Compile time is counted in bytecode instructions. An empty function takes about as long as the
# first number of them, and unpacking one array that Python passes takes as long as the second.
_FUNCTION_WORK, _ARRAY_WORK = 150, 25

_calls: list[set[tuple[str, Types]]] = []
"""The callees so far of each function that is being compiled, with the innermost last."""
_expected: list["_Source"] = []


def compiled(
    inlined: bool = False, passable: bool = False, **options: Any
) -> Callable[[Function], Function]:
    """Mark a function that both Python and compiled code may call.

    Args:
        inlined: Whether each caller gets a copy, which suits a small function in an inner loop.
        passable: Whether it may be given to `passed`.
        options: numba's. It releases the GIL unless `nogil` is false, which suits a call of a few
            microseconds. `_nrt=False` leaves out reference counting, which is allowed only if the
            function neither makes an array nor gets one from a callee.
    """
    options = _OPTIONS | {"no_cfunc_wrapper": not passable} | options
    if options["fastmath"]:
        options["fastmath"] = set(options["fastmath"])

    def decorate(function: Function) -> Function:
        dispatcher = numba.njit(**options)(function)
        dispatcher.source = _Source(dispatcher, inlined)
        dispatcher.compile = partial(_load_or_compile, dispatcher.source, dispatcher.compile)
        return cast(Function, dispatcher)

    return decorate


def subroutine(**options: Any) -> Callable[[Function], Function]:
    """Like `compiled`, for a function that only compiled code calls. It compiles sooner."""

    def decorate(function: Function) -> Function:
        return cast(Function, _Subroutine(compiled(no_cpython_wrapper=True, **options)(function)))

    return decorate


def passed(function: Any, *arguments: Any) -> Any:
    """The type of a `passable` function that takes arguments like these, for `entry`."""
    assert not function.targetoptions.get("no_cfunc_wrapper"), f"{function} is not passable"
    types = tuple(map(numba.typeof, arguments))
    function.compile(types)
    return numba.types.FunctionType(function.overloads[types].signature)


def entry(function: Any, *arguments: Any) -> Callable[..., Any]:
    """For arguments just like these, unchecked. Give `passed` in the place of a function.

    Such a function is called through its address, so that the two are compiled and cached apart.
    """
    types = (x if isinstance(x, numba.types.Type) else numba.typeof(x) for x in arguments)
    return cast(Callable[..., Any], function.compile(tuple(types)))


def expect(*functions: Any) -> None:
    """These will soon be called, so one progress bar should cover them all and their callees."""
    _expected[:] = [each.source for each in functions if _is_compiled(each)]


class _Subroutine:
    """numba sees the function inside it. Python cannot call it, which would crash."""

    def __init__(self, dispatcher: Any) -> None:
        self.source, self._numba_type_ = dispatcher.source, numba.typeof(dispatcher)


class _Source:
    """Everything that a function's machine code depends on, except the types of its arguments."""

    def __init__(self, dispatcher: Any, inlined: bool) -> None:
        self.dispatcher, self.inlined, self._function = dispatcher, inlined, dispatcher.py_func
        # It is read now, as the file may be edited before the first call.
        self._file_hash = short_hash(Path(inspect.getfile(self._function)).read_bytes())

    @cached_property
    def key(self) -> str:
        function, dispatcher = self._function, self.dispatcher
        name = function.__module__, function.__qualname__
        options = dispatcher.targetoptions, self.inlined, function.__defaults__, self._globals
        machine = dispatcher.targetctx.codegen().magic_tuple()
        versions = sys.version, numba.__version__, np.__version__
        parts = name, self._file_hash, [_describe(each) for each in options], machine, versions
        return short_hash(repr(parts).encode())

    @cached_property
    def reachable(self) -> dict[str, "_Source"]:
        """This function, and all that it calls directly or indirectly, by key."""
        found = {self.key: self}
        for callee in self._callees:
            found |= callee.reachable
        return found

    @cached_property
    def work(self) -> int:
        """Roughly proportional to the time that it takes to compile."""
        pasted = sum(each.work for each in self._callees if each.is_pasted)
        return _FUNCTION_WORK + len(self._instructions) + pasted

    @property
    def is_pasted(self) -> bool:
        """numba pastes its bytecode into each caller, and never compiles it alone."""
        return bool(self.dispatcher.targetoptions.get("inline") == "always")

    @property
    def _callees(self) -> list["_Source"]:
        return [each.source for each in self._globals.values() if _is_compiled(each)]

    @cached_property
    def _globals(self) -> dict[str, Any]:
        names = (each.argval for each in self._instructions if each.opname == "LOAD_GLOBAL")
        return {name: self._function.__globals__.get(name) for name in names}

    @property
    def _instructions(self) -> list[dis.Instruction]:
        return list(dis.get_instructions(self._function))


def _load_or_compile(source: _Source, compile_: Callable[[Any], Any], signature: Any) -> Any:
    """Takes the place of `dispatcher.compile`, which numba calls for each call that it types."""
    types = tuple(getattr(signature, "args", signature))
    with global_compiler_lock:
        if _calls:
            _calls[-1].add((source.key, types))
        if types not in source.dispatcher.overloads:
            types_key = short_hash(repr([_describe(each) for each in types]).encode())
            folder, build = cache_folder() / source.key / types_key, partial(compile_, signature)
            _calls.append(set())
            try:
                if not _loaded(source, folder, build):
                    _compile(source, types, folder, build)
            finally:
                _calls.pop()
            if not source.inlined:
                _export(source.dispatcher.overloads[types], f"jdrl_{source.key}_{types_key}")
        return source.dispatcher.overloads[types].entry_point


def _loaded(source: _Source, folder: Path, build: Callable[[], object]) -> bool:
    """Its callees are loaded first, because its machine code refers to their symbols."""
    if not any(folder.glob("*.nbc")):
        return False
    try:
        for key, types in pickle.loads((folder / "callees").read_bytes()):
            source.reachable[key].dispatcher.compile(types)
        _cache_in(folder, source.dispatcher)
        build()
    except Exception:  # a damaged file. Any other error is raised again by compiling
        return False
    return True


def _compile(source: _Source, types: Types, folder: Path, build: Callable[[], object]) -> None:
    check_cancelled()
    sources = [each for root in (source, *_expected) for each in root.reachable.values()]
    _expected.clear()
    missing = (each for each in sources if not (cache_folder() / each.key).exists())
    needed = {each.key: each.work for each in (source, *missing) if not each.is_pasted}
    if not source.dispatcher.targetoptions.get("no_cpython_wrapper"):
        needed[source.key] += _ARRAY_WORK * _arrays_in(types)
    if len(_calls) == 1:
        delete_unused()
    shutil.rmtree(folder, ignore_errors=True)
    with PROGRESS.compiling(source.key, needed), _without_garbage_collection():
        source.dispatcher._cache = NullCache()
        if not folder.exists():  # or else it is damaged and cannot be deleted
            _cache_in(folder, source.dispatcher)
        try:
            build()
        except OSError:  # the disk is full, but the code is in memory by now
            shutil.rmtree(folder, ignore_errors=True)
            build()
    with suppress(OSError):
        (folder / "callees").write_bytes(pickle.dumps(_calls[-1]))


def _arrays_in(types: Any) -> int:
    tuples = (each for each in types if isinstance(each, numba.types.BaseTuple))
    return sum(isinstance(each, numba.types.Array) for each in types) + sum(map(_arrays_in, tuples))


def _export(result: Any, symbol: str) -> None:
    """Have later callers call this symbol, whose name is the same in every process."""
    binding.add_symbol(symbol, result.library.get_pointer_to_function(result.fndesc.mangled_name))
    declaration = copy.copy(result.fndesc)
    declaration.mangled_name, declaration.inline = symbol, False
    result.target_context.remove_user_function(result.entry_point)
    result.target_context.insert_user_function(result.entry_point, declaration)


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """The compiler makes millions of objects, and searching them for cycles is slow."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class _Locator(UserProvidedCacheLocator):
    """Ignores the source's path and date, so that copies of the package share their code."""

    @classmethod
    def get_suitable_cache_subpath(cls, py_file: str) -> str:
        return ""

    def get_source_stamp(self) -> str:
        return ""


def _cache_in(folder: Path, dispatcher: Any) -> None:
    """The user's own numba settings are put back afterwards."""
    config: Any = numba.config
    usual = config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES
    config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES = str(folder), f"{__name__}._Locator"
    try:
        with suppress(OSError, RuntimeError):  # the folder cannot be written
            dispatcher.enable_caching()
            os.utime(folder.parent)
    finally:
        config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES = usual


def _is_compiled(value: Any) -> bool:
    return isinstance(getattr(value, "source", None), _Source)


def _describe(value: Any) -> object:
    """Something whose `repr` changes whenever the value would be compiled differently."""
    if _is_compiled(value):
        return value.source.key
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
