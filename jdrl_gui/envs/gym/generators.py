"""Finds the random generators that an environment can reach, and reseeds them in place."""

import functools
import hashlib
import logging
import random
import types
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from jdrl_gui.base.arrays import Array

Generator = np.random.Generator | np.random.RandomState | random.Random
Stream = tuple[Any, int, dict[str, Any] | None]
"""A PCG64 with a salt and a state to fill in, or any other generator with a salt."""

_MOST_OBJECTS, _LONG, _DEEPEST = 50_000, 256, 3
_REMEMBERED = 1 << 15  # each branch that is replayed asks again for its episode's seeds
_UNUSED_PCG: Any = {"bit_generator": "PCG64", "has_uint32": 0, "uinteger": 0}
_PLAIN = (str, bytes, int, float, complex, np.generic, type(None), range)
_OUTSIDE = (types.ModuleType, type, logging.Logger, random.SystemRandom)
_PASSED_OVER = (*_PLAIN, *_OUTSIDE, EnvSpec)
_OF_A_SPACE = ("spaces", "feature_space", "node_space", "edge_space", "_np_random")
_LISTS = (list, tuple, deque, set, frozenset)


def attributes(layers: Sequence[object]) -> list[Generator]:
    """Those that the environment or a wrapper holds directly."""
    held = {id(x): x for each in layers for x in vars(each).values() if _is_generator(x.__class__)}
    return list(held.values())


def nested(layers: Sequence[object]) -> dict[str, Generator]:
    """All the others, by the shortest path to each, which is the same in every instance."""
    found: dict[str, Generator] = {}
    seen: dict[int, object] = {id(each): each for each in (*layers, *attributes(layers))}
    waiting = deque((str(index), each) for index, each in enumerate(layers))
    while waiting and len(seen) < _MOST_OBJECTS:
        path, holder = waiting.popleft()
        for key, each in _members(holder):
            if not isinstance(each, _PASSED_OVER) and id(each) not in seen:
                seen[id(each)] = each
                if isinstance(each, Generator):
                    found[f"{path}.{key}"] = each
                else:
                    waiting.append((f"{path}.{key}", each))
    return found


def numbers(layers: Sequence[object]) -> dict[str, Array]:
    """The numbers that they hold, as flat arrays by path, down to a few levels."""
    found, seen = {}, {id(each) for each in layers}
    waiting = deque((str(index), each, 0) for index, each in enumerate(layers))
    while waiting and len(seen) < _MOST_OBJECTS:
        path, holder, level = waiting.popleft()
        for key, each in _members(holder):
            if isinstance(each, (*_OUTSIDE, Generator, gymnasium.Space, str, type(None))):
                continue
            if "seed" in str(key) or id(each) in seen:
                continue
            try:
                found[f"{path}.{key}"] = np.nan_to_num(np.array(each, dtype=float)).ravel()
            except (TypeError, ValueError, RuntimeError, LookupError, OverflowError):
                seen.add(id(each))
                if level < _DEEPEST:
                    waiting.append((f"{path}.{key}", each, level + 1))
    return found


def reseed(direct: Sequence[Generator], by_path: Mapping[str, Generator], seed: int) -> None:
    for path, generator in by_path.items():
        if type(bits := getattr(generator, "bit_generator", None)) is np.random.PCG64:
            bits.state = _hashed_state(seed, path)
        else:
            _seed(generator, int.from_bytes(_digest(seed, path)[:4]))
    for index, generator in enumerate(direct):
        _seed(generator, (seed + index * 0x9E3779B9) % 2**32)


def streams(direct: Sequence[Generator], by_path: Mapping[str, Generator]) -> list[Stream]:
    """What `position_at` needs. A generator's stream depends only on where it is found."""
    found = []
    for key, generator in (*enumerate(direct), *by_path.items()):
        bits = getattr(generator, "bit_generator", None)
        salt, increment = _stream_of(key)
        state = _UNUSED_PCG | {"state": {"state": 0, "inc": increment}}
        found.append(
            (bits, salt, state) if type(bits) is np.random.PCG64 else (generator, salt, None)
        )
    return found


