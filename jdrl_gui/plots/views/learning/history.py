"""How one figure of a state's distribution changed during training."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from jdrl_gui.analysis.history import (
    METRICS,
    OF_A_PAIR,
    History,
    HistoryQuery,
    Reference,
    figure_of,
)
from jdrl_gui.analysis.over_seeds import Curve
from jdrl_gui.analysis.saved_steps import SavedStepsQuery, Series, has_history
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.files import Cell
from jdrl_gui.base.numbers import number
from jdrl_gui.laws.wording import with_interval
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import (
    Axis,
    Canvas,
    Chart,
    Key,
    Limits,
    Line,
    Markers,
    Plot,
    Table,
    notice,
    padded,
    vertical,
)
from jdrl_gui.plots.view import A_CHOICE, GOES_ON, TWO_ACTIONS, Need, View
from jdrl_gui.plots.views.learning.training_axis import (
    OF_A_RUN,
    bands,
    seeds_note,
    sweep_provenance,
)
from jdrl_gui.runs.snapshot import Snapshot

_POSSIBLE = {"std": (0.0, np.inf), "correlation": (-1.0, 1.0), "wins": (0.0, 1.0)}
_LOGARITHMIC_FROM = 1000  # the run's length, as a multiple of its first saved step
_MOST_MARKED = 60


def _newest(focus: Focus) -> Snapshot:
    return focus.latest or focus.snapshot


def saved_query(focus: Focus) -> SavedStepsQuery:
    return SavedStepsQuery(_newest(focus), focus.comparison)


def history_query(focus: Focus) -> HistoryQuery | None:
    if (saved := focus.value(VIEW.query_at(focus))) is None:
        return None
    asked = focus.pair, focus.metric, focus.showing == "learned", focus.needs_truth
    return HistoryQuery(saved, focus.state, focus.episode_index, *asked, focus.passing)


def history(focus: Focus, canvas: Canvas) -> Plot:
    query = history_query(focus)
    if query is None or (found := focus.value(query)) is None:
        answer = focus.answers.get(query) if query else None
        waiting = "Pin a state, or rest the pointer on one." if focus.passing else VIEW.waiting
        return notice(VIEW.title, (answer and answer.error) or waiting, canvas)
    found = _with_newest(focus, query, found)
    series, labels, x = found.saved.series, _labels(focus, found), _steps_axis(focus, found)
    limits, across = _limits(focus, found, x), np.array(x.limits)
    least, most = _POSSIBLE.get(focus.metric, limits)
    possible = max(least, limits[0]), min(most, limits[1])
    shades, lines, markers, keys = list[Line](), list[Line](), list[Markers](), list[Key]()
    colours = [f"action:{index}" for index in range(len(series))] if series[1:] else ["accent"]
    for reference in found.references:
        is_shared = len(reference.series) == len(series)
        colour = "ink" if is_shared else colours[reference.series[0]]
        value, low, high = (np.full(2, each) for each in reference.point[:3])
        if np.isfinite(reference.point.value):
            shades += bands(across, low, high, "muted" if is_shared else colour, possible)
            lines.append(Line(across, value, colour, 1.3, dotted=True))
    true = [Key(_true_label(found), "ink", "dotted")] if lines else []
    for each, curve, label, colour in zip(series, found.curves, labels, colours, strict=True):
        rows = np.zeros(2, int) if each.is_level else np.flatnonzero(curve.steps >= x.limits[0])
        steps, values = across if each.is_level else curve.steps[rows], curve.values[rows]
        shades += bands(steps, curve.low[rows], curve.high[rows], colour, possible)
        lines.append(Line(steps, values, colour, dashed=each.is_other))
        if not (each.is_level or each.is_group) and len(rows) <= _MOST_MARKED:
            markers.append(
                Markers(steps[np.isfinite(values)], values[np.isfinite(values)], colour, 4)
            )
        is_blank = not np.isfinite(values).any() and (
            found.is_complete or not query.is_true(each.last)
        )
        name = f"{label}: unknown" if is_blank else label
        keys.append(Key(name, colour, "dashed" if each.is_other else "line"))
    if focus.latest or (
        focus.snapshot.step < found.curves[0].steps[-1] and not focus.snapshot.sweep
    ):
        lines.append(
            replace(vertical(max(focus.snapshot.step, across[0]), limits, "accent"), width=2.0)
        )

    def readout(at: float, _: float) -> str:
        said = []
        for each, curve, label in zip(series, found.curves, labels, strict=True):
            row = np.abs(curve.steps - (10**at if x.log else at)).argmin()
            when = "" if each.is_level else f", {x.label} {curve.steps[row]:,}"
            value = with_interval(curve.values[row], (curve.low[row], curve.high[row]))
            said.append(f"{label}{when}  {value}")
        return "\n".join([*said, *map(_true_text, found.references)])

    return Plot(
        VIEW.title,
        Chart(x, Axis(_quantity(focus), limits), [*shades, *lines], markers),
        lambda: _table(found, labels, query),
        " ".join(_note(focus, query, found, canvas.live)),
        [*keys, *true],
        readout=readout,
    )


def _with_newest(focus: Focus, query: HistoryQuery, found: History) -> History:
    """A run in training is ahead of its last checkpoint."""
    newest, own = _newest(focus), found.curves[0]
    if newest.sweep or newest.step <= own.steps[-1] or query.is_true(newest):
        return found
    law = newest.law(focus.state) if focus.latest else focus.learned
    more = newest.step, figure_of(law, focus.metric, focus.pair), np.nan, np.nan
    steps, values, low, high = map(np.append, own[:4], more)
    return found._replace(curves=[Curve(steps, values, low, high), *found.curves[1:]])


def _labels(focus: Focus, found: History) -> list[str]:
    kind = focus.snapshot.setup.kind
    own = "Monte Carlo estimate" if kind.is_evaluation else "JIPE" if kind.iterates else "learned"
    if (other := focus.comparison) and other.sweep:
        own = f"this run (seed {focus.snapshot.setup.settings.seed})"
    elif other:
        own = other.own_label or own

    def label(series: Series) -> str:
        is_dated = (
            series.is_level and not series.is_group and f"{series.last.step:,}" not in series.label
        )
        return (series.label or own) + (
            series.last.reached if is_dated and series.last.source == "learned" else ""
        )

    return list(map(label, found.saved.series))


def _quantity(focus: Focus) -> str:
    first, second = focus.pair_names
    if focus.metric in OF_A_PAIR:
        return (
            f"P({first} beats {second})"
            if focus.metric == "wins"
            else f"correlation of {first} and {second}"
        )
    whose = f" of {first}" if len(focus.actions) > 1 else ""
    return f"mean return{whose}" if focus.metric == "mean" else f"SD of the return{whose}"


def _steps_axis(focus: Focus, found: History) -> Axis:
    """A TD learner does most of its learning in a sliver of a long run, so that is spread out."""
    run, drawn = _newest(focus), zip(found.saved.series, found.curves, strict=True)
    kind, steps = run.setup.kind, np.concatenate([y.steps for x, y in drawn if not x.is_level])
    is_growing = not (kind.shows_truth or run.sweep) and run.step < run.setup.settings.steps
    end = max(int(steps.max()), run.setup.settings.steps if is_growing and kind.controls else 10)
    first = int(steps[steps > 0].min(initial=end))
    if not kind.shows_truth and end >= _LOGARITHMIC_FROM * first:
        return Axis("training step", (first / 1.1, 1.1 * end), log=True)
    return Axis(kind.unit if kind.iterates else "training step", (0, 1.02 * end), whole=True)


def _limits(focus: Focus, found: History, x: Axis) -> Limits:
    parts = [np.array(each.point[:3]) for each in found.references]
    for each, curve in zip(found.saved.series, found.curves, strict=True):
        shown = (curve.steps >= x.limits[0]) | each.is_level
        parts += [column[shown] for column in (curve.values, curve.low, curve.high)]
    return padded(np.clip(np.concatenate(parts), *_POSSIBLE.get(focus.metric, (-np.inf, np.inf))))


def _true_label(found: History) -> str:
    first, *others = found.references
    label = (
        "Monte Carlo estimate" if any(x.point.rollouts for x in found.references) else "exact value"
    )
    return label if others or first.policies > 1 else f"{label}, {number(first.point.value)}"


def _true_text(reference: Reference) -> str:
    value, low, high, rollouts = reference.point
    return f"{'Monte Carlo' if rollouts else 'exact'}  {with_interval(value, (low, high))}"


def _note(focus: Focus, query: HistoryQuery, found: History, live: bool) -> Iterator[str]:
    series = found.saved.series
    seeded = (y for x, y in zip(series, found.curves, strict=True) if x.seeds[1:])
    yield from seeds_note(seeded, found.saved.remarks)
    if any(each.last.setup.kind.iterates and not each.is_level for each in series):
        yield "After k iterations, JIPE counts only the first k rewards."
    if any(
        not x.seeds[1:] and (y.low < y.high).any()
        for x, y in zip(series, found.curves, strict=True)
    ):
        yield "The band about a single run is a 95% interval from rollouts."
    laws = (each.last.law(focus.state) for each in series if not query.is_true(each.last))
    for assumed in (
        sorted({each.assumption for each in laws} - {""}) if focus.metric == "wins" else ()
    ):
        yield f"{'Some l' if series[1:] else 'L'}earned odds assume that the returns are {assumed}."
    if known := [each for each in found.references if np.isfinite(each.point.value)]:
        yield from _about_references(known)
    elif (answer := focus.answers[query]).error:
        yield f"The reference value could not be computed. {answer.error}"
    elif found.references:
        yield "The reference value is undefined here, or rollouts cannot give it."
    elif not all(each.last.is_evaluation for each in series) and live:
        is_withheld = focus.snapshot.simulator.slow and not query.with_rollouts
        yield (
            "Open the Check workspace to add a Monte Carlo estimate."
            if is_withheld
            else "Pin a state to add its exact value or a Monte Carlo estimate."
            if focus.passing
            else "Computing the reference value…"
        )


def _about_references(known: list[Reference]) -> Iterator[str]:
    steps = {each.step for each in known} - {None}
    if any(each.policies > 1 for each in known):
        yield "The dotted line averages the reference values of each seed's last greedy policy."
    elif steps:
        whose = (
            f"the greedy policy at step {steps.pop():,}"
            if len(known) == 1
            else "each run's last greedy policy"
        )
        yield f"The dotted line is for {whose}. Earlier steps had other policies."
    if counts := [
        each.point.rollouts for each in known if each.point.rollouts and each.policies == 1
    ]:
        yield f"The band about the dotted line is a 95% interval from {min(counts):,} rollouts."


def _table(found: History, labels: list[str], query: HistoryQuery) -> Table:
    columns: list[dict[str, Cell]] = []
    for index, (series, curve) in enumerate(zip(found.saved.series, found.curves, strict=True)):
        true = next((x.point[:3] for x in found.references if index in x.series), (np.nan,) * 3)
        about = {name: getattr(series.last.setup.settings, name) for name in OF_A_RUN}
        for step, value, low, high in zip(*(each.tolist() for each in curve[:4]), strict=True):
            step = max(series.seeds[0]) if series.is_level else step
            source = series.last.source
            if series.last.setup.kind.iterates:
                source = series.seeds[0][step]().source if step in series.seeds[0] else "learned"
            row = {"step": step, "value": value, "low": low, "high": high}
            row |= dict(zip(("true", "true_low", "true_high"), true, strict=True))
            row |= {"metric": query.metric, "run": labels[index], "seeds": len(series.seeds)}
            columns.append(row | about | {"source": source})
    has_band = any(
        x.is_group or (y.low < y.high).any()
        for x, y in zip(found.saved.series, found.curves, strict=True)
    )
    header = [name for name in columns[0] if has_band or name not in ("low", "high")]
    return Table(header, ([row[name] for name in header] for row in columns))


class _HistoryView(View):
    def prepared(self, focus: Focus, animated: bool = False) -> Focus:
        focus = replace(super().prepared(focus, animated), wants_truth=True)
        return focus.answered(history_query(focus))

    def require(self, focus: Focus) -> None:
        super().require(focus)
        found = focus.value(history_query(focus))
        if found and not any(np.isfinite(each.values).any() for each in found.curves):
            raise JdrlError(
                f"There is no history view to export here. This run has no {METRICS[focus.metric]} "
                "at this state, at any step."
            )

    def footer(self, focus: Focus) -> list[str]:
        sweep, (whose, *rest) = focus.snapshot.sweep, super().footer(focus)
        return [sweep_provenance(sweep) if sweep else whose, *rest]


def _for_a_pair(need: Need) -> Need:
    return Need(lambda focus: focus.metric not in OF_A_PAIR or need.met(focus), need.otherwise)


VIEW: View = _HistoryView(
    "history",
    "History",
    "This follows one statistic of this state's distribution through the checkpoints. The dotted "
    "line is its exact value or a Monte Carlo estimate. Where the policy is being learned, that "
    "is for the last greedy policy.",
    history,
    needs=[
        Need(
            lambda focus: has_history(focus.snapshot),
            "It needs a run folder or a sweep, as a lone checkpoint holds only one step.",
            lasting=True,
        ),
        Need(
            lambda focus: not (focus.is_rebranched or focus.snapshot.setup.is_for_critic),
            "It follows discrete actions as they were trained, with no hold, noise or critic.",
            lasting=True,
        ),
        GOES_ON,
        _for_a_pair(TWO_ACTIONS),
        _for_a_pair(A_CHOICE),
    ],
    cell=(340.0, 220.0),
    query=saved_query,
    waiting="Reading the saved steps…",
    pictures=history_query,
    splits=False,
)
