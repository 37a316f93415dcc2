"""Learned against true, with one point for each state and action, or pair of actions."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from jdrl_gui.analysis.calibration import Calibration, Miss
from jdrl_gui.analysis.queries import CalibrationQuery
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.files import Cell
from jdrl_gui.base.numbers import number
from jdrl_gui.base.scene import Scene, segments
from jdrl_gui.envs.draws import same_states
from jdrl_gui.evaluation.shape_error import FAR_MARGINAL
from jdrl_gui.laws.moments import defined_mean
from jdrl_gui.laws.wording import with_interval
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import Axis, Chart, Key, Limits, Line, Markers, Plot, Table, padded
from jdrl_gui.plots.provenance import provenance
from jdrl_gui.plots.view import Need, View

_TITLES = {"correlation": "Correlations", "mean": "Means", "std": "Standard deviations"}
SHAPES = "shape"
_WORST_COLOUR = "#d6204b"
_MOST_RINGS, _MOST_KEYS = 30, 8


def calibration_plots(calibration: Calibration, focus: Focus) -> dict[str, Plot]:
    """By the name of the moment or `SHAPES`, with the points of the focus's state ringed."""
    here = same_states(calibration.states, np.broadcast_to(focus.state, calibration.states.shape))
    labels = calibration.snapshot.labels if 1 < len(calibration.entries) <= _MOST_KEYS else ()
    keys = [Key(focus.renamed.get(x, x), f"action:{n}", "dot") for n, x in enumerate(labels)]
    if here.any():
        name = focus.state_label if focus.snapshot.simulator.space.names else ""
        keys.append(Key(f"state {name}" if name else "chosen state", "ink", "ring"))
    names = list(_TITLES)[calibration.true.correlation.size == 0 :]
    if calibration.snapshot.is_evaluation:  # an agent from elsewhere knows only some of them
        names = ["mean", "std"][: 1 + np.isfinite(calibration.learned.std).any()]
        if len(names) == 1 or calibration.snapshot.problem.is_certain:
            return {name: _plot(calibration, name, here, keys) for name in names}
    return {name: _plot(calibration, name, here, keys) for name in names} | {
        SHAPES: _shapes(calibration, here, focus.shared_limits)
    }


def ranking(calibration: Calibration) -> list[list[str]]:
    """The worst states, as (state, action, learned mean, true mean)."""
    labels = calibration.snapshot.labels if len(calibration.entries) > 1 else calibration.entries
    space = calibration.snapshot.simulator.space

    def briefly(miss: Miss) -> str:
        values = calibration.states[miss.row].tolist() if space.has_plane else ()
        return ", ".join(number(each, 2) for each in values) or miss.state

    return [
        [
            briefly(miss),
            labels[miss.entry],
            number(miss.learned),
            with_interval(miss.true, miss.true_interval, number),
        ]
        for miss in calibration.worst
    ]


def nearest_point(
    calibration: Calibration, name: str, x: float, y: float
) -> tuple[int, tuple[int, int] | None] | None:
    """The row of the point that is drawn nearest, and its pair of actions if it has one."""
    if name == SHAPES:
        errors = _state_errors(calibration)
        distance = np.hypot(
            (np.arange(len(errors))[:, None] + 1 - x) / len(errors), (errors - y) / _top(errors)
        )
        row = np.nan_to_num(distance, nan=np.inf).min(1).argmin()
        return int(row), None
    true, learned = _points(calibration, name)
    distance = np.hypot(true - x, learned - y)
    if np.isnan(distance).all():
        return None
    row, column = np.unravel_index(np.nanargmin(distance), distance.shape)
    pair = _pairs(calibration)[column] if name == "correlation" else None
    return int(row), pair


def _pairs(calibration: Calibration) -> list[tuple[int, int]]:
    return list(itertools.combinations(range(calibration.true.mean.shape[1]), 2))


def _points(calibration: Calibration, name: str) -> tuple[Array, Array]:
    return getattr(calibration.true, name), getattr(calibration.learned, name)


