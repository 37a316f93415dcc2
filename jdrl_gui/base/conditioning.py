"""What the rollouts from one state have in common."""

from typing import Literal

Conditioning = Literal["observation", "history", "state", "hidden"]
"""observation: only what the agent sees, as any hidden randomness is drawn afresh for each.
history: the same, in an environment where what was seen and done before also matters.
state: the whole state, which may or may not hold randomness that the agent cannot see.
hidden: the whole state, which is known to hold such randomness. The rollouts are then hindsight."""

NEGLIGIBLE_TAIL = 0.01
"""A return that stops at a smaller discount than this can stand for the unlimited one."""


def given(conditioning: Conditioning) -> str:
    """The coarser word of the JSON."""
    return "state" if conditioning in ("state", "hidden") else "observation"
