"""A learner's error against exact moments, as a learning curve."""

import numpy as np

from jdrl_gui.agents.agent import Model
from jdrl_gui.agents.tabular.jipe import exact_moments
from jdrl_gui.base.arrays import Array
from jdrl_gui.laws.moments import Moments
from jdrl_gui.runs.snapshot import Snapshot

# Control needs a new solution whenever its greedy policy changes, so its limit is the lower.
MOST_STATES = 2500
MOST_STATES_UNDER_CONTROL = 500
_TOLERANCE = 1e-7


class ExactError:
    def __init__(self) -> None:
        self._policy: Array = np.empty(0)
        self._exact: Model | None = None

    def errors(self, snapshot: Snapshot) -> dict[str, float]:
        """Average over the reachable states.

        The result is empty if there is no quick exact answer.
        """
        table, setup = snapshot.simulator.table, snapshot.setup
        limit = MOST_STATES if setup.problem.policy else MOST_STATES_UNDER_CONTROL
        scores_itself = setup.kind.shows_truth or not setup.kind.per_action
        if scores_itself or table is None or table.size > limit:
            return {}
        policy = snapshot.policy.probabilities(table.states)
        if not np.array_equal(policy, self._policy):
            self._policy, self._exact = (
                policy,
                exact_moments(snapshot.problem, tolerance=_TOLERANCE),
            )
        if self._exact is None:
            return {}
        learned, exact = (each.laws(table.reachable_states) for each in (snapshot, self._exact))
        return Moments.of(learned).errors(Moments.of(exact))
