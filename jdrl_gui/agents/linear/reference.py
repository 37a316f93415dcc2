"""What the learners are scored against: exact moments, or else a grid of Monte Carlo returns."""

import numpy as np

from jdrl_gui.agents.agent import require_shapes
from jdrl_gui.agents.linear.exact import LAMBDAS
from jdrl_gui.agents.linear.streams import Dataset
from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.envs.spaces import NamedStates, StateSpace, VectorStates

GRID = 64
_PATHS_KEPT = 12


def monte_carlo_grid(data: Dataset, space: VectorStates, cells: int = GRID) -> Arrays:
    """The thesis's (5.9) on a two-dimensional task, row by row from the bottom. 0 if unvisited."""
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


def cell_centres(space: VectorStates, cells: int = GRID) -> Array:
    x, y = (
        each.low + (each.high - each.low) * (np.arange(cells) + 0.5) / cells
        for each in space.dimensions
    )
    return np.column_stack([np.tile(x, cells), y.repeat(cells)])


def paths(data: Dataset) -> Arrays:
    """The first few episodes' states, and the row at which each begins."""
    first = data.first_rows[: _PATHS_KEPT + 1]
    return {"path_states": data.states[: first[-1]].astype(np.float32), "path_starts": first[:-1]}


def weighted_correlation(first: Array, second: Array, weights: Array) -> float:
    covariance = np.cov(first, second, aweights=weights, ddof=0)
    spread = np.sqrt(covariance[0, 0] * covariance[1, 1])
    return float(covariance[0, 1] / spread) if spread > 0 else np.nan


def require_reference(space: StateSpace, reference: Arrays) -> None:
    """Refuse stored answers that the views could not draw."""
    finite = isinstance(space, NamedStates)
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
