"""Draws the states that an improved policy visits, with the old and the new action at each."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.plots.plot import Axis, Canvas, ColourScale, Key, Label, Markers
from jdrl_gui.plots.theme import Theme

_UNCHANGED = "muted@0.3"
_MOST_KEYS, _MOST_LABELLED = 5, 150
_AXES_ROOM = 60  # pixels

Change = tuple[int, int]
"""The original policy's likeliest action, and the improved policy's."""


class Dot(NamedTuple):
    x: float
    y: float
    change: Change | None
    visits: int
    size: float


def dot_sizes(repeats: Array, total: int) -> Array:
    """An area that grows with the share of the `total`."""
    return np.asarray(np.clip(4 + 45 * np.sqrt((repeats - 1) / total), 4, 22))


class Changes:
    """`points` and `actions` are [visits, 2], and `moves` are the actions' names."""

    def __init__(self, points: Array, actions: Array, changed: Array, moves: Sequence[str]) -> None:
        self._moves = moves
        self.are_numbered = all(each.removeprefix("-").isdecimal() for each in moves)
        counts = Counter(
            (x, y, (old, new) if differs else None)
            for (x, y), (old, new), differs in zip(
                points.tolist(), actions.tolist(), changed, strict=True
            )
        )
        self.dots = [
            Dot(*each, visits, float(dot_sizes(np.array(visits), len(points))))
            for each, visits in counts.most_common()
        ]
        self._places = np.array([(each.x, each.y) for each in self.dots], dtype=float)

    def name(self, change: Change) -> str:
        old, new = (self._moves[each] for each in change)
        if change[0] == change[1]:
            return f"still mostly {new}"
        return f"{old}→{new}" if self.are_numbered else f"{old} → {new}"

    def coloured(self, theme: Theme) -> tuple[list[Markers], list[Key], ColourScale | None]:
        """Numbered actions are probably quantities, so their colour is the difference."""
        counts = Counter[Change]()
        for each in self.dots:
            if each.change:
                counts[each.change] += each.visits
        keys, scale = [Key("unchanged", _UNCHANGED, "dot")], None
        if self.are_numbered:
            gaps = {(a, b): int(self._moves[b]) - int(self._moves[a]) for a, b in counts}
            reach = max([1, *map(abs, gaps.values())])
            scale = ColourScale("new − old action", (-reach, reach), theme.diverging)
            colours = {
                change: "#" + bytes(theme.diverging(np.array(0.5 + gap / reach / 2))[:3]).hex()
                for change, gap in gaps.items()
            }
        else:
            commonest = [change for change, _ in counts.most_common(_MOST_KEYS)]
            colours = {change: f"action:{index}" for index, change in enumerate(commonest)}
            keys += [Key(self.name(change), colour, "dot") for change, colour in colours.items()]
            keys += [Key("other changes", "ink", "dot")] if len(counts) > _MOST_KEYS else []
        groups: dict[str, list[tuple[float, float, float]]] = {_UNCHANGED: []}
        for x, y, change, _, size in self.dots:
            colour = colours.get(change, "ink") if change else _UNCHANGED
            groups.setdefault(colour, []).append((x, y, size))
        markers = []
        for colour, rows in groups.items():
            across, up, sizes = np.reshape(rows, (-1, 3)).T
            # A small difference is pale, and would be lost without an outline.
            outline = "muted" if scale and colour != _UNCHANGED else None
            markers.append(Markers(across, up, colour, sizes, outline))
        return markers, keys, scale

    def labels(self, x: Axis, y: Axis, canvas: Canvas) -> list[Label]:
        """For the changed dots that have room, the most visited first."""
        if len(self.dots) > _MOST_LABELLED:
            return []
        room = np.maximum(np.array([canvas.width, canvas.height]) - _AXES_ROOM, 1)
        scale = room / [np.ptp(x.limits), np.ptp(y.limits)]
        centres = self._places * scale
        taken = [(at, np.full(2, dot.size / 2)) for at, dot in zip(centres, self.dots, strict=True)]
        labels = []
        for at, dot in zip(centres, self.dots, strict=True):
            if not dot.change or (centres == at).all(1).sum() > 1:
                continue
            text, height = self.name(dot.change), canvas.tick_text
            half = np.array([0.33 * height * len(text), 0.4 * height])
            middle = at + np.array([0, dot.size / 2 + half[1] + 1])
            if not any((abs(middle - other) < half + reach).all() for other, reach in taken):
                taken.append((middle, half))
                labels.append(Label(dot.x, dot.y + (dot.size / 2 - 2) / scale[1], text))
        return labels

    def readout(self, across: Axis, up: Axis, x: float, y: float) -> str:
        """Describes the dot nearest to a point, and any others in the same place."""
        apart = (self._places - (x, y)) / [np.ptp(across.limits), np.ptp(up.limits)]
        place = self._places[np.hypot(*apart.T).argmin()]
        here = [each for each in self.dots if (each.x, each.y) == tuple(place)]
        lines = [f"{across.label}  {place[0]:.4g}", f"{up.label}  {place[1]:.4g}"]
        for *_, change, visits, _ in here[:_MOST_KEYS]:
            what = self.name(change) if change else "unchanged"
            lines.append(f"{what}  {visits:,} visit{'s' if visits > 1 else ''}")
        return "\n".join(lines)
