"""What the rollouts from one state have in common."""

from typing import Literal

Conditioning = Literal["observation", "history", "state", "hidden"]
"""What a set of rollouts is conditioned on.

- observation: only what the agent observes. Hidden randomness is resampled for each rollout.
- history: the same, in an environment where earlier observations and actions also matter.
- state: the whole state, which may or may not include randomness that the agent cannot observe.
- hidden: the whole state, which is known to include such randomness. The result is hindsight.
"""

NEGLIGIBLE_TAIL = 0.01
"""A return that stops at a smaller discount than this can stand for the unlimited one."""


def given(conditioning: Conditioning) -> str:
    """Reduce it to one of the two values that the JSON uses."""
    return "state" if conditioning in ("state", "hidden") else "observation"
