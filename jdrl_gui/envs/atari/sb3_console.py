"""An Atari console as Stable-Baselines3's `AtariWrapper` and `VecFrameStack` show it."""

import math
from functools import cache
from typing import Any

import numpy as np
from ale_py import Action

from jdrl_gui.base.arrays import Array, interval_overlap
from jdrl_gui.envs.atari.console import FRAME_SKIP, MOST_NOOPS, PixelConsole, Saved, frame_actions
from jdrl_gui.envs.stateful.pixels import SIDE
from jdrl_gui.envs.stateful_env import StepResult

_LUMA, _LUMA_BITS = np.array([9798, 19235, 3735], np.int32), 15  # OpenCV's weights for R, G and B


class Sb3Console(PixelConsole):
    """That library resets at each lost life. Here the game goes on through what the reset plays.

    So one step may hold many frames, whose random numbers come from a generator that it seeds.
    """

    def __init__(self, rom: str, stickiness: float, native: bool, stack: int, skip: int) -> None:
        """`skip` is ALE's own frame skip, under the wrapper's."""
        super().__init__(rom, stickiness, native)
        self._stack, self._skip = stack, skip

    def reset(self, seed: int) -> StepResult:
        self.restart(seed)
        self._begin(Saved(self.ale.cloneState().serialize(), 0, None, b"", ()), seed)
        self._press(0, 1 + seed % MOST_NOOPS)
        return self._finish(self._first_screen(self.ale.getScreenRGB()), None)

    def step(self, action: Any, draws: Array) -> StepResult:
        self._begin(self._now, np.frombuffer(draws.tobytes(), np.uint32))
        screen, lost_a_life = self._wrapped_step(action)
        if lost_a_life:
            return self._finish(self._first_screen(self._wrapped_step(0)[0]), None)
        return self._finish(screen, self._now.memory)

    def _begin(self, now: Saved, seed: int | Array) -> None:
        self._now = now._replace()  # so that `restore` trusts nothing after an interrupted step
        self._rng, self._frames, self._reward = np.random.default_rng(seed), list[int](), 0.0

    def _press(self, action: int, times: int) -> None:
        held = self._frames[-1] if self._frames else self._now.held
        draws = self._rng.random(times * self._skip)
        for pressed in frame_actions(held, action, draws, self.stickiness):
            self._reward += self.ale.act(self.buttons[pressed])
            self._frames.append(pressed)

    def _wrapped_step(self, action: int) -> tuple[Array, bool]:
        """The brighter of its last two screens, and whether it cost a life other than the last."""
        lives = self.ale.lives()
        self._press(action, FRAME_SKIP - 1)
        screen = self.ale.getScreenRGB()
        self._press(action, 1)
        return np.maximum(screen, self.ale.getScreenRGB()), 0 < self.ale.lives() < lives

    def _first_screen(self, screen: Array) -> Array:
        """Where the game has FIRE, each life begins with that and then with the next action."""
        for action in (1, 2) if Action.FIRE in self.buttons else ():
            screen, lost_a_life = self._wrapped_step(action)
            if lost_a_life:
                self._wrapped_step(0)
        return screen

    def _finish(self, screen: Array, earlier: tuple[Array, ...] | None) -> StepResult:
        newest, frames = warped(screen), tuple(self._frames)
        stack = (*(earlier or (np.zeros_like(newest),) * (self._stack - 1)), newest)
        emulator = self.ale.cloneState().serialize()
        self._now = Saved(emulator, frames[-1], stack[1:], self._now.emulator, frames)
        return StepResult(stack, self._reward, self.ale.game_over(with_truncation=False))


def warped(screen: Array) -> Array:
    """RGB as grey 84 × 84, to the last bit as OpenCV's `cvtColor` and `INTER_AREA` make it.

    That takes its sums in float32, along the rows first, and rounds halves to even.
    """
    shades = ((screen @ _LUMA + (1 << _LUMA_BITS - 1)) >> _LUMA_BITS).astype(np.float32)
    for _ in range(2):
        pixels, shares = _taps(shades.shape[1])
        shades = (shades.T[pixels] * shares[..., None]).sum(0)
    return np.asarray(np.rint(shades), dtype=np.uint8)


@cache
def _taps(old: int) -> tuple[Array, Array]:
    """[taps, SIDE]: the old pixels that each new one covers, in order, and their shares of it."""
    edges = np.arange(SIDE + 1) * old / SIDE
    pixels = edges[:-1].astype(int) + np.arange(math.ceil(old / SIDE) + 1)[:, None]
    shares = interval_overlap(edges[:-1], edges[1:], pixels, pixels + 1) / (old / SIDE)
    return pixels.clip(max=old - 1), shares.astype(np.float32)
