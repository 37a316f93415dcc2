"""Records the random numbers that `reset()` uses, and replays it with some of them resampled."""

import pickle
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from gymnasium.utils import seeding

from jdrl_gui.base.arrays import Array

Site = tuple[str, int, int]
"""The place in the environment's code that makes a call: its function, line and instruction."""

_DEPENDENT_ROWS = {"dirichlet", "multinomial", "multivariate_hypergeometric", "multivariate_normal"}
_OWN_HANDLING = {"bit_generator", "bytes", "choice", "permutation", "shuffle", "spawn"}


class Call(NamedTuple):
    arguments: bytes
    value: Any


class Redraw(NamedTuple):
    """The draws of a recorded reset that are to be kept, and a seed for all the others."""

    calls: Mapping[Site, Sequence[Call]]
    kept: Mapping[Site, Sequence[Array]]
    """For each call, a flag for each of its numbers."""
    seed: int


class Recording:
    """Of one reset. With a `redraw`, it decides what each call returns."""

    def __init__(self, redraw: Redraw | None = None) -> None:
        self.calls: dict[Site, list[Call]] = defaultdict(list)
        self.faithful = True
        """False if a draw that was to be kept was asked for with other arguments."""
        self.thread: int | None = None
        self._redraw = redraw
        self._fresh = np.random.Generator(np.random.PCG64(redraw.seed if redraw else 0))

    @contextmanager
    def listening(self, layers: Sequence[object]) -> Iterator[None]:
        """Record the generators that these layers hold, and any that are created meanwhile."""
        usual_seeding, usual_default = seeding.np_random, np.random.default_rng

        def np_random(seed: int | None = None) -> tuple[np.random.Generator, int]:
            generator, used = usual_seeding(seed)
            return self._recorded(generator), used

        def default_rng(seed: Any = None) -> np.random.Generator:
            return self._recorded(usual_default(seed))

        self.thread = threading.get_ident()
        replaced: dict[int, np.random.Generator] = {}
        for members in map(vars, layers):
            for name, each in members.items():
                if isinstance(each, np.random.Generator):
                    members[name] = replaced.setdefault(id(each), self._recorded(each))
        seeding.np_random, np.random.default_rng = np_random, default_rng
        try:
            yield
        finally:
            seeding.np_random, np.random.default_rng = usual_seeding, usual_default
            self.thread = None
            for members in map(vars, layers):  # whose steps would be slower with a stand-in
                members |= {k: v.plain for k, v in members.items() if isinstance(v, _Recorded)}

    def draw(
        self,
        site: Site,
        arguments: object,
        own: np.random.Generator,
        draw: Callable[[np.random.Generator], Any],
        mix: Callable[[Array, Array, Array, np.random.Generator], Array],
    ) -> Any:
        """`mix` takes the flags, the recorded values and the fresh ones, and joins them."""
        try:
            described = pickle.dumps(arguments)
        except Exception:
            described = b""
        value, index = draw(own), len(self.calls[site])
        if self._redraw:
            value, flags = draw(self._fresh), self._redraw.kept.get(site, ())
            if index < len(flags) and flags[index].any():
                recorded = self._redraw.calls[site][index]
                if recorded.arguments != described:
                    self.faithful = False
                elif flags[index].all():
                    value = _own_copy(recorded.value)
                else:
                    value = mix(flags[index], recorded.value, value, self._fresh)
        self.calls[site].append(Call(described, _own_copy(value)))
        return value

    def _recorded(self, generator: np.random.Generator) -> np.random.Generator:
        if threading.get_ident() != self.thread:
            return generator
        if isinstance(generator, _Recorded):  # whoever else holds it must see the same one
            generator.recording = self
            return generator
        return _Recorded(generator, self)


class _Recorded(np.random.Generator):
    """A recording proxy for a generator. It shares the original's bit generator."""

    def __init__(self, plain: np.random.Generator, recording: Recording) -> None:
        super().__init__(plain.bit_generator)
        self.plain, self.recording = plain, recording

    def _draw(self, arguments: object, draw: Callable[..., Any], mix: Callable[..., Any]) -> Any:
        if threading.get_ident() != self.recording.thread:
            return draw(self.plain)
        caller = sys._getframe(2)
        site = caller.f_code.co_qualname, caller.f_code.co_firstlineno, caller.f_lasti
        return self.recording.draw(site, arguments, self.plain, draw, mix)

    # These give indices that are all different, so a redraw must avoid those that are kept.

    def shuffle(self, x: Any, axis: int = 0) -> None:
        count = x.shape[axis] if isinstance(x, np.ndarray) else len(x)
        order = self._draw(count, lambda rng: rng.permutation(count), _distinct(count))
        items = x.take(order, axis) if isinstance(x, np.ndarray) else [x[each] for each in order]
        for index, item in enumerate(items):
            x[index] = item

    def permutation(self, x: Any, axis: int = 0) -> Any:
        items = np.arange(x) if np.ndim(x) == 0 else np.asarray(x)
        count = items.shape[axis]
        order = self._draw(count, lambda rng: rng.permutation(count), _distinct(count))
        return items.take(order, axis)

    def choice(
        self, a: Any, size: Any = None, replace: bool = True, p: Any = None, *rest: Any, **more: Any
    ) -> Any:
        if rest or more:
            asked = a, size, replace, p, *rest
            return self._draw((asked, more), lambda rng: rng.choice(*asked, **more), _whole)
        count = int(a) if np.ndim(a) == 0 else len(a)
        mix = _independent if replace else _distinct(count) if p is None else _whole
        indexed = count, size, replace, p
        chosen = self._draw(indexed, lambda rng: rng.choice(*indexed), mix)
        return chosen if np.ndim(a) == 0 else np.asarray(a)[chosen]


def _recording_method(name: str) -> Callable[..., Any]:
    mix = _whole if name == "permuted" else _rows if name in _DEPENDENT_ROWS else _independent

    def method(self: _Recorded, *arguments: Any, **named: Any) -> Any:
        out = named.get("out")
        described = arguments, {key: each for key, each in named.items() if key != "out"}
        value = self._draw(described, lambda rng: getattr(rng, name)(*arguments, **named), mix)
        if out is not None:
            out[...] = value
        return value if out is None else out

    return method


def _own_copy(value: Any) -> Any:
    return value.copy() if isinstance(value, np.ndarray) else value


def _independent(kept: Array, recorded: Array, fresh: Array, rng: np.random.Generator) -> Array:
    return np.where(kept, recorded, fresh)


def _rows(kept: Array, recorded: Array, fresh: Array, rng: np.random.Generator) -> Array:
    return np.where(kept.any(-1, keepdims=True), recorded, fresh)


def _whole(kept: Array, recorded: Array, fresh: Array, rng: np.random.Generator) -> Array:
    return recorded.copy()


def _distinct(count: int) -> Callable[[Array, Array, Array, np.random.Generator], Array]:
    def mix(kept: Array, recorded: Array, fresh: Array, rng: np.random.Generator) -> Array:
        others, mixed = np.setdiff1d(np.arange(count), recorded[kept]), recorded.copy()
        mixed[~kept] = rng.choice(others, int((~kept).sum()), replace=False)
        return mixed

    return mix


for _name in {each for each in dir(np.random.Generator) if each[0] != "_"} - _OWN_HANDLING:
    setattr(_Recorded, _name, _recording_method(_name))
