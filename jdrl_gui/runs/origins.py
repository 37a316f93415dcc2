"""What is known of an agent from the folder that it was trained in."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import Field, ValidationError

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.options import Options

ORIGIN = ".origin"
"""Ends the name under which a run stores the `Origin` of the model of that name."""


class Logged(Options):
    """Undiscounted returns, from a training log."""

    file: str
    means: list[float] = Field(min_length=1)
    """Of a few groups of episodes, with the group that is nearest to the model's step first."""
    span: float = Field(ge=0)
    """From the worst group of the whole log to the best."""
    is_of_the_model: bool = False
    """Whether the first group was played at the model's very step, and so with its weights."""
    decline: str = ""
    """To follow the model's name, if the log shows that it was far better at an earlier step."""


class Origin(Options):
    likeliest: bool = False
    """Whether it plays deterministically, unless the user says otherwise."""
    remarks: dict[str, str] = Field(default_factory=dict)
    """The ways in which playing it differs from its training, each under a short heading."""
    evaluations: Logged | None = None
    evaluated_likeliest: bool = True
    training: Logged | None = None


def origin_of(name: str, inputs: Mapping[str, bytes]) -> Origin:
    """An empty one for a policy that came from no such folder."""
    try:
        return Origin.model_validate_json(inputs.get(name + ORIGIN, b"{}"))
    except ValidationError:
        raise JdrlError(f"its record of how {name} was trained is damaged") from None


def usual_likeliest(origins: Iterable[Origin]) -> bool | None:
    """The setting `likeliest` for these policies. None, where they differ, leaves each its own."""
    ways = {each.likeliest for each in origins}
    return ways.pop() if len(ways) == 1 else None


@dataclass(eq=False)
class Lineage:
    """What a run shares with its variants and its other steps. None of it is saved."""

    models: Mapping[int, Path] = field(default_factory=dict)
    """By training step, if it was opened from a folder that holds several."""
    shortfall: str | None = None
    """How its policy falls short of its training log, or "". None until that has been tried."""
