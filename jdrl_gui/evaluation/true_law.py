"""The joint distribution of a problem's returns: exact where that is cheap, and otherwise sampled.

This is the one place that chooses between the two. It does so by counting operations, and never
by the clock, so a seed gives the same answer on every machine.

- Means and variances are exact on any finite environment, as they need one equation for a state.
- Covariances need one for each pair of states. They are exact if that is predicted to be quick.
- The shape is enumerated if it has few enough outcomes, and is otherwise a Monte Carlo estimate.
- All of it is sampled where first actions are held.
"""

import copy
import math
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import ClassVar, TypeVar

import numpy as np

from jdrl_gui.agents.agent import Model, Problem
from jdrl_gui.agents.markov import action_moments
from jdrl_gui.agents.tabular.jipe import exact_moments
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.caching import cached_property
from jdrl_gui.envs.moves import Moves
from jdrl_gui.envs.playing import Episode
from jdrl_gui.envs.spaces import same_state
from jdrl_gui.envs.tabular.enumeration import Enumeration
from jdrl_gui.evaluation.agreement import disagreement
from jdrl_gui.evaluation.compiled import Compiled
from jdrl_gui.evaluation.rollouts import arriving_rollouts, joined
from jdrl_gui.evaluation.table_source import Stepped
from jdrl_gui.laws.restricted import restricted
from jdrl_gui.laws.samples import SampleLaw
from jdrl_gui.laws.true import Enumerated, Outcomes, Sampled, TrueLaw

_MOST_SECONDS = 4.0  # that exact covariances may be predicted to take
# Compiled rollouts come in these batches, each with the most steps that it may take.
_GLANCE, _BATCHES = (2000, 3e5), ((40_000, 2e7), (60_000, 4e7), (300_000, 2e8))
_MOST_ATOMS = 50_000  # past which no further batch is played, for they are slow to sort
_CACHED_OUTCOMES = 20_000  # a larger table misses the CPU's cache, and its steps cost more
# Enumeration gets a short try, and a long one if the first batch has few distinct outcomes.
_SHORT_TRY, _LONG_TRY, _FEW_OUTCOMES = 100_000, 2_000_000, 4000
_LONGEST = 200_000
_MOST_HORIZONS = 8
_UNCHECKED = "from the transition table P without a check, as"

T = TypeVar("T")


def _last(stages: Iterable[T]) -> T:
    return deque(stages, maxlen=1)[0]


