"""Refuses settings that would not fit in the memory, before any of it is taken."""

import math

from jdrl_gui.agents.deep.head import Head
from jdrl_gui.base.machine.memory import SMALL, free_memory, require_memory

# Six for learning, and the rest while an autosave copies them beside the last snapshot.
_COPIES_OF_THE_WEIGHTS = 17


def require_room_for_replay(needed: int, capacity: int, least: int) -> None:
    """Refuse a replay buffer that would not fit. The parallel episodes need `least` steps."""
    if needed > SMALL:
        fitting = int(0.8 * capacity * free_memory().size / needed)
        more = ", and lower the setting environments" if fitting < least else ""
        advice = f"Set replay_size to {fitting:,} or less{more}."
        require_memory(needed, f"A replay buffer of {capacity:,} steps", advice)


def require_room_for_network(head: Head, rows: int, replay: int, on_host: bool) -> None:
    """Refuse a network that would not fit with batches of `rows`. A GPU reports this itself."""
    settings, space = head.settings, head.problem.simulator.space
    weights = sum(map(math.prod, head.shapes.values()))
    inputs = 1 if space.names else math.prod(space.shape)
    activations = 3 * settings.width * (settings.layers + 1) + sum(head.sizes)
    each_row = 6 * inputs + (activations if on_host else 0)
    require_memory(
        4 * (_COPIES_OF_THE_WEIGHTS * weights + rows * each_row) + replay,
        f"A network of {weights:,} weights, with its batches and its replay buffer,",
        "Lower width, layers, batch_size or replay_size.",
    )
