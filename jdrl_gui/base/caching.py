"""`functools.cached_property` as Python 3.12 has it.

Before that, all of a class's instances share one lock, so the window would wait for any worker
that was computing the same property of another object.
"""

import functools
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from functools import cached_property as cached_property
else:

    class cached_property(functools.cached_property):
        def __get__(self, instance: object, owner: type | None = None) -> Any:
            if instance is None:
                return self
            return vars(instance).setdefault(self.attrname, self.func(instance))
