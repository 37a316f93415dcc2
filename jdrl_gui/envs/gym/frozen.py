"""An environment's attributes as bytes, from which any number of copies can be made quickly."""

import io
import pickle
import sys
import types
from collections.abc import Iterable
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec

from jdrl_gui.envs.gym.generators import Generator
from jdrl_gui.envs.gym.mujoco_data import Packed, is_mujoco_data

# Generators are seeded anew before each step, so copies can share them as they do code.
_BY_REFERENCE = (type, types.FunctionType, types.ModuleType, gymnasium.Space, EnvSpec, Generator)
_SIMPLE = {int, float, bool, type(None)}


class Frozen:
    """Two of one environment's states are equal if their `content` is."""

    def __init__(self, value: object, shared: Iterable[object] = ()) -> None:
        """It raises if the value holds anything that cannot be pickled."""
        pickler = _Pickler(file := io.BytesIO(), shared)
        pickler.dump(value)
        self.content, self._references = file.getvalue(), pickler.references
        self.generators: dict[str, Generator] = {}
        """Those that are nested in it, by path."""

    def thaw(self) -> Any:
        unpickler = pickle.Unpickler(io.BytesIO(self.content))
        unpickler.persistent_load = self._references.__getitem__  # type: ignore[method-assign]
        return unpickler.load()


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, shared: Iterable[object]) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.references: dict[int, object] = {}
        self._shared = set(map(id, shared))

    def persistent_id(self, value: object) -> int | None:
        if type(value) in _SIMPLE or not (
            isinstance(value, _BY_REFERENCE) or id(value) in self._shared
        ):
            return None
        self.references[id(value)] = value
        return id(value)

    def reducer_override(self, value: Any) -> Any:
        """An `EzPickle` would otherwise come back as it was when it was made."""
        if is_mujoco_data(value) and hasattr(sys.modules["mujoco"], "mj_copyData"):
            return Packed.opened, (Packed.of(value), value.model)
        if not isinstance(value, gymnasium.Env):
            return NotImplemented
        return _blank, (type(value),), vars(value), None, None, _fill


def _blank(kind: type) -> object:
    return object.__new__(kind)


def _fill(env: object, members: dict[str, Any]) -> None:
    vars(env).update(members)
