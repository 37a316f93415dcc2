"""Reasons to distrust what a run has learned."""

from jdrl_gui.base.caching import weakly_cached
from jdrl_gui.base.numbers import number
from jdrl_gui.runs.curves import shape_errors
from jdrl_gui.runs.snapshot import Snapshot

_FINE_REWARDS, _RESOLVED_SHAPE = 1e-3, 1.0


@weakly_cached
def warning_of(snapshot: Snapshot) -> str:
    states = snapshot.episode.states[snapshot.sampled_steps(len(snapshot.episode.actions))]
    return _unfinished(snapshot) or _unresolved(snapshot) or snapshot.model.warning(states)


def _unfinished(snapshot: Snapshot) -> str:
    problem, last = snapshot.setup.problem, snapshot.episode.states[-1]
    if (
        problem.gamma < 1
        or problem.horizon
        or snapshot.simulator.table
        or snapshot.is_terminal(last)
    ):
        return ""
    if problem.episodic and snapshot.simulator.is_truncated(last[None])[0]:
        return ""
    return "The stored episode did not end, so at discount 1 its return may not be finite."


def _unresolved(snapshot: Snapshot) -> str:
    table = snapshot.simulator.table
    if (
        table is None
        or snapshot.setup.kind.shows_truth
        or shape_errors(snapshot)[0] < _RESOLVED_SHAPE
    ):
        return ""
    size, difference = table.finest_difference
    if difference > _FINE_REWARDS * size:
        return ""
    return (
        f"Rewards near {number(size)} differ by only {number(difference)}, which this agent has "
        "not learned to tell apart, so its standard deviations are unreliable. JIPE and rollouts "
        "do not have this problem."
    )
