"""From a Gymnasium observation space to a vector or an image that a network can take."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.spaces import Category
from jdrl_gui.envs.stateful.pixels import SIDE, shrink
from jdrl_gui.envs.stateful.states import ObservedStates

SMALLEST_IMAGE = 36  # what the Nature CNN's three convolutions need
MOST_INPUTS = 65_536
_WIDEST_BOUNDS = 1e4  # beyond this, a bound only says that there is none

Reader = Callable[[Any], Array]
Keys = tuple[str | int, ...]


def adapt(space: spaces.Space[Any]) -> tuple[ObservedStates, Reader]:
    if isinstance(space, spaces.Box) and (image := _image(space)):
        return image
    if not (leaves := list(_leaves(space, ()))):
        raise JdrlError("its observations hold no numbers")
    if (inputs := sum(spaces.flatdim(leaf) for _, leaf in leaves)) > MOST_INPUTS:
        raise JdrlError(
            f"its observations flatten to {inputs:,} inputs, and the limit is {MOST_INPUTS:,}"
        )
    labels: list[str] = []
    bounds: list[tuple[float, float]] = []
    categories: list[Category] = []
    for keys, leaf in leaves:
        for index in np.ndindex(leaf.shape):
            if isinstance(leaf, spaces.Discrete | spaces.MultiDiscrete):
                counts = leaf.n if isinstance(leaf, spaces.Discrete) else leaf.nvec
                first, count = (int(np.asarray(each)[index]) for each in (leaf.start, counts))
                categories.append(Category(len(labels), first, count))
            bounds.append(_units(leaf, index))
            name = ".".join(map(str, keys)) if keys and isinstance(keys[0], str) else None
            place = list(index if name else (*keys, *index))
            labels.append((name or "observation") + (str(place) if place else ""))

    counted = [(each.index, each.first, each.count) for each in categories]

    def read(observation: Any) -> Array:
        parts = [np.ravel(_at(observation, keys)) for keys, _ in leaves]
        vector = np.concatenate(parts).astype(np.float32)
        if len(vector) != len(labels) or not np.isfinite(vector).all():
            raise JdrlError(f"The observation is not {len(labels)} finite numbers: {vector}.")
        for index, first, count in counted:
            if not (first <= (value := vector.item(index)) < first + count and value % 1 == 0):
                whole = f"Discrete({count}{f', start={first}' if first else ''})"
                raise JdrlError(f"Its {labels[index]} is {value:g}, which is outside {whole}.")
        return vector

    size = len(labels) + sum(each.count - 1 for each in categories)
    found = ObservedStates((size,), tuple(labels), 0, tuple(bounds), tuple(categories), True)
    return found, read


def holds_text(space: spaces.Space[Any]) -> bool:
    parts = getattr(space, "spaces", ())
    return _is_text(space) or any(map(holds_text, getattr(parts, "values", lambda: parts)()))


def rebuilt(space: spaces.Space[Any], numbers: Iterator[float]) -> Any:
    """The observation that was read as these numbers, with any text left empty."""
    if isinstance(space, spaces.Dict):
        return {key: rebuilt(part, numbers) for key, part in space.spaces.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(rebuilt(part, numbers) for part in space.spaces)
    if _is_text(space):
        return ""
    shape = space.shape or ()
    values = np.fromiter(numbers, float, math.prod(shape)).astype(space.dtype).reshape(shape)
    return int(values) if isinstance(space, spaces.Discrete) else values


def _is_text(space: spaces.Space[Any]) -> bool:
    return space.dtype is not None and space.dtype.kind == "U"


def _leaves(space: spaces.Space[Any], keys: Keys) -> Iterator[tuple[Keys, Any]]:
    if isinstance(space, spaces.Dict):
        for key, part in space.spaces.items():
            yield from _leaves(part, (*keys, key))
    elif isinstance(space, spaces.Tuple):
        for index, part in enumerate(space.spaces):
            yield from _leaves(part, (*keys, index))
    elif isinstance(
        space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary
    ):
        yield keys, space
    elif not _is_text(space):
        raise JdrlError(
            f"its observations hold a {type(space).__name__}. They must be made of Box, Discrete, "
            "MultiDiscrete, MultiBinary, Tuple and Dict"
        )


def _at(observation: Any, keys: Keys) -> Any:
    for key in keys:
        observation = observation[key]
    return observation


def _units(leaf: Any, index: tuple[int, ...]) -> tuple[float, float]:
    if isinstance(leaf, spaces.Box):
        low, high = float(leaf.low[index]), float(leaf.high[index])
        if 0 < high - low <= _WIDEST_BOUNDS:
            return (low + high) / 2, (high - low) / 2
    return 0.0, 1.0


def image_axes(shape: tuple[int, ...]) -> tuple[bool, tuple[int, ...]]:
    """Whether the channels come last, and the numbers of rows and columns."""
    channels_last = len(shape) > 2 and shape[-1] <= 4
    return channels_last, shape[-3:-1] if channels_last else shape[-2:]


def _image(box: spaces.Box) -> tuple[ObservedStates, Reader] | None:
    """Smaller pictures, and those with no bounds, are read as vectors."""
    channels_last, sides = image_axes(box.shape)
    low, high = float(box.low.min()), float(box.high.max())
    if len(sides) < 2 or min(sides) < SMALLEST_IMAGE or not 0 < high - low < math.inf:
        return None
    planes, shrunk = math.prod(box.shape) // math.prod(sides), [min(each, SIDE) for each in sides]

    def read(observation: Any) -> Array:
        image = np.asarray(observation).reshape(box.shape)
        if (low, high) != (0, 255):
            image = ((image - low) * (255 / (high - low))).clip(0, 255).round()
        image = (np.moveaxis(image, -1, -3) if channels_last else image).reshape(planes, *sides)
        return shrink(image, *shrunk) if max(sides) > SIDE else np.array(image, dtype=np.uint8)

    return ObservedStates((planes, *shrunk), fresh_planes=planes), read
