"""Axis limits that hold still while the pointer moves and the agent learns."""

from functools import lru_cache

import numpy as np

from jdrl_gui.analysis.action_gaps import opening_step
from jdrl_gui.analysis.pairs import leading_pairs
from jdrl_gui.analysis.state_measures import Pair
from jdrl_gui.analysis.survey import PLANE_CELLS
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.conditioning import NEGLIGIBLE_TAIL
from jdrl_gui.base.machine.libraries import preload_for_views
from jdrl_gui.envs.moves import return_bounds
from jdrl_gui.plots.choices import MapSlice
from jdrl_gui.plots.focus import Focus, Showing, usual_showing
from jdrl_gui.plots.limits import Framing
from jdrl_gui.plots.plot import Limits, padded
from jdrl_gui.runs.snapshot import Snapshot

_TRUE_SPREADS = 5


@lru_cache(maxsize=4)
def overview(
    snapshot: Snapshot, pair: Pair, plane: MapSlice | None, showing: Showing = "learned"
) -> Framing:
    """Limits for all of a finite environment's states, or else for the plane's or the episode's."""
    env = snapshot.simulator
    if env.table:
        reachable = env.table.reachable_states
        some = reachable[:: -(-len(reachable) // 2000)]
        laws = snapshot.laws(some)
        learned = Framing.around(laws, pair or leading_pairs(snapshot, laws, some))
        if showing == "learned" or env.table.reward_noise.any() or _ends_early(snapshot):
            return learned
        every = _bounds(snapshot)
        low, high = (each[some] for each in every)
        if snapshot.problem.branches:  # each policy's own bounds are at other augmented states
            low, high = every[0].min(), every[1].max()
        elif not snapshot.setup.kind.per_action:
            low, high = low.min(1, keepdims=True), high.max(1, keepdims=True)
        reach = _TRUE_SPREADS * np.nan_to_num(laws.std)
        low, high = (np.clip(each, low, high) for each in (laws.mean - reach, laws.mean + reach))
        ends = padded(np.array([low, high]))
        true = Framing(ends, padded(np.array([-1, 1]) * min(learned.gap[1], ends[1] - ends[0])))
        return true if showing == "true" else true.union(learned)
    if plane is not None:
        states = plane.grid(env.space, PLANE_CELLS)
    else:
        states = snapshot.episode.states[snapshot.sampled_steps(len(snapshot.episode.actions))]
    laws = snapshot.laws(states)
    return Framing.around(laws, pair or leading_pairs(snapshot, laws, states), trim=0.04)


def _ends_early(snapshot: Snapshot) -> bool:
    """If so, the bounds of the unlimited return do not hold."""
    problem = snapshot.setup.problem
    return problem.horizon is not None and problem.gamma**problem.horizon > NEGLIGIBLE_TAIL


@lru_cache(maxsize=4)
def _bounds(snapshot: Snapshot) -> tuple[Array, Array]:
    return return_bounds(snapshot.problem.table, snapshot.policy, snapshot.problem.gamma)


def settled(current: Framing | None, wanted: Framing, least_share: float = 0.55) -> Framing:
    """Keep each axis while it holds what is wanted, and that fills `least_share` of it."""
    if current is None:
        return wanted

    def settle(old: Limits, new: Limits) -> Limits:
        span = new[1] - new[0]
        holds = old[0] <= new[0] + 0.08 * span and new[1] - 0.08 * span <= old[1]
        return old if holds and span >= least_share * (old[1] - old[0]) else new

    return Framing(*map(settle, current, wanted))


def zoomed(framing: Framing, focus: Focus, factor: float) -> Framing:
    """Magnify by `factor` about the pair's means."""
    first, second = focus.law.mean[list(focus.pair)].tolist()

    def zoom(limits: Limits, centre: float) -> Limits:
        low, high = (centre + (limit - centre) / factor for limit in limits)
        return (low, high) if 1e-12 * abs(centre) + 1e-12 < high - low < 1e12 else limits

    return Framing(zoom(framing.returns, (first + second) / 2), zoom(framing.gap, first - second))


def warmed(snapshot: Snapshot) -> Snapshot:
    """With what the first picture of it needs worked out, so that a worker can do that."""
    if not snapshot.setup.kind.iterates:  # JIPE's first picture needs none of them
        preload_for_views()
    _ = opening_step(snapshot), snapshot.model.study, snapshot.setup.understood
    overview(snapshot, None, None, usual_showing(snapshot))
    return snapshot
