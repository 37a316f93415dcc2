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
        description="mean, or cvar:L for the mean return of the worst share L of episodes. For "
        "CVaR the policy remembers its return so far.",
    )
    hold: int | None = Field(
        None,
        ge=1,
        le=1000,
        description="For how many steps a rollout repeats its first action. If not set: 1, and "
        "longer where a single step's effect is lost in noise.",
    )
    rollout_horizon: int | None = Field(
        None,
        ge=1,
        le=100_000,
        description="The most steps of a rollout. If not set: as many as the gaps between the "
        "actions take to settle.",
    )
    common_random_numbers: Structural[bool] = Field(
        True, description="Turn this off only to see what the pairing is worth."
    )
    mistakes: Structural[str] = Field(
        "",
        pattern=r"^\s*(\d{1,10}\s*:\s*\d{1,6}\s*(,\s*|$))*$",
        description="Steps that deserve extra rollouts, each as SEED:STEP, with commas between "
        "them. A review supplies them.",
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