class Truth:
    """The distribution of one problem's returns, at any state. Several threads may ask at once.

    A `state` below is one state of the problem's simulator, with no batch axis. A distribution has
    an entry for each of `problem.entries`.

    Args:
        problem: The environment, policy, coupling, discount, horizon and seed.
        moments: The exact moments, if the caller has them.
        horizon: Count only so many rewards, as JIPE does after so many iterations. `moments` must
            then be given.
    """

    _loaded: ClassVar[set[type]] = set()
    """The kinds of environment whose compiled code has run in this process."""

    def __init__(
        self, problem: Problem, moments: Model | None = None, horizon: int | None = None
    ) -> None:
        self.problem, self.horizon, self._given_moments = problem, horizon, moments
        self._later: dict[int | None, Truth] = {}
        self._lock = threading.Lock()
        self._latest: tuple[Array, TrueLaw] | None = None

    @cached_property
    def moments(self) -> Model | None:
        """The exact means and covariances at every state, or None if they would take too long."""
        if self.problem.hold > 1:
            return None
        return self._given_moments or exact_moments(self.problem, most_seconds=_MOST_SECONDS)

    @property
    def solved_moments(self) -> Model | None:
        """`moments`, if they are at hand and need no check against rollouts."""
        is_at_hand = self._given_moments or "moments" in vars(self)
        return self.moments if is_at_hand and not self._checks else None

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

    def arriving(self, state: Array) -> Iterable[TrueLaw]:
        """Estimates that improve, the last of which is final.

        The result can be iterated again, even after `Cancelled`, by one thread at a time. It then
        repeats its latest estimate and goes on. Only the batch in progress is lost, and the final
        estimate is the same as without the interruption.
        """
        return _Refinement(self, state)

    def at(self, state: Array) -> TrueLaw:
        """The last that `arriving` gives. Its shape is found when first asked for."""
        if (latest := self._latest) is None or not same_state(latest[0], state):
            estimates = _Refinement(self, state)
            latest = self._latest = state, _last(estimates) if self._checks else estimates.unchecked
        return latest[1]

    @property
    def can_glance(self) -> bool:
        """Whether `glance` would take only a few milliseconds. Otherwise it may first compile."""
        loaded = type(self.problem.simulator) in self._loaded
        return loaded and not self._checks and self._kernel is not None

    def glance(self, state: Array) -> TrueLaw | None:
        """A rough estimate that waits for no solver, or None where rollouts are not compiled."""
        if self._kernel is None:
            return None
        rollouts = self._play(state, *_GLANCE, np.random.default_rng(1))
        outcomes = Sampled.of(rollouts, self.problem.is_certain)
        if not self._given_moments and "moments" not in vars(self):
            return TrueLaw(outcomes, available=self.problem.available(state[None])[0])
        return self._law(state, outcomes)

    def tried(self, state: Array) -> tuple[SampleLaw, str]:
        """Return rollouts through `step()`, and how they disagree with a user's table, or ""."""
        estimates = _Refinement(self, state)
        rollouts = _last(estimates.stepped)
        if rollouts.cut_share:
            return rollouts, ""
        return rollouts, disagreement(estimates.unchecked, rollouts, paired=False)

    def episodes(
        self, law: TrueLaw, state: Array, pair: tuple[int, int], atom: int
    ) -> list[Episode]:
        """Two episodes, of the `pair`, that earn point number `atom` in `law.outcomes.pair`."""
        if isinstance(outcomes := law.outcomes, Sampled):
            assert outcomes.rows is not None
            every = outcomes.sources.replay(int(outcomes.rows[atom]))
            return [every[each] for each in pair]
        starts = self.problem.openings(state).states.ravel()
        return self.enumeration(state).episodes(pair, outcomes.pair(*pair)[0][atom], starts)

    def enumeration(self, state: Array) -> Enumeration:
        """Every way that the branches can go from this state of a finite environment."""
        problem, gamma = self.problem, self.problem.gamma
        assert problem.policy is not None
        starts, probabilities = problem.openings(state)
        forced = np.eye(len(problem.entries))
        taken = forced if problem.per_action else problem.policy.probabilities(starts.ravel())
        steps = math.ceil(math.log(self._negligible, max(gamma, 1e-300))) if gamma < 1 else _LONGEST
        steps = min(each for each in (steps, self.horizon, problem.horizon) if each is not None)
        first = Moves(problem.table, starts.ravel(), taken)
        return Enumeration(first, probabilities, self._moves, gamma, problem.coupling, steps)

    @property
    def _checks(self) -> bool:
        """Whether the table is a user's, and so must be checked against their `step()`."""
        solved = self.horizon is None and self.problem.hold == 1
        return self.problem.simulator.source is not None and solved

    def _law(
        self, state: Array, outcomes: Outcomes | Callable[[], Outcomes], remark: str = ""
    ) -> TrueLaw:
        available = self.problem.available(state[None])[0]
        exact = restricted(self.moments.laws(state[None])[0], available) if self.moments else None
        marginals = None if exact else self._marginals(state)
        return TrueLaw(outcomes, exact, self.horizon, available, marginals, remark)

    def _marginals(self, state: Array) -> tuple[Array, Array] | None:
        """The exact means and variances [entries], if they exist."""
        problem, table = self.problem, self.problem.simulator.table
        if table is None or problem.hold > 1:
            return None
        if problem.horizon is None and self._unlimited_marginals is None:
            return None
        starts = np.flatnonzero(table.start_probability) if problem.drawn_start else state[None]
        weights = table.start_probability[starts] if problem.drawn_start else np.ones(1)
        if problem.horizon is None and (every := self._unlimited_marginals):
            means, variances = (each[starts] for each in every)
        else:  # whose iterations are kept
            means, variances = action_moments(problem, starts)
        return weights @ means, weights @ (variances + (means - weights @ means) ** 2)

    @cached_property
    def _unlimited_marginals(self) -> tuple[Array, Array] | None:
        problem = self.problem
        assert problem.policy is not None
        endless = problem.gamma == 1 and problem.table.endless_states(problem.policy).size
        return None if endless else action_moments(problem)

    def _play(
        self, state: Array, count: int, most_steps: float, rng: np.random.Generator
    ) -> SampleLaw:
        assert self._kernel is not None
        env, count = self.problem.simulator, 1 if self.problem.is_certain else count
        played = self._kernel.play(state, count, rng, most_steps / self._step_cost)
        if not env.is_terminal(state[None])[0]:
            self._loaded.add(type(env))
        return played if self.horizon is None else replace(played, cut=played.cut & False)

    @property
    def _step_cost(self) -> float:
        """The cost of a compiled step, relative to a step in a small table."""
        table = self.problem.simulator.table
        return min(max(table.base.reward.size / _CACHED_OUTCOMES, 1), 4) if table else 1

    def _enumerated(self, state: Array, most_work: int) -> Enumerated | None:
        problem, table = self.problem, self.problem.simulator.table
        if table is None or table.reward_noise.any() or problem.discounts is not None:
            return None
        if problem.hold > 1:
            return None
        ways = len(problem.entries) * table.probability.shape[2]
        if (
            ways**2 * len(problem.openings(state).probabilities) > 8 * most_work
        ):  # for the first step
            return None
        pairs = self.enumeration(state).pairs(most_work)
        return Enumerated(pairs) if pairs else None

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
        """The discount at which a branch stops.

        It is far below a rollout's, or two branches that outlast it would be taken to tie.
        """
        usual, gamma = self.problem.simulator.negligible_discount, self.problem.gamma
        reachable = 1.01 * float(gamma**_LONGEST) if gamma < 1 else 0.0
        return min(max(1e-7 * usual, reachable), usual)


