"""TD(λ), DVTD, VTD and moment TD. Each is TD(λ) with its own cumulant and discount."""

import math
from typing import NamedTuple

import numpy as np

from jdrl_gui.agents.linear.streams import Transitions
from jdrl_gui.base.arrays import Array
from jdrl_gui.envs.features import Features


class Diverged(Exception):
    """Its argument is the step, counted from the first of the transitions given."""


class Predictions(NamedTuple):
    errors: Array
    """δₜ"""
    next_values: Array
    """v(Sₜ₊₁), from before that step's update."""


class TdLambda:
    """A linear estimate of any discounted sum, with weights [runs, features]."""

    def __init__(
        self,
        features: Features,
        runs: int,
        trace_decay: float,
        step_size: float,
        bound: float | None = None,
    ) -> None:
        self.features = features
        self.weights, self.traces = np.zeros((2, runs, features.size))
        self._trace_decay, self._step_size, self._bound = trace_decay, step_size, bound or math.inf

    def learn(
        self,
        steps: Transitions,
        schedule: Array,
        cumulants: Array,
        discounts: Array,
        previous_discounts: Array,
    ) -> Predictions:
        from jdrl_gui.agents.linear.kernels import td_lambda  # numba is slow to import

        errors, next_values, diverged_at = td_lambda(
            self.weights,
            self.traces,
            *steps.features(self.features),
            cumulants,
            discounts,
            previous_discounts,
            float(self._trace_decay),
            float(self._step_size),
            schedule,
            float(self._bound),
        )
        if diverged_at >= 0:
            raise Diverged(diverged_at)
        return Predictions(errors, next_values)


class MomentTdLambda(TdLambda):
    """The moments of the return about the learned value, as weights [runs, features, moments]."""

    def __init__(
        self, features: Features, runs: int, trace_decay: float, step_size: float, moments: int
    ) -> None:
        super().__init__(features, runs, trace_decay, step_size)
        self.weights = np.zeros((runs, features.size, moments))
        self.traces = np.zeros((runs, features.size, moments, moments))

    def learn_about(self, value: Predictions, steps: Transitions, schedule: Array) -> None:
        from jdrl_gui.agents.linear.moment_kernel import moment_td_lambda  # numba is slow to import

        diverged_at = moment_td_lambda(
            self.weights,
            self.traces,
            *steps.features(self.features),
            value.errors,
            steps.discounts,
            steps.previous_discounts,
            float(self._trace_decay),
            self._step_size * schedule,
        )
        if diverged_at >= 0:
            raise Diverged(diverged_at)


def td(value: TdLambda, steps: Transitions, schedule: Array) -> Predictions:
    """The thesis's (2.18)."""
    return value.learn(steps, schedule, steps.rewards, steps.discounts, steps.previous_discounts)


def dvtd(
    variance: TdLambda, steps: Transitions, schedule: Array, value: Predictions, kappa: float
) -> None:
    """Section 4.5: the cumulant is δ², and the discount (γκ)²."""
    variance.learn(steps, schedule, value.errors**2, *_squared_discounts(steps, kappa))


def vtd(
    second: TdLambda, steps: Transitions, schedule: Array, value: Predictions, kappa: float
) -> None:
    """The second moment, with the cumulant (3.20). The variance is that minus v²."""
    later = steps.discounts * value.next_values
    cumulants = steps.rewards * (steps.rewards + 2 * later) + (1 - kappa**2) * later**2
    second.learn(steps, schedule, cumulants, *_squared_discounts(steps, kappa))


VARIANCE_LEARNERS = {"dvtd": dvtd, "vtd": vtd}


def moment_td(
    higher: list[TdLambda], steps: Transitions, schedule: Array, value: Predictions
) -> None:
    """Raw moments 2, 3… have the cumulants (3.25): Σ C(n, k) Rⁿ⁻ᵏ γᵏ vₖ(S′) over k < n; v₀ = 1."""
    if isinstance(higher[0], MomentTdLambda):
        higher[0].learn_about(value, steps, schedule)
        return
    discounts, previous_discounts = steps.discounts, steps.previous_discounts
    lower = [np.ones(1), discounts * value.next_values]
    for n, learner in enumerate(higher, start=2):
        cumulants = np.zeros(1)
        for k in range(n):  # by Horner's rule
            cumulants = (cumulants + math.comb(n, k) * lower[k]) * steps.rewards
        discounts, previous_discounts = (
            discounts * steps.discounts,
            previous_discounts * steps.previous_discounts,
        )
        lower.append(
            discounts
            * learner.learn(steps, schedule, cumulants, discounts, previous_discounts).next_values
        )


def linear_c51(
    weights: Array, atoms: Array, features: Features, steps: Transitions, step_sizes: Array
) -> None:
    """Algorithm 5, on logits [runs, features, atoms]. Its bounded updates cannot diverge."""
    from jdrl_gui.agents.linear.kernels import categorical_td

    rows = steps.features(features)
    categorical_td(weights, atoms, *rows, steps.rewards, steps.discounts, step_sizes)


def _squared_discounts(steps: Transitions, kappa: float) -> tuple[Array, Array]:
    discounts, previous_discounts = steps.discounts**2, steps.previous_discounts**2
    return (
        (discounts, previous_discounts)
        if kappa == 1
        else (kappa**2 * discounts, kappa**2 * previous_discounts)
    )
