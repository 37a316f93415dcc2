"""Which cell of a header names which column."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple


class Column(NamedTuple):
    name: str
    others: str = ""
    """What else it is called, with spaces between. After a bar come names that yield to those."""
    required: bool = True
    numeric: bool = False
    finder: Callable[[Sequence[str]], list[int]] | None = None
    """Gives the candidates in a header, for a column that does not go by its usual names."""

    def candidates(self, header: Sequence[str]) -> list[int]:
        """The cells that have the best claim to it."""
        if self.finder:
            return self.finder(header)
        keys = [key(cell) for cell in header]
        for names in (self.name, *self.others.split("|")):
            known = {key(name) for name in names.split()}
            known |= {f"{name}s" for name in known if len(name) > 2}
            if found := [at for at, each in enumerate(keys) if each in known]:
                return found
        return []


@lru_cache(maxsize=1024)
def key(heading: str) -> str:
    """Without case, punctuation or a unit. A prime, or (t+1), marks the next of something."""
    text = heading.casefold().strip()
    text = re.sub(r"[(\[{]\s*(next|t\s*\+\s*1)\s*[)\]}]", " next", text)
    text = re.sub(r"[(\[].*[)\]]", "", text) or text
    text = re.sub(r"^([^'′’]*)['′’]\s*$|(.*)_t\s*\+\s*1$", r"\1\2 next", text)
    return re.sub(r"[\W_]", "", text)