def _plot(calibration: Calibration, name: str, here: Array, keys: list[Key]) -> Plot:
    true, learned = _points(calibration, name)
    limits, error = padded(np.array([true, learned])), calibration.errors[f"{name}_error"]
    if name == "correlation" or len(calibration.entries) > _MOST_KEYS:
        markers = [Markers(true.ravel(), learned.ravel(), "accent@0.6", 5)]
    else:
        columns = enumerate(zip(true.T, learned.T, strict=True))
        markers = [Markers(x, y, f"action:{action}@0.7", 5) for action, (x, y) in columns]
    ringed = (each[here, :_MOST_RINGS].ravel() for each in (true, learned))
    markers.append(Markers(next(ringed), next(ringed), "ink@0", 10, "ink"))

    note = f"The mean absolute error is {number(error, 2)}."
    if np.isnan(true).all():
        note = f"The returns do not vary, so their {_TITLES[name].lower()} are undefined."
    elif np.isnan(learned).all():
        note = f"This agent does not learn {_TITLES[name].lower()}."
    elif name == "mean" and calibration.snapshot.is_evaluation:
        note = f"{calibration.verdict} {note}"
    elif name == "correlation":
        note += f" The best constant gives {number(calibration.constant_error, 2)}."
    if name == "mean" and calibration.worst and error > 1e-9 * (limits[1] - limits[0]):
        worst = np.array([[calibration.worst[0].true], [calibration.worst[0].learned]])
        markers.append(Markers(worst[0], worst[1], "ink@0", 13, _WORST_COLOUR))
        keys = [*keys, Key("worst", _WORST_COLOUR, "ring")]
    diagonal = np.array(padded(np.array(limits), 2))  # as a comparison may widen the axes
    lines = [Line(diagonal, diagonal, "muted", 1.0, dashed=True)]
    if calibration.intervals:
        ends = getattr(calibration.intervals, name).reshape(-1, 2).clip(*limits)
        x, y = segments(*(np.column_stack([end, learned.ravel()]) for end in ends.T)).T
        lines.append(Line(x, y, "muted@0.3", 0.8))
    kind = calibration.snapshot.setup.kind
    chart = Chart(
        Axis("exact" if calibration.rollouts is None else "Monte Carlo", limits),
        Axis(
            "critic" if kind.is_evaluation else kind.label if kind.iterates else "learned", limits
        ),
        lines,
        markers,
    )
    plot = Plot(_TITLES[name], Scene(1, 1, ()), lambda: _table(calibration), note)
    if not np.isfinite(true + learned).any():
        return plot
    return replace(plot, body=chart, keys=() if name == "correlation" else keys)


def _state_errors(calibration: Calibration) -> Array:
    """[states, 2]: the mean shape error of each state's marginals, and of its gaps."""
    return np.array(
        [list(map(defined_mean, each)) for each in zip(*calibration.shape_errors, strict=True)]
    )


def _top(errors: Array) -> float:
    return 1.1 * float(np.nan_to_num(errors).max(initial=FAR_MARGINAL))


def _shapes(calibration: Calibration, here: Array, limits: Limits | None) -> Plot:
    errors = _state_errors(calibration)
    places = np.arange(len(errors)) + 1.0
    markers, keys = [], []
    for own, name, colour in zip(errors.T, ("marginal", "gap"), ("accent", "ink"), strict=True):
        if np.isfinite(own).any():
            markers.append(Markers(places, own, f"{colour}@0.6", 5))
            markers.append(Markers(places[here], own[here], "ink@0", 10, "ink"))
            keys.append(
                Key(
                    f"{name}s, mean {number(calibration.errors[f'{name}_shape_error'], 2)}",
                    colour,
                    "dot",
                )
            )
    note = (
        f"Sampling alone gives about {number(calibration.shape_noise, 1)}."
        if calibration.shape_noise
        else ""
    )
    axes = (
        Axis("state checked", (0.0, len(errors) + 1.0), whole=True),
        Axis("shape error", limits or (0.0, _top(errors))),
    )
    if calibration.snapshot.setup.kind.iterates:
        note = f"This scores JIPE's distribution, not its Gaussian fit. {note}".strip()
    note = note if keys else "A constant return has no shape to compare."
    body = Chart(*axes, markers=markers) if keys else Scene(1, 1, ())
    return Plot("Shapes", body, lambda: _table(calibration), note, keys)


