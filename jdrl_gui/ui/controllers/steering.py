"""The user takes over, and plays the environment one key at a time from the state on screen."""

from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtGui import QAction, QKeySequence

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.numbers import number
from jdrl_gui.envs.vector_actions import Action
from jdrl_gui.plots.focus import Focus
from jdrl_gui.ui.controllers.controller import Controller, Parts
from jdrl_gui.ui.state.cursor import Target

_ARROWS = {"Left": "←", "Right": "→", "Up": "↑", "Down": "↓"}
_NUMBERED = [prefix + digit for prefix in ("", "Shift+") for digit in "1234567890"]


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
        self._explained = parts.pointer.branching.options
        for key in (*_NUMBERED, *_ARROWS, "Space", "Backspace"):
            action = QAction(self, enabled=False)
            action.setShortcut(QKeySequence(key))
            action.triggered.connect(partial(self._press, key))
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
            self._setup = self._pointer.snapshot.setup
            self._go([(Target(focus.state, focus.episode_index), 0.0)], focus)
        else:
            self.explained.emit("")

    def _follow(self, focus: Focus) -> None:
        """Unpinning lets go, and pinning elsewhere goes on from there."""
        pinned = self._pointer.cursor.pinned
        if self._path and (pinned is None or self._pointer.snapshot.setup is not self._setup):
            self._commands.steer.setChecked(False)
        elif self._path and pinned and pinned.state is not self._path[-1][0].state:
            self._go([(pinned, 0.0)], focus)
        elif self._path and self._pointer.branching.options != self._explained:
            self._explain(focus)

    def _press(self, key: str) -> None:
        if not self._path or (focus := self._pointer.focus) is None:
            return
        (here, total), snapshot = self._path[-1], self._pointer.snapshot
        if key == "Backspace":
            self._go(self._path[:-1] or self._path, focus)
            return
        env, states = snapshot.simulator, here.state[None]
        moves, draws = self._moves(focus), self._rng.random((1, 1 + env.draw_count))
        if _is_over(focus, here) or not (key == "Space" or key in moves):
            return
        try:
            action = moves[key][0] if key in moves else snapshot.policy.act(states, draws[:, 0])[0]
            if env.vector_actions is None and not env.available(states)[0, action]:
                return
            after, rewards, _ = env.step(states, np.array([action]), draws[:, 1:])
        except JdrlError as error:
            self._run.failed.emit(str(error))
        else:
            self._go([*self._path, (Target(np.asarray(after[0])), total + rewards[0])], focus)

    def _go(self, path: list[tuple[Target, float]], focus: Focus) -> None:
        self._path = path
        self._pointer.cursor.pin(path[-1][0])
        self._explain(focus)

    def _explain(self, focus: Focus) -> None:
        (here, total), steps = self._path[-1], len(self._path) - 1
        self._explained = self._pointer.branching.options
        keys: dict[str, list[str]] = {}
        for key, (_, name) in self._moves(focus).items():
            keys.setdefault(name, []).append(_ARROWS.get(key, key))
        offered = [f"{'/'.join(each)}: {name}" for name, each in keys.items()]
        offered = (
            ["The episode is over"]
            if _is_over(focus, here)
            else [*offered, "Space: the agent's action"]
        )
        score = f"Total reward {number(total)} in {steps} step{'s' if steps != 1 else ''}"
        self.explained.emit("  ·  ".join([*offered, "Backspace: undo", "Esc: leave", score]))

    def _moves(self, focus: Focus) -> dict[str, tuple[Action, str]]:
        """Each key's legal action and its name. Where actions are vectors, they are candidates."""
        env, state = focus.snapshot.simulator, self._path[-1][0].state
        if env.vector_actions is None:
            legal = env.available(state[None])[0]
            return {key: (x, focus.moves[x]) for key, x in _bindings(focus).items() if legal[x]}
        there = replace(focus, branches=self._pointer.branching.options).moved(
            focus.snapshot, state
        )
        if there.first_actions is None:
            return {}
        return {_NUMBERED[x]: (there.first_actions[x], there.labels[x]) for x in there.available}


def _is_over(focus: Focus, here: Target) -> bool:
    env, states = focus.snapshot.simulator, here.state[None]
    return bool(env.is_terminal(states)[0] or env.is_truncated(states)[0])


def _bindings(focus: Focus) -> dict[str, int]:
    keys = dict(zip(_NUMBERED, range(len(focus.moves)), strict=False))
    names = [name.upper() for name in focus.snapshot.simulator.action_labels]
    for arrow, name in focus.snapshot.simulator.presentation.arrow_keys.items():
        if name in names:
            keys[arrow] = names.index(name)
    return keys
