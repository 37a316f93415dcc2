"""Which names are so alike that one may be a mistyping of the other."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator

from jdrl_gui.base.sheets.names import loosely
from jdrl_gui.base.waiting import check_cancelled

_LONGEST_COMPARED = 60
_MARKUP = re.compile(r"</?[a-z]+>|&[a-z]+;|\x1b\[[\d;]*m")  # as is pasted from a page or a terminal
# A number, or a final letter or Roman numeral, as in 's9', 'room A', 'stateB' and 'phase II'.
_INDEX = re.compile(
    r"-?\d+|(?:(?<![^\W_])(?:[^\W\d_]|(?i:[ivx]+))|(?<=[a-z])[A-Z])(?=\W*$)",
)


def near_misses(suspects: Iterable[str], others: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Pairs of a suspect and another name that it is nearly.

    They differ in case, spacing or punctuation, in one letter, in the order of two letters or,
    if they are long, in two neighbouring letters. Members of a series, such as s9 and s10, are
    not near each other.
    """
    by_key: defaultdict[Hashable, list[str]] = defaultdict(list)
    series = set()
    for name in suspects:
        series.add(indices := _indices(name))
        for key in (loosely(name), *_keys(name, indices)):
            by_key[key].append(name)
    for other in others:
        check_cancelled()
        keys = _keys(other, indices) if (indices := _indices(other)) in series else ()
        near = (name for key in (loosely(other), *keys) for name in by_key.get(key, ()))
        yield from ((name, other) for name in dict.fromkeys(near) if name != other)


def one_keystroke_apart(first: str, second: str) -> bool:
    """Whether one character, which may be a digit, was added, lost, changed or moved by one."""
    while first and second and first[0] == second[0]:
        first, second = first[1:], second[1:]
    while first and second and first[-1] == second[-1]:
        first, second = first[:-1], second[:-1]
    return max(len(first), len(second)) == 1 or (len(first) == 2 and first == second[::-1])


def _plain(name: str) -> str:
    return _MARKUP.sub("", unicodedata.normalize("NFKC", name))


def _indices(name: str) -> Hashable:
    return tuple(each.casefold().lstrip("0") for each in _INDEX.findall(_plain(name)))


def _keys(name: str, indices: Hashable) -> Iterator[Hashable]:
    """Two names that are near each other have one of these in common."""
    text = re.sub(r"[\W_]|(?<!\d)0+(?=\d)", "", _plain(name).casefold()) or name
    yield indices, text
    if len(text) == 2:  # it may have lost a letter, but HH is no typo for HT
        yield from (((indices, text[:at]), "one", text[at:]) for at in range(3))
    if not 3 <= len(text) <= _LONGEST_COMPARED:
        return
    for at in range(len(text) + 1):
        before = indices, text[:at]
        yield before, "swap", "".join(sorted(text[at : at + 2])), text[at + 2 :]
        yield from ((before, "one", text[at + gap :]) for gap in (0, 1))
        if len(text) > 5 and at:  # 'employed' is no typo for 'unemployed'
            yield from ((before, "two", text[at + gap :]) for gap in (0, 1, 2))
