"""Monte Carlo estimates from paired rollouts, which any learned distribution is checked against."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from jdrl_gui.agents.agent import Problem
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.caching import cached_property
from jdrl_gui.base.errors import JdrlError, StartAgain
from jdrl_gui.base.waiting import Wait, check_cancelled
from jdrl_gui.evaluation.sampler import Sampler
from jdrl_gui.evaluation.sampler import joined as joined
from jdrl_gui.evaluation.table_source import Stepped
from jdrl_gui.laws.intervals import ENOUGH
from jdrl_gui.laws.samples import SampleLaw

MOST_ROLLOUTS = 1_000_000
# With no count given, a slow environment gets as many as fit in the steps, between these bounds.
_BUDGET_STEPS, _FEWEST_IN_A_BUDGET, _MOST_IN_A_BUDGET = 60_000, ENOUGH, 4000
_PILOTS = 16  # the rollouts that show what one costs


def check_count(count: int) -> None:
    if not 2 <= count <= MOST_ROLLOUTS:
        raise JdrlError(f"The number of rollouts must be from 2 to {MOST_ROLLOUTS:,}, not {count}.")


class Refinement:
    """Paired rollouts from one state, in growing batches.

    Iterating gives all that have been played so far, and then all of them again after each further
    batch. It can be iterated again, even after `Cancelled`. Only the batch in progress is lost, and
    the last result is the same as without the interruption.
    """

    def __init__(
        self, problem: Problem, state: Array, count: int | None, seed: int, gaps_only: bool = False
    ) -> None:
        if count is not None:
            check_count(count)
        self._problem, self._state, self._count, self._seed = problem, state, count, seed
        self._gaps_only, self._lock = gaps_only, threading.Lock()
        self._sampler: Sampler | None = None
        self.so_far: SampleLaw | None = None
        """The latest result, if there is one yet."""
        self.total = count
        """How many rollouts there will be, or None until the budget has decided that."""

    @property
    def is_finished(self) -> bool:
        return self.so_far is not None and self.so_far.count == self.total

    def __iter__(self) -> Iterator[SampleLaw]:
        given, wait = None, Wait()
        while True:
            with self._lock:
                while self.so_far is None or self.so_far is given:
                    if self.is_finished:
                        return
                    self._report(wait)
                    self._advance()
                given = self.so_far
            yield given

    def _report(self, wait: Wait) -> None:
        if self.so_far and self.total:
            done = self.so_far.count
            check_cancelled(f"Rollouts: {wait.describe(done, self.total)}", done / self.total)
        elif self.so_far:
            check_cancelled(f"Rollouts: {self.so_far.count} of at least {_FEWEST_IN_A_BUDGET}")

    def _advance(self) -> None:
        stepped = self._stepped
        problem, state = (
            (stepped.problem, stepped.state) if stepped else (self._problem, self._state)
        )
        most = self._count or _MOST_IN_A_BUDGET
        if not (self._sampler and self.so_far):
            self._sampler = Sampler(
                problem, np.random.default_rng(self._seed), most, self._gaps_only
            )
            self._played: SampleLaw | None = None
            is_budgeted = not self._count and problem.simulator.slow and not problem.is_certain
            self.total = None if is_budgeted else most
        try:
            played = self._sampler.extend(problem, state, self._played, self.total or most)
        except StartAgain:
            self.so_far = None
            return
        if played.certain:
            self.total = played.count
        elif self.total is None and played.count >= _PILOTS:
            affordable = _BUDGET_STEPS / max(self._sampler.effort, 1)
            self.total = int(np.clip(affordable, _FEWEST_IN_A_BUDGET, most))
        self._played, self.so_far = played, stepped.on_the_table(played) if stepped else played

    @cached_property
    def _stepped(self) -> Stepped | None:
        """A user's environment is played through its `step()`, even if it has a table."""
        if not self._problem.simulator.source:
            return None
        stepped = Stepped(self._problem, self._state)
        stepped.require_reached()
        return stepped


def arriving_rollouts(
    problem: Problem, state: Array, count: int | None = None, seed: int = 0
) -> Refinement:
    """Force each first action in turn, then follow the problem's policy under its coupling.

    Args:
        problem: With the horizon that is left at `state`.
        state: One state of the problem's simulator.
        count: How many rollouts to play. None is as many as a budget of steps allows, from 100
            to 4,000.
        seed: Decides all of their random numbers.
    """
    return Refinement(problem, state, count, seed)


def sample(problem: Problem, state: Array, count: int, seed: int = 0) -> SampleLaw:
    """The last result of `arriving_rollouts`, which is the one that the window ends up with."""
    return deque(arriving_rollouts(problem, state, count, seed), maxlen=1)[0]


def sample_gaps(problem: Problem, state: Array, count: int, baseline: int, seed: int = 0) -> Array:
    """[count, entries]: each return of `sample` less that of the entry `baseline`.

    A rollout stops once all its branches have merged, as the rest adds the same to every return.
    """
    returns = deque(Refinement(problem, state, count, seed, gaps_only=True), maxlen=1)[0].returns
    return np.asarray(returns - returns[:, [baseline]])


def roll_out(problem: Problem, state: Array, count: int, rng: np.random.Generator) -> SampleLaw:
    """`roll_out_each` for one state."""
    return next(roll_out_each(problem, state[None], count, rng))


def roll_out_each(
    problem: Problem,
    states: Array,
    count: int,
    rng: np.random.Generator,
    steps: Array | None = None,
) -> Iterator[SampleLaw]:
    """`count` rollouts at each state in turn. `steps` [states] says how far into an episode."""
    check_count(count)
    done = 0
    while done < len(states):
        with suppress(StartAgain):
            left = None if steps is None else steps[done:]
            for law in Sampler(problem, rng, count).each(states[done:], count, left):
                done += 1
                yield law
