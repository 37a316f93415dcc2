"""Compares a checkpoint's moments and shapes with exact or Monte Carlo ones, over many states.

The monte-carlo agent learns nothing, so there the policy's own value estimates are scored.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jdrl_gui.analysis.state_measures import policy_return
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.caching import cached_property
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.numbers import number
from jdrl_gui.base.waiting import Wait, check_cancelled
from jdrl_gui.envs.spaces import same_state
from jdrl_gui.evaluation.rollouts import check_count, roll_out_each
from jdrl_gui.evaluation.shape_error import Shapes, mean_errors, sampling_noise
from jdrl_gui.evaluation.true_law import Truth
from jdrl_gui.evaluation.visits import visited_states
from jdrl_gui.laws.critic import CriticValues
from jdrl_gui.laws.intervals import Interval
from jdrl_gui.laws.law import DrawnLaw, Law
from jdrl_gui.laws.moments import Moments, defined_mean
from jdrl_gui.laws.restricted import restricted
from jdrl_gui.laws.wording import with_interval
from jdrl_gui.runs.snapshot import Snapshot

MOST_STATES = 100_000
_ROLLOUTS_FOR_EXACT = 10_000
_MOST_SHAPES_FOR_EXACT = 500
_WORST = 5


class Miss(NamedTuple):
    """A state's largest error in a mean."""

    row: int
    state: str
    """As it would be typed, where it can be."""
    entry: int
    learned: float
    true: float
    standard_error: float
    true_interval: Array


@dataclass(frozen=True, eq=False)
class Calibration:
    snapshot: Snapshot
    states: Array
    entries: tuple[str, ...]
    learned: Moments
    true: Moments
    shape_errors: tuple[Array, Array]
    """[states, actions] and [states, pairs], with NaN where undefined or not yet measured."""
    rollouts: int | None = None
    """The number of rollouts at each state, or None if the reference is exact."""
    sampling_error: float = 0.0
    """The mean standard error of a Monte Carlo correlation."""
    shape_noise: float = 0.0
    """About the shape error that a perfect agent would get."""
    unscored: int = 0
    """States whose rollouts are hindsight, or are truncated while their tail still matters."""
    remaining: int = 0
    """States whose rollouts are still to come."""
    intervals: Moments | None = None
    """The intervals of `true` where it is sampled, with a last axis of 2."""

    @property
    def reference(self) -> str:
        return "exact" if self.rollouts is None else "rollouts"

    @property
    def summary(self) -> str:
        kind = self.snapshot.setup.kind
        whose = f"The estimates at {kind.unit} {self.snapshot.step:,}"
        whose = "The policy's value estimates" if kind.is_evaluation else whose
        return f"{whose} were checked {self.scope}"

    @property
    def scope(self) -> str:
        """Such as "at 8 states, against exact moments"."""
        truth = "exact moments" if self.rollouts is None else f"{self.rollouts:,} rollouts each"
        count = len(self.states)
        where = f"{count:,} state{'s' if count > 1 else ''}"
        left = (
            f", leaving out {self.unscored:,} that rollouts cannot score" if self.unscored else ""
        )
        return f"at {where}, against {truth}{left}"

    @property
    def errors(self) -> dict[str, float]:
        return self.learned.errors(self.true) | mean_errors(*self.shape_errors)

    @property
    def overestimate(self) -> tuple[float, Interval]:
        """The agent's mean less the true one, averaged over these states, and its 95% interval."""
        known = np.isfinite(excess := self.learned.mean - self.true.mean)
        if not self.intervals or not known.any():
            return (mean := defined_mean(excess)), (mean, mean)
        # One state's entries share their rollouts, and different states' are independent.
        reaches = np.abs(self.intervals.mean - self.true.mean[..., None])
        # Identical rollouts give no finite interval, so they get the widest of the others.
        if (bounded := np.isfinite(reaches)).any():
            reaches = np.minimum(reaches, reaches[bounded].max())
        below, above = np.hypot.reduce(np.nansum(reaches * known[..., None], 1)) / known.sum()
        return (mean := defined_mean(excess)), (mean - above, mean + below)

    @property
    def verdict(self) -> str:
        """Whether the agent expects too much or too little, in a sentence."""
        mean, (low, high) = self.overestimate
        if not np.isfinite(high - low):
            return (
                f"Its mean error is {number(mean)}, but there are too few rollouts to be sure of "
                "that."
            )
        if low > 0:
            return f"It overestimates by {with_interval(mean, (low, high))} on average."
        if high < 0:
            return f"It underestimates by {with_interval(-mean, (-high, -low))} on average."
        return f"It has no clear bias: its mean error is {with_interval(mean, (low, high))}."

    @property
    def constant_error(self) -> float:
        """The correlation error of the best guess that ignores the state and the actions."""
        true = self.true.correlation[np.isfinite(self.true.correlation)]
        return defined_mean(np.abs(true - np.median(true))) if true.size else np.nan

    @cached_property
    def worst(self) -> list[Miss]:
        errors = np.nan_to_num(np.abs(self.learned.mean - self.true.mean), nan=-1.0)
        misses = []
        for row in np.argsort(-errors.max(1), kind="stable")[:_WORST].tolist():
            at = row, int(errors[row].argmax())
            noise = self.true.std[at] / self.rollouts**0.5 if self.rollouts else 0.0
            means = float(self.learned.mean[at]), float(self.true.mean[at])
            ends = self.intervals.mean[at] if self.intervals else np.full(2, means[1])
            misses.append(Miss(row, self.label(row), at[1], *means, float(noise), ends))
        return misses

    def episode_index(self, row: int) -> int | None:
        """For a state that only its step of the stored episode can name."""
        state, played = self.states[row, ...], self.snapshot.episode.states
        if self.snapshot.simulator.space.survives_typing(state):
            return None
        return next((step for step, each in enumerate(played) if same_state(each, state)), None)

    def label(self, row: int) -> str:
        return self.snapshot.simulator.space.label(self.states[row, ...], self.episode_index(row))


