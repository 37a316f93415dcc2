"""The thesis's figures on Mountain Car: 5.11 to 5.18. They all use one set of 16,000 episodes."""

import itertools
from collections.abc import Iterator, Mapping
from functools import cache

import numpy as np
from scipy import sparse

from jdrl_gui.agents.linear import learners
from jdrl_gui.agents.linear.learners import TdLambda
from jdrl_gui.agents.linear.model import GRID, cell_centres
from jdrl_gui.agents.linear.reference import monte_carlo_grid
from jdrl_gui.agents.linear.streams import Dataset, Transitions
from jdrl_gui.base.arrays import Array, Arrays, weighted_correlation
from jdrl_gui.base.numbers import number
from jdrl_gui.envs.classic.mountain_car import CONTROLLER_FEATURES as FEATURES
from jdrl_gui.envs.classic.mountain_car import SPACE
from jdrl_gui.plots.plot import Axis, Chart, ColourScale, Markers, Plot, Table, levels
from jdrl_gui.plots.theme import LIGHT
from jdrl_gui.plots.views.learning.estimates import agreement, grid_chart, variance_limits
from jdrl_gui.reproduce.result import Result
from jdrl_gui.runs.preparing import prepare

DECAYS = (0.0, 0.5, 0.9, 1.0)
_STEP_SIZE = 0.05
_CELL = (250.0, 215.0)
_VARIANCE = "lambda_return_variance"


@cache
def _data(epsilon: float = 0.2, episodes: int = 16_000) -> Dataset:
    problem = prepare(
        {"env": "MountainCar-v0", "agent": "td", "env_args": {"epsilon": epsilon}}
    ).problem
    return Dataset(problem, episodes, 5_000_000, np.random.default_rng(0))


@cache
def _grid() -> Arrays:
    return monte_carlo_grid(_data(), SPACE)


def _chunks() -> Iterator[tuple[slice, Transitions]]:
    for start in range(0, len(_data()), 50_000):
        yield slice(start, start + 50_000), _data().take(start, 50_000)


def _on_grid(weights: Array) -> Array:
    return FEATURES.of(cell_centres(SPACE)).times(weights)


@cache
def _learned(name: str, decay: float, second_decays: tuple[float, ...] = ()) -> list[Array]:
    """TD's value, and then the variance that `name` learns for each of the second decays."""
    value, *seconds = (TdLambda(FEATURES, 1, each, _STEP_SIZE) for each in (decay, *second_decays))
    for _, steps in _chunks():
        constant = np.ones(steps.rows.size)
        predictions = learners.td(value, steps, constant)
        for second in seconds:
            learners.VARIANCE_LEARNERS[name](second, steps, constant, predictions, 1.0)
    mean, *others = (_on_grid(each.weights[0]) for each in (value, *seconds))
    return [mean, *(each - mean**2 * (name == "vtd") for each in others)]


@cache
def _least_squares() -> tuple[Array, Array]:
    """The best linear fits to the returns, and to their squared deviations from that fit."""

    def blocks() -> Iterator[tuple[sparse.csr_array, Array]]:
        for place, steps in _chunks():
            indices, values = (part[steps.rows[0]] for part in steps.table(FEATURES))
            starts = indices.shape[1] * np.arange(len(indices) + 1)
            known = np.isfinite(returns := _data().returns[place])
            matrix = sparse.csr_array(
                (values.ravel(), indices.ravel().astype(np.int64), starts),
                (len(indices), FEATURES.size),
            )
            yield matrix[known], returns[known]

    gram = 1e-6 * np.eye(FEATURES.size)  # some features are never met
    moment = np.zeros(FEATURES.size)
    for matrix, returns in blocks():
        gram += (matrix.T @ matrix).toarray()
        moment += matrix.T @ returns
    value = np.linalg.solve(gram, moment)
    squares = sum(matrix.T @ (returns - matrix @ value) ** 2 for matrix, returns in blocks())
    return _on_grid(value), _on_grid(np.linalg.solve(gram, squares))


def _map(title: str, values: Array, moment: str, note: str, table: Table) -> Plot:
    truth, weights = _grid()[moment], _grid()["weight"]
    limits = variance_limits(truth, weights) if moment == _VARIANCE else (-200.0, 0.0)
    chart = grid_chart(SPACE, values, limits, LIGHT)
    return Plot(title, chart, lambda: table, note, scale=ColourScale("", limits, LIGHT.height))


