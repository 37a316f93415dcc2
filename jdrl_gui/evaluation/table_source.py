"""Poses a question about a user's table `P` to the environment itself, through its `step()`."""

from dataclasses import replace
from functools import partial

import numpy as np

from jdrl_gui.agents.agent import Problem
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.envs.playing import Episode
from jdrl_gui.envs.policies import Memory, Policy, picked
from jdrl_gui.envs.stateful.simulator import StatefulSimulator
from jdrl_gui.envs.stateful_env import SEEDS, EnvState, as_states
from jdrl_gui.laws.samples import SampleLaw, Sources
from jdrl_gui.policies.recall import Recall

_MOST_STEPS, _LONGEST_WALK = 20_000, 200


class Stepped:
    """The same problem on the environment that the table came from."""

    def __init__(self, problem: Problem, state: Array) -> None:
        source = problem.simulator.source
        assert isinstance(source, StatefulSimulator)
        self._source, self._asked, self._table = source, problem.at(state), problem.table
        self._first, self._root = source.space.categories[0].first, state
        found = None if problem.drawn_start else self._reach(int(self._table.places[state]))
        self.is_reached = bool(found or problem.drawn_start)
        """Whether an episode came to that state."""
        self.state = np.asarray(as_states([found or source.first(0)])[0])
        self._depth = source.trajectory_of(found).depth if found else 0
        branches = {name: self._policy(branch) for branch, name in enumerate(problem.branches)}
        policy = next(iter(branches.values()), None) or self._policy(0)
        self.problem = replace(
            self._asked, simulator=source, policy=policy, branches=branches, discounts=None
        )

    def require_reached(self) -> None:
        if not self.is_reached:
            raise JdrlError(
                f"No episode of {self._source.name} reached this state, so step() cannot be played "
                "from it."
            )

    def on_the_table(self, law: SampleLaw) -> SampleLaw:
        """With the table's states in any episode that is played again."""
        again = Sources(((law.count, partial(self._episodes, law.sources)),))
        returns = law.returns.copy()
        returns[:, ~self._asked.available(self._root[None])[0]] = np.nan
        return replace(law, returns=returns, sources=again)

    def _episodes(self, sources: Sources, row: int) -> list[Episode]:
        return list(map(self.placed, sources.replay(row)))

    def placed(self, episode: Episode) -> Episode:
        """With the table's states."""
        return replace(episode, states=self._places(episode.states))

    def _places(self, states: Array) -> Array:
        return np.array([self._place(each) for each in states[:, 0]], dtype=np.int64)

    def _place(self, state: EnvState) -> int:
        return int(state.result.observation[0]) - self._first

    def _policy(self, branch: int) -> Policy:
        """One that remembers is followed through the table's states, which hold its memory."""
        table, own = self._table, self._asked.policy
        assert own is not None
        if table.base is table:
            probs, first = own.probabilities(table.states), self._first
            return Policy(
                lambda states: probs[[int(x.result.observation[0]) - first for x in states[:, 0]]],
                own.deterministic,
                raw=lambda seen, uniforms: picked(probs[np.array(seen) - first], uniforms),
            )

        def update(before: int | None, state: EnvState) -> int:
            route, place = self._source.trajectory_of(state), self._place(state)
            if before is None or route.depth <= self._depth:
                start = np.array([place]) if self._asked.drawn_start else self._root[None]
                return int(self._asked.branch_starts(start)[0, branch])
            taken = before, route.action
            fits = (table.places[table.next_state[taken]] == place) & (table.probability[taken] > 0)
            misses = np.where(fits, np.abs(table.reward[taken] - state.result.reward), np.inf)
            afresh = place + branch * table.base.size
            return int(table.next_state[taken][misses.argmin()]) if fits.any() else afresh

        recall = Recall(self._source, update)
        return Policy(
            lambda states: own.probabilities(np.array(list(map(recall, states[:, 0])))),
            own.deterministic,
            memory=Memory(),
        )

    def _reach(self, place: int) -> EnvState | None:
        """Reach the state by the actions that the table says are likeliest to lead there soon."""
        table, source, rng = self._table.base, self._source, np.random.default_rng(0)
        nearness = (table.states == place).astype(float)
        for _ in range(_LONGEST_WALK):
            onward = np.where(
                table.next_state == place, 1, nearness[table.next_state] * ~table.terminal
            )
            scores = 0.9 * (table.probability * onward).sum(-1) * table.available
            before, nearness = nearness, scores.max(1)
            if np.allclose(before, nearness, 0.01, 0):
                break
        if not (table.start_probability @ nearness or table.start_probability[place]):
            return None
        state = None
        for _ in range(_MOST_STEPS):
            check_cancelled("Finding an episode that reaches this state")
            over = state is None or state.result.ended or not nearness[self._place(state)]
            if state is None or over or source.trajectory_of(state).depth >= _LONGEST_WALK:
                state = source.first(int(rng.integers(SEEDS)))
            else:
                state = source.after(state, int(scores[self._place(state)].argmax()), rng.random(1))
            if self._place(state) == place and not state.result.truncated:
                return state
        return None