def arriving_calibration(
    snapshot: Snapshot,
    count: int | None,
    rollouts: int | None,
    seed: int = 0,
) -> Iterator[Calibration]:
    """Yield the calibration over the states checked so far. A slow environment checks fewer."""
    usual = (20, 30) if snapshot.simulator.slow else (100, 1000)
    count, rollouts = (
        usual[0] if count is None else count,
        usual[1] if rollouts is None else rollouts,
    )
    if not 1 <= count <= MOST_STATES:
        raise JdrlError(f"The number of states must be from 1 to {MOST_STATES:,}, not {count}.")
    check_count(rollouts)
    if snapshot.setup.for_critic:
        snapshot = snapshot.for_critic
    rng, problem = np.random.default_rng(seed), snapshot.problem
    check_cancelled("Playing episodes, to choose the states")
    states, unscored = _states(snapshot, count, rng)
    laws = _scored_laws(snapshot, states)
    per_state = isinstance(laws, CriticValues) and not laws.per_action
    entries, learned = ("policy",) if per_state else snapshot.entries, Moments.of(laws)
    true = Moments(*(np.full_like(part, np.nan) for part in learned))
    noise, shapes = true.correlation.copy(), (true.mean.copy(), true.correlation.copy())

    shares = snapshot.model.entry_probabilities

    def moments(law: Law, rows: slice) -> Moments:
        found = Moments.of(law)
        return found.mixed(shares(states[rows])) if per_state else found

    if (exact := Truth(problem).moments) is not None:
        true = moments(restricted(exact.laws(states), problem.available(states)), slice(None))
        count = max(rollouts, _ROLLOUTS_FOR_EXACT)
        floor = 0.0 if snapshot.model.exact else sampling_noise(count)
        yield (
            calibration := Calibration(
                snapshot, states, entries, learned, true, shapes, shape_noise=floor
            )
        )
        some = states[: _MOST_SHAPES_FOR_EXACT * np.isfinite(learned.std).any()]
        for index, sampled in enumerate(roll_out_each(problem, some, count, rng)):
            errors = _exact_shape_errors(snapshot, some[index], laws[index], sampled)
            shapes[0][index], shapes[1][index] = errors
            yield calibration
        return
    wait, done, certain = Wait(), list[int](), True
    ends = Moments(*(np.stack([part, part], -1) for part in true))
    for index, sampled in enumerate(roll_out_each(problem, states, rollouts, rng)):
        check_cancelled(
            f"Checking states: {wait.describe(index + 1, len(states))}", (index + 1) / len(states)
        )
        done += [index] if sampled.can_score else []
        if not done:
            continue
        for column, values in zip(true, moments(sampled, slice(index, index + 1)), strict=True):
            column[index] = values[0]
        if per_state and sampled.can_score:
            earned = policy_return(sampled, shares(states[[index]])[0])
            ends.mean[index], ends.std[index] = earned.mean_interval, earned.std_interval
        elif sampled.can_score:
            pairs = np.triu_indices(len(sampled.mean), 1)
            noise[index] = sampled.correlation_error[pairs]
            ends.mean[index], ends.std[index] = sampled.mean_interval, sampled.std_interval
            ends.correlation[index] = sampled.correlation_interval[pairs]
            shapes[0][index], shapes[1][index] = Shapes.of(sampled).errors(laws[index])
        own, found, sure = (Moments(*(x[done] for x in each)) for each in (learned, true, ends))
        errors = shapes[0][done], shapes[1][done]
        noises = defined_mean(noise), sampling_noise(rollouts)
        counts = unscored + index + 1 - len(done), len(states) - index - 1
        certain = problem.is_certain or (certain and sampled.certain)
        intervals = None if certain else sure
        yield Calibration(
            snapshot,
            states[done],
            entries,
            own,
            found,
            errors,
            rollouts,
            *noises,
            *counts,
            intervals,
        )
    if not done:
        raise JdrlError(
            "The agent cannot be scored. Its values are for an unlimited horizon, and the "
            "environment itself truncates each episode while later rewards still matter. If that "
            "is only a time limit, set it with the TimeLimit wrapper or max_episode_steps."
        )