def _beside_the_grid(moment: str, maps: Mapping[str, Array], columns: int) -> Result:
    truth, weights = _grid()[moment], _grid()["weight"]
    seen = weights > 0
    places = zip(("position", "velocity"), cell_centres(SPACE).T, strict=True)
    masked = {
        name: np.where(seen, each, np.nan) for name, each in {"Monte Carlo": truth, **maps}.items()
    }
    table = Table.of([*places, ("share of steps", weights), *masked.items()])
    estimates = {name: each for name, each in maps.items() if each is not truth}
    notes = {name: agreement(each, truth, weights) for name, each in estimates.items()}
    plots = [_map(name, masked[name], moment, notes.get(name, ""), table) for name in maps]
    findings = [
        f"{name}: correlation {weighted_correlation(each, truth, weights):.3f} and RMS error "
        f"{number(np.sqrt(weights @ (each - truth) ** 2))} against the grid, weighted by visits; "
        f"estimates from {number(each[seen].min())} to {number(each[seen].max())}."
        for name, each in estimates.items()
    ]
    return Result(plots, table, findings, columns, _CELL)


def trajectories() -> Result:
    data = _data(0.0, 60)
    (x, y), limits = data.states[data.rows].T, (float(data.returns.min()), 0.0)
    shades = (levels(data.returns, limits) * 23.999).astype(int)
    colours = ["#{:02x}{:02x}{:02x}".format(*each) for each in LIGHT.height(np.linspace(0, 1, 24))]
    markers = [Markers(x[shades == n], y[shades == n], each, 2.5) for n, each in enumerate(colours)]
    table = Table.of([("position", x), ("velocity", y), ("return", data.returns)])
    across, up = (Axis(each.label, (each.low, each.high)) for each in SPACE.dimensions)
    plot = Plot(
        "Greedy trajectories",
        Chart(across, up, (), markers),
        lambda: table,
        scale=ColourScale("return", limits, LIGHT.height),
    )
    lengths = np.diff(data.first_rows, append=len(data.states)) - 1
    mean, most = lengths.mean(), lengths.max()
    finding = f"From 60 starts the controller takes {mean:.0f} steps on average, {most} at most."
    return Result([plot], table, [finding], cell=(380.0, 300.0))


def refinements(moment: str) -> Result:
    moment = _VARIANCE if moment == "variance" else moment
    grids = {cells: monte_carlo_grid(_data(), SPACE, cells) for cells in (16, 32, GRID, 128)}
    maps = {
        cells: np.where(grid["weight"] > 0, grid[moment], np.nan) for cells, grid in grids.items()
    }
    rows = [
        [cells, *place, value]
        for cells, values in maps.items()
        for place, value in zip(cell_centres(SPACE, cells).tolist(), values.tolist(), strict=True)
    ]
    table = Table(["cells a side", "position", "velocity", "estimate"], rows)
    findings = [f"The data has {len(_data()):,} steps."] + [
        f"{cells} × {cells}: {np.isfinite(each).mean():.0%} of cells visited, with estimates from "
        f"{number(np.nanmin(each))} to {number(np.nanmax(each))}."
        for cells, each in maps.items()
    ]
    plots = [_map(f"{cells} × {cells}", each, moment, "", table) for cells, each in maps.items()]
    return Result(plots, table, findings, cell=_CELL)


def three_values() -> Result:
    maps = {
        "Monte Carlo": _grid()["value"],
        "TD, λ = 0.9": _learned("td", 0.9)[0],
        "Least squares": _least_squares()[0],
    }
    return _beside_the_grid("value", maps, 3)


def values_by_trace_decay() -> Result:
    return _beside_the_grid(
        "value", {f"TD, λ = {each:g}": _learned("td", each)[0] for each in DECAYS}, 2
    )


def three_variances() -> Result:
    maps = {
        "Monte Carlo": _grid()[_VARIANCE],
        "DVTD, both λ 0.9": _learned("dvtd", 0.9, (0.9,))[1],
        "Least squares": _least_squares()[1],
    }
    return _beside_the_grid(_VARIANCE, maps, 3)


def variances_by_trace_decay(name: str) -> Result:
    decays = 0.0, 0.9, 1.0
    maps = {
        f"λ = {decay:g}, λ̄ = {second:g}": _learned(name, decay, decays)[1 + index]
        for decay, (index, second) in itertools.product(decays, enumerate(decays))
    }
    return _beside_the_grid(_VARIANCE, maps, 3)
