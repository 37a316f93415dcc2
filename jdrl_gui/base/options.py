"""Validated groups of settings. One class feeds the form, the flags, TOML and checkpoints."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.fields import FieldInfo

from jdrl_gui.base.errors import JdrlError, unknown_name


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
    def checked(cls, values: Mapping[str, Any], kind: str = "setting") -> Self:
        """Validate values, which may be text. `kind` is what the messages call a field."""
        for name, value in values.items():
            if name not in cls.fields():
                raise unknown_name(kind, name, cls.fields())
            if isinstance(value, bool) and cls.fields()[name].annotation is not bool:
                raise JdrlError(f"Bad {kind} {name} = {value}: it is not a yes-or-no choice.")
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
            name = ".".join(map(str, problem["loc"]))
            if problem["type"] == "missing":
                raise JdrlError(f"The {kind} '{name}' is missing.") from None
            reason = problem["msg"].replace("Input should", "it should")
            raise JdrlError(
                f"Bad {kind} {name} = {str(problem['input'])[:200]}: {reason}."
            ) from None
