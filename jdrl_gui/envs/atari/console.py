"""An Atari console that branches exactly.

ALE's own sticky actions draw from a generator and remember an action that no saved state holds, so
they leak between branches. They are turned off, and applied here from each step's draws.
"""

import atexit
import os
import weakref
from abc import abstractmethod
from collections.abc import Hashable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from ale_py import ALEInterface, ALEState, LoggerMode, roms

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.envs.stateful.pixels import shrink
from jdrl_gui.envs.stateful_env import SEEDS, Observation, StatefulEnv, StepResult

FRAME_SKIP = 4
STACK = 4
MOST_NOOPS = 30
SMALL_SIDE = 40
_MIDDLE_ROWS = slice(34, 194)  # a square, which leaves out most games' scores
_CONTRAST = 3  # shrinking spreads a ball thin


class Saved(NamedTuple):
    emulator: bytes
    held: int
    """The action of the last frame, which the next frame may repeat."""
    memory: Any
    """What the next observation needs from earlier steps. None at the start of a game."""
    before: bytes
    frames: tuple[int, ...]
    """A restored emulator has no screen. Playing these actions from `before` redraws it."""


def rom_path(rom: str) -> Path:
    """ALE's own search prints to standard output when it is given a folder."""
    folder = os.environ.get("ALE_ROMS_DIR")
    path = Path(folder or Path(roms.__file__).parent, f"{rom}.bin")
    if not path.is_file():
        way_out = (
            "Put it there, or unset ALE_ROMS_DIR"
            if folder
            else "Set ALE_ROMS_DIR to the folder that holds it"
        )
        raise JdrlError(f"There is no ROM at {path}. {way_out}.")
    # Loading a ROM that ALE has no rules for would end the process.
    if ALEInterface.isSupportedROM(path) != rom:
        raise JdrlError(f"ALE cannot play {path} as {rom} with one player.")
    return path


def frame_actions(held: int, action: int, draws: Array, stickiness: float) -> tuple[int, ...]:
    """Each frame repeats the one before it if its draw falls below `stickiness`."""
    return tuple(held := held if draw < stickiness else action for draw in draws.tolist())


class Console(StatefulEnv):
    """A subclass says what is observed."""

    def __init__(self, rom: str, stickiness: float, native: bool = False) -> None:
        check_cancelled()  # as loading a game holds the GIL for several frames
        ALEInterface.setLoggerMode(LoggerMode.Error)
        self.ale = ALEInterface()
        _consoles.add(self)
        self.ale.setInt("random_seed", 0)
        self.ale.setFloat("repeat_action_probability", stickiness if native else 0.0)
        self._rom, self._native = rom_path(rom), native
        self.ale.loadROM(self._rom)
        self.ale.reset_game()
        self.buttons = self.ale.getMinimalActionSet()
        self.stickiness = 0.0 if native else stickiness
        self._opening = self.ale.cloneState().serialize()
        # Some games restore this state differently once they have been played, so play at once.
        self.ale.act(self.buttons[0])
        self._now = Saved(self._opening, 0, None, self._opening, ())

    @abstractmethod
    def glance(self, frame: int) -> Array | None:
        """What `observe` needs from the step's `frame`, counted from 1. Frame 0 is its start."""

    @abstractmethod
    def observe(
        self, glances: list[Array], frames: tuple[int, ...], memory: Any
    ) -> tuple[Observation, Any]:
        """The observation and the new memory, after a step whose `frames` held these actions."""

    def restart(self, seed: int) -> None:
        """Put the emulator at the first frame of a game."""
        if self._native:  # ALE takes a seed for its sticky actions only as it loads a game
            self.ale.setInt("random_seed", seed % SEEDS)
            self.ale.loadROM(self._rom)
        self.ale.restoreState(ALEState(self._opening))

    def reset(self, seed: int) -> StepResult:
        """A game begins with up to 30 frames of no action."""
        self.restart(seed)
        for _ in range(seed % (MOST_NOOPS - FRAME_SKIP + 1)):
            self.ale.act(self.buttons[0])
        self._now = Saved(self.ale.cloneState().serialize(), 0, None, b"", ())
        return self.step(0, np.ones(FRAME_SKIP))

    def step(self, action: Any, draws: Array) -> StepResult:
        ale, now = self.ale, self._now
        self._now = now._replace()  # so that `restore` trusts nothing after an interrupted step
        frames = frame_actions(now.held, action, draws, self.stickiness)
        reward, glances = 0, [self.glance(0)]
        for frame, pressed in enumerate(frames, 1):
            reward += ale.act(self.buttons[pressed])
            glances.append(self.glance(frame))
        seen, memory = self.observe([g for g in glances if g is not None], frames, now.memory)
        self._now = Saved(ale.cloneState().serialize(), frames[-1], memory, now.emulator, frames)
        return StepResult(seen, float(reward), ale.game_over(with_truncation=False))

    def save(self) -> Saved:
        return self._now

    def restore(self, saved: Saved) -> None:
        if saved is not self._now:
            self.ale.restoreState(ALEState(saved.emulator))
            self._now = saved

    def identity(self) -> Hashable:
        return self._now.emulator, self._now.held

    def witness(self) -> dict[str, Array]:
        return {"RAM": self.ale.getRAM(), "screen": self.ale.getScreen()}

    def screen(self, saved: Saved) -> Array:
        """RGB [rows, columns, 3]."""
        self.ale.restoreState(ALEState(saved.before))
        for pressed in saved.frames:
            self.ale.act(self.buttons[pressed])
        self._now = saved
        return self.ale.getScreenRGB()


_consoles: weakref.WeakSet[Console] = weakref.WeakSet()


@atexit.register
def _switch_off() -> None:
    """ALE's bindings print a page of warnings about any emulator that outlives the program."""
    for console in list(_consoles):
        vars(console).clear()


class PixelConsole(Console):
    """Observes the pixelwise maximum of a step's last two frames: grey, resized and stacked."""

    def glance(self, frame: int) -> Array | None:
        return self.ale.getScreenGrayscale() if frame >= FRAME_SKIP - 1 else None

    def observe(
        self, glances: list[Array], frames: tuple[int, ...], memory: Any
    ) -> tuple[Observation, Any]:
        newest = self.shrunk(np.maximum(*glances))
        stack = (*(memory or (newest,) * (STACK - 1)), newest)
        return stack, stack[1:]

    def shrunk(self, screen: Array) -> Array:
        return shrink(screen)


class SmallConsole(PixelConsole):
    """A pixel is its distance from the frame's commonest shade, so that most are 0."""

    def shrunk(self, screen: Array) -> Array:
        shades = shrink(screen[_MIDDLE_ROWS], SMALL_SIDE, SMALL_SIDE)
        apart = np.abs(shades - np.bincount(shades.ravel()).argmax())
        return np.asarray(np.minimum(_CONTRAST * apart, 255), dtype=np.uint8)
