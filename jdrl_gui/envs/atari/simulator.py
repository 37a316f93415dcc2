"""ALE's games, from pixels."""

import threading
import warnings
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from ale_py import roms

from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.base.errors import JdrlError, unknown_name
from jdrl_gui.base.scene import Picture, Scene
from jdrl_gui.envs.atari.console import (
    FRAME_SKIP,
    SMALL_SIDE,
    STACK,
    Console,
    PixelConsole,
    SmallConsole,
    frame_actions,
    rom_path,
)
from jdrl_gui.envs.atari.options import SB3_PREPROCESSING, AtariOptions, PixelOptions
from jdrl_gui.envs.atari.sb3_console import Sb3Console
from jdrl_gui.envs.parts import Raw
from jdrl_gui.envs.presentation import Presentation
from jdrl_gui.envs.stateful.codec import TrajectoryCodec
from jdrl_gui.envs.stateful.pixels import SIDE, opaque
from jdrl_gui.envs.stateful.simulator import StatefulSimulator
from jdrl_gui.envs.stateful.states import ObservedStates
from jdrl_gui.envs.stateful_env import EnvState, as_states

_PIXEL_WIDTH = 1.6  # a television showed the 160 × 210 screen at about 5 to 4
PONG_TWINS = ((0, 1), (2, 4), (3, 5))
"""The pairs of actions that differ only in FIRE."""


def find_rom(name: str) -> str:
    """The ROM of an id such as ALE/SpaceInvaders-v5 or SpaceInvadersNoFrameskip-v4."""
    pattern = "ALE/{}-v5" if name.startswith("ALE/") else "{}NoFrameskip" + name[-3:]
    known = {pattern.format(rom.title().replace("_", "")): rom for rom in roms.get_all_rom_ids()}
    if name not in known:
        raise unknown_name("environment", name, known)
    rom_path(known[name])  # refuses one that is missing or cannot be played
    return known[name]


class _GameCodec(TrajectoryCodec):
    def pack(self, states: Array) -> Arrays:
        """The game's inputs. ALE's own bytes are large, unchecked, and differ between releases."""
        trajectory = states[-1, 0].trajectory
        return {
            "seed": np.array([trajectory.seed]),
            "draws": np.array([step.draws for step in trajectory.steps()]).reshape(-1, FRAME_SKIP),
        }

    def unpack(self, arrays: Arrays) -> Array:
        env_states = [self._env.first(int(arrays["seed"][0]))]
        for action, draws in zip(arrays["actions"].tolist(), arrays["draws"], strict=True):
            env_states.append(self._env.after(env_states[-1], action, draws))
        differs = np.flatnonzero(
            arrays["rewards"] != [each.result.reward for each in env_states[1:]]
        )
        if len(differs) and not self._env.keeps_envs:
            warnings.warn(
                f"This version of ALE plays the stored game differently by step {differs[0]:,}.",
                stacklevel=1,
            )
        return as_states(env_states)


