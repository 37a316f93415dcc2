"""Deep copies that share large members which never change, such as a dataset or a network."""

import copy
import hashlib
import pickle
from collections.abc import Sequence
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")
Members = dict[tuple[int, str], bytes]
"""A digest of each member, by the place of its holder in a list and by its name."""

_LARGE = 1 << 16


def large_members(holders: Sequence[object]) -> Members:
    """Digest the large members. Copies may share those whose digests do not change with use."""
    found = {}
    for index, holder in enumerate(holders):
        for name, member in getattr(holder, "__dict__", {}).items():
            with suppress(Exception):  # what cannot be pickled is left to `deepcopy`
                held = any(member is each for each in holders)
                if not held and len(content := pickle.dumps(member)) > _LARGE:
                    found[index, name] = hashlib.sha256(content).digest()
    return found


def unchanged(before: Members, holders: Sequence[object]) -> Members:
    return dict(before.items() & large_members(holders).items()) if before else {}


def copied(original: T, holders: Sequence[object], shared: Members) -> T:
    """`holders` are the objects within `original` whose members `shared` names."""
    members = (vars(holders[index]).get(name) for index, name in shared)
    return copy.deepcopy(original, {id(each): each for each in members})
