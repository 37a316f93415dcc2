"""What a run's linear learners have learned."""

import math
from dataclasses import dataclass

import numpy as np

from jdrl_gui.agents.agent import Model
from jdrl_gui.agents.linear.representation import Representation
from jdrl_gui.agents.linear.settings import LEARNER_COLOURS, LEARNER_LABELS, LEARNERS
from jdrl_gui.agents.study import Estimate, Study
from jdrl_gui.agents.support import support_warning
from jdrl_gui.base.arrays import Array, Arrays, group, softmax
from jdrl_gui.base.caching import cached_property
from jdrl_gui.envs.spaces import StateSpace
from jdrl_gui.laws.categorical import CategoricalLaw
from jdrl_gui.laws.law import DrawnLaw
from jdrl_gui.laws.state import StateLaw

GRID = 64
ABOUT_VALUE = "moments-about-value"
"""The name of moment TD's weights. Under "moment-td" they are for raw moments, from the second."""


def cell_centres(space: StateSpace, cells: int = GRID) -> Array:
    x, y = (
        each.low + (each.high - each.low) * (np.arange(cells) + 0.5) / cells
        for each in space.dimensions
    )
    return np.column_stack([np.tile(x, cells), y.repeat(cells)])


def estimates(
    features: Representation, weights: Arrays, atoms: Array, states: Array
) -> tuple[Arrays, Arrays]:
    """Values and variances [states, ...] by learner, from weights [features, ...]."""
    first = features.value.of(states)
    second = first if features.second is features.value else features.second.of(states)
    values, variances = {}, {}
    with np.errstate(over="ignore", invalid="ignore"):  # a learner may be about to diverge
        if "td" in weights:
            values["td"] = first.times(weights["td"])
        # Beside VTD, a line for moment TD's variance would only crowd the views.
        if ABOUT_VALUE in weights and "vtd" not in weights:
            about = second.times(weights[ABOUT_VALUE][..., :2])
            variances["moment-td"] = about[..., 1] - about[..., 0] ** 2
        for name in weights.keys() & {"dvtd", "vtd" if "vtd" in weights else "moment-td"}:
            found = second.times(weights[name][..., 0] if name == "moment-td" else weights[name])
            variances[name] = found if name == "dvtd" else found - values["td"] ** 2
    if "linear-c51" in weights:
        probabilities = softmax(second.times(weights["linear-c51"]))
        values["linear-c51"] = mean = probabilities @ atoms
        variances["linear-c51"] = (probabilities * (atoms - mean[..., None]) ** 2).sum(-1)
    return values, {name: variances[name] for name in LEARNERS if name in variances}


def central_moments(moments: Array) -> list[Array]:
    """From the second up, given the moments [order, states] about any point, from the first up."""
    every = [np.ones(moments.shape[1]), *moments]
    return [
        np.sum([math.comb(n, k) * every[k] * (-every[1]) ** (n - k) for k in range(n + 1)], axis=0)
        for n in range(2, len(every))
    ]


def _named(by_learner: Arrays) -> list[Estimate]:
    return [
        Estimate(name, LEARNER_LABELS[name], LEARNER_COLOURS[name], values)
        for name, values in by_learner.items()
    ]


@dataclass(frozen=True, eq=False)
class LinearModel(Model):
    """The first run's learners. One that diverged has a step in `diverged`, and no weights."""

    features: Representation
    arrays: Arrays

    @cached_property
    def weights(self) -> Arrays:
        return group(self.arrays, "weights")

    @cached_property
    def reference(self) -> Arrays:
        return group(self.arrays, "reference")

    @property
    def atoms(self) -> Array:
        return self.arrays.get("atoms", np.zeros(0))

    def estimates(self, states: Array) -> tuple[Arrays, Arrays]:
        return estimates(self.features, self.weights, self.atoms, states)

    @cached_property
    def study(self) -> Study:
        space, reference = self.problem.simulator.space, self.reference
        states: Array = np.arange(space.size)
        paths = np.empty((0, space.size))
        if space.dimensions:
            states = cell_centres(space) if "weight" in reference else paths
            paths = np.insert(reference["path_states"], reference["path_starts"], np.nan, 0)
        values, variances = self.estimates(states) if len(states) else ({}, {})
        maps = {name: reference[key] for name in LEARNERS if (key := f"{name}_map") in reference}
        by_state = {
            name: each
            for name, each in reference.items()
            if each.shape == (len(states),) and not name.startswith("path")
        }
        return Study(
            states,
            _named(values),
            _named(variances),
            by_state,
            _named(maps),
            ("lambda", "lambda_bar"),
            paths,
        )

    def means(self, states: Array) -> Array:
        if "td" in self.weights:
            return self.features.value.of(states).times(self.weights["td"])[:, None]
        return self.laws(states).mean

    def laws(self, states: Array) -> DrawnLaw:
        """TD's mean, the first learner's variance, and any higher moments and histogram."""
        histogram = self._histogram(states)
        if "td" not in self.weights:
            assert histogram is not None
            return histogram
        values, variances = self.estimates(states)
        variances.pop("linear-c51", None)
        central = [values["td"], next(iter(variances.values()), np.full(len(states), np.nan))]
        with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
            central += self._higher_moments(states, *central)
        return StateLaw(np.column_stack(central), histogram, not self._has_unsound_moments)

    def _higher_moments(self, states: Array, value: Array, variance: Array) -> list[Array]:
        if "moment-td" in self.weights:
            raw = self.features.second.of(states).times(self.weights["moment-td"])
            return central_moments(np.vstack([value, raw.T]))[1:]
        if ABOUT_VALUE not in self.weights:
            return []
        about = self.features.second.of(states).times(self.weights[ABOUT_VALUE])
        own, *higher = central_moments(about.T)
        # The variance may be another learner's. The shape, such as the skewness, is this one's.
        scale = np.sqrt(np.where((own > 0) & (variance > 0), variance / own, np.nan))
        scale[(own == 0) & (variance == 0)] = 1
        return [moment * scale**n for n, moment in enumerate(higher, start=3)]

    @property
    def _has_unsound_moments(self) -> bool:
        """Central moments are small differences of raw ones, and approximation swamps them."""
        raw = self.weights.get("moment-td")
        return raw is not None and raw.shape[1] > 1 and not self.features.tabular

    def warning(self, states: Array) -> str:
        sentences = [
            f"{name} diverged at step {int(step[0]):,}."
            for name, step in group(self.arrays, "diverged").items()
        ]
        if self._has_unsound_moments:
            sentences.append(
                "This run learned raw moments, and with these features the moments above the "
                "second are unreliable. Train it again without raw_moments."
            )
        if (kappa := self.problem.kappa) < 1:
            sentences.append(
                f"With κ = {kappa:g} this is the variance of a λ-return, which is lower than the "
                "variance that rollouts show."
            )
        if histogram := self._histogram(states):
            sentences.append(support_warning(self.problem, histogram))
        return " ".join(sentences).strip()

    def _histogram(self, states: Array) -> CategoricalLaw | None:
        if "linear-c51" not in self.weights:
            return None
        logits = self.features.second.of(states).times(self.weights["linear-c51"])
        return CategoricalLaw(self.atoms, softmax(logits)[:, None])