class Atari(StatefulSimulator):
    space = ObservedStates((STACK, SIDE, SIDE), fresh_planes=1)
    draw_count = FRAME_SKIP
    discount = 0.99
    reward_limit = 1.0
    declares_limit = True
    presets: tuple[str, ...] = ("images", "atari")
    console: type[Console] = PixelConsole
    preprocessing = (
        "the last 4 frames, oldest first, with the first repeated at the start. A step plays 4 "
        "screens, and its frame is the brighter of the last 2 in ALE's greyscale, averaged by area "
        "down to 84 × 84"
    )

    def __init__(self, name: str, rom: str, options: AtariOptions) -> None:
        super().__init__()
        self.name, self._rom, self._options = name, rom, options
        self.time_limit = options.max_episode_steps
        self.keeps_envs, self.codec = options.native_sticky, _GameCodec(self)
        self.presentation = Presentation(self._draw, frame_rate=60 / FRAME_SKIP)
        if rom == "pong":  # the paddle goes up the screen when the stick goes right
            self.presentation = replace(
                self.presentation,
                arrow_keys={"Up": "UP", "Down": "DOWN"},
                action_labels=("NOOP", "FIRE", "UP", "DOWN", "UP+FIRE", "DOWN+FIRE"),
                twins=PONG_TWINS,
                ball=self._pong_ball,
            )
        first = self.stateful_env()
        self.actions = tuple(button.name for button in first.buttons)
        self._stickiness = first.stickiness
        # Kept for drawing, so that the window's thread never has to load a game.
        self._display, self._drawing = first, threading.Lock()

    @property
    def raw(self) -> Raw:
        raw = super().raw
        raw.preprocessing = self.preprocessing
        return raw

    def stateful_env(self) -> Console:
        return self.maker()()

    def maker(self) -> Callable[[], Console]:
        stickiness, native = self._options.repeat_action_probability, self._options.native_sticky
        return partial(self.console, self._rom, stickiness, native)

    def cause(self, state: EnvState, action: Any, draws: Array) -> Hashable:
        saved = state.saved
        frames = frame_actions(saved.held, action, draws, self._stickiness)
        return saved.emulator, frames, np.asarray(saved.memory).tobytes()

    def _draw(self, state: Array, action: int | None) -> Scene | None:
        if state[0].saved is None:
            return None
        with self._drawing:
            screen = self._display.screen(state[0].saved)
        width, height = _PIXEL_WIDTH * screen.shape[1], screen.shape[0]
        return Scene(width, height, [Picture(opaque(screen), 0, 0, width, height, smooth=False)])

    def _pong_ball(self, state: Array) -> tuple[float, float] | None:
        if state[0].saved is None:
            return None
        with self._drawing:
            self._display.restore(state[0].saved)
            x, y = self._display.ale.getRAM()[[49, 54]].tolist()
        return (_PIXEL_WIDTH * (x - 48), y - 12.0) if y and 50 < x < 205 else None


class SmallAtari(Atari):
    space = ObservedStates((STACK, SMALL_SIDE, SMALL_SIDE), fresh_planes=1)
    discount = 0.97
    presets = ("images", "atari", "small-screen")
    console = SmallConsole
    preprocessing = Atari.preprocessing.replace("84 × 84", "40 × 40 from rows 34 to 193") + (
        ". Each pixel is then 3 times its distance from the frame's commonest shade, up to 255"
    )


class _Sb3Frames(ObservedStates):
    """Unequal to jdrl's own, so that a checkpoint made on one is never played on the other."""


class Sb3Atari(Atari):
    preprocessing = (
        "what Stable-Baselines3's AtariWrapper and VecFrameStack give, with the frames first"
    )

    def __init__(self, name: str, rom: str, options: PixelOptions) -> None:
        self._stack, self._skip = options.frame_stack, options.frameskip
        # A lost life clears the stack, so any of its frames may be new.
        self.space = _Sb3Frames((self._stack, SIDE, SIDE), fresh_planes=self._stack)
        super().__init__(name, rom, options)
        self.time_limit = min(
            self.time_limit, PixelOptions.checked({}).max_episode_steps // self._skip
        )
        self.presentation = replace(self.presentation, frame_rate=60 / FRAME_SKIP / self._skip)
        self._has_lives = self._display.ale.lives() > 0

    @property
    def raw(self) -> Raw:
        raw = super().raw
        raw.trains_by_life = self._has_lives
        return raw

    def maker(self) -> Callable[[], Console]:
        stickiness, native = self._options.repeat_action_probability, self._options.native_sticky
        return partial(Sb3Console, self._rom, stickiness, native, self._stack, self._skip)

    def cause(self, state: EnvState, action: Any, draws: Array) -> Hashable:
        saved, sticky_draws = state.saved, draws.tobytes() if self._stickiness else b""
        return saved.emulator, saved.held, action, sticky_draws, np.asarray(saved.memory).tobytes()


def from_pixels(name: str, options: PixelOptions) -> Atari:
    if options.preprocessing == SB3_PREPROCESSING:
        if options.screen == "small":
            raise JdrlError("Stable-Baselines3's frames are 84 × 84. Leave out screen=small.")
        return Sb3Atari(name, find_rom(name), options)
    if (options.frame_stack, options.frameskip) != (STACK, 1):
        raise JdrlError(f"frame_stack and frameskip need preprocessing={SB3_PREPROCESSING}.")
    return (SmallAtari if options.screen == "small" else Atari)(name, find_rom(name), options)
