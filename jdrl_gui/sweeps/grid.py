"""From a TOML file, in which each list is an axis, to the runs that it asks for."""

import hashlib
import itertools
import json
import math
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli_w

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.files import read_bytes, write_atomically
from jdrl_gui.base.private_paths import hidden
from jdrl_gui.runs.folders import safe_name, with_copies
from jdrl_gui.runs.kinds import find_kind
from jdrl_gui.runs.preparing import prepare
from jdrl_gui.runs.settings import (
    LARGEST_CONFIG,
    OF_THE_MACHINE,
    TABLES,
    RunSettings,
    merged,
    read_toml,
    with_files_beside,
)
from jdrl_gui.runs.setup import Setup
from jdrl_gui.runs.trust import trusting

GRID = "grid.toml"
MOST_RUNS = 10_000
_LONGEST_LABEL = 80

Place = tuple[str, ...]
"""A name, after its table if it has one."""


@dataclass(frozen=True, eq=False)
class Job:
    """One run. It carries the user's files, so a worker needs no disk in common."""

    settings: dict[str, Any]
    inputs: Mapping[str, bytes]
    varied: dict[str, Any]
    """Its place on each axis but the seed's."""
    digest: str
    """Of all that decides its result."""
    trust: bool = False
    """Whether a checkpoint that is its policy may import a module."""

    @property
    def name(self) -> str:
        words = [
            Path(str(each)).stem if name in ("env", "agent", "policy") else f"{name}-{each}"
            for name, each in self.varied.items()
            if each is not None
        ]
        label = safe_name("_".join(words) or self.settings["agent"])[:_LONGEST_LABEL]
        return f"{label}_seed-{self.settings['seed']}_{self.digest}"


def read_grid(path: Path, trust: bool = False) -> list[Job]:
    """Every run is checked here, before any has started."""
    values = read_toml(path)
    try:
        return trusting(trust, lambda: _jobs(dict(values), path, trust))
    except JdrlError as error:
        raise JdrlError(f"{path}: {error}") from None


def copy_grid(path: Path, folder: Path) -> None:
    """As it was typed, unless it names any of the user's folders."""
    if (folder / GRID).resolve() != path.resolve():
        private = hidden(values := read_toml(path))
        typed = read_bytes(path, LARGEST_CONFIG)
        write_atomically(
            folder / GRID, typed if private == values else tomli_w.dumps(private).encode()
        )


def write_seed_grid(folder: Path, setup: Setup, count: int) -> Path:
    """For `count` seeds, from the run's own upwards."""
    values = tomllib.loads(with_copies(folder, setup).toml())
    for table in TABLES:  # a list would be taken for an axis
        values[table] = {key: [x] if isinstance(x, list) else x for key, x in values[table].items()}
    values["seed"] = [setup.settings.seed + each for each in range(count)]
    write_atomically(folder / GRID, tomli_w.dumps(values).encode())
    return folder / GRID


def _jobs(values: dict[str, Any], path: Path, trust: bool) -> list[Job]:
    for name in ("env", "agent"):
        if name not in values:
            raise JdrlError(f'It has no line {name} = "NAME". `jdrl list` gives the names.')
    seeds, axes = _seeds(values), _axes(values)
    if (count := len(seeds) * math.prod(map(len, axes.values()))) > MOST_RUNS:
        raise JdrlError(f"The grid has {count:,} runs, and the limit is {MOST_RUNS:,}.")
    agents = [find_kind(str(name)) for name in axes.get(("agent",), ())]
    offered = {name for agent in agents for name in agent.settings.fields()}
    jobs: dict[str, Job] = {}
    labels = _labels([place for place in axes if len(axes[place]) > 1])
    for point in itertools.product(*axes.values()):
        chosen = dict(zip(axes, point, strict=True))
        if agents:  # a setting that only some of them have is for those
            for name in offered - find_kind(str(chosen["agent",])).settings.fields().keys():
                chosen.pop(("settings", name), None)
        layers = ({p[0]: each if len(p) == 1 else {p[1]: each}} for p, each in chosen.items())
        setup = prepare(with_files_beside(path, merged(*layers)))
        varied = {label: chosen.get(place) for place, label in labels.items()}
        for seed in seeds:
            seeded = setup.settings.model_dump() | {"seed": seed}
            settings = RunSettings.checked(seeded).model_dump()
            digest = _digest(settings, setup)
            jobs.setdefault(digest, Job(settings, setup.inputs, varied, digest, trust))
    return list(jobs.values())


def _seeds(values: dict[str, Any]) -> list[Any]:
    """`seeds` is a list or a count."""
    if {"seed", "seeds"} <= values.keys():
        raise JdrlError("Give seed or seeds, but not both.")
    count = values.get("seeds")
    if type(count) is int and 0 < count <= MOST_RUNS:
        values["seeds"] = list(range(count))
    elif count is not None and not isinstance(count, list):
        raise JdrlError(f"seeds should be a list, or a count from 1 to {MOST_RUNS:,}.")
    return _axis("seeds", values.pop("seeds", values.pop("seed", 0)))


def _axes(values: dict[str, Any]) -> dict[Place, list[Any]]:
    axes: dict[Place, list[Any]] = {}
    for name, value in values.items():
        if name in TABLES and isinstance(value, dict):
            axes |= {(name, key): _axis(key, each) for key, each in value.items()}
        else:
            axes[name,] = _axis(name, value)
    return axes


def _labels(places: list[Place]) -> dict[Place, str]:
    """Each by its name, after its table if another has that name too."""
    names = [place[-1] for place in places]
    return {x: x[-1] if names.count(x[-1]) == 1 else ".".join(x) for x in places}


def _axis(name: str, value: Any) -> list[Any]:
    if value == []:
        raise JdrlError(f"The list of {name} is empty, which leaves nothing to run.")
    return value if isinstance(value, list) else [value]


def _digest(settings: dict[str, Any], setup: Setup) -> str:
    """A file counts by its content, so a sweep can be moved and still know its finished runs."""
    deciding = {key: each for key, each in settings.items() if key not in OF_THE_MACHINE}
    for name in ("env", "policy"):
        if settings[name] in setup.inputs:
            deciding[name] = hashlib.sha256(setup.inputs[settings[name]]).hexdigest()
    return hashlib.sha256(json.dumps(deciding, sort_keys=True).encode()).hexdigest()[:10]
