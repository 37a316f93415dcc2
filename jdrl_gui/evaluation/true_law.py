"""The true distribution at any state: enumerated where that fits, and otherwise sampled."""

import math
import threading
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import ClassVar, TypeVar

import numpy as np

from jdrl_gui.agents.agent import Model, Problem
from jdrl_gui.agents.markov import action_moments
from jdrl_gui.agents.tabular.jipe import exact_moments
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.caching import cached_property
from jdrl_gui.envs.episodes import Episode
from jdrl_gui.envs.moves import Moves
from jdrl_gui.envs.spaces import same_state
from jdrl_gui.envs.tabular.enumeration import Enumeration
from jdrl_gui.evaluation.agreement import disagreement
from jdrl_gui.evaluation.batches import Compiled
from jdrl_gui.evaluation.rollouts import arriving_rollouts, joined
from jdrl_gui.evaluation.table_source import Stepped
from jdrl_gui.laws.restricted import restricted
from jdrl_gui.laws.samples import SampleLaw
from jdrl_gui.laws.true import Enumerated, Outcomes, Sampled, TrueLaw

# Compiled rollouts come in these batches, each with the most steps that it may take.
_GLANCE, _BATCHES = (2000, 3e5), ((40_000, 2e7), (60_000, 4e7), (300_000, 2e8))
_MOST_ATOMS = 50_000  # past which no further batch is played, for they are slow to sort
# Enumeration gets a short try, and a long one if the first batch has few distinct outcomes.
_SHORT_TRY, _LONG_TRY, _FEW_OUTCOMES = 100_000, 2_000_000, 4000
_LONGEST = 200_000
_MOST_HORIZONS = 8
_UNCHECKED = "by the table P alone, as"
_STEPPED_ROLLOUTS = 4000
# A slow environment gets this many, and more for as long as they have taken so few steps.
_SLOW_ROLLOUTS, _SLOW_STEPS = 100, 60_000

T = TypeVar("T")


def _last(stages: Iterator[T]) -> T:
    return deque(stages, maxlen=1)[0]


