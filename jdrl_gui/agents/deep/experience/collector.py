"""Plays the training episodes (the main branch) and, for joint agents, a shadow branch.

The shadow is a second trajectory that uses the same random numbers. At each step it either
continues from its own state, or forks: it restarts from the main state with another action.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from jdrl_gui.agents.agent import Problem
from jdrl_gui.agents.deep.experience import choices
from jdrl_gui.agents.state_dict import Parts, as_arrays, refill
from jdrl_gui.base.arrays import Array, Arrays, group, under
from jdrl_gui.envs.draws import coupled_draws, intervals, same_states
from jdrl_gui.envs.policies import Policy


class Steps(NamedTuple):
    """One step of every environment: [environments, branches, ...], the main branch first."""

    observations: Array
    actions: Array
    rewards: Array
    terminated: Array
    next_observations: Array
    next_actions: Array
    """The evaluated policy's choices at the next states. Under control, where the learner
    chooses, bit a is set if the next state lacks action a."""
    forked: Array
    """[environments]: the shadow left the main state on this step, with another action."""
    follows: Array
    """[environments]: every branch went on from the previous step, under the policy."""


class Collector:
    """`continuation` is the probability that the shadow continues, or None for no shadow."""

    def __init__(
        self,
        problem: Problem,
        environments: int,
        continuation: float | None,
        random_starts: float,
        rng: np.random.Generator,
        hold: float = 1.0,
        observe: Callable[[Array], Array] | None = None,
    ) -> None:
        self.encode = observe or problem.simulator.observe
        self.problem = problem
        self._random_starts = random_starts
        # The main branch has its own generators, so that a shadow cannot change its course.
        self.main_rng, self.shadow_rng, self.target_rng, self._start_rng = rng.spawn(4)
        branches = 1 if continuation is None else 2
        self.states = np.stack([self.starts(environments)] * branches, axis=1)
        self.episodes = choices.Episodes(
            np.full(environments, -1),
            np.zeros(environments, dtype=np.int64),
            np.zeros(environments, dtype=bool),
            np.zeros(environments),
            float(continuation or 0),
            problem.coupling == "shared",
            float(hold),
            float(problem.simulator.time_limit),
        )
        self.finished_scores: list[float] = []
        """A slow environment's unclipped totals on the main branch. The reader clears them."""

    def step(
        self, policy: Policy, exploration: float, meanwhile: Callable[[], object] = lambda: None
    ) -> Steps:
        simulator, states, episodes = self.problem.simulator, self.states, self.episodes
        count, branches = states.shape[:2]
        rngs = self.main_rng, self.shadow_rng

        draws = np.empty((count, branches, 1 + simulator.draw_count))
        forked, follows = np.empty((2, count), dtype=bool)
        choices.draw(episodes, same_states(states[:, 0], states[:, -1]), *rngs, draws, forked)
        states[forked, -1] = states[forked, 0]
        flat_states, flat_draws = _flat(states), _flat(draws)
        actions = policy.act(flat_states, flat_draws[:, 0]).reshape(count, branches)
        legal = np.ascontiguousarray(simulator.available(states[:, 0]))
        choices.explore(episodes, float(exploration), legal, forked, *rngs, actions, follows)

        outcome = simulator.step_during(meanwhile, flat_states, actions.ravel(), flat_draws[:, 1:])
        next_states = outcome.states.reshape(states.shape)
        terminated = outcome.terminated.reshape(count, branches)
        steps = Steps(
            self._observe(states),
            actions,
            simulator.clipped(outcome.rewards).reshape(count, branches),
            terminated,
            self._observe(next_states),
            self._next_actions(next_states),
            forked,
            follows,
        )

        ended = terminated | simulator.is_truncated(outcome.states).reshape(count, branches)
        finals = choices.finish(episodes, outcome.rewards.astype(float).reshape(ended.shape), ended)
        self.states, over = next_states.copy(), ~np.isnan(finals)
        if not simulator.slow:  # every episode draws a start, as in the compiled loop
            self.states[over, 0] = self.starts(count)[over]
        elif over.any():
            self.states[over, 0] = simulator.starts.following(self.states[over, 0], self._start_rng)
            self.finished_scores += finals[over].tolist()
        return steps

    def starts(self, count: int) -> Array:
        env, share = self.problem.simulator, self._random_starts
        if (table := env.table) is None:
            return env.start(count, self._start_rng)
        probabilities = (1 - share) * table.start_probability
        probabilities[table.live_states] += share / len(table.live_states)
        ends = intervals(probabilities)[1]
        return np.searchsorted(ends, self._start_rng.random(count), side="right")

    def state_dict(self) -> Arrays:
        return (
            as_arrays(self._parts())
            | under("states", self.problem.simulator.codec.serialize(_flat(self.states)))
            | {"finished_scores": np.array(self.finished_scores)}
        )

    def fits(self, stored: Arrays) -> bool:
        """Whether the stored collector played the same number of episodes in parallel."""
        return len(stored["elapsed"]) == len(self.episodes.elapsed)

    def load_state_dict(self, stored: Arrays) -> None:
        refill(self._parts(), stored)
        self.finished_scores = stored["finished_scores"].tolist()
        states = self.problem.simulator.codec.deserialize(group(stored, "states"))
        if states is not None:
            self.states = states.reshape(self.states.shape).copy()
        else:  # the new episodes that this collector began with go on instead
            self.episodes.elapsed[:] = self.episodes.scores[:] = self.episodes.all_alive[:] = 0

    def _parts(self) -> Parts:
        return {
            "main_rng": self.main_rng,
            "shadow_rng": self.shadow_rng,
            "target_rng": self.target_rng,
            "start_rng": self._start_rng,
            "held": self.episodes.held,
            "elapsed": self.episodes.elapsed,
            "all_alive": self.episodes.all_alive,
            "scores": self.episodes.scores,
        }

    def _observe(self, states: Array) -> Array:
        observations = self.encode(_flat(states))
        return observations.reshape(*states.shape[:2], *observations.shape[1:])

    def _next_actions(self, states: Array) -> Array:
        if self.problem.policy is None:
            if not (env := self.problem.simulator).has_masks:
                return np.zeros(states.shape[:2], dtype=np.int64)
            return lacking_bits(env.available(_flat(states))).reshape(states.shape[:2])
        uniforms = coupled_draws(self.problem.coupling, states, 1, self.target_rng)
        return self.problem.policy.act(_flat(states), uniforms.ravel()).reshape(states.shape[:2])


def lacking_bits(available: Array) -> Array:
    """For each row, a number whose bit a is set if it lacks action a."""
    return np.asarray(~available @ (np.int64(1) << np.arange(available.shape[1])))


def _flat(array: Array) -> Array:
    return array.reshape(-1, *array.shape[2:])
