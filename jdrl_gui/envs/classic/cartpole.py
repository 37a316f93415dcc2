"""CartPole-v1's physics on a batch of states, with an optional random force."""

import math
from functools import cache

import numpy as np
from pydantic import Field

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.options import Options
from jdrl_gui.base.scene import Item, Scene, Shape, Text, arrow, box, circle, segments
from jdrl_gui.envs.classic.cartpole_physics import (
    ANGLE_LIMIT,
    LEAN,
    PUSH,
    TIME_STEP,
    TRACK_LIMIT,
    accelerations,
)
from jdrl_gui.envs.draws import normal
from jdrl_gui.envs.policies import Policy
from jdrl_gui.envs.presentation import Presentation
from jdrl_gui.envs.simulator import CompiledCall, Outcome, Simulator
from jdrl_gui.envs.spaces import Dimension, VectorStates

_WIDTH, _GROUND = 5.6, 1.72  # of the picture, in metres


class GustOptions(Options):
    gust: float = Field(
        20.0,
        ge=0,
        le=1000,
        description="Sets the standard deviation of the random force on the cart, in newtons.",
    )


def _draw(state: Array, action: int | None) -> Scene:
    width, ground = _WIDTH, _GROUND
    x, hinge = width / 2 + float(state[0]), ground - 0.38

    def from_hinge(angles: Array, length: float) -> Array:
        return np.column_stack([x + length * np.sin(angles), hinge - length * np.cos(angles)])

    upright = from_hinge(np.linspace(-ANGLE_LIMIT, ANGLE_LIMIT, 9), 1.27)
    tip = from_hinge(state[2:3], 1.2)[0]
    side = 0.04 * np.array([math.cos(state[2]), math.sin(state[2])])
    foot = np.array([x, hinge])
    items: list[Item] = [
        Shape(np.vstack([foot, upright]), fill="faint"),
        Shape(box(x - 0.35, hinge, 0.7, 0.27), fill="ink"),
        *(Shape(circle(x + dx, ground - 0.08, 0.08), "muted", "paper") for dx in (-0.2, 0.2)),
        Shape(np.array([foot - side, tip - side, tip + side, foot + side]), fill="#b9834f"),
        Shape(circle(x, hinge, 0.06), "paper", "ink"),
    ]
    if action is not None:
        way = 2 * action - 1
        push = arrow(x + way * 0.42, hinge + 0.13, way * 0.42, 0, 0.07)
        items.append(Shape(push, fill=f"action:{action}"))
    return Scene(width, 2.08, items, backdrop=_track())


class CartPole(Simulator):
    actions = ("LEFT", "RIGHT")
    space = VectorStates(
        (
            Dimension("cart position", "m", -TRACK_LIMIT, TRACK_LIMIT),
            Dimension("cart velocity", "m/s", -3.0, 3.0),
            Dimension("pole angle", "rad", -ANGLE_LIMIT, ANGLE_LIMIT),
            Dimension("pole spin", "rad/s", -3.0, 3.0),
        ),
        map_axes=(2, 3),
    )
    discount = 0.99
    time_limit = 500
    declares_limit = True
    presentation = Presentation(_draw, frame_rate=1 / TIME_STEP)
    default_policy = Policy.from_linear(np.outer(LEAN, [0, 1]))

    def __init__(self, gust: float = 0.0) -> None:
        self.gust = gust
        self.draw_count = int(gust > 0)

    def start(self, count: int, rng: np.random.Generator) -> Array:
        return rng.uniform(-0.05, 0.05, (count, 4))

    def step(self, states: Array, actions: Array, draws: Array) -> Outcome:
        _, velocity, angle, spin = states.T
        force = PUSH * (2.0 * actions - 1.0)
        if self.draw_count:
            force = force + self.gust * normal(draws[:, 0])
        acceleration, spin_rate = accelerations(force, np.cos(angle), np.sin(angle), spin)
        after = states + TIME_STEP * np.array([velocity, acceleration, spin, spin_rate]).T
        return Outcome(after, np.ones(len(states)), self.is_terminal(after))

    def compiled_rollouts(self, policy: Policy, gamma: float | Array) -> CompiledCall | None:
        if policy is not self.default_policy or not self.draw_count:
            return None
        from jdrl_gui.envs.classic.cartpole_kernel import play_bang_bang  # numba is slow to import

        return CompiledCall(play_bang_bang, (float(self.gust), float(gamma)))

    @property
    def compiled_step(self) -> CompiledCall:
        from jdrl_gui.envs.classic.cartpole_kernel import step_cartpole  # numba is slow to import

        ends = (each.high for each in self.space.dimensions)
        return CompiledCall(step_cartpole, np.array([self.gust, *ends], dtype=float))

    def is_terminal(self, states: Array) -> Array:
        return np.asarray((abs(states[:, 0]) > TRACK_LIMIT) | (abs(states[:, 2]) > ANGLE_LIMIT))


@cache
def _track() -> list[Item]:
    ticks = _WIDTH / 2 + np.array([-TRACK_LIMIT, 0.0, TRACK_LIMIT])
    tick_tops = np.column_stack([ticks, np.full(3, _GROUND)])
    return [
        Shape(tick_tops[[0, 2]], stroke="muted", width=1.5),
        Shape(segments(tick_tops, tick_tops + np.array([0, 0.08])), stroke="muted"),
        *(
            Text(at + inwards, _GROUND + 0.22, label, 0.17, "muted")
            for at, inwards, label in zip(
                ticks, (0.3, 0, -0.3), ("−2.4 m", "0", "2.4 m"), strict=True
            )
        ),
    ]
