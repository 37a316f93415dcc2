"""Acrobot-v1's physics on a batch of states."""

import math
from typing import Any

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.scene import Item, Scene, Shape, Text, arrow, circle
from jdrl_gui.envs.parts import Raw
from jdrl_gui.envs.presentation import Presentation
from jdrl_gui.envs.simulator import Outcome, Simulator
from jdrl_gui.envs.spaces import Dimension, VectorStates

# Sutton (1996), as in Gymnasium's Acrobot-v1: two links of unit mass, length and inertia.
GRAVITY = 9.8
TIME_STEP = 0.2
TOP_SPINS = np.array([4 * math.pi, 9 * math.pi])


def _rates(states: Array, torque: Array) -> Array:
    shoulder, elbow, shoulder_spin, elbow_spin = states.T
    cos, sin = np.cos(elbow), np.sin(elbow)
    inertia, coupling = 3.5 + cos, 1.25 + cos / 2
    outer = GRAVITY / 2 * np.sin(shoulder + elbow)
    inner = outer + 1.5 * GRAVITY * np.sin(shoulder)
    inner -= sin * elbow_spin * (elbow_spin / 2 + shoulder_spin)
    drive = torque + coupling / inertia * inner - shoulder_spin**2 * sin / 2 - outer
    elbow_rate = drive / (1.25 - coupling**2 / inertia)
    shoulder_rate = -(coupling * elbow_rate + inner) / inertia
    return np.array([shoulder_spin, elbow_spin, shoulder_rate, elbow_rate]).T


def _draw(state: Array, action: int | None) -> Scene:
    angles = np.cumsum(state[:2])
    links = np.column_stack([np.sin(angles), np.cos(angles)])
    joints = np.cumsum([[3.0, 2.15], *links], axis=0)
    items: list[Item] = [
        Shape(np.array([[0.4, 1.15], [5.6, 1.15]]), stroke="muted", dashed=True),
        Text(5.6, 0.9, "goal", 0.36, "muted", "right"),
        Shape(joints, stroke="#b9834f", width=5),
        *(Shape(circle(x, y, 0.1), "paper", "ink") for x, y in joints),
    ]
    if action is not None and action != 1:
        x, y = 0.7 * (action - 1) * links[1, ::-1] * [1, -1]
        middle = joints[1:].mean(0)
        items.append(Shape(arrow(middle[0], middle[1], x, y, 0.1), fill=f"action:{action}"))
    return Scene(6.0, 4.3, items)


class _Raw(Raw):
    def observations(self, states: Array) -> list[Any]:
        """Each angle's cosine and sine, and then the spins."""
        shoulder, elbow = states[:, 0], states[:, 1]
        turns = np.cos(shoulder), np.sin(shoulder), np.cos(elbow), np.sin(elbow)
        return list(np.column_stack([*turns, states[:, 2:]]).astype(np.float32))

    def states(self, observations: list[Any]) -> Array:
        seen = np.array(observations, dtype=float)
        return np.column_stack([np.arctan2(seen[:, [1, 3]], seen[:, [0, 2]]), seen[:, 4:]])


class Acrobot(Simulator):
    actions = ("CLOCKWISE", "REST", "ANTICLOCKWISE")
    space = VectorStates(
        (
            Dimension("shoulder angle", "rad", -math.pi, math.pi, periodic=True),
            Dimension("elbow angle", "rad", -math.pi, math.pi, periodic=True),
            Dimension("shoulder spin", "rad/s", -6.0, 6.0),
            Dimension("elbow spin", "rad/s", -12.0, 12.0),
        ),
        map_axes=(0, 2),
    )
    draw_count = 0
    discount = 0.99
    time_limit = 500
    declares_limit = True
    presentation = Presentation(_draw, frame_rate=15.0)

    def start(self, count: int, rng: np.random.Generator) -> Array:
        return rng.uniform(-0.1, 0.1, (count, 4))

    def step(self, states: Array, actions: Array, draws: Array) -> Outcome:
        """One step of the classical Runge-Kutta method."""
        torque = actions - 1.0
        first = _rates(states, torque)
        second = _rates(states + TIME_STEP / 2 * first, torque)
        third = _rates(states + TIME_STEP / 2 * second, torque)
        fourth = _rates(states + TIME_STEP * third, torque)
        after = states + TIME_STEP / 6 * (first + 2 * second + 2 * third + fourth)
        after[:, :2] = (after[:, :2] + math.pi) % (2 * math.pi) - math.pi
        after[:, 2:] = after[:, 2:].clip(-TOP_SPINS, TOP_SPINS)
        ended = self.is_terminal(after)
        return Outcome(after, ended - 1.0, ended)

    def is_terminal(self, states: Array) -> Array:
        return np.asarray(-np.cos(states[:, 0]) - np.cos(states[:, 0] + states[:, 1]) > 1)

    @property
    def raw(self) -> Raw:
        return _Raw(self.space, len(self.actions), self.start, False)
