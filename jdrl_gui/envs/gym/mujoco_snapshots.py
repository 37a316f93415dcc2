"""Saves and restores a MuJoCo environment: its physics, its model, and its Python attributes.

`mj_setState` is not enough, as Ant and Humanoid read derived quantities before they step.
"""

import io
import pickle
import types
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from jdrl_gui.base.arrays import Array
from jdrl_gui.envs.gym.generators import Generator
from jdrl_gui.envs.gym.mujoco_data import (
    DataCopy,
    ModelFields,
    ModelValues,
    fields_of,
    is_mujoco_data,
)

_FIXED = gymnasium.Space, EnvSpec, types.FunctionType, types.ModuleType
_RECORDS = {"_cached_spec", "_saved_kwargs", "_ezpickle_args", "_ezpickle_kwargs"}
_SIMPLE = {int, float, bool, str, type(None)}
_ELEMENTS = "body", "geom", "site", "joint", "actuator", "sensor", "camera", "tendon"

Place = tuple[Any, ...]
"""Names an object that each instance has one of."""


class Snapshot(NamedTuple):
    data: DataCopy
    model: ModelValues
    attributes: bytes
    """A pickle of each layer's, and of the latest observation."""


def has_physics(env: object) -> bool:
    """Whether it holds a model and its data, as every `MujocoEnv` does."""
    members = vars(env)
    return is_mujoco_data(data := members.get("data")) and data.model is members.get("model")  # type: ignore[union-attr]


class MujocoSnapshots:
    """For one instance. Any other instance of the same environment can restore what it saves."""

    def __init__(self, layers: Sequence[Any], unchanging: Iterable[tuple[int, str]] = ()) -> None:
        """`layers` are the wrappers and the environment. `unchanging` members are not saved."""
        self._layers, self._model, self._data = layers, layers[-1].model, layers[-1].data
        left = {*unchanging, *((len(layers) - 1, x) for x in ("model", "data", "mujoco_renderer"))}
        self._fixed: dict[Place, object] = {("layer", n): each for n, each in enumerate(layers)}
        for index, name, member in self._members():
            if (index, name) in left or isinstance(member, _FIXED):
                self._fixed["member", index, name] = member

    def save(self, observation: Any) -> Snapshot | None:
        """None if its attributes cannot be pickled just now, or it has built another model."""
        if self._layers[-1].model is not self._model or self._layers[-1].data is not self._data:
            return None
        places = {id(each): place for place, each in self._own_objects().items()}

        def place_of(value: Any) -> Place | None:
            if type(value) in _SIMPLE:
                return None
            return places.get(id(value)) or self._place_in_mujoco(value)

        pickler = pickle.Pickler(file := io.BytesIO())
        pickler.persistent_id = place_of  # type: ignore[method-assign]
        try:
            pickler.dump((list(map(_changeable, self._layers)), observation))
        except Exception:
            return None
        return Snapshot(DataCopy(self._data), self._fields.values(), file.getvalue())

    def restore(self, snapshot: Snapshot) -> Any:
        """Gives the observation. The instance's generators stay, as each step seeds them anew."""
        self._fields.assign(snapshot.model)
        snapshot.data.copy_to(self._data)
        own, unpickler = self._own_objects(), pickle.Unpickler(io.BytesIO(snapshot.attributes))
        unpickler.persistent_load = lambda x: own[x] if x in own else self._found_in_mujoco(*x)  # type: ignore[method-assign]
        attributes, observation = unpickler.load()
        for layer, saved in zip(self._layers, attributes, strict=True):
            for name in _changeable(layer).keys() - saved.keys():
                del vars(layer)[name]
            vars(layer).update(saved)
        return observation

    @cached_property
    def _fields(self) -> ModelFields:
        return ModelFields(self._model)

    def _members(self) -> Iterator[tuple[int, str, object]]:
        return ((n, k, v) for n, x in enumerate(self._layers) for k, v in vars(x).items())

    def _own_objects(self) -> dict[Place, object]:
        generators = {("generator", n, x): y for n, x, y in self._members() if _is_generator(y)}
        return self._fixed | generators

    def _place_in_mujoco(self, value: Any) -> Place | None:
        """For an attribute such as `data.qpos[:2]` or `data.body(1)`, which must stay live."""
        if type(value) is np.ndarray and value.base is not None and value.size:
            root = value.base.base if isinstance(value.base, np.ndarray) else value.base
            if type(root).__name__ != "PyCapsule":
                return None
            for path, array in self._arrays.items():
                if np.may_share_memory(value, array):
                    start = value.ctypes.data - array.ctypes.data
                    return "array", path, value.shape, value.dtype.str, start, value.strides
            raise pickle.PicklingError(
                "It is a view of memory that may move, such as the contacts."
            )
        if type(value).__module__.startswith("mujoco.") and hasattr(value, "id"):
            for owner in ("model", "data"):
                for kind in _ELEMENTS:
                    if type(value).__name__.lower() == f"_mj{owner}{kind}views":
                        return "element", (owner, kind), value.id
        return None

    def _found_in_mujoco(self, what: str, path: tuple[str, str], *details: Any) -> Any:
        if what == "element":
            return getattr(self._model if path[0] == "model" else self._data, path[1])(*details)
        if what != "array":
            raise ValueError(f"a new instance lacks its attribute {details[0]}")
        shape, dtype, start, strides = details
        return np.ndarray(shape, dtype, self._arrays[path], start, strides)

    @cached_property
    def _arrays(self) -> dict[tuple[str, str], Array]:
        """Those that keep their place in memory, as the same object is then given each time."""
        owners = {"model": self._model, "opt": self._model.opt, "data": self._data}
        return {
            (key, name): array
            for key, owner in owners.items()
            for name in fields_of(owner, np.ndarray)
            if (array := getattr(owner, name)) is getattr(owner, name)
        }


def copy_state(original: Any, twin: Any) -> None:
    """Between two unwrapped instances. It raises if that cannot be done."""
    twin.spec = original.spec
    source, target = MujocoSnapshots([original]), MujocoSnapshots([twin])
    if (saved := source.save(None)) is None:
        raise ValueError("its attributes cannot be pickled")
    target.restore(saved)


def _is_generator(value: object) -> bool:
    return isinstance(value, Generator)


def _changeable(layer: object) -> dict[str, Any]:
    return {x: y for x, y in vars(layer).items() if x not in _RECORDS and not _is_generator(y)}
