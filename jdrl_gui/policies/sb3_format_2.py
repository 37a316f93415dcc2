"""Zips as checkpoints of formats 1 and 2 carry them, with only a description of their spaces."""

import re

from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.policies.sb3_spaces import WHOLE, Part, Spaces, parts_of
from jdrl_gui.policies.sb3_zips import SavedModel, SavedSettings


def assumed_spaces(model: SavedModel, env: Simulator) -> Spaces:
    """Those that their runs were played with: the environment's own."""
    observations = parts_of(env.observation_space)
    for key, part in observations.items():
        if part.is_image and model.statistics.means:
            observations[key] = part.model_copy(update={"dtype": "float32"})
        elif part.is_image and part.shape[0] > min(part.shape):
            observations[key] = part.channels_first
    saved = model.settings.action_space
    actions = Part.of({"nvec": _numbers(saved.get("nvec", saved.get("n"))), "dtype": "int64"})
    return Spaces(observations=observations, actions=actions)


def misreading(settings: SavedSettings, env: Simulator) -> str:
    """How those differ from the spaces that the agent was trained on, or ""."""
    if any(env.action_values[0]) and any(_numbers(settings.action_space.get("start"))):
        return "its actions would be counted from 0, as Stable-Baselines3 counts them"
    keys = list(parts_of(env.observation_space))
    described = str(settings.observation_space.get("spaces"))
    if WHOLE not in keys and keys != sorted(keys, key=lambda key: described.find(repr(key))):
        return "the keys of its observations would be in the order of its training"
    if "atari" in env.presets:
        return "it would get the Atari preprocessing of Stable-Baselines3"
    return ""


def _numbers(described: object) -> list[int]:
    return [int(each) for each in re.findall(r"-?\d+", str(described))]
