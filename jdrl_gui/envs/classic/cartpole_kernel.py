"""CartPole's step, and its rollouts in gusts under its own policy, compiled."""

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.compiling import compiled
from jdrl_gui.envs.classic import cartpole_physics
from jdrl_gui.envs.classic.cartpole_physics import ANGLE_LIMIT, LEAN, PUSH, TIME_STEP, TRACK_LIMIT
from jdrl_gui.envs.compiled_draws import normal
from jdrl_gui.envs.simulator import Moving

_accelerations = compiled(inline="always")(cartpole_physics.accelerations)


@compiled(fastmath={"arcp", "contract"})
def play_bang_bang(
    gust: float,
    gamma: float,
    negligible: float,
    longest: int,
    shared: bool,
    per_action: bool,
    start: Array,
    returns: Array,
    cut: Array,
    most_steps: int,
    rng: np.random.Generator,
    trace: Array,
) -> tuple[int, int]:
    """A `Kernel`. Two branches never meet again, so only `shared` shares any later gust."""
    branches, spent = returns.shape[1], 0
    states, alive = np.empty((branches, 4)), np.empty(branches, np.bool_)
    for row in range(len(returns)):
        if spent >= most_steps:
            return row, spent
        tracing = len(trace) > 0 and row == len(returns) - 1
        for branch in range(branches):
            states[branch], alive[branch] = start, True
            for k in range(4 * tracing):
                trace[0, branch, 2 + k] = start[k]
        live, step, weight = branches, 0, 1.0
        while live and step < longest and weight > negligible:
            wind = rng.standard_normal()
            for branch in range(branches):
                if not alive[branch]:
                    continue
                if branch and step and not shared:
                    wind = rng.standard_normal()
                x, velocity = states[branch, 0], states[branch, 1]
                angle, spin = states[branch, 2], states[branch, 3]
                lean = x * LEAN[0] + velocity * LEAN[1] + angle * LEAN[2] + spin * LEAN[3]
                action = branch if per_action and step == 0 else int(lean > 0)
                force = PUSH * (2.0 * action - 1.0) + gust * wind
                # A live pole leans by 12° at most, where these series are right to 1e-13.
                s = angle * angle
                cos = 1 - s / 2 * (1 - s / 12 * (1 - s / 30 * (1 - s / 56)))
                sin = angle * (1 - s / 6 * (1 - s / 20 * (1 - s / 42 * (1 - s / 72))))
                acceleration, spin_rate = _accelerations(force, cos, sin, spin)
                x, angle = x + TIME_STEP * velocity, angle + TIME_STEP * spin
                states[branch, 0], states[branch, 1] = x, velocity + TIME_STEP * acceleration
                states[branch, 2], states[branch, 3] = angle, spin + TIME_STEP * spin_rate
                returns[row, branch] += weight
                if tracing:
                    trace[step + 1, branch, 0], trace[step + 1, branch, 1] = action + 1, 1.0
                    for k in range(4):
                        trace[step + 1, branch, 2 + k] = states[branch, k]
                if abs(x) > TRACK_LIMIT or abs(angle) > ANGLE_LIMIT:
                    alive[branch], live = False, live - 1
            step, weight, spent = step + 1, weight * gamma, spent + branches
        cut[row] = live > 0 and weight > negligible
    return len(returns), spent


@compiled()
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
