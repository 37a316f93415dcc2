"""An exported file's inputs, and the preprocessing that jdrl's networks expect of them."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from jdrl_gui.deploying.graph import Graph, Value, joined
from jdrl_gui.deploying.observations import Layout
from jdrl_gui.envs.gym.observations import image_axes
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.envs.spaces import StateSpace
from jdrl_gui.envs.stateful.pixels import SIDE, areas
from jdrl_gui.envs.stateful.states import ObservedStates
from jdrl_gui.improving.features import pooling


class GraphInputs:
    """All but `observation` become inputs of the file only if they are asked for."""

    def __init__(self, env: Simulator, layout: Layout) -> None:
        self.env, self.layout, self.graph = env, layout, Graph()
        self.observation = self.graph.input("observation", layout.dtype, layout.shape)
        self.next_memory: list[Value] = []
        """[batch] for each entry that has been recalled, in order."""
        self._recalled = 0

    @cached_property
    def mask(self) -> Value:
        """[batch, actions]"""
        return self.graph.input("action_mask", bool, [len(self.env.actions)])

    @property
    def available(self) -> Value | None:
        """The mask, if it binds the policy."""
        return self.mask if self.env.has_masks and self.env.applies_masks else None

    @cached_property
    def reward(self) -> Value:
        """[batch]: that of the step before."""
        return self.graph.input("reward", np.float64, [])

    def recall(self) -> Value:
        """[batch]: a new entry of the memory, which is 0 at an episode's start."""
        self._recalled += 1
        return self.graph.input("memory", np.float64, [self._recalled]).take(self._recalled - 1, 1)

    @cached_property
    def numbers(self) -> Value:
        """[batch, entries]"""
        return self.observation.reshape(0, math.prod(self.layout.shape))

    @cached_property
    def state(self) -> Value:
        """[batch]: a finite environment's. One that is out of range makes a lookup fail."""
        index = self.observation.astype(np.int64) - int(self.layout.low[0])
        return index.kept_if(index > -1, np.iinfo(np.int32).max)

    def for_each(self, row: Any) -> Value:
        """[batch, ...]: that row for each observation."""
        zeros = self.numbers.take(0, 1).astype(np.int64) * 0
        return zeros.pick(np.asarray(row)[None])

    def part(self, key: str | None) -> tuple[Value, Any]:
        """[batch, entries] for one key of a Dict, or with None the whole, and its space."""
        if key is None:
            return self.numbers, self.layout.space
        space = {str(name): each for name, each in self.layout.space.spaces.items()}[key]
        return self.numbers.take(list(self.layout.columns(key)), 1), space

    def encoded(self, space: StateSpace) -> Value:
        """As `StateSpace.encode` gives it, in float32, for states that are not listed."""
        if space.has_images:
            return self._image(space.shape)
        if not isinstance(space, ObservedStates):
            return self._with_angles(space)
        seen = self.numbers.astype(np.float32)
        if space.bounds:
            centre, half_range = np.transpose(space.bounds)
            seen = (seen - centre) / half_range
        if not space.categories:
            return seen
        plain = sorted(set(range(len(space.labels))) - {x.index for x in space.categories})
        hot = [(seen.take(x.index, 1) - x.first).one_hot(x.count, "f") for x in space.categories]
        return joined([seen.take(plain, 1), *hot] if plain else hot)

    def features(self, space: StateSpace) -> Value:
        """[batch, size]: as `improving.features` has them, without the return still needed."""
        encoded = self.encoded(space)
        if not space.has_images:
            return encoded
        block = [pooling(side) for side in space.shape[1:]]
        return encoded.apply("AveragePool", kernel_shape=block, strides=block).reshape(0, -1)

    def _with_angles(self, space: StateSpace) -> Value:
        """An observation has each angle's cosine and then its sine. A network's sines are last."""
        angles = np.array([each.periodic for each in space.dimensions])
        firsts = np.arange(len(angles)) + angles.cumsum() - angles
        halves = np.array([(each.high - each.low) / 2 for each in space.dimensions])
        seen = self.numbers.astype(np.float64).take([*firsts, *firsts[angles] + 1], 1)
        centre = np.append(np.where(angles, 0, space.centre), np.zeros(angles.sum()))
        scale = np.append(np.where(angles, 1, halves), np.ones(angles.sum()))
        return ((seen - centre) / scale).astype(np.float32)

    def _image(self, shape: tuple[int, ...]) -> Value:
        """Whole numbers from 0 to 255, as [batch, planes, rows, columns]."""
        box, image = self.layout.space, self.observation
        channels_last, sides = image_axes(box.shape)
        low, high = float(box.low.min()), float(box.high.max())
        if (low, high) != (0, 255):
            image = image.astype(np.float32 if box.dtype == np.float32 else np.float64)
            image = ((image - low) * (255 / (high - low))).clip(0, 255).apply("Round")
        image = image.astype(np.float32)
        if channels_last:
            image = image.reshape(0, -1, *box.shape[-3:]).apply("Transpose", perm=[0, 1, 4, 2, 3])
        image = image.reshape(0, shape[0], *sides)
        if max(sides) <= SIDE:
            return image
        down, across = map(areas, sides, shape[1:])
        return (image.alike(down) @ image @ across.T + 0.5).apply("Floor")
