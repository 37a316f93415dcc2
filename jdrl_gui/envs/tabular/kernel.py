"""A finite environment's rollouts, compiled."""

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.compiling import compiled
from jdrl_gui.envs.compiled_loop import normal, roll_out
from jdrl_gui.envs.simulator import CompiledBatch, Moving

_FEW_OUTCOMES = 24


@compiled(_nrt=False)
def play_table(
    constants: tuple[Array, ...], batch: CompiledBatch, rng: np.random.Generator
) -> tuple[int, int]:
    """The constants are those of `step_table`, the policy's two, the discounts and the places."""
    normals, draws_action = constants[4].shape[2], False
    for certain_action in constants[6]:
        draws_action |= certain_action < 0
    return roll_out(_advance, constants, 1, constants[8], draws_action, True, normals, batch, rng)


@compiled(inline="always")
def _advance(
    constants: tuple[Array, ...], states: Array, branch: int, action: int, draws: Array, row: int
) -> tuple[int, float, float, bool]:
    ends, next_state, reward, terminal, noise, action_ends, certain_action, discounts, _ = constants
    s = np.uint64(states[branch, 0])  # unsigned, so no wrap-around
    if action < 0:
        action = certain_action[s]
    if action < 0:
        action = 0
        for other in range(action_ends.shape[1] - 1):
            action += draws[row, 0] >= action_ends[s, other]
    a, way = np.uint64(action), 0
    if ends.shape[2] > _FEW_OUTCOMES:
        way = int(np.searchsorted(ends[s, a, :-1], draws[row, 1], side="right"))
    else:
        for other in range(ends.shape[2] - 1):  # an early exit could not be predicted
            way += draws[row, 1] >= ends[s, a, other]
    taken = s, a, np.uint64(way)
    paid = reward[taken]
    for k in range(noise.shape[2]):
        paid += noise[s, a, k] * draws[row, 2 + k]
    states[branch, 0] = next_state[taken]
    return action, paid, discounts[np.uint64(next_state[taken])], terminal[taken]


@compiled(passable=True)
def step_table(table: tuple[Array, ...], moving: Moving) -> None:
    ends, next_state, reward, terminal, noise = table
    first_noise = moving.draws.shape[1] - noise.shape[2]
    for row in range(len(moving.states)):
        state, action, way = int(moving.states[row, 0]), moving.actions[row], 0
        uniform = moving.draws[row, 1] if first_noise > 1 else 0.0
        for other in range(ends.shape[2] - 1):
            way += uniform >= ends[state, action, other]
        paid = 0.0
        for k in range(noise.shape[2]):
            paid += noise[state, action, k] * normal(moving.draws[row, first_noise + k])
        moving.states[row, 0] = moving.seen[row, 0] = next_state[state, action, way]
        moving.rewards[row] = reward[state, action, way] + paid
        moving.terminated[row] = terminal[state, action, way]
