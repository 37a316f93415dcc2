"""MountainCar-v0's physics on a batch of states, with the thesis's controller as its own policy."""

from functools import cache

import numpy as np
import safetensors.numpy
from pydantic import Field

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.files import RESOURCES
from jdrl_gui.base.options import Options
from jdrl_gui.base.scene import Item, Scene, Shape, Text, arrow, circle
from jdrl_gui.envs.features import radial
from jdrl_gui.envs.parts import Starts
from jdrl_gui.envs.policies import Policy
from jdrl_gui.envs.presentation import Presentation
from jdrl_gui.envs.simulator import Outcome, Simulator
from jdrl_gui.envs.spaces import Dimension, VectorStates

LEFT_END, RIGHT_END, GOAL = -1.2, 0.6, 0.5
TOP_SPEED, PUSH, GRAVITY = 0.07, 0.001, 0.0025
SPACE = VectorStates(
    (
        Dimension("position", "m", LEFT_END, RIGHT_END),
        Dimension("velocity", "m/step", -TOP_SPEED, TOP_SPEED),
    )
)
CONTROLLER_FEATURES = radial(2, 30).after(SPACE.unit)
# Stored runs describe this very policy, so the file must never be remade with other weights.
CONTROLLER_FILE = RESOURCES / "policies" / "mountain-car.safetensors"


class MountainCarOptions(Options):
    epsilon: float = Field(
        0.2,
        ge=0,
        le=1,
        description="Sets the probability that the environment's default policy takes a random "
        "action.",
    )


@cache
def _controller() -> Array:
    return safetensors.numpy.load_file(CONTROLLER_FILE)["action_values"]


def _draw(state: Array, action: int | None) -> Scene:
    def ground(position: Array | float) -> Array:
        return np.stack([np.add(position, 1.3), 0.46 - 0.22 * np.sin(np.multiply(3, position))], -1)

    hill = ground(np.linspace(LEFT_END, RIGHT_END, 60))
    x, y = ground(np.clip(state[0], LEFT_END, RIGHT_END)).tolist()
    pole = ground(GOAL) + np.array([[0, 0], [0, -0.2], [0.1, -0.16], [0, -0.12]])
    items: list[Item] = [
        Shape(np.vstack([hill, [hill[-1, 0], 0.74], [hill[0, 0], 0.74]]), fill="faint"),
        Shape(hill, stroke="muted", width=1.5),
        Shape(pole, "accent", "muted"),
        Shape(circle(x, y - 0.055, 0.05), fill="ink"),
        Text(0.75, 0.07, f"velocity {state[1]:+.3f}", 0.08, "muted"),
    ]
    if action in (0, 2):
        way = int(action) - 1
        items.append(Shape(arrow(x, y - 0.16, way * 0.16, 0, 0.025), fill=f"action:{action}"))
    return Scene(2.0, 0.76, items)


class _Starts(Starts):
    def widespread(self, rng: np.random.Generator) -> Array:
        """The 40 × 40 grid of states from the thesis, in random order."""
        grid = np.meshgrid(np.linspace(-1.0, 0.2, 40), np.linspace(-0.02, 0.04, 40))
        return rng.permutation(np.stack(grid, axis=-1).reshape(-1, 2))


class MountainCar(Simulator):
    actions = ("LEFT", "COAST", "RIGHT")
    space = SPACE
    draw_count = 0
    discount = 0.99
    time_limit = 200
    declares_limit = True
    presentation = Presentation(_draw, frame_rate=30.0)

    def __init__(self, options: MountainCarOptions) -> None:
        def probabilities(states: Array) -> Array:
            greedy = CONTROLLER_FEATURES.of(states).times(_controller()).argmax(1)
            return np.asarray(options.epsilon / 3 + (1 - options.epsilon) * np.eye(3)[greedy])

        self.default_policy = Policy(probabilities, deterministic=options.epsilon == 0)

    def start(self, count: int, rng: np.random.Generator) -> Array:
        return np.column_stack([rng.uniform(-0.6, -0.4, count), np.zeros(count)])

    @property
    def starts(self) -> Starts:
        return _Starts(self.start)

    def step(self, states: Array, actions: Array, draws: Array) -> Outcome:
        position, velocity = states.T
        velocity = velocity + ((actions - 1) * PUSH - GRAVITY * np.cos(3 * position))
        velocity = np.clip(velocity, -TOP_SPEED, TOP_SPEED)
        position = np.clip(position + velocity, LEFT_END, RIGHT_END)
        after = np.column_stack([position, np.where(position == LEFT_END, 0.0, velocity)])
        return Outcome(after, np.full(len(states), -1.0), self.is_terminal(after))

    def is_terminal(self, states: Array) -> Array:
        return np.asarray((states[:, 0] >= GOAL) & (states[:, 1] >= 0))
