"""A finite task whose states also say which policy is playing, and what it remembers.

On it, a policy that recalls its earnings, or several policies at once, are one ordinary policy, so
every solver and every rollout works unchanged.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.base.errors import JdrlError, TooLarge
from jdrl_gui.base.numbers import number
from jdrl_gui.envs.draws import intervals
from jdrl_gui.envs.policies import Policy
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.envs.spaces import NamedStates
from jdrl_gui.envs.tabular.cvar import Plan
from jdrl_gui.envs.tabular.simulator import FiniteSimulator

MOST_OUTCOMES = 40_000_000


@dataclass(frozen=True)
class _LaneStates(NamedStates):
    """Only the task's own states have names. Each stands for the first policy starting there."""

    places: Array = field(default_factory=lambda: np.zeros(0), compare=False)
    needs: Array = field(default_factory=lambda: np.zeros(0), compare=False)

    def holds(self, states: Array) -> bool:
        return True  # `unpack` has found them

    def format(self, state: Array, digits: int | None = None) -> str:
        return self.names[self.places[state]]

    def survives_typing(self, state: Array) -> bool:
        return int(state) < self.size

    def label(self, state: Array, episode_index: int | None = None) -> str:
        if self.survives_typing(state):
            return self.format(state)
        need = float(self.needs[state])
        memory = "playing for the mean" if np.isnan(need) else f"needing {number(need)}"
        return f"{self.format(state)}, {memory}"


class Lanes(FiniteSimulator):
    """With S states of the task's own, policy k sets out from state s at number k × S + s."""

    policy: Policy

    @classmethod
    def of(cls, task: Simulator, gamma: float, policies: Sequence[Policy | float]) -> "Lanes":
        """A number stands for the policy with the best CVaR at that level."""
        assert isinstance(task, FiniteSimulator)
        table, size, one_hot = task.table, task.table.size, np.eye(len(task.actions))
        plan = None if all(isinstance(x, Policy) for x in policies) else Plan.of(table, gamma)
        aims = {x: plan.aim(x) for x in policies if plan and not isinstance(x, Policy)}
        kept = (
            _reachable(plan, [each.nodes for each in aims.values()]) if plan else np.zeros(0, int)
        )
        if (len(policies) * size + len(kept)) * table.probability[0].size > MOST_OUTCOMES:
            raise TooLarge(
                f"{len(policies)} policies on this task have more than {MOST_OUTCOMES:,} outcomes "
                "between them. Give fewer."
            )

        def planned(nodes: Array, needs: Array) -> tuple[Array, ...]:
            assert plan is not None
            following = len(policies) * size + np.searchsorted(kept, plan.graph.following[nodes])
            return plan.graph.places[nodes], following, one_hot[plan.actions[nodes]], needs

        blocks = [
            (
                table.states,
                lane * size + table.next_state,
                each.probabilities(table.states),
                np.full(size, np.nan),
            )
            if isinstance(each, Policy)
            else planned(aims[each].nodes, aims[each].targets)
            for lane, each in enumerate(policies)
        ]
        blocks += [planned(kept, plan.graph.needs[kept])] if plan else []
        places, next_state, chances, needs = map(np.concatenate, zip(*blocks, strict=True))

        lanes = cls.__new__(cls)
        vars(lanes).update(vars(task))
        lanes._plain, lanes.table = task, table.copied(places, next_state, 0 * places)
        lanes._ends = intervals(table.probability)[1][places]
        lanes.space = _LaneStates(task.space.names, task.space.rows, places, needs)
        lanes.policy, lanes.default_policy = Policy.from_table(chances), None
        lanes.needs, lanes.grid_error = needs, max((x.error for x in aims.values()), default=0.0)
        lanes.level = None if isinstance(policies[0], Policy) else policies[0]
        if draw := task.presentation.picture:
            lanes.presentation = replace(
                task.presentation, picture=lambda state, action: draw(places[state], action)
            )
        return lanes

    def pack(self, states: Array) -> Arrays:
        """The task's own, so that a file does not depend on how a plan numbers its nodes."""
        return {"states": self.places(states)}

    def unpack(self, arrays: Arrays) -> Array:
        table, places = self.table, arrays["states"]
        if not self.plain.space.holds(places):
            raise JdrlError("its stored episode cannot have come from its task")
        states = [places[0]]
        for place, action, paid in zip(
            places[1:], arrays["actions"], arrays["rewards"], strict=True
        ):
            taken = states[-1], action
            fits = (table.places[table.next_state[taken]] == place) & (table.probability[taken] > 0)
            way = np.where(fits, np.abs(table.reward[taken] - paid), np.inf).argmin()
            states.append(table.next_state[taken][way])
        return np.array(states)


def _reachable(plan: Plan, roots: list[Array]) -> Array:
    """By any actions, with every settled node, in order."""
    reached = np.isnan(plan.graph.needs)
    newest = np.unique(plan.graph.following[np.concatenate(roots)])
    while len(newest := newest[~reached[newest]]):
        reached[newest] = True
        newest = np.unique(plan.graph.following[newest])
    return np.flatnonzero(reached)
