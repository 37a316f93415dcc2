"""Refine's loop: play branches of a frozen policy, store them, and fit the particles to them."""

import math

import numpy as np
from threadpoolctl import ThreadpoolController

from jdrl_gui.agents.agent import Agent, Budget, Model, Problem
from jdrl_gui.agents.deep import standardising
from jdrl_gui.agents.deep.footprint import require_room_for_replay
from jdrl_gui.agents.refining.branches import ENDED, Branches, Moves
from jdrl_gui.agents.refining.model import RefinedModel, network_inputs, weight_shapes
from jdrl_gui.agents.refining.settings import RefineSettings
from jdrl_gui.agents.return_bounds import (
    implied_bounds,
    known_bounds,
    storable,
    stored_bounds,
    widest,
)
from jdrl_gui.agents.state_dict import Parts, as_arrays, refill
from jdrl_gui.base.arrays import Array, Arrays, group, under
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.machine.memory import require_memory

_TAIL_DISCOUNT, _LONGEST_ROLLOUT = 0.05, 300
_UPDATES, _FEWEST_STEPS_PER_UPDATE = 5000, 20
_RISING_UPDATES, _UPDATES_BETWEEN_UNITS = 100, 200
_COPIES_OF_THE_WEIGHTS = 10


class Refine(Agent):
    """Its steps are those of all branches together."""

    def __init__(self, problem: Problem, settings: RefineSettings, budget: Budget) -> None:
        # torch and numba are slow to import, and to open a checkpoint needs only `model`.
        from jdrl_gui.agents.refining.learner import Learner

        super().__init__(problem, settings, budget)
        if budget.device not in ("auto", "cpu"):
            raise JdrlError(
                f"refine trains on the CPU, and cannot use the device {budget.device}. Choose the "
                "device cpu."
            )
        self.settings, env = settings, problem.simulator
        env.branching.require()
        self._rollout_steps = settings.rollout_steps or _steps_to_fade(problem.gamma)
        self._input_units, self._bounds = (
            standardising.measure(problem, budget),
            known_bounds(problem),
        )
        rng = np.random.default_rng([budget.seed, 4])
        first = self._inputs(env.start(1, rng))
        shapes = weight_shapes(
            first.size if first.ndim > 1 else env.space.size, len(env.actions), settings
        )
        self._capacity = min(settings.replay_size, 2 * budget.steps + 1000)
        self.memory = self._capacity * (first.nbytes + 24)
        require_room_for_replay(self.memory, self._capacity, 0)
        require_memory(
            self.memory + 4 * _COPIES_OF_THE_WEIGHTS * sum(map(math.prod, shapes.values())),
            "The network, with its replay buffer,",
            "Lower width, layers, particles or replay_size.",
        )
        self._learner = Learner(problem, settings, shapes, self._rollout_steps, rng)
        self._libraries = ThreadpoolController()
        self._updates = np.zeros(1, dtype=np.int64)
        self._refilled_at = np.zeros(1)
        self._begin(budget.seed)

    @property
    def is_learning(self) -> bool:
        return self.progress >= self.settings.warm_up_share and not self.refilling

    @property
    def refilling(self) -> bool:
        return bool(self.step < self._refilled_at[0])

    def advance(self) -> None:
        with self._libraries.limit(limits=self.settings.threads, user_api="blas"):
            moves, before = self._branches.step(), self.step
            self._replay.add(moves, self._inputs(moves.states))
            self._widen_bounds(moves)
            usual = max(self.total_steps // _UPDATES, _FEWEST_STEPS_PER_UPDATE)
            interval = self.settings.steps_per_update or usual
            if self.is_learning:
                for _ in range((before + moves.cost) // interval - before // interval):
                    self._update()
            self.step += moves.cost

    def metrics(self) -> dict[str, float]:
        from jdrl_gui.agents.refining.learner import LOSSES

        sums = dict(zip(LOSSES, self._learner.loss_sums.tolist(), strict=True))
        self._learner.loss_sums[:] = 0
        return {name: total / count for name, (total, count) in sums.items() if count}

    def arrays(self) -> Arrays:
        learned = self._learner.weights | {"units": self._learner.units}
        copies = {name: each.copy() for name, each in learned.items()}
        return copies | self._input_units | storable(self._bounds)

    def state_dict(self) -> Arrays:
        return (
            as_arrays(self._parts)
            | self._input_units
            | storable(self._bounds)
            | under("branches", self._branches.state_dict())
            | under("replay", self._replay.state_dict())
        )

    def load_state_dict(self, step: int, state_dict: Arrays) -> None:
        self._load(step, self._parts, state_dict)
        if self._branches.load_state_dict(group(state_dict, "branches")):
            self._replay.load_state_dict(group(state_dict, "replay"))
        else:
            self._refill()

    def restart(self, step: int, arrays: Arrays) -> None:
        self._load(step, self._learner.weights | {"units": self._learner.units}, arrays)
        self._updates[0] = self.progress > self.settings.warm_up_share
        self._refill()

    @classmethod
    def model(cls, problem: Problem, settings: RefineSettings, arrays: Arrays) -> Model:
        return RefinedModel.of(problem, settings, arrays)

    @property
    def _parts(self) -> Parts:
        own: Parts = {"rng": self._rng, "updates": self._updates, "refilled_at": self._refilled_at}
        return {**self._learner.parts, **own}

    def _inputs(self, states: Array) -> Array:
        return network_inputs(self.problem, self._input_units, states)

    def _update(self) -> None:
        settings, done = self.settings, int(self._updates[0])
        # The first returns are few and short, so the units are measured more often at first.
        if done % (_UPDATES_BETWEEN_UNITS if done > _RISING_UPDATES else 10) == 0:
            self._learner.measure_units(self._replay, self._rng, keep_outputs=done > 0)
        left = (1 - self.progress) / (1 - settings.warm_up_share)
        rate = settings.learning_rate * min((done + 1) / _RISING_UPDATES, 2 * left, 1.0)
        self._learner.update(self._replay, rate, self._rng)
        self._updates += 1

    def _widen_bounds(self, moves: Moves) -> None:
        """Update the return bounds.

        A stopped branch's reward of 0 is a placeholder, and is ignored.
        """
        rewards = np.append(moves.rewards, moves.fork_rewards)
        following = np.append(moves.following, moves.fork_following)
        final = rewards[(following == ENDED) & np.isfinite(rewards)]
        seen = implied_bounds(rewards[following >= 0], final, self.problem.gamma)
        self._bounds = widest(self._bounds, seen)

    def _load(self, step: int, parts: Parts, stored: Arrays) -> None:
        self.step = step
        self._input_units, self._bounds = standardising.stored(stored), stored_bounds(stored)
        refill(parts, stored)

    def _refill(self) -> None:
        warm_up = self.settings.warm_up_share * self.total_steps
        self._refilled_at[0] = self.step + min(warm_up, (self.total_steps - self.step) / 4)
        self._begin(self.budget.seed + (self.step << 64))  # so that no random number is reused

    def _begin(self, seed: int) -> None:
        """Start new episodes, with an empty replay buffer."""
        from jdrl_gui.agents.refining.replay import Replay

        settings, length = self.settings, self._rollout_steps
        # Few enough that each plays on for ten times as long as its branches.
        usual = int(np.clip(self.total_steps // (10 * length * settings.most_branches), 8, 32))
        forking = settings.fork_rate, settings.most_branches, length
        play_rng, self._rng = (np.random.default_rng([seed, each]) for each in (3, 5))
        self._branches = Branches(self.problem, settings.environments or usual, *forking, play_rng)
        self._replay = Replay(self._capacity, self.problem.gamma)


def _steps_to_fade(gamma: float) -> int:
    if gamma**_LONGEST_ROLLOUT >= _TAIL_DISCOUNT:
        return _LONGEST_ROLLOUT
    return math.ceil(math.log(_TAIL_DISCOUNT, max(gamma, _TAIL_DISCOUNT)))
