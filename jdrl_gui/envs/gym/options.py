"""A Gymnasium environment's settings: a few of jdrl's, and whatever its constructor takes."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import ConfigDict, Field
from pydantic.fields import FieldInfo

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.options import Options
from jdrl_gui.envs.gym.wrappers import Wrappers, read_wrappers


class GymnasiumOptions(Options):
    """Any other setting goes to the environment's constructor."""

    model_config = ConfigDict(extra="allow")
    arguments: ClassVar[Mapping[str, Any]] = {}
    """The constructor's own, with their defaults."""

    max_episode_steps: int | None = Field(
        None,
        ge=1,
        le=100_000,
        title="time limit",
        description="Ends each episode after this number of steps. The default is the "
        "environment's own time limit, if it has one.",
    )
    action_names: str | None = Field(
        None, description="Names the actions in the views. Separate the names with commas."
    )
    observation_names: str | None = Field(
        None,
        description="Names the entries of the observation in the views. Separate the names with "
        "commas.",
    )
    actions_from_zero: bool | None = Field(
        None,
        description="Passes step() actions counted from 0, even if the action space starts "
        "elsewhere. By default this is on only for a Stable-Baselines3 agent, which counts from 0.",
    )
    apply_action_mask: bool | None = Field(
        None,
        description="Applies the environment's action mask to an imported policy. By default this "
        "is on only if the policy was trained with masks, or if step() rejects a masked action.",
    )
    use_table: bool | None = Field(
        None,
        description="Uses the environment's transition table P instead of stepping it, which "
        "allows exact answers. By default this is on unless the environment is wrapped.",
    )
    wrappers: Wrappers | None = Field(
        None,
        description="Lists the wrappers to apply, innermost first, as names separated by commas or "
        'as JSON such as [{"VecFrameStack": {"n_stack": 4}}]. Name your own wrapper as '
        "module:Class.",
    )

    @classmethod
    def taking(cls, arguments: Mapping[str, Any]) -> type[Self]:
        return type(cls.__name__, (cls,), {"arguments": arguments, "__module__": __name__})

    @classmethod
    def fields(cls) -> dict[str, FieldInfo]:
        about = "Is passed to the environment's constructor. Write it as JSON or as plain text."
        own = {k: FieldInfo(default=v, description=about) for k, v in cls.arguments.items()}
        return own | super().fields()

    @classmethod
    def checked(cls, values: Mapping[str, Any], kind: str = "setting") -> Self:
        if values.get("wrappers") is not None:
            wrappers = _literal("wrappers", read_wrappers(values["wrappers"]))
            values = {**values, "wrappers": wrappers or None}
        if isinstance(names := values.get("observation_names"), list | tuple):
            values = {**values, "observation_names": ",".join(map(str, names))}
        own = super().checked({k: v for k, v in values.items() if k in cls.model_fields}, kind)
        others = {k: _literal(k, v) for k, v in values.items() if k not in cls.model_fields}
        return cls(**own.model_dump(), **others)


def _literal(name: str, value: Any) -> Any:
    """Text that spells a number, a list or a truth value is read as one."""
    if name == "render_mode":
        raise JdrlError(
            "Leave out the environment setting render_mode: jdrl draws the environment itself."
        )
    if isinstance(value, str):
        with suppress(ValueError):
            value = json.loads(value.lower() if value in ("True", "False") else value)
    try:
        return json.loads(json.dumps(value, allow_nan=False, default=_from_numpy))
    except (TypeError, ValueError):
        raise JdrlError(
            f"Bad environment setting {name}: a checkpoint can hold only finite numbers, text, "
            "lists and dictionaries."
        ) from None


def _from_numpy(value: object) -> Any:
    if not isinstance(value, np.generic | np.ndarray):
        raise TypeError
    return value.tolist()
