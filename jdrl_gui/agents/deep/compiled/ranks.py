"""Ranks among a few points by K² comparisons, which vectorise, and beat a sort tenfold."""

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.compiling import subroutine

i4 = np.int32


@subroutine(inlined=True)
def count_excess(points: Array, target: Array, excess: Array) -> None:
    """Fill in how many more of the target's points than of its own lie below each point."""
    last = len(points) - 1
    for i in range(0, len(points), 4):
        places = i, min(i + 1, last), min(i + 2, last), min(i + 3, last)
        a, b, c, d = points[places[0]], points[places[1]], points[places[2]], points[places[3]]
        for_a = for_b = for_c = for_d = i4(0)
        for j in range(len(points)):  # four at once share each load
            theirs, own = target[j], points[j]
            for_a = i4(for_a + i4(theirs < a) - i4(own < a))
            for_b = i4(for_b + i4(theirs < b) - i4(own < b))
            for_c = i4(for_c + i4(theirs < c) - i4(own < c))
            for_d = i4(for_d + i4(theirs < d) - i4(own < d))
        excess[places[0]], excess[places[1]] = for_a, for_b
        excess[places[2]], excess[places[3]] = for_c, for_d
