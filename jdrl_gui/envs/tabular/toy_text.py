"""Gymnasium's toy-text environments, through their transition tables."""

import re
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from pydantic import Field, field_validator

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.options import Options
from jdrl_gui.envs.presentation import Grid, Presentation
from jdrl_gui.envs.table import Entries, Entry, OutcomeTable
from jdrl_gui.envs.tabular.simulator import FiniteSimulator
from jdrl_gui.envs.tabular.taxi_picture import draw_taxi

_LEFT, _DOWN, _RIGHT, _UP = (-1, 0), (0, 1), (1, 0), (0, -1)
_LAKE_MARKS = {"S": "start", "H": "hole", "G": "goal"}
_LARGEST_LAKE = 10_000


class _Limited(Options):
    max_episode_steps: int | None = Field(
        None,
        ge=1,
        le=100_000,
        title="time limit",
        description="Ends each episode after this number of steps. The default is Gymnasium's time "
        "limit, if it has one.",
    )


class LakeOptions(_Limited):
    map_name: Literal["4x4", "8x8"] = Field(
        "4x4", title="map", description="Chooses one of Gymnasium's maps."
    )
    desc: str | None = Field(
        None,
        title="custom map",
        description="Defines your own map, as rows of S (start), F (frozen), H (hole) and G "
        "(goal), such as SFF,FHF,FFG.",
    )
    is_slippery: bool = Field(
        True, title="slippery", description="Lets a move slip sideways at random."
    )
    success_rate: float = Field(
        1 / 3,
        ge=0,
        le=1,
        description="Sets the probability that a move on slippery ice goes in the intended "
        "direction.",
    )
    reward_schedule: str = Field(
        "1,0,0",
        title="rewards",
        description="Sets the rewards for reaching the goal, a hole and frozen ice, in that order.",
    )

    @field_validator("desc", mode="before")
    @classmethod
    def _as_text(cls, value: object) -> object:
        """Gymnasium's users write it as a list."""
        return None if value is None else ",".join(re.findall(r"[\w.+-]+", str(value)))

    @field_validator("reward_schedule", mode="before")
    @classmethod
    def _as_numbers(cls, value: object) -> str:
        """Only brackets and separators are dropped, so that 1/2 does not become two numbers."""
        return ",".join(re.findall(r"""[^\s,;()\[\]{}'"]+""", str(value).replace("−", "-")))


class LargeLakeOptions(LakeOptions):
    map_name: Literal["4x4", "8x8"] = Field(
        "8x8", title="map", description="Chooses one of Gymnasium's maps."
    )


class CliffOptions(_Limited):
    is_slippery: bool = Field(
        False, title="slippery", description="Lets a move slip sideways at random."
    )


class SlipperyCliffOptions(_Limited):
    is_slippery: bool = Field(
        True, title="slippery", description="Lets a move slip sideways at random."
    )


class TaxiOptions(_Limited):
    is_rainy: bool = Field(False, title="rainy", description="Lets a move slip sideways at random.")
    rainy_probability: float = Field(
        0.8,
        ge=0,
        le=1,
        title="success rate",
        description="Sets the probability that a move in the rain goes in the intended direction.",
    )
    fickle_passenger: bool = Field(
        False,
        description="Must stay off, because Gymnasium's transition table leaves out the passenger "
        "who changes destination.",
    )


def frozen_lake(name: str, options: LakeOptions) -> FiniteSimulator:
    rows = None if options.desc is None else options.desc.upper().split(",")
    if rows is not None:
        cells = "".join(rows)
        if len(set(map(len, rows))) > 1 or set(cells) - set("SFHG") or "S" not in cells:
            raise JdrlError(
                f"Bad environment setting desc = {options.desc}: it should be rows of equal "
                "length, made of S, F, H and G, with an S."
            )
        if len(cells) > _LARGEST_LAKE:
            raise JdrlError(f"Bad environment setting desc: the limit is {_LARGEST_LAKE:,} cells.")
    try:
        goal, hole, ice = np.asarray_chkfinite(options.reward_schedule.split(","), dtype=float)
    except ValueError:
        raise JdrlError(
            f"Bad environment setting reward_schedule = {options.reward_schedule}: it should be "
            "three numbers, for the goal, a hole and the ice."
        ) from None
    # As text, rows of one letter would lose their axis.
    desc = None if rows is None else np.array([list(row) for row in rows], dtype="S1")
    env = _make(name, options, desc=desc, reward_schedule=(goal, hole, ice))
    letters = env.unwrapped.desc.astype(str)
    marks = {cell: _LAKE_MARKS[each] for cell, each in enumerate(letters.flat) if each != "F"}
    note = "the ice is slippery" if options.is_slippery else ""
    grid = Grid(len(letters), len(letters[0]), (_LEFT, _DOWN, _RIGHT, _UP), marks, note)
    slider = "success_rate" if options.is_slippery else ""
    return _from_table(env, ("LEFT", "DOWN", "RIGHT", "UP"), Presentation(grid=grid, slider=slider))


def cliff_walking(name: str, options: CliffOptions | SlipperyCliffOptions) -> FiniteSimulator:
    marks = {36: "start", 47: "goal"} | dict.fromkeys(range(37, 47), "cliff")
    grid = Grid(4, 12, (_UP, _RIGHT, _DOWN, _LEFT), marks, "a fall costs 100, then restarts")
    return _from_table(
        _make(name, options), ("UP", "RIGHT", "DOWN", "LEFT"), Presentation(grid=grid)
    )


def taxi(name: str, options: TaxiOptions) -> FiniteSimulator:
    if options.fickle_passenger:
        raise JdrlError(
            "Taxi's transition table leaves out the fickle passenger's change of destination, so "
            "the returns would be wrong. Leave fickle_passenger off."
        )
    actions = ("SOUTH", "NORTH", "EAST", "WEST", "PICK UP", "DROP OFF")
    return _from_table(_make(name, options), actions, Presentation(draw_taxi))


def _make(name: str, options: Options, **replaced: Any) -> Any:
    import gymnasium  # slow to import

    return gymnasium.make(name, **options.model_dump() | replaced)


def listed_entries(model: Any, states: range, actions: range, start: Array) -> Entries:
    """From Gymnasium's `P[state][action]`, in which a state or an action may be left out."""

    def outcomes(state: int, action: int) -> list[Entry]:
        try:
            listed = model[state][action]
        except LookupError:
            return []
        return [Entry(p, states.index(after), reward, ended) for p, after, reward, ended in listed]

    table = [[outcomes(state, action) for action in actions] for state in states]
    # Gymnasium lists moves out of its final states too, though no episode ever makes them.
    raw = OutcomeTable(table, start)
    for state in np.setdiff1d(raw.next_state[raw.terminal], raw.reachable_states).tolist():
        table[state] = []
    return table


def _from_table(env: Any, actions: Sequence[str], presentation: Presentation) -> FiniteSimulator:
    model, start = env.unwrapped.P, np.asarray(env.unwrapped.initial_state_distrib, dtype=float)
    table = listed_entries(model, range(len(model)), range(len(actions)), start)
    time_limit = env.spec.max_episode_steps
    return FiniteSimulator(table, actions, start, time_limit=time_limit, presentation=presentation)
