"""The real Pong, observed through the positions of the ball and the paddles."""

import math
from typing import Any

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.envs.atari.console import Console
from jdrl_gui.envs.atari.options import AtariOptions
from jdrl_gui.envs.atari.simulator import Atari
from jdrl_gui.envs.stateful.states import ObservedStates
from jdrl_gui.envs.stateful_env import Observation

# In RAM: the ball's x and y, the player's paddle and the opponent's. All lengths are in its units.
_POSITIONS = np.array([49, 54, 51, 50])
_TOP, _BOTTOM, _PADDLE_X, _PADDLE_MIDDLE = 44.5, 205.5, 188, 6
_FASTEST_BALL = 24
# The paddle trails a dial that the stick turns on each frame, down the screen for LEFT.
_STICK = (0, 0, -1, 1, -1, 1)
_DIAL_START, _DIAL_STEP, _DIAL_LOW, _DIAL_HIGH = 108.9, 5.77, 13.2, 204.6

FEATURES = (
    "ball in play",
    "ball x",
    "ball y",
    "ball x speed",
    "ball y speed",
    "paddle y",
    "paddle speed",
    "dial",
    "stick",
    "opponent y",
    "opponent speed",
    "ball below paddle",
    "ball below opponent",
    "nearness",
    "landing y",
    "landing below paddle",
    "landing below dial",
)


class ObjectConsole(Console):
    def glance(self, frame: int) -> Array | None:
        return None if frame % 2 else self.ale.getRAM()[_POSITIONS]

    def observe(
        self, glances: list[Array], frames: tuple[int, ...], memory: Any
    ) -> tuple[Observation, Any]:
        """Whether FIRE is held is not observed."""
        dial = memory or _DIAL_START
        for pressed in frames:
            dial = min(max(round(dial + _DIAL_STEP * _STICK[pressed], 2), _DIAL_LOW), _DIAL_HIGH)
        (_, _, own0, other0), (x1, y1, _, _), (x, y, own, other) = (g.tolist() for g in glances)
        in_play = y > 0
        flying = in_play and y1 > 0 and abs(x - x1) <= _FASTEST_BALL
        across, down = 2 * flying * (x - x1), 2 * flying * (y - y1)
        coming = across > 0
        wait = max(_PADDLE_X - x, 0) / across if coming else 0.0
        height = _BOTTOM - _TOP  # a straight line, folded at the walls
        landing = _BOTTOM - abs((y + down * wait - _TOP) % (2 * height) - height)

        def below(ball: float, paddle: float) -> float:
            return 2 * math.tanh((ball - paddle - _PADDLE_MIDDLE) / 25)

        features = (
            in_play,
            in_play * (x - 128) / 40,
            in_play * (y - 124) / 50,
            across / 10,
            down / 6,
            (own - 120) / 50,
            (own - own0) / 12,
            (dial - 120) / 50,
            _STICK[frames[-1]],
            (other - 120) / 50,
            (other - other0) / 8,
            in_play * below(y, own),
            in_play * below(y, other),
            coming * 3 / (1 + wait / 2),
            coming * (landing - 124) / 50,
            coming * below(landing, own),
            coming * below(landing, dial),
        )
        return np.array(features, dtype=np.float32), dial


class PongObjects(Atari):
    space = ObservedStates((len(FEATURES),), FEATURES)
    discount = 0.97
    presets = ("pong-objects",)
    console = ObjectConsole
    preprocessing = "the 17 numbers that jdrl_gui.make_env('pong-objects') reads from ALE's RAM"

    def __init__(self, options: AtariOptions) -> None:
        super().__init__("pong-objects", "pong", options)
