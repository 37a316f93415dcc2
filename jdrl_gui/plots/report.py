"""A state's distribution as strict JSON."""

from dataclasses import replace
from typing import Any

import numpy as np

from jdrl_gui.analysis.calibration import Calibration, Miss
from jdrl_gui.analysis.deciding.advice import advise, mean_gap
from jdrl_gui.analysis.deciding.frontier import Estimate, Frontier, Point, cvar_of
from jdrl_gui.base.arrays import Array
from jdrl_gui.evaluation.episodes import Evaluation
from jdrl_gui.laws.critic import CriticValues
from jdrl_gui.laws.law import Law
from jdrl_gui.laws.samples import SampleLaw
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.labels import doubt, own_values_note, source_of
from jdrl_gui.plots.provenance import caveat
from jdrl_gui.runs.setup import Setup
from jdrl_gui.runs.snapshot import Snapshot

_GAP_KEYS = {
    "mean_gap": "gap",
    "mean_gap_interval": "interval",
    "pairing_gain": "gain",
    "pairing_gain_interval": "gain_interval",
    "independent_episodes": "independent_count",
}


def inspection(focus: Focus) -> dict[str, Any]:
    snapshot, settings = focus.snapshot, focus.snapshot.setup.settings
    truth = focus.truth if focus.law is focus.truth else None
    central, level = focus.law.central_moments, focus.risk.level
    return {
        "warning": snapshot.setup.lineage.shortfall or None,
        "env": settings.env,
        "agent": settings.agent,
        "step": snapshot.step,
        "state": None if focus.drawn_start else snapshot.simulator.space.format(focus.state),
        "terminal": focus.is_terminal,
        "policy": settings.policy,
        "gamma": settings.gamma,
        "coupling": settings.coupling,
        "horizon": focus.problem.horizon,
        "source": source_of(focus),
        "converged": snapshot.model.exact if snapshot.setup.kind.iterates else None,
        "caveat": f"{doubt(focus)} {caveat(snapshot, focus.branches)}".strip() or None,
        "count": truth and truth.outcomes.count,
        "given": truth and truth.given,
        "hindsight": focus.is_hindsight,
        "cut_share": truth and truth.cut_share,
        "certain": bool(truth and truth.is_certain),
        "hold": focus.branches.hold,
        "played": focus.unheld,
        "action_noise": focus.branches.action_noise,
        "observation_noise": focus.branches.observation_noise,
        "entropy_bonus": bool(snapshot.policy.soft),
        "actions": list(focus.entries),
        "action_vectors": _action_vectors(focus),
        "available": [action in focus.available for action in range(len(focus.actions))],
        **_summary(focus.law, level),
        **_gains(focus.law, focus.unheld),
        "advice": advice_report(replace(focus, for_the_eye=False)),
        **(_mean_gaps(focus.law) if snapshot.setup.problem.branches else {}),
        "own": focus.own_values and _own(focus, focus.own_values),
        "central_moments": None if central is None else strict(central),
        "rollouts": focus.check
        and _sampled(focus.check.rollouts, level) | _gains(focus.check.rollouts, focus.unheld),
        "exact": _summary(focus.truth, level) if focus.truth and focus.exact else None,
    }


def calibration_report(calibration: Calibration) -> dict[str, Any]:
    settings = calibration.snapshot.setup.settings
    figures = calibration.errors | {
        "overestimate": calibration.overestimate[0],
        "constant_correlation_error": calibration.constant_error,
        "correlation_standard_error": calibration.sampling_error,
    }
    return {
        "warning": calibration.snapshot.setup.lineage.shortfall or None,
        **settings.model_dump(include={"env", "agent", "policy", "gamma", "coupling"}),
        "step": calibration.snapshot.step,
        "horizon": None,
        "reference": calibration.reference,
        "states": len(calibration.states),
        "rollouts": calibration.rollouts,
        "unscored": calibration.unscored,
        **{name: strict(value) for name, value in figures.items()},
        "caveat": caveat(calibration.snapshot) or None,
        "overestimate_interval": strict(np.array(calibration.overestimate[1])),
        "entropy_bonus": bool(calibration.snapshot.policy.soft),
        "worst": [
            {
                "state": miss.state,
                "action": calibration.entries[miss.entry],
                **{key: strict(getattr(miss, key)) for key in Miss._fields[3:]},
            }
            for miss in calibration.worst
        ],
    }


def evaluation_report(snapshot: Snapshot, found: Evaluation, state: str | None) -> dict[str, Any]:
    return {
        "warning": snapshot.setup.lineage.shortfall or None,
        **snapshot.setup.settings.model_dump(include={"env", "agent", "policy"}),
        "step": snapshot.step,
        "state": state,
        "horizon": found.horizon,
        "action_noise": found.noise.action_noise,
        "observation_noise": found.noise.observation_noise,
        "mean_return": found.returns.mean(),
        "mean_return_interval": strict(np.array(found.interval)),
        "std_return": strict(found.std),
        "returns": found.returns.tolist(),
        "lengths": found.lengths.tolist(),
        "seeds": found.seeds,
    }


