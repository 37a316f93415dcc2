"""Caches that belong to one object, and go when it does."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakKeyDictionary

K = TypeVar("K")
T = TypeVar("T")

if TYPE_CHECKING:
    from functools import cached_property as cached_property
else:

    class cached_property(functools.cached_property):
        """As in Python 3.12. Before that, all of a class's instances share one lock, so the
        window would wait for any worker that was computing the same property of another object.
        """

        def __get__(self, instance: object, owner: type | None = None) -> Any:
            if instance is None:
                return self
            return vars(instance).setdefault(self.attrname, self.func(instance))


def weakly_cached(function: Callable[[K], T]) -> Callable[[K], T]:
    """Keeps each result for as long as its argument lives."""
    known = WeakKeyDictionary[K, T]()
    return lambda key: known[key] if key in known else known.setdefault(key, function(key))
