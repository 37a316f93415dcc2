"""Environments given by a table of outcomes."""

import copy
from collections.abc import Sequence

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.envs.draws import intervals, normal
from jdrl_gui.envs.policies import Policy
from jdrl_gui.envs.presentation import Presentation
from jdrl_gui.envs.simulator import CompiledCall, Outcome, Simulator, never_ending
from jdrl_gui.envs.spaces import NamedStates
from jdrl_gui.envs.table import Entries, OutcomeTable

FALLBACK_LIMIT = 200


class FiniteSimulator(Simulator):
    table: OutcomeTable
    _plain: "FiniteSimulator | None" = None

    def __init__(
        self,
        entries: Entries | Array | OutcomeTable,
        actions: Sequence[str],
        start_probability: Array,
        *,
        discount: float = 0.95,
        time_limit: int | None = None,
        fallback_limit: int = FALLBACK_LIMIT,
        state_names: Sequence[str] | None = None,
        reward_noise: Array | None = None,
        default_policy: Policy | None = None,
        presentation: Presentation = Simulator.presentation,
    ) -> None:
        if not isinstance(entries, OutcomeTable):
            entries = OutcomeTable(entries, start_probability, reward_noise)
        self.table, table = entries, entries.base
        names, grid = tuple(state_names or map(str, range(table.size))), presentation.grid
        self.space = NamedStates(names, grid.rows if grid else 1)
        self.actions = tuple(actions)
        self.discount = discount
        self.time_limit, self.declares_limit = time_limit or fallback_limit, bool(time_limit)
        self.default_policy = default_policy
        self.presentation = presentation
        self.has_masks = not table.available.all()
        self._ends = intervals(table.probability)[1][entries.places]
        self._outcome_draws = int((table.probability.max(-1) < 1).any())
        self.draw_count = self._outcome_draws + table.reward_noise.shape[-1]

        # If rewards differ little relative to their size, less of the return's tail can be dropped.
        rewards = table.reward[(table.probability > 0) & ~table.terminal_states[:, None, None]]
        if variety := np.ptp(rewards) + np.abs(table.reward_noise).max(initial=0):
            self.negligible_discount *= min(variety / (np.abs(rewards).max() or 1.0) * 10, 1.0)

    def compiled_rollouts(self, policy: Policy, gamma: float | Array) -> CompiledCall:
        from jdrl_gui.envs.tabular.kernel import play_table  # numba is slow to import

        table = self.table
        probs = np.asarray(policy.probabilities(table.states), dtype=float)
        certain = np.where(probs.max(1) == 1, probs.argmax(1), -1)
        own = intervals(probs)[1], certain, gamma * np.ones(table.size), table.places
        return CompiledCall(play_table, (*self._arrays, *own))

    @property
    def compiled_step(self) -> CompiledCall:
        from jdrl_gui.envs.tabular.kernel import step_table  # numba is slow to import

        return CompiledCall(step_table, self._arrays)

    @property
    def _arrays(self) -> tuple[Array, ...]:
        table = self.table
        return self._ends, table.next_state, table.reward, table.terminal, table.reward_noise.copy()

    @property
    def plain(self) -> "FiniteSimulator":
        return self._plain or self

    def available(self, states: Array) -> Array:
        return np.asarray(self.table.available[states])

    def undiscounted(self, policy: Policy, fading: Array | None = None) -> "FiniteSimulator":
        """Entering a state with no further rewards counts as ending the episode."""
        env = copy.copy(self)
        env._plain = self.plain
        env.table = self.table.ending_at(self.table.resting_states(policy))
        if len(endless := env.table.endless_states(policy, fading)):
            raise never_ending(f"from state {self.space.format(endless[0])} this policy never does")
        return env

    def starting_at(self, state: int) -> "FiniteSimulator":
        """A copy whose episodes all begin there."""
        env = copy.copy(self)
        env.table = self.table.replaced(start_probability=np.eye(1, self.table.size, state)[0])
        return env

    def start(self, count: int, rng: np.random.Generator) -> Array:
        ends = intervals(self.table.start_probability)[1]
        return np.searchsorted(ends, rng.random(count), side="right")

    def step(self, states: Array, actions: Array, draws: Array) -> Outcome:
        table = self.table
        uniforms = draws[:, 0] if self._outcome_draws else np.zeros(len(states))
        taken = states, actions, (uniforms[:, None] >= self._ends[states, actions]).sum(-1)
        rewards = table.reward[taken]
        if self.draw_count > self._outcome_draws:
            noise = table.reward_noise[states, actions] * normal(draws[:, self._outcome_draws :])
            rewards = rewards + noise.sum(-1)
        return Outcome(table.next_state[taken], rewards, table.terminal[taken])

    def is_terminal(self, states: Array) -> Array:
        return np.asarray(self.table.terminal_states[states])
