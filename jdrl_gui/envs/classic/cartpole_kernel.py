"""CartPole's step, and its rollouts in gusts under its own policy, compiled."""

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.compiling import compiled
from jdrl_gui.envs.classic import cartpole_physics
from jdrl_gui.envs.classic.cartpole_physics import ANGLE_LIMIT, LEAN, PUSH, TIME_STEP, TRACK_LIMIT
from jdrl_gui.envs.compiled_loop import normal, roll_out
from jdrl_gui.envs.simulator import CompiledBatch, Moving

_NO_PLACES = np.zeros(0, np.int64)
_accelerations = compiled(inline="always")(cartpole_physics.accelerations)


@compiled(fastmath={"arcp", "contract"}, _nrt=False)
def play_bang_bang(
    constants: tuple[float, float], batch: CompiledBatch, rng: np.random.Generator
) -> tuple[int, int]:
    """The constants are the gust and the discount."""
    return roll_out(_advance, constants, 4, _NO_PLACES, False, False, 1, batch, rng)


@compiled(inline="always")
def _advance(
    constants: tuple[float, float], states: Array, branch: int, action: int, draws: Array, row: int
) -> tuple[int, float, float, bool]:
    x, velocity = states[branch, 0], states[branch, 1]
    angle, spin = states[branch, 2], states[branch, 3]
    if action < 0:
        action = int(x * LEAN[0] + velocity * LEAN[1] + angle * LEAN[2] + spin * LEAN[3] > 0)
    force = PUSH * (2.0 * action - 1.0) + constants[0] * draws[row, 2]
    # A live pole leans by 12° at most, where these series are right to 1e-13.
    s = angle * angle
    cos = 1 - s / 2 * (1 - s / 12 * (1 - s / 30 * (1 - s / 56)))
    sin = angle * (1 - s / 6 * (1 - s / 20 * (1 - s / 42 * (1 - s / 72))))
    acceleration, spin_rate = _accelerations(force, cos, sin, spin)
    x, angle = x + TIME_STEP * velocity, angle + TIME_STEP * spin
    states[branch, 0], states[branch, 1] = x, velocity + TIME_STEP * acceleration
    states[branch, 2], states[branch, 3] = angle, spin + TIME_STEP * spin_rate
    return action, 1.0, constants[1], abs(x) > TRACK_LIMIT or abs(angle) > ANGLE_LIMIT


@compiled(passable=True)
def step_cartpole(constants: Array, moving: Moving) -> None:
    """`constants` are the gust, and then the end of each coordinate's range."""
    states = moving.states
    for row in range(len(states)):
        velocity, angle, spin = states[row, 1], states[row, 2], states[row, 3]
        force = PUSH * (2.0 * moving.actions[row] - 1.0)
        if constants[0]:
            force += constants[0] * normal(moving.draws[row, 1])
        acceleration, spin_rate = _accelerations(force, np.cos(angle), np.sin(angle), spin)
        for k, rate in enumerate((velocity, acceleration, spin, spin_rate)):
            states[row, k] += TIME_STEP * rate
            moving.seen[row, k] = states[row, k] / constants[1 + k]
        moving.rewards[row] = 1.0
        moving.terminated[row] = (
            abs(states[row, 0]) > TRACK_LIMIT or abs(states[row, 2]) > ANGLE_LIMIT
        )