def _scored_laws(snapshot: Snapshot, states: Array) -> DrawnLaw | CriticValues:
    if not snapshot.is_evaluation:
        return snapshot.laws(states)
    assert snapshot.critic is not None
    return snapshot.critic(states)


def _states(snapshot: Snapshot, count: int, rng: np.random.Generator) -> tuple[Array, int]:
    """Choose the states to score, and count those that had to be left out."""
    env, samples = snapshot.simulator, snapshot.is_evaluation
    if snapshot.setup.problem.branches:
        raise JdrlError(
            "There is nothing to calibrate, because a comparison of policies learns nothing. Give "
            "a trained agent instead."
        )
    if samples and snapshot.critic is None:
        raise JdrlError(
            "There is nothing to calibrate, as monte-carlo learns nothing. "
            + (snapshot.left_out or "The policy has no value estimates of its own.")
        )
    if samples and env.slow and not env.listing:  # so that a command can name the worst
        played = env.space.distinct(snapshot.episode.states[:-1])
        states = played[rng.permutation(len(played))[:count]]  # so an early verdict is a fair one
    else:
        states = visited_states(snapshot.problem, count, rng)
    env.branching.require()
    # That is costly to find out, so later states are left to their own rollouts.
    scorable = (n for n, x in enumerate(states) if env.branching.conditioning(x) != "hidden")
    if (first := next(scorable, None)) is None:
        raise JdrlError(
            "The agent cannot be scored. The environment has hidden randomness, which all the "
            "rollouts from a state would have in common, and too few episodes look alike for jdrl "
            "to resample it."
        )
    return states[first:], first


def _exact_shape_errors(
    snapshot: Snapshot, state: Array, law: Law, sampled: Law
) -> tuple[Array, Array]:
    """JIPE shows the true distribution, and once it has converged has no error at all."""
    if not snapshot.setup.kind.iterates:
        return Shapes.of(sampled).errors(law)
    converged = snapshot.model.exact
    return Shapes.of(sampled).errors(
        sampled if converged else snapshot.own_truth.glance(state) or law
    )