class _Refinement:
    """The estimates at one state. Their progress is kept here, so that it outlives an iterator."""

    def __init__(self, truth: Truth, state: Array) -> None:
        self._truth, self._problem, self._state = truth, truth.problem, state
        self._rng = np.random.default_rng([truth.problem.seed, 1])
        self._batches: list[SampleLaw] = []
        self._latest: Outcomes | None = None
        self._is_final = False

    def __iter__(self) -> Iterator[TrueLaw]:
        if self._truth._checks:
            return self._checked()
        return (self._truth._law(self._state, each) for each in self._outcomes())

    @cached_property
    def stepped(self) -> Iterable[SampleLaw]:
        """Rollouts through the environment's `step()`."""
        problem = self._problem
        return arriving_rollouts(problem, self._state, problem.rollouts, problem.seed)

    @cached_property
    def unchecked(self) -> TrueLaw:
        """The final estimate, if any table is taken on trust."""
        return self._remarking("")

    def _remarking(self, remark: str) -> TrueLaw:
        return self._truth._law(self._state, lambda: _last(self._outcomes()), remark)

    def _checked(self) -> Iterator[TrueLaw]:
        """Accept an answer from a user's table once rollouts through `step()` agree with it."""
        problem, state, solved = self._problem, self._state, self.unchecked
        if problem.simulator.is_terminal(state[None])[0] and not problem.drawn_start:
            yield solved
            return
        if not self._is_reached:
            yield self._remarking(f"{_UNCHECKED} no episode reached this state")
            return
        for rollouts in self.stepped:
            yield TrueLaw(outcomes := Sampled.of(rollouts), available=solved.available)
        if rollouts.cut_share:
            yield self._remarking(f"{_UNCHECKED} step() cuts the rollouts short")
        elif fault := disagreement(solved, rollouts):
            remark = f"sampled through step(), as the transition table P disagrees with it: {fault}"
            yield TrueLaw(outcomes, available=solved.available, remark=remark)
        else:
            yield solved

    @cached_property
    def _is_reached(self) -> bool:
        return Stepped(self._problem, self._state).is_reached

    def _outcomes(self) -> Iterator[Outcomes]:
        self._latest = self._latest or self._truth._enumerated(self._state, _SHORT_TRY)
        if self._latest:
            yield self._latest
        elif self._truth._kernel is None:
            yield from (Sampled.of(each, self._problem.is_certain) for each in self.stepped)
            return
        while not self._is_final and (better := self._improved()):
            self._latest = better
            yield better
        self._is_final, self._batches = True, []

    def _improved(self) -> Outcomes | None:
        """The next outcomes from a table or compiled rollouts, or None if the latest are final."""
        truth, latest, done = self._truth, self._latest, len(self._batches)
        if isinstance(latest, Enumerated):
            return None
        if latest:
            repeats = latest.count is None or latest.size < latest.count
            promising = done == 1 and repeats and latest.size <= _FEW_OUTCOMES
            if promising and (enumerated := truth._enumerated(self._state, _LONG_TRY)):
                return enumerated
            plenty = latest.size * truth._step_cost > _MOST_ATOMS
            if plenty or done == len(_BATCHES) or latest.count is None:
                return None
        rng = copy.deepcopy(self._rng)  # a cancelled batch must not move it on
        self._batches.append(truth._play(self._state, *_BATCHES[done], rng))
        self._rng = rng
        return Sampled.of(joined(*self._batches), self._problem.is_certain)
