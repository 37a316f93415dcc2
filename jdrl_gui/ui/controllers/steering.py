"""The user takes over, and plays the environment one key at a time from the state on screen."""

from functools import partial

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtGui import QAction, QKeySequence

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.numbers import number
from jdrl_gui.plots.focus import Focus
from jdrl_gui.ui.controllers.controller import Controller, Parts
from jdrl_gui.ui.state.cursor import Target

_ARROWS = {"Left": "←", "Right": "→", "Up": "↑", "Down": "↓"}
_DIGITS = "1234567890"


class Steering(Controller):
    """The environment waits between keys, so every state on the way can be inspected."""

    explained = Signal(str)
    """The keys and the score, or "" once the user has let go."""

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self._path: list[tuple[Target, float]] = []
        self._setup: object = None
        self._rng = np.random.default_rng()
        self._keys: list[QAction] = []
        for key in (*_DIGITS, *_ARROWS, "Space", "Backspace"):
            for prefix in ("", "Shift+") if key in _DIGITS else ("",):
                action = QAction(self, enabled=False)
                action.setShortcut(QKeySequence(prefix + key))
                action.triggered.connect(partial(self._press, prefix + key))
                self._keys.append(action)
        parts.window.addActions(self._keys)
        parts.commands.steer.toggled.connect(self._set_on)
        parts.pointer.changed.connect(self._follow)

    def _set_on(self, on: bool) -> None:
        focus = self._pointer.focus
        self._path = []
        for action in self._keys:
            action.setEnabled(on)
        for action in (self._commands.back, self._commands.forward):  # they share the arrow keys
            action.setEnabled(not on)
        if on and focus:
            self._setup = focus.snapshot.setup
            self._go([(Target(focus.state, focus.episode_index), 0.0)], focus)
        else:
            self.explained.emit("")

    def _follow(self, focus: Focus) -> None:
        """Unpinning lets go, and pinning elsewhere goes on from there."""
        pinned = self._pointer.cursor.pinned
        if self._path and (pinned is None or focus.snapshot.setup is not self._setup):
            self._commands.steer.setChecked(False)
        elif self._path and pinned and pinned.state is not self._path[-1][0].state:
            self._go([(pinned, 0.0)], focus)

    def _press(self, key: str) -> None:
        if not self._path or (focus := self._pointer.focus) is None:
            return
        (here, total), env = self._path[-1], focus.snapshot.simulator
        if key == "Backspace":
            self._go(self._path[:-1] or self._path, focus)
            return
        states, draws = here.state[None], self._rng.random((1, 1 + env.draw_count))
        if key == "Space":
            action: int | None = int(focus.snapshot.policy.act(states, draws[:, 0])[0])
        else:
            action = _bindings(focus).get(key)
        if action is None or _is_over(focus, here) or not env.available(states)[0, action]:
            return
        try:
            after, rewards, _ = env.step(states, np.array([action]), draws[:, 1:])
        except JdrlError as error:
            self._run.failed.emit(str(error))
        else:
            self._go([*self._path, (Target(np.asarray(after[0])), total + rewards[0])], focus)

    def _go(self, path: list[tuple[Target, float]], focus: Focus) -> None:
        self._path, (here, total) = path, path[-1]
        self._pointer.cursor.pin(here)
        keys: dict[int, list[str]] = {}
        legal = focus.snapshot.simulator.available(here.state[None])[0]
        for key, action in _bindings(focus).items():
            if legal[action]:
                keys.setdefault(action, []).append(_ARROWS.get(key, key))
        offered = [f"{'/'.join(each)} {focus.moves[action]}" for action, each in keys.items()]
        offered = ["The episode is over"] if _is_over(focus, here) else [*offered, "Space agent"]
        score = f"Reward {number(total)} in {len(path) - 1} step{'s' if len(path) != 2 else ''}"
        self.explained.emit("  ·  ".join([*offered, "Backspace undo", "Esc let go", score]))


def _is_over(focus: Focus, here: Target) -> bool:
    env, states = focus.snapshot.simulator, here.state[None]
    return bool(env.is_terminal(states)[0] or env.is_truncated(states)[0])


def _bindings(focus: Focus) -> dict[str, int]:
    numbered = [*_DIGITS, *(f"Shift+{digit}" for digit in _DIGITS)]
    keys = dict(zip(numbered, range(len(focus.moves)), strict=False))
    names = [name.upper() for name in focus.snapshot.simulator.action_labels]
    for arrow, name in focus.snapshot.simulator.presentation.arrow_keys.items():
        if name in names:
            keys[arrow] = names.index(name)
    return keys
