"""What is to be improved, and how."""

import math
import re
from typing import NamedTuple

import numpy as np
from pydantic import Field, field_validator

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.options import Options, Prominent, Structural

LEAST_LEVEL = 0.01


class Objective(NamedTuple):
    level: float = 1.0
    """The worst share of episodes whose mean return counts. At 1 it is the mean."""

    @classmethod
    def read(cls, text: str) -> "Objective":
        name, _, level = (each.strip() for each in text.lower().partition(":"))
        if (name, level) == ("mean", ""):
            return cls()
        if name == "cvar" and re.fullmatch(r"(\d+\.?\d*|\.\d+)%?", level):
            share = float(level.removesuffix("%")) / (100 if level.endswith("%") else 1)
            if LEAST_LEVEL <= share <= 1:
                return cls(share)
        raise ValueError(f"give mean, or cvar:L with a level L from {LEAST_LEVEL:g} to 1")

    def __str__(self) -> str:
        return f"cvar:{self.level:g}" if self.is_cvar else "mean"

    @property
    def is_cvar(self) -> bool:
        return self.level < 1

    @property
    def label(self) -> str:
        return f"CVaR of the worst {100 * self.level:g}%" if self.is_cvar else "mean return"

    def of(self, returns: Array) -> Array:
        """Of the episodes along the first axis."""
        share = self.level * len(returns)
        weights = np.clip(share - np.arange(math.ceil(share)), 0, 1) / share
        return np.asarray(np.tensordot(weights, np.sort(returns, axis=0)[: len(weights)], 1))


class ImproveSettings(Options):
    objective: Prominent[Structural[str]] = Field(
        "mean",
        description="Chooses what to maximise: mean (the mean return), or cvar:L (the mean return "
        "of the worst fraction L of episodes). For CVaR, the policy remembers its return so far.",
    )
    hold: int | None = Field(
        None,
        ge=1,
        le=1000,
        description="Sets the number of steps for which a rollout repeats its first action. The "
        "default is 1, or more where the effect of a single step is lost in noise.",
    )
    rollout_horizon: int | None = Field(
        None,
        ge=1,
        le=100_000,
        description="Limits the number of steps in a rollout. By default, rollouts are as long as "
        "it takes for the differences between the actions' returns to settle.",
    )
    common_random_numbers: Structural[bool] = Field(
        True,
        description="Gives every action's rollouts the same random numbers. Turn this off only to "
        "measure how much it helps.",
    )
    mistakes: Structural[str] = Field(
        "",
        pattern=r"^\s*(\d{1,10}\s*:\s*\d{1,6}\s*(,\s*|$))*$",
        description="Lists steps that get extra rollouts, each as SEED:STEP, separated by commas. "
        "A review fills this in.",
    )

    @field_validator("objective")
    @classmethod
    def _as_objective(cls, value: str) -> str:
        return str(Objective.read(value))

    @property
    def goal(self) -> Objective:
        return Objective.read(self.objective)

    @property
    def mistaken_steps(self) -> list[tuple[int, int]]:
        """Each as its episode's seed and its step."""
        return [(int(x), int(y)) for x, y in re.findall(r"(\d+)\s*:\s*(\d+)", self.mistakes)]
