"""Remembers a method's results on its instance, so that they are freed with it."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])


def memoized(method: F) -> F:
    @wraps(method)
    def remembered(self: object, *args: Any, **named: Any) -> Any:
        known, key = vars(self).setdefault("_memo", {}), (method.__qualname__, args, *named.items())
        return known[key] if key in known else known.setdefault(key, method(self, *args, **named))

    return cast(F, remembered)
