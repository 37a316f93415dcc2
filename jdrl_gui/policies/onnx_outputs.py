"""Which output of an ONNX model is its policy, and what the numbers there mean."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.episodes import play
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.policies.outputs import (
    Outputs,
    Reading,
    action_logits,
    are_probabilities,
    joining,
    logits_of,
)

ACTION_VALUES = ("q", "q_value", "q_values", "qvalues", "action_values")
_LAYOUT_IN_NAME = re.compile(r"^(joint|per_choice)_")
_STEPS_TRIED, _STATES_TRIED = 30, 256


class _Layout(NamedTuple):
    """Of an output with a number for each action, or for each value of each choice in turn."""

    counts: list[int]
    """The lengths of the runs of numbers that each belong to one choice."""
    logarithms: bool = False

    def is_normalised(self, rows: Array) -> bool:
        with np.errstate(over="ignore"):
            probabilities = np.exp(rows) if self.logarithms else rows
        runs = np.split(probabilities, np.cumsum(self.counts[:-1], dtype=int), axis=1)
        return all(are_probabilities(each).all() for each in runs)


def chosen_output(
    name: str, readings: dict[str, Reading], starts: list[Any], env: Simulator
) -> Outputs:
    """docs/reference/policies.md gives the order of preference. `starts` are observations."""
    tried = {key: each(starts) for key, each in readings.items()}
    later = cache(lambda: later_observations(env) or starts)
    layouts = {
        key: found
        for key, rows in tried.items()
        if rows.dtype.kind == "f" and (found := _layouts(key, rows.shape[1], env))
    }

    def normalised(key: str) -> list[_Layout]:
        ways = (each._replace(logarithms=x) for each in layouts[key] for x in (False, True))
        likely = [each for each in ways if each.is_normalised(tried[key])]
        return [each for each in likely if each.is_normalised(readings[key](later()))]

    def layout_of(key: str) -> _Layout:
        found = layouts[key] if len(layouts[key]) == 1 else normalised(key)
        if len(found) != 1:
            raise JdrlError(
                f"The output '{key}' of {name} is ambiguous. Its {len(env.actions)} numbers may be "
                f"one for each joint action ({', '.join(env.actions)}), or one for each value of "
                f"each choice in turn. Export it under the name joint_{key} for the first, or "
                f"per_choice_{key} for the second. With torch, give output_names to "
                "torch.onnx.export."
            )
        return found[0]

    def scores(key: str) -> Reading:
        joint, reading = joining(env, layout_of(key).counts), readings[key]
        return lambda seen: joint(reading(seen))

    for key in (key for key in layouts if re.search("logit|log_?prob", key.lower())):
        return Outputs(scores(key), samples=True)
    for key in (key for key in layouts if _LAYOUT_IN_NAME.sub("", key.lower()) in ACTION_VALUES):
        return _greedy(scores(key), are_values=len(layout_of(key).counts) == 1)
    for key in (key for key in layouts if _LAYOUT_IN_NAME.sub("", key.lower()) == "greedy_scores"):
        return _greedy(scores(key), are_values=False)
    for key in layouts:
        for layout in normalised(key):
            return Outputs(_as_logits(name, key, readings[key], layout, env), samples=True)
    for key in (key for key, rows in tried.items() if rows.dtype.kind in "iu"):
        return Outputs(_each(action_logits(name, env), readings[key]), samples=False)
    for key in layouts:
        return _greedy(scores(key), are_values=False)
    sizes = ", ".join(f"{key} has {rows.shape[1]}" for key, rows in tried.items())
    raise JdrlError(
        f"The policy {name} outputs neither an action nor {len(env.actions)} numbers, one for each "
        f"of this environment's actions: {sizes}."
    )


def _layouts(key: str, width: int, env: Simulator) -> list[_Layout]:
    choices = (np.ptp(env.raw.action_values, axis=0) + 1).tolist()
    ways = {"joint": [len(env.actions)]}
    if len(choices) > 1:
        ways["per_choice"] = choices
    named = _LAYOUT_IN_NAME.match(key.lower())
    return [
        _Layout(counts)
        for way, counts in ways.items()
        if sum(counts) == width and (not named or named[1] == way)
    ]


def later_observations(env: Simulator) -> list[Any]:
    """At the start alone, action values can look like probabilities or their logarithms."""
    rng = np.random.default_rng(0)
    if env.table:
        return env.raw.observations(rng.permutation(env.table.live_states)[:_STATES_TRIED])
    with suppress(JdrlError):  # an environment may not allow random actions
        states = play(env, env.uniform_policy, 1, rng, _STEPS_TRIED)[1].states
        return env.raw.observations(states[:-1])
    return []


def _greedy(scores: Reading, are_values: bool) -> Outputs:
    return Outputs(scores, False, (lambda seen: scores(seen)[..., None]) if are_values else None)


def _each(read: Callable[[Any], Array], reading: Reading) -> Reading:
    return lambda seen: np.array([read(row) for row in reading(seen)])


def _as_logits(name: str, key: str, reading: Reading, layout: _Layout, env: Simulator) -> Reading:
    joint = joining(env, layout.counts)

    def read(seen: list[Any]) -> Array:
        if not layout.is_normalised(rows := reading(seen)):
            kind = "log-probabilities" if layout.logarithms else "probabilities"
            raise JdrlError(
                f"The output '{key}' of {name} gives {kind} at some states, and not at others. "
                "Name it logits to have it sampled, or q_values to have the highest played."
            )
        logits = rows if layout.logarithms else logits_of(rows.astype(float))
        return joint(logits)

    return read