class Truth:
    """Of one problem. With a `horizon` only that many rewards count, as after so many sweeps."""

    _loaded: ClassVar[set[type]] = set()
    """The kinds of environment whose compiled code has run in this process."""

    def __init__(
        self, problem: Problem, moments: Model | None = None, horizon: int | None = None
    ) -> None:
        """Unless exact `moments` are given, they are solved for where they can be."""
        self.problem, self.horizon = problem, horizon
        self._moments, self._solved = moments, moments is not None
        self._has_marginals = False
        self._later: dict[int | None, Truth] = {}
        self._lock = threading.Lock()
        self._latest: tuple[Array, TrueLaw] | None = None

    def placed(self, state: Array, step: int | None = None) -> "Truth":
        """With the horizon that is left at this state, which may be at a `step` of an episode."""
        problem = self.problem.at(state, step)
        if problem.horizon == self.problem.horizon:
            return self
        with self._lock:
            found = self._later.pop(problem.horizon, None) or Truth(problem)
            self._later[problem.horizon] = found
            if len(self._later) > _MOST_HORIZONS:
                del self._later[next(iter(self._later))]
        return found

    def at(self, state: Array) -> TrueLaw:
        """The last that `arriving` gives. Its shape is found when first asked for."""
        self._solve()
        if (latest := self._latest) is None or not same_state(latest[0], state):
            law = self._from_the_table(state)
            latest = self._latest = state, _last(self._checked(law, state)) if self._checks else law
        return latest[1]

    def arriving(self, state: Array) -> Iterator[TrueLaw]:
        """Ever sharper."""
        self._solve()
        if self._checks:
            return self._checked(self._from_the_table(state), state)
        return (self._law(state, outcomes) for outcomes in self._sharpening(state))

    def tried(self, state: Array) -> tuple[SampleLaw, str]:
        """Rollouts through `step()`, and how a user's table gets some return wrong, or ""."""
        self._solve()
        rollouts = _last(self._stepped(state))
        solved = self._from_the_table(state)
        return rollouts, "" if rollouts.cut_share else disagreement(solved, rollouts, paired=False)

    @property
    def can_glance(self) -> bool:
        loaded = type(self.problem.simulator) in self._loaded
        return loaded and not self._checks and self._kernel is not None

    def glance(self, state: Array) -> TrueLaw | None:
        """A rough one in a few milliseconds if `can_glance`. Or else it may first compile."""
        if self._kernel is None:
            return None
        rollouts = self._play(state, *_GLANCE, np.random.default_rng(1))
        return self._law(state, Sampled.of(rollouts, self.problem.is_certain))

    @property
    def _checks(self) -> bool:
        return self.problem.simulator.source is not None and self.horizon is None

    def _from_the_table(self, state: Array, remark: str = "") -> TrueLaw:
        return self._law(state, lambda: _last(self._sharpening(state)), remark)

    def _checked(self, solved: TrueLaw, state: Array) -> Iterator[TrueLaw]:
        """An answer from a user's table stands once rollouts through `step()` agree with it."""
        if self.problem.simulator.is_terminal(state[None])[0] and not self.problem.drawn_start:
            yield solved
            return
        if not Stepped(self.problem, state).is_reached:
            yield self._from_the_table(state, f"{_UNCHECKED} no episode reached this state")
            return
        for rollouts in self._stepped(state):
            yield TrueLaw(outcomes := Sampled.of(rollouts), available=solved.available)
        if rollouts.cut_share:
            yield self._from_the_table(state, f"{_UNCHECKED} step() cuts the rollouts short")
        elif fault := disagreement(solved, rollouts):
            remark = f"by step(), as the table P disagrees with it: {fault}"
            yield TrueLaw(outcomes, available=solved.available, remark=remark)
        else:
            yield solved

    def episodes(
        self, law: TrueLaw, state: Array, pair: tuple[int, int], atom: int
    ) -> list[Episode]:
        """Two on the same luck that earn the point with that index in `law.outcomes.pair`."""
        if isinstance(outcomes := law.outcomes, Sampled):
            assert outcomes.rows is not None
            every = outcomes.sources.replay(int(outcomes.rows[atom]))
            return [every[each] for each in pair]
        starts = self.problem.openings(state).states.ravel()
        return self.enumeration(state).episodes(pair, outcomes.pair(*pair)[0][atom], starts)

    def _law(
        self, state: Array, outcomes: Outcomes | Callable[[], Outcomes], remark: str = ""
    ) -> TrueLaw:
        available = self.problem.available(state[None])[0]
        exact = restricted(self._moments.laws(state[None])[0], available) if self._moments else None
        solved = None
        if self._has_marginals:
            table, drawn = self.problem.table, self.problem.drawn_start
            starts = np.flatnonzero(table.start_probability) if drawn else state[None]
            chances = table.start_probability[starts] if drawn else np.ones(1)
            means, variances = self._marginals(starts)
            solved = chances @ means, chances @ (variances + (means - chances @ means) ** 2)
        return TrueLaw(outcomes, exact, self.horizon, available, solved, remark)

    def _solve(self) -> None:
        if self._solved:
            return
        problem = self.problem
        self._moments, table = exact_moments(problem), problem.simulator.table
        assert problem.policy is not None
        if table and not self._moments:
            bounded = problem.gamma < 1 or problem.horizon is not None
            self._has_marginals = bounded or not table.endless_states(problem.policy).size
        self._solved = True

    def _marginals(self, states: Array) -> tuple[Array, Array]:
        if self.problem.horizon is not None:  # whose sweeps are kept
            return action_moments(self.problem, states)
        return self._unlimited_marginals[0][states], self._unlimited_marginals[1][states]

    @cached_property
    def _unlimited_marginals(self) -> tuple[Array, Array]:
        return action_moments(self.problem)

    def _stepped(self, state: Array) -> Iterator[SampleLaw]:
        problem = self.problem
        slow = problem.simulator.slow or problem.simulator.source
        count = problem.rollouts or _STEPPED_ROLLOUTS
        for rollouts in arriving_rollouts(problem, state, count, problem.seed):
            yield rollouts
            costly = slow and not problem.rollouts and rollouts.effort > _SLOW_STEPS
            if costly and rollouts.count >= _SLOW_ROLLOUTS:
                return

    def _sharpening(self, state: Array) -> Iterator[Outcomes]:
        problem = self.problem
        if enumerated := self._enumerated(state, _SHORT_TRY):
            yield enumerated
        elif self._kernel is None:
            yield from (Sampled.of(each, problem.is_certain) for each in self._stepped(state))
        else:
            rng, batches = np.random.default_rng([problem.seed, 1]), []
            for count, most_steps in _BATCHES:
                batches.append(self._play(state, count, most_steps, rng))
                yield (outcomes := Sampled.of(joined(*batches), problem.is_certain))
                promising = len(batches) == 1 and outcomes.size <= _FEW_OUTCOMES
                if promising and (enumerated := self._enumerated(state, _LONG_TRY)):
                    yield enumerated
                if enumerated or problem.is_certain or outcomes.size > _MOST_ATOMS:
                    return

    def _play(
        self, state: Array, count: int, most_steps: float, rng: np.random.Generator
    ) -> SampleLaw:
        assert self._kernel is not None
        count = 1 if self.problem.is_certain else count
        played = self._kernel.play(state, count, rng, most_steps)
        if not self.problem.simulator.is_terminal(state[None])[0]:
            self._loaded.add(type(self.problem.simulator))
        return played if self.horizon is None else replace(played, cut=played.cut & False)

    def _enumerated(self, state: Array, most_work: int) -> Enumerated | None:
        problem, table = self.problem, self.problem.simulator.table
        if table is None or table.reward_noise.any() or problem.discounts is not None:
            return None
        ways = len(problem.entries) * table.probability.shape[2]
        if ways**2 * len(problem.openings(state).chances) > 8 * most_work:  # for the first step
            return None
        pairs = self.enumeration(state).pairs(most_work)
        return Enumerated(pairs) if pairs else None

    def enumeration(self, state: Array) -> Enumeration:
        problem, gamma, (starts, chances) = (
            self.problem,
            self.problem.gamma,
            self.problem.openings(state),
        )
        assert problem.policy is not None
        forced = np.eye(len(problem.entries))
        taken = forced if problem.per_action else problem.policy.probabilities(starts.ravel())
        steps = math.ceil(math.log(self._negligible, max(gamma, 1e-300))) if gamma < 1 else _LONGEST
        steps = min(each for each in (steps, self.horizon, problem.horizon) if each is not None)
        first = Moves(problem.table, starts.ravel(), taken)
        return Enumeration(first, chances, self._moves, gamma, problem.coupling, steps)

    @cached_property
    def _moves(self) -> Moves:
        table, policy = self.problem.table, self.problem.policy
        assert policy is not None
        return Moves(table, table.states, policy.probabilities(table.states))

    @cached_property
    def _kernel(self) -> Compiled | None:
        longest, env = _LONGEST if self.horizon is None else self.horizon, self.problem.simulator
        noisy = env.table and env.table.reward_noise.any()
        negligible = env.negligible_discount if noisy else self._negligible
        return Compiled.of(self.problem, longest=longest, negligible=negligible, evenly=True)

    @property
    def _negligible(self) -> float:
        """Far below a rollout's, or two branches that outlast it would be taken to tie."""
        usual = self.problem.simulator.negligible_discount
        return (
            min(max(1e-7 * usual, 1.01 * float(self.problem.gamma**_LONGEST)), usual)
            if self.problem.gamma < 1
            else 1e-7 * usual
        )
