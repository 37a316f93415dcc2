"""What is known of an exported file, in words and as JSON."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.numbers import number
from jdrl_gui.improving.outcome import Figure, gain, level
from jdrl_gui.improving.settings import Objective

_DIGITS = 4


@dataclass(frozen=True, eq=False)
class Score:
    """Of a distilled copy, on episodes that played no part in making it."""

    original: str
    """What was copied, such as "a Python rule"."""
    form: str
    """What stands for that, such as "a neural network"."""
    objective: Objective
    gamma: float
    horizon: int
    returns: Array
    """[episodes, 2]: the policy's and the file's, on common random numbers."""

    @property
    def figures(self) -> dict[str, Figure]:
        policy, file = (level(self.objective, each) for each in self.returns.T)
        difference = gain(self.objective, self.returns)
        return {"score": file, "policy_score": policy, "difference": difference}


@dataclass(frozen=True, eq=False)
class Exported:
    states: int
    """How many the file was compared with the policy on."""
    agreeing: int
    is_stochastic: bool
    inputs: Mapping[str, str] = field(default_factory=dict)
    outputs: Mapping[str, str] = field(default_factory=dict)
    """An ONNX file's, each with its dtype and shape."""
    score: Score | None = None
    preprocessing: str = ""
    """What the user must still do to get its observations."""
    is_first_of_several: bool = False

    @property
    def sentences(self) -> list[str]:
        said = ["It is the first of the policies compared."] if self.is_first_of_several else []
        said += self._of_a_copy(self.score) if self.score else [self._agreement]
        if self.is_stochastic and self.outputs:
            said.append(
                "The policy is stochastic, and `action` is only its likeliest, which can earn more "
                "or less. To play as jdrl does, draw from `probabilities`."
            )
        elif self.is_stochastic:
            said.append("The policy is stochastic, so the file holds each action's probability.")
        if self.preprocessing:
            said.append(f"`observation` is {self.preprocessing}.")
        if "memory" in self.inputs:
            said.append("Begin each episode with a `memory` of zeros, and then pass `next_memory`.")
        if "reward" in self.inputs:
            said.append("`reward` is that of the step before, and 0 at first.")
        return said

    @property
    def json(self) -> dict[str, Any]:
        found: dict[str, Any] = {
            "inputs": dict(self.inputs),
            "outputs": dict(self.outputs),
            "stochastic": self.is_stochastic,
            "distilled": self.score is not None,
            "states": self.states,
            "agreement": self.agreeing / self.states,
        }
        if score := self.score:
            found |= {"objective": str(score.objective), "episodes": len(score.returns)}
            for name, (value, ends) in score.figures.items():
                interval = [float(x) if math.isfinite(x) else None for x in ends]
                found |= {name: float(value), f"{name}_interval": interval}
        return found

    @property
    def _agreement(self) -> str:
        if self.agreeing == self.states:
            return f"It acts as jdrl does on all {self.states:,} states that were checked."
        return (
            f"It acts as jdrl does on {self.agreeing:,} of the {self.states:,} states that were "
            "checked. Rounding can swap two actions whose values nearly tie."
        )

    def _of_a_copy(self, score: Score) -> list[str]:
        file, policy, difference = score.figures.values()
        discount = f" at discount {score.gamma:g}" if score.gamma < 1 else ""
        share = math.floor(1000 * self.agreeing / self.states) / 10
        drawing = ", as it draws its actions," if self.is_stochastic else ""
        paired = f"The paired difference is {_with_interval(difference)}."
        if difference.interval[1] < 0:
            paired += " The file is worse than the policy."
        elif (score.returns[:, 0] == score.returns[:, 1]).all():
            paired = "The two earned the same in every episode."
        return [
            f"It is a distilled copy: {score.form} stands for {score.original}.",
            f"On {len(score.returns):,} fresh episodes of at most {score.horizon:,} steps, its "
            f"{score.objective.label}{discount} is {_with_interval(file)}, and the "
            f"policy's{drawing} is {number(policy.value, _DIGITS)}. {paired}",
            f"It takes the policy's action on {share:g}% of its {self.states:,} steps.",
        ]


def _with_interval(figure: Figure) -> str:
    low, high = figure.interval
    if not math.isfinite(high - low):
        return f"{number(figure.value)} (too few episodes for an interval)"
    value, first, last = (number(each, _DIGITS) for each in (figure.value, low, high))
    return f"{value} (95% interval {first} to {last})"
