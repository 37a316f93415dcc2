"""How the branches at a state begin, and any noise that they play under."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from jdrl_gui.agents.agent import Problem
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.playing import LONGEST_EPISODE
from jdrl_gui.policies.noise import Noise, observation_deviations

MOST_CANDIDATES = 15

GivenAction = str | float | Sequence[float] | Array
"""Numbers, or text with commas between them."""


@dataclass(frozen=True)
class BranchOptions:
    """Like the state, these belong to the question, and are not stored with a run."""

    candidates: tuple[tuple[float, ...], ...] = ()
    """Vectors to compare with the policy's action. With none, a few are chosen around it."""
    hold: int = 1
    """For how many steps each branch repeats its first action."""
    action_noise: float = 0.0
    observation_noise: float = 0.0
    """In standard deviations of each entry along the stored episode."""
    hold_others: bool = False
    """Whether the action that the episode played is played once, and only the others are held."""

    @classmethod
    def checked(
        cls,
        problem: Problem,
        candidates: Sequence[GivenAction] | None = None,
        hold: int = 1,
        action_noise: float = 0.0,
        observation_noise: float = 0.0,
        hold_others: bool = False,
    ) -> Self:
        """Validate what a user gave, and refuse whatever this problem does not support."""
        env, vectors = problem.simulator, problem.simulator.vector_actions
        given = (
            [candidates]
            if isinstance(candidates, str)
            else []
            if candidates is None
            else candidates
        )
        if not (isinstance(hold, int | np.integer) and 1 <= hold <= LONGEST_EPISODE):
            raise JdrlError(f"The hold must be a number of steps from 1 to {LONGEST_EPISODE:,}.")
        if not (0 <= action_noise <= 1 and 0 <= observation_noise <= 1):
            raise JdrlError("The level of noise must be from 0 to 1.")
        if (len(given) or hold > 1) and (problem.branches or not (problem.per_action or vectors)):
            raise JdrlError(
                "This run follows whole policies, so it has no first action to choose or to hold."
            )
        if len(given) and not vectors:
            raise JdrlError(
                "Candidate actions are only for action spaces that are continuous or too large to "
                "list. All of this environment's actions are already compared: "
                f"{', '.join(env.action_labels)}."
            )
        if len(given) > MOST_CANDIDATES:
            raise JdrlError(f"Give at most {MOST_CANDIDATES} candidate actions.")
        if (action_noise or observation_noise) and env.table:
            raise JdrlError(
                "Noise cannot be added on a finite environment. Put it in the table, or give a "
                "policy that has a probability for each action."
            )
        parsed = tuple(tuple(vectors.parse(each).tolist()) for each in given) if vectors else ()
        return cls(
            parsed, int(hold), float(action_noise), float(observation_noise), bool(hold_others)
        )

    @property
    def is_noisy(self) -> bool:
        return bool(self.action_noise or self.observation_noise)

    @property
    def changes_returns(self) -> bool:
        """Whether they are no longer those that an agent or a critic has learned."""
        return self.hold > 1 or self.is_noisy

    @property
    def description(self) -> str:
        """Such as "first action held for 5 steps", or ""."""
        held = "each action but the played one" if self.hold_others else "first action"
        parts = {
            f"{held} held for {self.hold:,} steps": self.hold > 1,
            f"action noise {self.action_noise:g}": self.action_noise,
            f"observation noise {self.observation_noise:g}": self.observation_noise,
        }
        return " · ".join(words for words, applies in parts.items() if applies)

    def first_actions(
        self, problem: Problem, state: Array, played: Array | None = None
    ) -> Array | None:
        """[entries, D]: the one `played` or else the policy's likeliest, and then the candidates.

        It is None unless actions are vectors.
        """
        vectors, policy = problem.simulator.vector_actions, problem.policy
        if vectors is None or problem.branches:
            return None
        own = vectors.nearest(np.zeros(vectors.size))
        if played is not None:
            own = played
        elif policy and policy.vectors and not problem.simulator.is_terminal(state[None])[0]:
            own = policy.vectors(state[None], None)[0]
        return np.vstack([own, self.candidates or vectors.around(own)])

    def applied(
        self,
        problem: Problem,
        first_actions: Array | None,
        visited: Array,
        unheld: int | None = None,
    ) -> Problem:
        """The `visited` states set the scale of the observation noise."""
        problem = replace(problem, unheld=unheld)
        if first_actions is not None:
            problem = replace(problem, per_action=True, candidates=first_actions)
        if not self.is_noisy:
            return replace(problem, hold=self.hold)
        env, policies = problem.simulator, []
        for policy in problem.branch_policies:
            level = self.observation_noise
            deviations = level * observation_deviations(env, policy, visited) if level else None
            policies.append(
                Noise(env.action_set, self.action_noise, deviations).added_to(policy, env)
            )
        branches = dict(zip(problem.branches, policies, strict=False))
        return replace(problem, policy=policies[0], branches=branches, hold=self.hold)


USUAL_BRANCHES = BranchOptions()
