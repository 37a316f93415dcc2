"""Joint-GMM's gradient. A branch's outputs are its mean, offsets, row of L, logits and vector."""

import math
from typing import NamedTuple

import numpy as np

from jdrl_gui.agents.deep.compiled.cramer import Mixtures, mean_distance, zero_mixtures
from jdrl_gui.agents.deep.compiled.elementary import decay, f4
from jdrl_gui.agents.deep.compiled.joint import JointLearner
from jdrl_gui.agents.deep.compiled.lesson import Lesson
from jdrl_gui.agents.deep.compiled.moments import moment_loss, set_targets
from jdrl_gui.agents.deep.gmm import MixtureHead
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.compiling import compiled


class _Branches(NamedTuple):
    """[batch, 2] and then any components."""

    weights: Array
    offsets: Array
    """Centred under the weights."""
    within: Array
    variances: Array


@compiled()
def _first_logit(lesson: Lesson) -> int:
    return int(lesson.predicted.shape[2] - lesson.embedding - 1 - lesson.components)


@compiled()
def _branches(lesson: Lesson, outputs: Array) -> _Branches:
    count, components, logit = len(outputs), lesson.components, _first_logit(lesson)
    weights, offsets = np.empty((count, 2, components), f4), np.empty((count, 2, components), f4)
    withins, variances = np.empty((count, 2), f4), np.empty((count, 2), f4)
    for row in range(count):
        for branch in range(2):
            most, total, centre, within = outputs[row, branch, logit], f4(0), f4(0), f4(0)
            for k in range(components):
                most = max(most, outputs[row, branch, logit + k])
            for k in range(components):
                weight = weights[row, branch, k] = decay(most - outputs[row, branch, logit + k])
                total, centre = total + weight, centre + weight * outputs[row, branch, 1 + k]
            for k in range(1 + components, logit):
                within += outputs[row, branch, k] ** 2
            withins[row, branch] = variance = within
            for k in range(components):
                weight = weights[row, branch, k] = weights[row, branch, k] / total
                offset = offsets[row, branch, k] = outputs[row, branch, 1 + k] - centre / total
                variance += weight * offset * offset
            variances[row, branch] = variance
    return _Branches(weights, offsets, withins, variances)


@compiled()
def _fork_mixtures(lesson: Lesson, own: _Branches) -> tuple[Mixtures, Array]:
    """The laws shown for two actions at one state, and their covariances."""
    outputs, covariances = lesson.predicted, np.empty(lesson.forks, f4)
    mixtures, logit = zero_mixtures(lesson.components, lesson.forks), _first_logit(lesson)
    for row in range(lesson.forks):
        for k in range(1 + lesson.components, logit):
            mixtures.within[2, row] += outputs[row, 0, k] * outputs[row, 1, k]
        covariances[row] = mixtures.within[2, row]
        for k in range(lesson.components):
            weight = mixtures.weights[k, row] = own.weights[row, 0, k]
            covariances[row] += weight * own.offsets[row, 0, k] * own.offsets[row, 1, k]
            for branch in range(2):
                mixtures.centres[branch, k, row] = (
                    outputs[row, branch, 0] + own.offsets[row, branch, k]
                )
                mixtures.within[branch, row] = own.within[row, branch]
    return mixtures, covariances


@compiled()
def _target_mixtures(lesson: Lesson, after: _Branches, correlations: Array) -> Mixtures:
    """A share |ρ| of the weight pairs components in order, and the rest independently."""
    components, (weights, offsets, within, _) = lesson.components, after
    mixtures, below = zero_mixtures(components**2, lesson.forks), np.empty((2, components), f4)
    for row in range(lesson.forks):
        rho = correlations[row]
        for branch in range(2):
            discount, sign = lesson.discounts[row, branch], -1 if branch and rho < 0 else 1
            mixtures.within[branch, row] = discount * discount * within[row, branch]
            for k in range(components):
                below[branch, k] = 0
                for other in range(components):
                    ahead = sign * (offsets[row, branch, k] - offsets[row, branch, other])
                    earlier = (ahead > 0) | ((ahead == 0) & (other < k))
                    below[branch, k] += earlier * weights[row, branch, other]
                    pair = other * components + k if branch else k * components + other
                    centre = lesson.targets[row, branch] + discount * offsets[row, branch, k]
                    mixtures.centres[branch, pair, row] = centre
        mixtures.within[2, row] = rho * math.sqrt(mixtures.within[0, row] * mixtures.within[1, row])
        for j in range(components):
            for k in range(components):
                one, two = weights[row, 0, j], weights[row, 1, k]
                overlap = min(below[0, j] + one, below[1, k] + two) - max(below[0, j], below[1, k])
                joint = (1 - abs(rho)) * one * two + abs(rho) * max(overlap, 0)
                mixtures.weights[j * components + k, row] = joint
    return mixtures


