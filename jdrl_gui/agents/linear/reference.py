"""What the learners are scored against: exact moments, or else a grid of Monte Carlo returns."""

import numpy as np

from jdrl_gui.agents.agent import require_shapes
from jdrl_gui.agents.linear.exact import LAMBDAS
from jdrl_gui.agents.linear.model import GRID
from jdrl_gui.agents.linear.streams import Dataset
from jdrl_gui.base.arrays import Arrays
from jdrl_gui.envs.spaces import StateSpace

_PATHS_KEPT = 12


def monte_carlo_grid(data: Dataset, space: StateSpace, cells: int = GRID) -> Arrays:
    """The thesis's (5.9) on a plane of states, row by row from the bottom. 0 if unvisited."""
    known = np.isfinite(data.returns)
    returns = data.returns[known]
    x, y = (
        np.clip(space.unit(data.states[data.rows[known]]) * cells, 0, cells - 1).astype(np.int64).T
    )
    cell = y * cells + x
    visits = np.bincount(cell, minlength=cells**2)
    value = np.bincount(cell, returns, cells**2) / np.maximum(visits, 1)
    variance = np.bincount(cell, (returns - value[cell]) ** 2, cells**2) / np.maximum(visits, 1)
    return {
        "weight": visits / max(visits.sum(), 1),
        "value": value,
        "lambda_return_variance": variance,
    }


def paths(data: Dataset) -> Arrays:
    """The first few episodes' states, and the row at which each begins."""
    first = data.first_rows[: _PATHS_KEPT + 1]
    return {"path_states": data.states[: first[-1]].astype(np.float32), "path_starts": first[:-1]}


def require_reference(space: StateSpace, reference: Arrays) -> None:
    """Refuse stored answers that the views could not draw."""
    finite = bool(space.names)
    shapes: dict[str, tuple[int, ...]] = {}
    if not finite:
        shapes["path_states"] = (len(reference["path_states"]), space.size)
        shapes["path_starts"] = (reference["path_starts"].size,)
    if any(name.endswith("_map") for name in reference):
        shapes |= dict.fromkeys(("dvtd_map", "vtd_map"), (len(LAMBDAS), len(LAMBDAS)))
    if (by_state := reference.keys() - shapes.keys()) or finite:
        by_state |= {"weight", "value", "lambda_return_variance"}
        shapes |= dict.fromkeys(by_state, (space.size if finite else GRID**2,))
    require_shapes(reference, shapes)
