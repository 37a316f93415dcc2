"""The windy gridworld, reconstructed to give Table 2 of Kaya, Ghasemi and Hashemi."""

import numpy as np
from pydantic import Field

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.options import Options
from jdrl_gui.envs.policies import Policy
from jdrl_gui.envs.presentation import Grid, Presentation
from jdrl_gui.envs.table import Entry
from jdrl_gui.envs.tabular.simulator import FiniteSimulator

RIGHT, LEFT, UP, DOWN = range(4)
MOVES = ((1, 0), (-1, 0), (0, -1), (0, 1))


class GridworldOptions(Options):
    size: int = Field(
        3, ge=2, le=300, description="Sets the number of cells along each side of the grid."
    )
    wind: float = Field(
        0.35,
        ge=0,
        le=1,
        description="Sets the probability that a gust pushes the agent one cell left after each "
        "move.",
    )
    goal: int | None = Field(
        None,
        ge=0,
        description="Sets the goal cell, numbered row by row from 0. The default is the top right "
        "cell.",
    )


def windy_gridworld(options: GridworldOptions) -> FiniteSimulator:
    """Move, then perhaps be blown one cell left. Ending a step on the goal pays 1."""
    size, wind = options.size, options.wind
    start = size * (size - 1)
    goal = size - 1 if options.goal is None else options.goal
    if goal >= size * size or goal == start:
        raise JdrlError(
            f"Bad environment setting goal = {goal}: it should be a cell from 0 to "
            f"{size * size - 1}, other than the start ({start})."
        )

    def outcomes(state: int, right: int, down: int) -> list[Entry]:
        row = min(max(state // size + down, 0), size - 1)
        column = min(max(state % size + right, 0), size - 1)
        landings = (1 - wind, row * size + column), (wind, row * size + max(column - 1, 0))
        return [Entry(prob, cell, float(cell == goal), cell == goal) for prob, cell in landings]

    rows, columns = np.divmod(np.arange(size * size), size)
    towards_goal = np.select(
        [columns < goal % size, columns > goal % size, rows > goal // size], [RIGHT, LEFT, UP], DOWN
    )
    note = f"a gust blows left on {100 * wind:g}% of steps"
    grid = Grid(size, size, MOVES, {start: "start", goal: "goal"}, note)
    return FiniteSimulator(
        [
            [] if state == goal else [outcomes(state, *move) for move in MOVES]
            for state in range(size * size)
        ],
        actions=("RIGHT", "LEFT", "UP", "DOWN"),
        start_probability=(np.arange(size * size) == start).astype(float),
        fallback_limit=max(100, 20 * size),
        default_policy=Policy.from_table(np.eye(len(MOVES))[towards_goal]),
        presentation=Presentation(grid=grid, slider="wind"),
    )
