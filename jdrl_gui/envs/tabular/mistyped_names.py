"""Refuses a table in which one state may have been written in two ways.

A mistyped next state has no rows, so it would end the episode. A mistyped state would take an
action away from the real one.
"""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import cache

import numpy as np

from jdrl_gui.base.sheets.names import loosely
from jdrl_gui.base.sheets.sheet import Sheet
from jdrl_gui.envs.tabular.simulator import FiniteSimulator
from jdrl_gui.envs.tabular.spelling import near_misses, one_keystroke_apart

_ENDINGS = {
    *("end", "done", "stop", "exit", "quit", "goal", "win", "won", "lose", "lost", "loss"),
    *("fail", "failed", "dead", "died", "sold", "bust", "ruin", "finish", "finished", "terminal"),
}
_MOST_COMPARISONS = 200_000
_NUMBER = re.compile(r"(?:(?<!\w)-)?\d{1,9}")

Numbered = tuple[str, tuple[int, ...]]
"""A name's text around its numbers, and those numbers."""


def require_unmistakable_states(
    sheet: Sheet,
    env: FiniteSimulator,
    states: Sequence[int],
    next_states: Sequence[int],
    marked: Collection[int],
) -> None:
    """`states` and `next_states` are each row's. The file calls the `marked` ones terminal."""
    table, names = env.table, env.space.names
    number = {name: state for state, name in enumerate(names)}
    live = [names[each] for each in table.live_states]
    ends = [names[x] for x in np.flatnonzero(table.terminal_states).tolist() if x not in marked]
    entries = Counter(names[b] for a, b in zip(states, next_states, strict=True) if a != b)
    unentered = [each for each in live if each not in entries]
    orphans = {each for each in unentered if number[each]}  # nothing need lead to the start

    for end, meant in _mistyped_ends(ends, live, orphans, entries):
        row = sheet.rows[next_states.index(number[end])].number
        raise sheet.error(
            f"the next state '{end}' has no rows, so it may be a terminal state, or it may be "
            f"another spelling of '{meant}'. If it is '{meant}', correct the spelling. If it "
            f"really is terminal, mark it by adding a row that holds only '{end}' as its state, or "
            "a column 'terminal' that is true in this row",
            row,
        )
    for pair in _split_states(env, live, unentered):
        first, second = sorted(pair, key=number.__getitem__)
        raise sheet.error(
            f"'{first}' and '{second}' may be two states, or two spellings of one. If they are one "
            "state, spell them alike. If they are two, rename one so that they differ more clearly",
            *(sheet.rows[states.index(number[x])].number for x in (first, second)),
        )


def lone_actions(env: FiniteSimulator) -> list[str]:
    """Notes on actions that look mistyped. Their values are the same under either spelling."""
    has, found = env.table.available[env.table.live_states], []
    for action in np.flatnonzero(has.sum(0) == 1).tolist():
        lacked = ~has[has[:, action].argmax()] & (has.sum(0) > 1)
        others = [env.actions[each] for each in np.flatnonzero(lacked)]
        for name, near in itertools.islice(near_misses([env.actions[action]], others), 1):
            found.append(f"Only one state has the action '{name}'. Should it be '{near}'?")
    return found


def _mistyped_ends(
    ends: list[str], live: list[str], orphans: set[str], entries: Counter[str]
) -> Iterator[tuple[str, str]]:
    if not ends:
        return
    are_codes = cache(lambda: _are_codes(live))
    for end, meant in near_misses(ends, live):
        surely_meant = loosely(end) == loosely(meant) or (meant in orphans and entries[end] == 1)
        usual_ending = end.casefold() in _ENDINGS and not loosely(meant).startswith(loosely(end))
        if surely_meant or not (usual_ending or are_codes()):
            yield end, meant
    # 'ring' may be short for 'ring road', if nothing else leads there.
    pairs = itertools.product([each for each in ends if entries[each] == 1], sorted(orphans))
    for pair in itertools.islice(pairs, _MOST_COMPARISONS):
        first, second = (set(each.casefold().split()) for each in pair)
        if first < second or second < first:
            yield pair
    # Numbered states all look alike, so a typo among them needs other evidence.
    if not (once := [each for each in ends if entries[each] == 1 and _NUMBER.search(each)]):
        return
    numbered = {name: _numbered(name) for name in (*live, *ends)}
    used = set(numbered.values())
    strays = [each for each in once if used.isdisjoint(_neighbours(numbered[each]))]
    in_series = sum(not used.isdisjoint(_neighbours(numbered[x])) for x in live) if strays else 0
    pairs = itertools.product(strays, live if in_series == len(live) > 2 else sorted(orphans))
    yield from (x for x in itertools.islice(pairs, _MOST_COMPARISONS) if one_keystroke_apart(*x))


def _split_states(
    env: FiniteSimulator, live: list[str], unentered: list[str]
) -> Iterator[tuple[str, str]]:
    """Pairs that would also make sense as one state, since they have no action in common."""
    available = dict(zip(env.space.names, env.table.available, strict=True))
    partial = [each for each in live if not available[each].all()]
    spellings: dict[str, str] = {}
    for name in partial:
        other = spellings.setdefault(loosely(name), name)
        if not (available[name] & available[other]).any():
            yield other, name
    for name, other in near_misses(sorted({*unentered} & {*partial}), partial):
        if not (available[name] & available[other]).any():
            if _are_codes(live):
                return
            yield name, other


def _are_codes(names: list[str]) -> bool:
    """Whether most are near another, as HHT and HTH or the boards of a game are."""
    sample = names[:200]
    near = {name for name, _ in near_misses(sample, names)}
    return len(near) > max(2, len(sample) / 2)


def _numbered(name: str) -> Numbered:
    return _NUMBER.sub("0", plain := loosely(name)), tuple(map(int, _NUMBER.findall(plain)))


def _neighbours(name: Numbered) -> Iterator[Numbered]:
    """The names before and after it in a series, such as s9 and s11 for s10."""
    pattern, numbers = name
    for at, step in itertools.product(range(len(numbers)), (-1, 1)):
        yield pattern, (*numbers[:at], numbers[at] + step, *numbers[at + 1 :])
