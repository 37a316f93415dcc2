"""The Atari environments' settings, kept apart so that listing them does not load the emulator."""

import re
from typing import Final, Literal

from pydantic import Field

from jdrl_gui.base.options import Options

SB3_PREPROCESSING: Final = "stable-baselines3"


class AtariOptions(Options):
    repeat_action_probability: float = Field(
        0.25,
        ge=0,
        lt=1,
        title="sticky actions",
        description="Sets the probability that a frame repeats the previous frame's action (sticky "
        "actions).",
    )
    native_sticky: bool = Field(
        False,
        description="Lets ALE apply the sticky actions instead of jdrl. ALE's random numbers leak "
        "between branches, so the joint agents refuse this setting.",
    )
    max_episode_steps: int = Field(
        27_000,
        ge=1,
        le=27_000,
        title="time limit",
        description="Ends each episode after this number of steps, each of four frames.",
    )


class PixelOptions(AtariOptions):
    screen: Literal["standard", "small"] = Field(
        "standard",
        description="Chooses the image that the agent sees. standard is 84 × 84 and suits a GPU. "
        "small is the middle of the screen at 40 × 40 without its background, and selects defaults "
        "that suit a CPU.",
    )
    preprocessing: Literal["jdrl", "stable-baselines3"] | None = Field(
        None,
        description="Chooses whose preprocessing is applied to the frames. The default is jdrl's, "
        "unless the policy is a Stable-Baselines3 agent.",
    )
    frame_stack: int = Field(
        4,
        ge=1,
        le=16,
        description="Sets the number of stacked frames that the agent sees, with stable-baselines3 "
        "preprocessing.",
    )
    frameskip: int = Field(
        1,
        ge=1,
        le=4,
        title="frame skip",
        description="Sets ALE's own frame skip, which applies in addition to the wrapper's, with "
        "stable-baselines3 preprocessing. Use 4 for an agent that was trained with make_atari_env "
        "on an ALE/Game-v5 id.",
    )


class UnstickyOptions(PixelOptions):
    repeat_action_probability: float = Field(
        0.0, ge=0, lt=1, description=AtariOptions.fields()["repeat_action_probability"].description
    )


def atari_options(name: str) -> type[PixelOptions] | None:
    """For an id such as ALE/Pong-v5 or PongNoFrameskip-v4. None for any other."""
    if re.fullmatch(r"\w+NoFrameskip-v4", name):
        return UnstickyOptions
    return PixelOptions if re.fullmatch(r"ALE/.*|\w+NoFrameskip-v0", name) else None
