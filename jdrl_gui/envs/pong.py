"""The real Pong, observed through the positions of the ball and the paddles."""

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.envs.atari import Atari
from jdrl_gui.envs.atari_options import AtariOptions
from jdrl_gui.envs.console import Console
from jdrl_gui.envs.machines import Observation
from jdrl_gui.envs.spaces import ObservedStates

# In RAM: the ball's x and y, the player's paddle and the opponent's.
_POSITIONS = np.array([49, 54, 51, 50])
# Up the screen, by action. Whether FIRE is held is not observed.
_STICK = (0, 0, 1, -1, 1, -1)
_FASTEST_BALL = 24

FEATURES = (
    "ball in play",
    "ball x",
    "ball y",
    "ball x speed",
    "ball y speed",
    "paddle y",
    "paddle speed",
    "paddle's latest speed",
    "opponent y",
    "opponent speed",
    "ball below paddle",
    "ball below opponent",
    "stick",
)


class ObjectConsole(Console):
    def glance(self, frame: int) -> Array | None:
        return None if frame % 2 else self.ale.getRAM()[_POSITIONS]

    def observe(self, glances: list[Array], held: int, stack: tuple[Array, ...]) -> Observation:
        (x0, y0, own0, other0), (_, _, own1, _), (x, y, own, other) = (
            each.tolist() for each in glances
        )
        in_play = y > 0
        flying = in_play and y0 > 0 and abs(x - x0) <= _FASTEST_BALL
        features = (
            in_play,
            in_play * (x - 128) / 40,
            in_play * (y - 124) / 50,
            flying * (x - x0) / 5,
            flying * (y - y0) / 6,
            (own - 120) / 50,
            (own - own0) / 12,
            (own - own1) / 6,
            (other - 120) / 50,
            (other - other0) / 8,
            in_play * np.tanh((y - own - 5) / 30) * 2,
            in_play * np.tanh((y - other - 5) / 30) * 2,
            _STICK[held],
        )
        return np.array(features, dtype=np.float32)


class PongObjects(Atari):
    space = ObservedStates((len(FEATURES),), FEATURES)
    discount = 0.97
    presets = ("pong-objects",)
    console = ObjectConsole

    def __init__(self, options: AtariOptions) -> None:
        super().__init__("pong-objects", "pong", options)
