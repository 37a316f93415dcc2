"""Validated groups of settings. One class feeds the form, the flags, TOML and checkpoints."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Self, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.fields import FieldInfo

from jdrl_gui.base.errors import JdrlError, unknown_name
from jdrl_gui.base.registry import canonical

T = TypeVar("T")
Structural = Annotated[T, "structural"]
"""A setting that shapes what is learned, and so cannot change when a run is resumed."""


@dataclass(frozen=True)
class Slider:
    """Annotates a setting from 0 to 1 that the window offers a slider for."""

    log: bool = False


Prominent = Annotated[T, "prominent"]
"""An agent's setting that the form shows without being asked for more."""


class Options(BaseModel):
    """Give each field a `description`: it is the tooltip and the help."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True, serialize_by_alias=True
    )

    @classmethod
    def fields(cls) -> dict[str, FieldInfo]:
        """By the names that users type, which may be Python's keywords."""
        return {field.alias or name: field for name, field in cls.model_fields.items()}

    @classmethod
    def structural(cls) -> list[str]:
        return [name for name, field in cls.fields().items() if "structural" in field.metadata]

    @classmethod
    def prominent(cls) -> list[str]:
        return [name for name, field in cls.fields().items() if "prominent" in field.metadata]

    @classmethod
    def sliders(cls) -> dict[str, Slider]:
        marks = ((name, mark) for name, field in cls.fields().items() for mark in field.metadata)
        return {name: mark for name, mark in marks if isinstance(mark, Slider)}

    @classmethod
    def _respelled(cls, name: str, value: Any) -> Any:
        """One of a setting's fixed choices may be given in any letter case."""
        choices = (x for x in get_args(cls.fields()[name].annotation) if isinstance(x, str))
        return canonical(value, choices) if isinstance(value, str) else value

    @classmethod
    def checked(cls, values: Mapping[str, Any], kind: str = "setting") -> Self:
        """Validate values, which may be text. `kind` is what the messages call a field."""
        for name, value in values.items():
            if name not in cls.fields():
                raise unknown_name(kind, name, cls.fields())
            if isinstance(value, bool) and cls.fields()[name].annotation not in (bool, bool | None):
                raise JdrlError(f"Bad {kind} {name} = {value}: it does not take true or false.")
        try:
            return cls.model_validate({k: cls._respelled(k, v) for k, v in values.items()})
        except ValidationError as error:
            problem = error.errors()[0]
            name = ".".join(map(str, problem["loc"]))
            if problem["type"] == "missing":
                raise JdrlError(f"The {kind} '{name}' is missing.") from None
            reason = problem["msg"].replace("Input should", "it should")
            raise JdrlError(
                f"Bad {kind} {name} = {str(problem['input'])[:200]}: {reason}."
            ) from None
        except RecursionError:
            raise JdrlError(f"A {kind} is nested too deeply.") from None
