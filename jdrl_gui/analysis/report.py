"""A state's law as strict JSON."""

from typing import Any

import numpy as np

from jdrl_gui.analysis.focus import Focus, caveat
from jdrl_gui.base.arrays import Array
from jdrl_gui.laws.law import Law
from jdrl_gui.laws.samples import SampleLaw


def inspection(focus: Focus, rollouts: SampleLaw | None) -> dict[str, Any]:
    snapshot, settings = focus.snapshot, focus.snapshot.setup.settings
    return {
        "env": settings.env,
        "agent": settings.agent,
        "step": snapshot.step,
        "state": snapshot.simulator.space.format(focus.state),
        "terminal": focus.is_terminal,
        "policy": settings.policy,
        "gamma": settings.gamma,
        "coupling": settings.coupling,
        "source": snapshot.source,
        "shape": focus.law.shape,
        "caveat": caveat(snapshot) or None,
        "actions": list(focus.actions),
        **_moments(focus.law),
        "rollouts": rollouts and _sampled(rollouts),
    }


def _sampled(rollouts: SampleLaw) -> dict[str, Any]:
    return {
        "count": rollouts.count,
        "cut_share": rollouts.cut_share,
        **_moments(rollouts),
        "mean_standard_error": strict(rollouts.mean_error),
        "correlation_standard_error": strict(rollouts.correlation_error),
    }


def _moments(law: Law) -> dict[str, Any]:
    names = ("mean", "variance", "covariance", "correlation", "superiority")
    return {name: strict(getattr(law, name)) for name in names}


def strict(values: Array | float) -> Any:
    """Nested lists, with None for whatever is undefined."""
    return np.where(np.isfinite(values), np.asarray(values, dtype=object), np.array(None)).tolist()
