"""The Atari environments' settings, kept apart so that listing them does not load the emulator."""

import re
from typing import Final, Literal

from pydantic import Field

from jdrl_gui.base.options import Options

SB3_PREPROCESSING: Final = "stable-baselines3"


class AtariOptions(Options):
    repeat_action_probability: float = Field(
        0.25, ge=0, lt=1, description="The chance that a frame repeats the last frame's action."
    )
    native_sticky: bool = Field(
        False,
        description="Leave that to ALE, whose draws leak between branches. Joint agents refuse it.",
    )
    max_episode_steps: int = Field(
        27_000, ge=1, le=27_000, description="The time limit, in steps of four frames."
    )


class PixelOptions(AtariOptions):
    screen: Literal["standard", "small"] = Field(
        "standard",
        description="standard is 84 × 84, for a GPU. small is the middle of the screen at 40 × 40 "
        "without its background, and brings settings that suit a CPU.",
    )
    preprocessing: Literal["jdrl", "stable-baselines3"] | None = Field(
        None,
        description="Whose frames the agent sees. If not set: jdrl's, unless the policy is an "
        "agent of Stable-Baselines3.",
    )
    frame_stack: int = Field(
        4, ge=1, le=16, description="With stable-baselines3: how many frames the agent sees."
    )
    frameskip: int = Field(
        1,
        ge=1,
        le=4,
        description="With stable-baselines3: ALE's own frame skip, under the wrapper's. It is 4 "
        "for an agent that was trained on make_atari_env of an ALE/Game-v5 id.",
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
