"""The thesis's shortened version of the chain of Tamar, Di Castro and Mannor (section 5.1)."""

import numpy as np
from pydantic import Field

from jdrl_gui.base.options import Options
from jdrl_gui.envs.policies import Policy
from jdrl_gui.envs.presentation import Grid, Presentation
from jdrl_gui.envs.table import Entry
from jdrl_gui.envs.tabular.simulator import FiniteSimulator


class ChainOptions(Options):
    length: int = Field(
        11,
        ge=2,
        le=1000,
        description="Sets the number of states in the chain. The last one is terminal.",
    )
    forward: float = Field(
        0.7, ge=0, le=1, description="Sets the probability of a step to the right."
    )


def tamar_chain(options: ChainOptions) -> FiniteSimulator:
    """A biased random walk with nothing to choose. Each step costs 1, but for the last."""
    last = options.length - 1

    def outcomes(state: int) -> list[Entry]:
        steps = (options.forward, state + 1), (1 - options.forward, max(state - 1, 0))
        return [Entry(prob, to, -float(to != last), to == last) for prob, to in steps]

    note = f"{options.forward:.0%} of steps go right"
    grid = Grid(1, options.length, [(1, 0)], {0: "start", last: "end"}, note)
    return FiniteSimulator(
        [*([outcomes(state)] for state in range(last)), []],
        actions=("WALK",),
        start_probability=np.eye(1, options.length)[0],
        discount=1.0,
        fallback_limit=10_000,
        default_policy=Policy.from_table(np.ones((options.length, 1))),
        presentation=Presentation(grid=grid, slider="forward"),
    )