def _table(calibration: Calibration) -> Table:
    env, ends = calibration.snapshot.simulator, calibration.intervals
    pairs = [f"{env.actions[a]} with {env.actions[b]}" for a, b in _pairs(calibration)]
    rows = (
        [
            env.space.format(state),
            name,
            label,
            *(each[row, column] for each in _points(calibration, name)),
            calibration.reference,
            *(getattr(ends, name)[row, column] if ends else (None, None)),
        ]
        for row, state in enumerate(calibration.states)
        for name in _TITLES
        for column, label in enumerate(pairs if name == "correlation" else calibration.entries)
    )
    labels = calibration.entries, pairs
    shapes: Iterator[list[Cell]] = (
        [
            env.space.format(state),
            f"{name}_shape_error",
            label,
            0.0,
            errors[row, column],
            *("rollouts", None, None),
        ]
        for name, errors, own in zip(
            ("marginal", "gap"), calibration.shape_errors, labels, strict=True
        )
        for row, state in enumerate(calibration.states)
        for column, label in enumerate(own)
    )
    header = ["state", "moment", "action", "true", "learned", "reference", "true_low", "true_high"]
    return Table(header, itertools.chain(rows, shapes))


def calibration_query(focus: Focus) -> CalibrationQuery:
    return CalibrationQuery(focus.snapshot, rollouts=focus.rollouts)


def critic_verdict(focus: Focus) -> str:
    """Whether an outside agent expects too much, and where, or "" while that is not known."""
    found = focus.value(calibration_query(focus)) if focus.snapshot.is_evaluation else None
    if found is None:
        return ""
    count = len(found.states)
    where = f"{count:,} state{'s' if count > 1 else ''}"
    if found.remaining:
        where = f"the first {count:,} of {count + found.remaining:,} states"
    worst = f" Its worst state is {found.worst[0].state}." if count > 1 else ""
    return f"Over {where}, the critic {found.verdict.removeprefix('It ')}{worst}"


def _calibration(focus: Focus) -> Calibration:
    found = focus.value(calibration_query(focus))
    assert found is not None
    return found


class _CalibrationView(View):
    def sides(self, focus: Focus) -> list[tuple[str, Focus]]:
        """Their shape errors share one axis."""
        sides = super().sides(focus)
        scored = (_calibration(each) for _, each in sides if not self.unmet_need(each))
        top = max((_top(_state_errors(each)) for each in scored), default=0.0)
        return [(name, replace(each, shared_limits=(0.0, top))) for name, each in sides]

    def prepared(self, focus: Focus, animated: bool = False) -> Focus:
        if animated:
            raise JdrlError("Calibration covers many states at once, and cannot be animated.")
        return super().prepared(focus)

    def footer(self, focus: Focus) -> list[str]:
        if (calibration := focus.value(calibration_query(focus))) is None:
            return super().footer(focus)
        scored = (
            calibration.summary if focus.snapshot.is_evaluation else f"Scored {calibration.scope}"
        )
        return [provenance(calibration.snapshot, "unlimited horizon"), scored]


VIEW: View = _CalibrationView(
    "calibration",
    "Calibration",
    "Each point compares a learned number with its exact value or Monte Carlo estimate, so a good "
    "agent's points lie on the dashed line. A line through a sampled point is its 95% interval. A "
    "shape's error is the Wasserstein distance between the two distributions, divided by the "
    "reference one's standard deviation.",
    lambda focus, _: list(calibration_plots(_calibration(focus), focus).values()),
    needs=[
        Need(
            lambda focus: not focus.snapshot.is_evaluation or focus.snapshot.has_critic,
            "There is nothing to calibrate: nothing is learned here, and the policy has no critic "
            "for these returns.",
            lasting=True,
        )
    ],
    query=calibration_query,
    waiting="Scoring the agent…",
    cell=(220.0, 210.0),
)
