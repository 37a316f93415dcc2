"""A run's settings, and their TOML form."""

import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import numpy as np
import tomli_w
from pydantic import Field, field_validator

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.files import read_bytes
from jdrl_gui.base.options import Options, Structural
from jdrl_gui.base.private_paths import hidden, revealed
from jdrl_gui.envs.draws import Coupling
from jdrl_gui.envs.playing import LONGEST_EPISODE

TABLES = ("env_args", "settings")
OF_THE_MACHINE = {"device", "processes", "autosave"}
"""Settings that say how a run is carried out, and not which run it is."""
LARGEST_CONFIG = 1 << 20
_BACKSLASHES = " Put a path that has backslashes in single quotes."


Horizon = Literal["episode", "unlimited"] | int


def read_horizon(given: object) -> Horizon:
    text = str(given).strip().lower()
    if text == "episode":
        return "episode"
    if text == "unlimited":
        return "unlimited"
    if re.fullmatch(r"[0-9]{1,9}", text) and 1 <= int(text) <= LONGEST_EPISODE:
        return int(text)
    raise JdrlError(
        f"Bad horizon '{text[:200]}': give episode, unlimited, or a number of steps from 1 to "
        f"{LONGEST_EPISODE:,}."
    )


class RunSettings(Options):
    """Everything that determines a run. `prepare` fills in whatever the user left out."""

    env: Structural[str] = Field(
        title="environment",
        description="Chooses the environment: a built-in one, a Gymnasium id, module:name, or an "
        "MDP in a CSV, XLSX or NPZ file.",
    )
    agent: Structural[str] = Field(
        description="Chooses the algorithm that learns or evaluates the returns."
    )
    policy: Structural[str] = Field(
        description="Chooses the policy whose returns are estimated. greedy learns a policy during "
        "training, and default is the environment's own policy."
    )
    likeliest: Structural[bool | None] = Field(
        None,
        title="likeliest action",
        description="Plays the policy's most probable action instead of sampling one. By default, "
        "an RL Zoo agent plays as the Zoo evaluates it, and any other policy samples.",
    )
    coupling: Structural[Coupling] = Field(
        "shared",
        description="Chooses which random numbers two actions' branches have in common after the "
        "first step: all of them (shared), those drawn while both are in the same state "
        "(same-state), or none (first-step).",
    )
    gamma: Structural[float] = Field(
        0.99, ge=0, le=1, title="discount", description="Sets the discount factor, γ."
    )
    horizon: Structural[Horizon | None] = Field(
        None,
        description="Sets how far ahead the return counts rewards: episode (until it ends or "
        "reaches its time limit), unlimited, or a number of steps. The default is episode for "
        "monte-carlo and versus, and unlimited for JIPE and the learning agents.",
    )
    steps: int = Field(
        50_000,
        ge=1,
        le=10**12,
        description="Sets the number of training steps, summed over the parallel episodes. For "
        "JIPE it is the maximum number of iterations.",
    )
    seed: Structural[int] = Field(
        0,
        ge=0,
        lt=2**63,
        description="Sets the random seed. On the CPU, the same seed gives the same result.",
    )
    device: Literal["auto", "cpu", "cuda", "mps"] = Field(
        "auto",
        description="Chooses where networks are trained. auto uses the CPU for a small network, "
        "and otherwise a working GPU if there is one.",
    )
    processes: int | None = Field(
        None,
        ge=0,
        le=256,
        description="Sets the number of worker processes that step a Python environment or an "
        "emulator. It does not change the results. By default there is one per core, up to 16, "
        "once they would save time.",
    )
    autosave: float = Field(
        60.0,
        ge=0.1,
        le=86_400,
        description="Sets the number of seconds between saves of everything that is needed to "
        "resume the run.",
    )
    env_args: Structural[dict[str, Any]] = Field(default_factory=dict)
    settings: dict[str, Any] = Field(default_factory=dict)

    @field_validator("horizon", mode="before")
    @classmethod
    def _as_horizon(cls, value: object) -> object:
        return None if value is None else read_horizon(value)

    def toml(self) -> str:
        values = hidden(self.model_dump(exclude_none=True))
        for table in TABLES:
            values[table] = {key: each for key, each in values[table].items() if each is not None}
        return tomli_w.dumps(values)


def merged(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Later layers win, table by table. None means "not given"."""
    values: dict[str, Any] = {table: {} for table in TABLES}
    for layer in layers:
        for name, value in layer.items():
            if value is None:
                continue
            if name not in TABLES:
                values[name] = _plain(value)
            elif isinstance(value, Mapping):
                values[name] = values[name] | {key: _plain(each) for key, each in value.items()}
            else:
                raise JdrlError(f"'{name}' must be a table of names and values, not {value!r}.")
    return values


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    return str(value) if isinstance(value, Path) else value


def read_config(path: Path) -> dict[str, Any]:
    return with_files_beside(path, read_toml(path))


def with_files_beside(path: Path, values: dict[str, Any]) -> dict[str, Any]:
    """An environment or policy that names a file beside this one is taken to mean that file."""
    values = revealed(values)
    for name in ("env", "policy"):
        given = str(values.get(name, ""))
        if any(each < " " for each in given):  # in double quotes, the \t of C:\temp is a tab
            raise JdrlError(f"{path}: {name} = {given!r} holds a control character.{_BACKSLASHES}")
        with suppress(OSError, ValueError):
            if set(given) & set("./") and (path.parent / given).exists():
                values[name] = str(path.parent / given)
    return values


def read_toml(path: Path) -> dict[str, Any]:
    try:
        text = read_bytes(path, LARGEST_CONFIG).decode("utf-8-sig")
        repr(values := tomllib.loads(text))  # a hexadecimal number can be too long for any message
        return values
    except UnicodeDecodeError:
        raise JdrlError(f"Cannot read {path}: a TOML file must be saved as UTF-8.") from None
    except RecursionError:
        raise JdrlError(f"Cannot read {path} as TOML: it is nested too deeply.") from None
    except ValueError as error:
        hint = _BACKSLASHES if re.search(r"hex value|Unescaped '\\", str(error)) else ""
        raise JdrlError(f"Cannot read {path} as TOML: {error}.{hint}") from None
