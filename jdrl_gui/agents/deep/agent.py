"""The loop that the deep agents share: play, store, sample, update."""

import math
import time
from pkgutil import resolve_name
from typing import ClassVar

import numpy as np
from threadpoolctl import ThreadpoolController

from jdrl_gui.agents.agent import Agent, Budget, Model, Problem
from jdrl_gui.agents.deep import standardising
from jdrl_gui.agents.deep.backends import choose_backend
from jdrl_gui.agents.deep.footprint import require_room_for_network, require_room_for_replay
from jdrl_gui.agents.deep.head import Head
from jdrl_gui.agents.deep.learner import Learner, Round, memory_explained
from jdrl_gui.agents.deep.settings import DeepSettings
from jdrl_gui.agents.return_bounds import known_bounds, storable, stored_bounds, widest
from jdrl_gui.agents.state_dict import as_arrays, refill
from jdrl_gui.base.arrays import Array, Arrays, group, under
from jdrl_gui.envs.policies import Policy
from jdrl_gui.laws.distribution import Bounds

_SECONDS_IN_A_CALL = 0.05  # long compared with a wait for the GIL, but short enough for Pause
_LOOKS = 50


class DeepAgent(Agent):
    """A subclass names its head and its learners."""

    head_type: ClassVar[type[Head]]
    learners: ClassVar[str]
    """`module:Class`, within each backend's package."""

    def __init__(self, problem: Problem, settings: DeepSettings, budget: Budget) -> None:
        # numba is slow to import, and to open a checkpoint needs only `model`.
        from jdrl_gui.agents.deep.experience.replay import Replay, frames_needed, replay_bytes

        super().__init__(problem, settings, budget)
        self.settings, env = settings, problem.simulator
        self._environments = settings.environments or (
            16 if problem.policy is None else min(max(budget.steps // 4000, 4), 512)
        )
        branches = 1 if settings.shadow_continuation is None else 2
        if branches > 1:
            env.branching.require()
        capacity = min(settings.replay_size, budget.steps)
        held = max(capacity, least := self._environments * (settings.n_step + 1))
        self.memory = replay_bytes(env.space, held, branches)
        require_room_for_replay(self.memory, held, least)
        frames = frames_needed(env.space, capacity, branches)
        self.replay = Replay(capacity, self._environments, problem.gamma, settings.n_step, frames)
        head = self.head_type(problem, settings)
        rows = branches * (settings.batch_size + self._environments)
        require_room_for_network(head, rows, self.memory, False)  # before seconds go on torch
        package, self.device, self.note = choose_backend(head, budget.device, self.learners)
        learner_type = resolve_name(f"{__package__}.{package}.{self.learners}")
        require_room_for_network(head, rows, self.memory, self.device == "cpu")
        self._units = standardising.measure(problem, budget)
        self.learner: Learner = learner_type(head, self.device, self._seed(budget.seed))
        self._libraries, self._rounds_at_once = ThreadpoolController(), 1
        self._refilled_at, self._earlier_bounds = 0.0, known_bounds(problem)
        self._behaviour = problem.policy or Policy.from_rule(self._greedy, len(env.actions))

    @property
    def is_learning(self) -> bool:
        return self.progress >= self.settings.warm_up_share and not self.refilling

    @property
    def return_bounds(self) -> Bounds:
        """The bounds on the return, from the transition table or from the rewards seen so far."""
        if self.problem.simulator.table:
            return self._earlier_bounds
        return widest(self._earlier_bounds, self.replay.return_bounds)

    @property
    def next_look(self) -> int:
        """The next of the evenly spaced steps at which a subclass may look at the returns."""
        look = self.step * _LOOKS // self.total_steps + 1
        return -(-look * self.total_steps // _LOOKS)

    def advance(self) -> None:
        self.advance_towards(self.step + 1)

    def advance_towards(self, step: int) -> None:
        threads = self._libraries.limit(limits=self.settings.threads, user_api="blas")
        with threads, memory_explained(self.device):
            learning = self.is_learning
            if learning and self.learner.updates and len(self.replay) and self._plays:
                self._play(step)
                return
            # A slow environment steps during the update, so the update lacks the newest steps.
            during = learning and self.problem.simulator.slow and len(self.replay) > 0
            playing = self._behaviour, self._round(self.step).exploration
            self.replay.add(self._collector.step(*playing, self.update if during else lambda: None))
            if learning and not during:
                self.update()
            self.step += self._environments

    def update(self) -> None:
        _, rate, averaging = self._round(self.step)
        self.learner.update(self.learner.sample(self.replay, self.rng), rate)
        if averaging:
            self.learner.average()

    def metrics(self) -> dict[str, float]:
        means = self.learner.metrics()
        scores, self._collector.finished_scores = self._collector.finished_scores, []
        if scores:  # only a slow environment reports these, as it plays few evaluation games
            means["training_return"] = float(np.mean(scores))
        return means

    def arrays(self) -> Arrays:
        return self.learner.arrays() | self._units | storable(self.return_bounds)

    def state_dict(self) -> Arrays:
        learner = self.learner
        counts = [learner.updates, learner.averaged, learner.unreported, self._refilled_at]
        return (
            learner.state_dict()
            | self._units
            | storable(self.return_bounds)
            | as_arrays({"rng": self.rng, "counts": np.array(counts, dtype=np.float64)})
            | under("collector", self._collector.state_dict())
            | under("replay", self.replay.state_dict())
        )

    def load_state_dict(self, step: int, state_dict: Arrays) -> None:
        self.step, learner, collected = step, self.learner, group(state_dict, "collector")
        self._units = standardising.stored(state_dict)
        self._earlier_bounds = stored_bounds(state_dict)
        replay_kept = self._collector.fits(collected)  # its episodes lay out the replay
        learner.load_state_dict(state_dict, replay_kept)
        learner.updates, averaged, learner.unreported = map(int, state_dict["counts"][:3])
        # A longer run begins to average later.
        learner.averaged = averaged if self._round(step).averaging else 0
        if not replay_kept:
            self._refill()
            return
        self._refilled_at = float(state_dict["counts"][3])
        refill({"rng": self.rng}, state_dict)
        self._collector.load_state_dict(collected)
        self.replay.load_state_dict(group(state_dict, "replay"))

    def restart(self, step: int, arrays: Arrays) -> None:
        self.step, self._units = step, standardising.stored(arrays)
        self._earlier_bounds = stored_bounds(arrays)
        self.learner.updates = max(step - round(self._warm_up), 0) // self._environments
        self.learner.load_arrays(arrays)
        self._refill()

    @property
    def refilling(self) -> bool:
        return self.step < self._refilled_at

    @classmethod
    def model(cls, problem: Problem, settings: DeepSettings, arrays: Arrays) -> Model:
        return cls.head_type(problem, settings).model(arrays)

    @property
    def _plays(self) -> bool:
        return not self._units and self.learner.plays(self._collector)

    def _play(self, until: int) -> None:
        """Play and learn. The results do not depend on how rounds are divided among the calls."""
        steps = range(
            self.step, max(min(until, self.total_steps), self.step + 1), self._environments
        )
        rounds, started = list(map(self._round, steps[: self._rounds_at_once])), time.thread_time()
        before = self.learner.updates
        try:
            self.learner.play(rounds, self._collector, self.replay, self.rng)
        finally:
            self.step += (self.learner.updates - before) * self._environments
        each = max(time.thread_time() - started, 1e-4) / len(rounds)
        self._rounds_at_once = math.ceil(_SECONDS_IN_A_CALL / each)

    def _round(self, step: int) -> Round:
        settings, progress = self.settings, min(step / self.total_steps, 1.0)
        decayed = min(progress / max(settings.exploration_share, 1e-9), 1.0)
        return Round(
            1.0 if progress < settings.warm_up_share else 1 + decayed * (settings.exploration - 1),
            settings.learning_rate * 0.01 ** max(2 * progress - 1, 0.0),
            # Bootstrapping magnifies the last batches' noise by 1 / (1 − γ). Averaging removes it.
            progress > 1 - settings.averaging_share,
        )

    def _observe(self, states: Array) -> Array:
        return standardising.standardised(self.problem.simulator.observe(states), self._units)

    def _greedy(self, states: Array) -> Array:
        env = self.problem.simulator
        return self.learner.greedy(
            self._observe(states), env.available(states) if env.has_masks else None
        )

    def _refill(self) -> None:
        self._refilled_at = self.step + min(self._warm_up, (self.budget.steps - self.step) / 4)
        self._seed(self.budget.seed + (self.step << 64))  # so that no random number is reused

    def _seed(self, seed: int) -> np.random.Generator:
        """Seed the episodes and the sampling, and return a generator for the initial weights."""
        from jdrl_gui.agents.deep.experience.collector import Collector

        weight_rng, play_rng, self.rng = np.random.default_rng(seed).spawn(3)
        self._collector = Collector(
            self.problem,
            self._environments,
            self.settings.shadow_continuation,
            self.settings.random_starts,
            play_rng,
            self.settings.exploration_hold,
            self._observe,
        )
        return weight_rng

    @property
    def _warm_up(self) -> float:
        return self.settings.warm_up_share * self.budget.steps
