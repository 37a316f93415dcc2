"""The linear learners' fixed points on a finite environment, computed without sampling."""

from dataclasses import dataclass

import numpy as np

from jdrl_gui.agents.linear.representation import Representation
from jdrl_gui.agents.markov import Chain
from jdrl_gui.base.arrays import Array, Arrays, softmax
from jdrl_gui.base.caching import cached_property
from jdrl_gui.envs.features import Features

LAMBDAS = np.linspace(0, 1, 21)
MOST_MATRIX_ENTRIES = 4_000_000  # states × features
MOST_STATES_MAPPED = 500
MOST_C51_WEIGHTS = 1000


def rmsve(estimates: Array, truth: Array, weights: Array) -> Array:
    """The root mean squared value error over the last axis (thesis, eq. 5.3)."""
    seen = weights > 0
    return np.asarray(np.sqrt((estimates - truth)[..., seen] ** 2 @ weights[seen]))


@dataclass(frozen=True, eq=False)
class FixedPoints:
    """Each answer has a value for every state. `weights` is the on-policy state distribution."""

    chain: Chain
    weights: Array
    features: Representation

    @property
    def within_reach(self) -> bool:
        widest = max(self.features.value.size, self.features.second.size)
        return self.features.tabular or len(self.weights) * widest <= MOST_MATRIX_ENTRIES

    def td(self, trace_decay: float) -> Array:
        chain = self.chain
        return self._settle(
            self.features.value, chain.expected(chain.reward), chain.discount, trace_decay
        )

    def variances(self, values: Array, trace_decay: float, kappa: float) -> Arrays:
        """DVTD's and VTD's [count, states], for each of the value functions [count, states]."""
        chain = self.chain
        cumulants = [chain.squared_error(each) for each in values]
        cumulants += [chain.second_moment_cumulant(each, kappa) for each in values]
        discounts = (kappa * chain.discount) ** 2
        found = self._settle(
            self.features.second, np.transpose(cumulants), discounts, trace_decay
        ).T
        return {"dvtd": found[: len(values)], "vtd": found[len(values) :] - values**2}

    def moment_td_variance(self, value: Array, trace_decay: float) -> Array:
        """From the first two moments of the return about `value`."""
        chain, features = self.chain, self.features.second
        errors = chain.td_errors(value)
        first = self._settle(features, chain.expected(errors), chain.discount, trace_decay)
        onward = chain.expected(errors + chain.discount * first[chain.next_state]) - first
        # Each δ meets the mean of the λ-return that follows it.
        later = first + trace_decay * chain.solve(onward, trace_decay * chain.discount)
        cross = chain.expected(2 * errors * chain.discount * later[chain.next_state])
        cumulant = chain.squared_error(value) + cross
        second = self._settle(features, cumulant, chain.discount**2, trace_decay)
        return np.asarray(second - first**2)

    def error_maps(self, kappa: float) -> Arrays:
        """The variance's RMSVE over `LAMBDAS`, as [λ̄, λ]."""
        values, truth = np.array([self.td(each) for each in LAMBDAS]), self.chain.variance(kappa)
        rows = [self.variances(values, each, kappa) for each in LAMBDAS]
        return {
            f"{name}_map": rmsve(np.array([row[name] for row in rows]), truth, self.weights)
            for name in rows[0]
        }

    def least_squares(self, features: Features, truth: Array) -> Array:
        if self.features.tabular:
            return truth
        matrix, root = self._dense(features), np.sqrt(self.weights)
        return np.asarray(matrix @ np.linalg.lstsq(root[:, None] * matrix, root * truth)[0])

    def c51_moments(self, atoms: Array) -> Arrays:
        if (probabilities := self.c51(atoms)) is None:
            return {}
        mean = probabilities @ atoms
        variance = (probabilities * (atoms - mean[:, None]) ** 2).sum(1)
        return {"linear-c51_value": mean, "linear-c51_variance": variance}

    def c51(self, atoms: Array) -> Array | None:
        """Probabilities [states, atoms] at which the expected update is zero. None if too large."""
        count, size = len(self.weights), len(atoms)
        if self.features.tabular and self.chain.probability.size * size <= MOST_MATRIX_ENTRIES / 10:
            probabilities = np.full((count, size), 1 / size)
            for _ in range(5000):
                previous, probabilities = probabilities, self._projected(probabilities, atoms)
                if np.abs(probabilities - previous).max() < 1e-12:
                    return probabilities
            return None
        if self.features.second.size * size > MOST_C51_WEIGHTS or count > MOST_STATES_MAPPED:
            return None
        matrix = self._dense(self.features.second)
        logits, weighted = np.zeros((count, size)), matrix.T * self.weights
        products = (weighted[:, None] * matrix.T).reshape(-1, count)
        for _ in range(1000):
            probabilities = softmax(logits)
            update = weighted @ (self._projected(probabilities, atoms) - probabilities)
            if np.abs(update).max() < 1e-8:
                return probabilities
            # A Newton step towards the present target. Plain gradient steps would take millions.
            curvature = probabilities[:, :, None] * (np.eye(size) - probabilities[:, None])
            hessian = (products @ curvature.reshape(count, -1)).reshape(len(update), -1, size, size)
            hessian = hessian.swapaxes(1, 2).reshape(update.size, -1) + 1e-10 * np.eye(update.size)
            change = matrix @ np.linalg.solve(hessian, update.ravel()).reshape(update.shape)
            likely = change * (probabilities > 1e-8) * (self.weights[:, None] > 0)
            logits += change / max(np.abs(likely).max() / 2, 1)
        return None

    def _projected(self, probabilities: Array, atoms: Array) -> Array:
        """The mean of (B.6) over each state's transitions. Gaussian rewards use quadrature."""
        chain, (count, size) = self.chain, probabilities.shape
        mass = chain.probability[..., None] * probabilities[chain.next_state]
        targets = chain.reward[..., None] + chain.discount[..., None] * atoms
        projected = np.zeros(count * size)
        for node, share in zip(*self._quadrature, strict=True):
            place = np.interp(targets + node * chain.noise[..., None], atoms, np.arange(size))
            below = np.minimum(place.astype(np.int64), size - 2)
            cells = (below + size * np.arange(count)[:, None, None]).ravel()
            for above, part in enumerate((below + 1 - place, place - below)):
                projected += share * np.bincount(cells + above, (mass * part).ravel(), count * size)
        return projected.reshape(count, size)

    @cached_property
    def _quadrature(self) -> tuple[Array, Array]:
        nodes, shares = np.polynomial.hermite_e.hermegauss(41 if self.chain.noise.any() else 1)
        return nodes, shares / shares.sum()

    def _dense(self, features: Features) -> Array:
        return features.of(np.arange(len(self.weights))).dense(features.size)

    def _settle(
        self, features: Features, cumulant: Array, discounts: Array, trace_decay: float
    ) -> Array:
        """X A⁻¹ b, with A = XᵀD (I − λPΓ)⁻¹ (I − PΓ) X and b = XᵀD (I − λPΓ)⁻¹ c."""
        chain = self.chain
        if self.features.tabular:
            return chain.solve(cumulant, discounts)
        matrix = self._dense(features)
        if features.size > len(matrix):  # as many features as states can span all that these do
            matrix = np.transpose(np.linalg.qr(matrix.T, mode="r"))
        size = matrix.shape[1]
        columns = np.column_stack([matrix - chain.matrix(discounts) @ matrix, cumulant])
        system = (matrix.T * self.weights) @ chain.solve(columns, trace_decay * discounts)
        weights = np.linalg.lstsq(system[:, :size], system[:, size:])[0]
        return np.asarray((matrix @ weights).reshape(cumulant.shape))


def exact_answers(
    points: FixedPoints, trace_decay: float, second_decay: float, kappa: float
) -> Arrays:
    """The exact moments by Theorem 4.3's three methods, and the best and actual linear fits."""
    chain, features = points.chain, points.features
    value, squared = chain.value, chain.discount**2
    second_moment = chain.solve(chain.second_moment_cumulant(value), squared)
    sobel = chain.second_moment_cumulant(value, kappa=0.0) - value**2
    answers = {
        "weight": points.weights,
        "value": value,
        "second_moment": second_moment,
        "variance": chain.variance(),
        "variance_by_sobel": chain.solve(sobel, squared),
        "variance_by_second_moment": second_moment - value**2,
        "lambda_return_variance": chain.variance(kappa),
    }
    if not points.within_reach:
        return answers
    settled = points.td(trace_decay)
    variances = points.variances(settled[None], second_decay, kappa)
    return answers | {
        "least_squares_value": points.least_squares(features.value, value),
        "least_squares_variance": points.least_squares(
            features.second, answers["lambda_return_variance"]
        ),
        "td": settled,
        **{name: each[0] for name, each in variances.items()},
    }
