"""The Atari tasks' settings, kept apart so that listing them does not load the emulator."""

from typing import Literal

from pydantic import Field

from jdrl_gui.base.options import Options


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