def frontier_report(setup: Setup, frontier: Frontier) -> dict[str, Any]:
    def figure(name: str, found: Estimate) -> dict[str, Any]:
        ends = strict(np.array(found.interval))
        return {name: found.value, f"{name}_standard_error": found.error, f"{name}_interval": ends}

    def entry(point: Point) -> dict[str, Any]:
        return {
            "level": point.level,
            "policy": point.policy,
            "mean": point.mean,
            **figure("cvar", point.cvar),
            "grid_error": point.grid_error,
            **figure("optimal_cvar", frontier.neutral_cvar(point)),
            "rollouts": {
                "count": point.rollouts.count,
                **figure("mean", cvar_of(point.rollouts, 1)),
                **figure("cvar", cvar_of(point.rollouts, point.level)),
            },
        }

    about = setup.settings.model_dump(include={"env", "gamma"})
    about |= {"horizon": frontier.horizon, "state": frontier.state}
    return {**about, "grid_error": frontier.grid_error, "points": list(map(entry, frontier.points))}


def advice_report(focus: Focus) -> dict[str, list[str]] | None:
    if (
        len(focus.available) < 2
        or focus.is_terminal
        or not np.isfinite(focus.law.std[focus.available]).all()
    ):
        return None
    names, found = focus.actions, advise(focus.law, focus.risk.level)
    return {each.measure: [names[entry] for entry in each.best] for each in found}


def _mean_gaps(law: Law) -> dict[str, Any]:
    entries = range(len(law.mean))
    if law.is_hindsight:
        return dict.fromkeys(("episodes", *_GAP_KEYS))
    gaps = [[mean_gap(law, a, b) for b in entries] for a in entries]
    tables = {
        key: np.array([[getattr(x, name) for x in row] for row in gaps])
        for key, name in _GAP_KEYS.items()
    }
    return {"episodes": law.marginal(0).count, **{key: strict(x) for key, x in tables.items()}}


def _gains(law: Law, played: int | None) -> dict[str, Any]:
    """Each entry's mean gap to the `played` one, where the others are held against it."""
    if played is None:
        return {}
    found = np.full((len(law.mean), 3), np.nan)
    for entry in () if law.is_hindsight else np.flatnonzero(np.isfinite(law.mean)).tolist():
        found[entry] = (gap := mean_gap(law, entry, played)).gap, *gap.interval
    return {"gain": strict(found[:, 0]), "gain_interval": strict(found[:, 1:])}


def _action_vectors(focus: Focus) -> list[list[float]] | list[list[int]] | None:
    env, vectors = focus.snapshot.simulator, focus.snapshot.simulator.vector_actions
    if vectors and focus.first_actions is not None:
        return list(focus.first_actions.astype(int if vectors.whole else float).tolist())
    return env.raw.action_values if focus.problem.per_action else None


def _own(focus: Focus, critic: CriticValues) -> dict[str, Any]:
    return {
        "comparable": focus.critic is not None,
        "note": None if focus.critic else own_values_note(focus),
        "critics": None if critic.twins is None else strict(critic.twins),
        "value": None if critic.per_action else strict(critic.mean[0]),
        "mean": strict(critic.mean) if critic.per_action else None,
        "quantiles": strict(critic.quantiles) if critic.knows_spread else None,
    }


def _sampled(rollouts: SampleLaw, level: float) -> dict[str, Any]:
    return {
        "count": rollouts.count,
        "given": rollouts.given,
        "cut_share": rollouts.cut_share,
        **_summary(rollouts, level),
        "mean_standard_error": strict(rollouts.mean_error),
        "correlation_standard_error": strict(rollouts.correlation_error),
    }


def _summary(law: Law, level: float) -> dict[str, Any]:
    names = "mean", "variance", "covariance", "correlation", "superiority", "wins", "ties"
    ranges = "wins_range", "correlation_range"
    intervals = [f"{name}_interval" for name in ("mean", *names[3:])]
    tails = np.full((len(law.mean), 2), np.nan)
    for action in np.flatnonzero(np.isfinite(law.std)).tolist():  # with no spread, no tail
        tails[action] = law.marginal(action).tail(level)
    return {
        "shape": law.shape,
        "shape_error": law.shape_error,
        **{name: strict(getattr(law, name)) for name in (*names, *ranges, *intervals)},
        "level": level,
        "variance_interval": strict(law.std_interval**2),
        "quantile": strict(tails[:, 0]),
        "quantile_interval": strict(law.quantile_interval(level)),
        "cvar": strict(tails[:, 1]),
        "cvar_interval": strict(law.cvar_interval(level)),
    }


def strict(values: Array | float) -> Any:
    """Nested lists, with None for whatever is undefined."""
    return np.where(np.isfinite(values), np.asarray(values, dtype=object), np.array(None)).tolist()