@compiled()
def _set_slopes(
    lesson: Lesson, own: _Branches, of_variances: Array, of_covariances: Array, of_forks: Mixtures
) -> None:
    """Back from the laws to the offsets, the factor and the logits."""
    outputs, slopes, components = lesson.predicted, lesson.slopes, lesson.components
    logit, of_weights = _first_logit(lesson), np.empty(components, f4)
    for row in range(len(outputs)):
        for branch in range(2):
            of_within = of_variance = of_variances[row, branch]
            of_cross = of_centre = expected = f4(0)
            if row < lesson.forks:
                of_within += of_forks.within[branch, row]
                of_cross = of_covariances[row] + of_forks.within[2, row]
            for k in range(1 + components, logit):
                across = of_cross * outputs[row, 1 - branch, k]
                slopes[row, branch, k] = f4(2) * of_within * outputs[row, branch, k] + across
            for k in range(components):
                weight, offset = own.weights[row, branch, k], own.offsets[row, branch, k]
                of_offset, of_weight = (
                    f4(2) * of_variance * weight * offset,
                    of_variance * offset**2,
                )
                if row < lesson.forks:
                    by_other = of_covariances[row] * own.offsets[row, 1 - branch, k]
                    of_offset += weight * by_other + of_forks.centres[branch, k, row]
                    slopes[row, branch, 0] += of_forks.centres[branch, k, row]
                    if not branch:  # both have the same weights, and the first's stand for them
                        of_weight += offset * by_other + of_forks.weights[k, row]
                slopes[row, branch, 1 + k], of_weights[k] = of_offset, of_weight
                of_centre, expected = of_centre + of_offset, expected + weight * of_weight
            for k in range(components):
                weight, offset = own.weights[row, branch, k], own.offsets[row, branch, k]
                slopes[row, branch, 1 + k] -= weight * of_centre
                of_logit = weight * (of_weights[k] - expected - of_centre * offset)
                slopes[row, branch, logit + k] = of_logit


@compiled()
def _compared(lesson: Lesson) -> tuple[_Branches, Array, Mixtures, Mixtures]:
    own, after = _branches(lesson, lesson.predicted), _branches(lesson, lesson.after)
    shown, covariances = _fork_mixtures(lesson, own)
    wanted = _target_mixtures(lesson, after, set_targets(lesson, after.variances))
    return own, covariances, shown, wanted


@compiled()
def mixture_loss(lesson: Lesson) -> float:
    own, covariances, shown, wanted = _compared(lesson)
    of_forks = zero_mixtures(lesson.components, lesson.forks)
    mean_distance(shown, wanted, lesson.slices, 1.0, of_forks)
    mean_distance(shown, shown, lesson.slices, -1.0, of_forks)  # half of it, from either side
    logged = moment_loss(lesson, own.variances, covariances)
    _set_slopes(lesson, own, own.variances, covariances, of_forks)
    return logged


class GmmLearner(JointLearner):
    def __init__(self, head: MixtureHead, device: str, rng: np.random.Generator) -> None:
        sizes = {"components": head.settings.components, "slices": head.settings.slices}
        super().__init__(head, rng, mixture_loss, scaled=head.scaled, **sizes)

    def shape_distance(self) -> float:
        lesson = self.state.lesson
        shown, wanted = _compared(lesson)[2:]

        def apart(first: Mixtures, second: Mixtures) -> float:
            unused = Mixtures(*map(np.zeros_like, first))
            return mean_distance(first, second, lesson.slices, 0.0, unused)

        return apart(shown, wanted) - (apart(shown, shown) + apart(wanted, wanted)) / 2
