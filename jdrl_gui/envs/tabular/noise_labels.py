"""Orders each action's outcomes by their noise labels, so that one draw means one event for all.

A group is the rows of one state and action, by their places in the sheet.
"""

import itertools
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence

from jdrl_gui.base.sheets.sheet import Sheet
from jdrl_gui.envs.tabular.spelling import near_misses

Groups = Mapping[tuple[int, int], list[int]]
_TOLERANCE = 1e-6
_MOST_PAIRS = 10_000
_SAME_ORDER = "list the outcomes of both actions in the same order"


def in_label_order(groups: Groups, labels: Sequence[str]) -> Groups:
    """The longest listing sets the order. Other labels, and blanks, keep their place in theirs."""
    if not any(labels):
        return groups
    keys: list[Hashable] = [label or row for row, label in enumerate(labels)]
    listings = dict.fromkeys(tuple(keys[row] for row in rows) for rows in groups.values())
    follower: dict[Hashable, Hashable] = {None: None}  # a linked list, from None to None
    for listing in sorted(listings, key=len, reverse=True):
        for before, key in itertools.pairwise((None, *listing)):
            if key not in follower:
                follower[key], follower[before] = follower[before], key
    rank: dict[Hashable, int] = {}
    key = None
    while (key := follower[key]) is not None:
        rank[key] = len(rank)
    return {at: sorted(rows, key=lambda row: rank[keys[row]]) for at, rows in groups.items()}


def require_unmistakable_labels(sheet: Sheet, groups: Groups, labels: Sequence[str]) -> None:
    """Refuses two labels that are nearly one, if the outcomes would then be in another order."""
    places: defaultdict[str, set[tuple[int, int]]] = defaultdict(set)
    for at, rows in groups.items():
        for row in rows:
            places[labels[row]].add(at)
    places.pop("", None)
    pairs = itertools.islice(near_misses(places, places), _MOST_PAIRS)
    merged = {b: a for a, b in pairs if a < b and places[a].isdisjoint(places[b])}
    if not merged:
        return
    ordered = in_label_order(groups, labels)
    otherwise = in_label_order(groups, [merged.get(each, each) for each in labels])
    if changed := {at for at in groups if ordered[at] != otherwise[at]}:
        pair = max(merged.items(), key=lambda x: len(changed & (places[x[0]] | places[x[1]])))
        first, second = sorted(map(labels.index, pair))
        raise sheet.error(
            f"the noise labels '{labels[first]}' and '{labels[second]}' may be one event or two, "
            "and the correlations depend on which. If they are one event, spell them alike. If "
            f"they are two, {_SAME_ORDER}, or rename one so that they differ more clearly",
            *(sheet.rows[each].number for each in (first, second)),
        )


def require_shared_events(
    sheet: Sheet, ordered: Groups, labels: Sequence[str], probabilities: Sequence[float]
) -> None:
    """Refuses two actions of a state whose other labels keep an event of both from coinciding."""
    seen: dict[tuple[int, str, float], tuple[float, list[int]]] = {}
    for (state, _), rows in ordered.items():
        start = 0.0
        for label, own in itertools.groupby(rows, labels.__getitem__):
            share = sum(probabilities[row] for row in own)
            other_start, other = seen.setdefault((state, label, round(share, 6)), (start, rows))
            if label and share and abs(start - other_start) > _TOLERANCE:
                _require_same_labels(sheet, label, labels, other, rows)
            start += share


def have_the_same_events(groups: Groups, labels: Sequence[str]) -> bool:
    """Whether the labels alone say how the random outcomes of each state's actions go together."""
    events: dict[int, set[str]] = {}
    for (state, _), rows in groups.items():
        own = {labels[row] for row in rows}
        if len(rows) > 1 and ("" in own or events.setdefault(state, own) != own):
            return False
    return True


def _require_same_labels(
    sheet: Sheet, shared: str, labels: Sequence[str], first: list[int], second: list[int]
) -> None:
    both = {labels[row] for row in first} & {labels[row] for row in second}
    odd = [[row for row in rows if labels[row] not in both] for rows in (first, second)]
    if rows := [each[0] for each in odd if each]:
        names = " and ".join(f"'{labels[row]}'" if labels[row] else "a blank" for row in rows)
        raise sheet.error(
            f"two actions have the noise label '{shared}' with the same probability, but their "
            f"other labels differ: {names}, so '{shared}' would not happen to both at once. If it "
            f"should, give both the same labels, or {_SAME_ORDER}. If not, rename '{shared}' in "
            "one of them",
            *(sheet.rows[row].number for row in rows),
        )