def position_at(streams: Sequence[Stream], draw: float) -> None:
    """As `reseed` does, in a tenth of the time. `draw` is from 1 to 2.

    A state of 64 bits is quicker to set, and PCG64 spreads it over 128 before its first output.
    """
    number = int(draw * 2.0**52)
    for target, salt, state in streams:
        if state:
            state["state"]["state"] = number ^ salt
            target.state = state
        else:
            _seed(target, (number ^ salt) & 0xFFFFFFFF)


@functools.lru_cache(maxsize=1000)
def _stream_of(key: object) -> tuple[int, int]:
    digest = _digest(0, str(key))
    return int.from_bytes(digest[:7]), int.from_bytes(digest[7:14]) | 1


def position(generator: Generator) -> object:
    """Return the generator's state, which changes with each random number."""
    if isinstance(generator, np.random.Generator):
        state = generator.bit_generator.state
        return state if state["bit_generator"] == "PCG64" else repr(state)  # which has arrays
    if isinstance(generator, random.Random):
        return generator.getstate()
    _, key, *rest = generator.get_state()
    return np.asarray(key).tobytes(), rest


def _digest(seed: int, path: str) -> bytes:
    return hashlib.blake2b(f"{seed} {path}".encode(), digest_size=32).digest()


@functools.lru_cache(maxsize=_REMEMBERED)
def _hashed_state(seed: int, path: str) -> Any:
    """Several times quicker than seeding, and every space has a generator of this kind."""
    digest = _digest(seed, path)
    state = {"state": int.from_bytes(digest[:16]), "inc": int.from_bytes(digest[16:]) | 1}
    return _UNUSED_PCG | {"state": state}


@functools.lru_cache(maxsize=_REMEMBERED)
def _seeded_state(seed: int) -> Any:
    return np.random.PCG64(seed).state


def _seed(generator: Generator, seed: int) -> None:
    if isinstance(generator, np.random.Generator):
        bits = generator.bit_generator
        usual = type(bits) is np.random.PCG64
        bits.state = _seeded_state(seed) if usual else type(bits)(seed).state
    else:
        generator.seed(seed)


@functools.cache
def _is_generator(kind: type) -> bool:
    return issubclass(kind, Generator) and not issubclass(kind, random.SystemRandom)


def _members(holder: Any) -> Iterable[tuple[object, object]]:
    if isinstance(holder, (dict, *_LISTS)) and len(holder) > _LONG and _starts_plain(holder):
        return ()  # a table of data, which would be slow to search after every reset
    if isinstance(holder, dict):
        return [(k if isinstance(k, _PLAIN) else n, v) for n, (k, v) in enumerate(holder.items())]
    if isinstance(holder, _LISTS):
        return list(enumerate(holder))
    if isinstance(holder, np.ndarray):
        return enumerate(holder.flat) if holder.dtype == object else ()
    if isinstance(holder, types.FunctionType):
        return enumerate([holder.__closure__, holder.__defaults__])
    if isinstance(holder, types.CellType):
        return () if holder == types.CellType() else [("", holder.cell_contents)]
    if isinstance(holder, types.GeneratorType):
        return [("", dict(holder.gi_frame.f_locals))] if holder.gi_frame else ()
    if isinstance(holder, functools.partial):
        return enumerate([holder.func, holder.args, holder.keywords])
    if isinstance(holder, types.MethodType | types.BuiltinMethodType):
        return [("", holder.__self__)]
    if isinstance(holder, gymnasium.Space):
        holder.np_random  # noqa: B018 - or its first sample would make one, with no seed
        if type(holder).__module__.startswith("gymnasium.spaces."):
            return [(name, vars(holder).get(name)) for name in _OF_A_SPACE]
    kind: type = type(holder)
    shared = ((name, getattr(holder, name, None)) for name in _class_members(kind))
    return [*getattr(holder, "__dict__", {}).items(), *shared]


@functools.cache
def _class_members(kind: type) -> list[str]:
    """Its slots, and the values that it defines for all its instances."""
    return [
        name
        for base in kind.__mro__
        for name, each in vars(base).items()
        if not name.startswith("__")
        and not isinstance(each, _PLAIN)
        and (isinstance(each, types.MemberDescriptorType) or not hasattr(type(each), "__get__"))
    ]


def _starts_plain(value: Any) -> bool:
    for _ in range(6):
        if isinstance(value, (dict, *_LISTS)):
            value = next(iter(value.values() if isinstance(value, dict) else value), None)
    return isinstance(value, _PLAIN) or (isinstance(value, np.ndarray) and value.dtype != object)
