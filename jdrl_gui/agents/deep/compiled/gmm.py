"""Joint-GMM DQN's loss. A branch's outputs are its mean, offsets, rows of L, logits and vector."""

import math
from typing import NamedTuple

import numpy as np

from jdrl_gui.agents.deep.compiled.cramer import Mixtures, mean_distance, zero_mixtures
from jdrl_gui.agents.deep.compiled.elementary import decay, f4
from jdrl_gui.agents.deep.compiled.joint import JointLearner
from jdrl_gui.agents.deep.compiled.moments import moment_loss, set_targets
from jdrl_gui.agents.deep.compiled.targets import Targets
from jdrl_gui.agents.deep.gmm import SHAPE_FIRST, SLICE_WEIGHT, MixtureHead
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.compiling import compiled, subroutine


class _Branches(NamedTuple):
    """[batch, 2] and then any components."""

    weights: Array
    offsets: Array
    """Centred under the weights."""
    within: Array
    variances: Array


@subroutine(inlined=True)
def _first_logit(targets: Targets) -> int:
    return int(targets.predicted.shape[2] - targets.embedding - 1 - targets.components)


@subroutine(inlined=True)
def _row_of_factor(targets: Targets, component: int) -> tuple[int, int]:
    """Where among a branch's outputs it starts and ends."""
    first = 1 + targets.components
    actions = (_first_logit(targets) - first) // targets.covariances
    start = first + component % targets.covariances * actions
    return start, start + actions


@subroutine()
def _branches(targets: Targets, outputs: Array) -> _Branches:
    count, components, logit = len(outputs), targets.components, _first_logit(targets)
    weights, offsets = np.empty((count, 2, components), f4), np.empty((count, 2, components), f4)
    withins, variances = np.zeros((count, 2, components), f4), np.empty((count, 2), f4)
    for k in range(components):
        start, end = _row_of_factor(targets, k)
        for row in range(count):
            for at in range(start, end):
                withins[row, 0, k] += outputs[row, 0, at] ** 2
                withins[row, 1, k] += outputs[row, 1, at] ** 2
    for row in range(count):
        for branch in range(2):
            most, total, centre, variance = outputs[row, branch, logit], f4(0), f4(0), f4(0)
            for k in range(components):
                most = max(most, outputs[row, branch, logit + k])
            for k in range(components):
                weight = weights[row, branch, k] = decay(most - outputs[row, branch, logit + k])
                total, centre = total + weight, centre + weight * outputs[row, branch, 1 + k]
            for k in range(components):
                weight = weights[row, branch, k] = weights[row, branch, k] / total
                offset = offsets[row, branch, k] = outputs[row, branch, 1 + k] - centre / total
                variance += weight * (offset * offset + withins[row, branch, k])
            variances[row, branch] = variance
    return _Branches(weights, offsets, withins, variances)


@subroutine()
def _fork_mixtures(targets: Targets, own: _Branches) -> tuple[Mixtures, Array]:
    """The distributions shown for two actions at one state, and their covariances."""
    outputs, covariances = targets.predicted, np.zeros(targets.forks, f4)
    mixtures = zero_mixtures(targets.components, targets.forks)
    for k in range(targets.components):
        start, end = _row_of_factor(targets, k)
        for row in range(targets.forks):
            for at in range(start, end):
                mixtures.within[2, k, row] += outputs[row, 0, at] * outputs[row, 1, at]
            weight = mixtures.weights[k, row] = own.weights[row, 0, k]
            between = own.offsets[row, 0, k] * own.offsets[row, 1, k]
            covariances[row] += weight * (mixtures.within[2, k, row] + between)
            for branch in range(2):
                mixtures.centres[branch, k, row] = (
                    outputs[row, branch, 0] + own.offsets[row, branch, k]
                )
                mixtures.within[branch, k, row] = own.within[row, branch, k]
    return mixtures, covariances


@subroutine()
def _target_mixtures(targets: Targets, after: _Branches, correlations: Array) -> Mixtures:
    """A share |ρ| of the weight pairs components in order, and the rest independently."""
    components, (weights, offsets, within, _) = targets.components, after
    mixtures, below = zero_mixtures(components**2, targets.forks), np.empty((2, components), f4)
    for row in range(targets.forks):
        rho = correlations[row]
        for branch in range(2):
            discount, sign = targets.discounts[row, branch], -1 if branch and rho < 0 else 1
            for k in range(components):
                below[branch, k] = 0
                for other in range(components):
                    ahead = sign * (offsets[row, branch, k] - offsets[row, branch, other])
                    earlier = (ahead > 0) | ((ahead == 0) & (other < k))
                    below[branch, k] += earlier * weights[row, branch, other]
                    pair = other * components + k if branch else k * components + other
                    centre = targets.moments[row, branch] + discount * offsets[row, branch, k]
                    mixtures.centres[branch, pair, row] = centre
                    mixtures.within[branch, pair, row] = discount**2 * within[row, branch, k]
        for j in range(components):
            for k in range(components):
                one, two = weights[row, 0, j], weights[row, 1, k]
                overlap = min(below[0, j] + one, below[1, k] + two) - max(below[0, j], below[1, k])
                joint = (1 - abs(rho)) * one * two + abs(rho) * max(overlap, 0)
                pair = j * components + k
                mixtures.weights[pair, row] = joint
                both = mixtures.within[0, pair, row] * mixtures.within[1, pair, row]
                mixtures.within[2, pair, row] = rho * math.sqrt(both)
    return mixtures


@subroutine()
def _set_gradients(
    targets: Targets,
    own: _Branches,
    shown: Mixtures,
    of_variances: Array,
    of_covariances: Array,
    of_forks: Mixtures,
) -> None:
    """Backpropagate from the distributions to the offsets, the factor and the logits."""
    outputs, gradients, components = targets.predicted, targets.gradients, targets.components
    logit, of_weights = _first_logit(targets), np.empty(components, f4)
    gradients[:, :, 1 + components : logit] = 0
    for k in range(components):
        start, end = _row_of_factor(targets, k)
        for row in range(len(outputs)):
            for branch in range(2):
                of_within, of_cross = own.weights[row, branch, k] * of_variances[row, branch], f4(0)
                if row < targets.forks:
                    of_within += of_forks.within[branch, k, row]
                    of_cross = own.weights[row, 0, k] * of_covariances[row]
                    of_cross += of_forks.within[2, k, row]
                for at in range(start, end):
                    along = f4(2) * of_within * outputs[row, branch, at]
                    gradients[row, branch, at] += along + of_cross * outputs[row, 1 - branch, at]
    share = f4(min(max(targets.updates[0] / SHAPE_FIRST - 1, 0), 1))
    for row in range(len(outputs)):
        for branch in range(2):
            of_variance, of_centre, expected = share * of_variances[row, branch], f4(0), f4(0)
            for k in range(components):
                weight, offset = own.weights[row, branch, k], own.offsets[row, branch, k]
                of_offset = f4(2) * of_variance * weight * offset
                of_weight = of_variance * (offset**2 + own.within[row, branch, k])
                if row < targets.forks:
                    by_other = share * of_covariances[row] * own.offsets[row, 1 - branch, k]
                    of_offset += weight * by_other + of_forks.centres[branch, k, row]
                    gradients[row, branch, 0] += of_forks.centres[branch, k, row]
                    if not branch:  # both have the same weights, and the first's stand for them
                        by_cross = share * of_covariances[row] * shown.within[2, k, row]
                        of_weight += offset * by_other + by_cross + of_forks.weights[k, row]
                gradients[row, branch, 1 + k], of_weights[k] = of_offset, of_weight
                of_centre, expected = of_centre + of_offset, expected + weight * of_weight
            for k in range(components):
                weight, offset = own.weights[row, branch, k], own.offsets[row, branch, k]
                gradients[row, branch, 1 + k] -= weight * of_centre
                of_logit = weight * (of_weights[k] - expected - of_centre * offset)
                gradients[row, branch, logit + k] = of_logit


@compiled()
def _compared(targets: Targets) -> tuple[_Branches, Array, Mixtures, Mixtures]:
    own, after = _branches(targets, targets.predicted), _branches(targets, targets.after)
    shown, covariances = _fork_mixtures(targets, own)
    wanted = _target_mixtures(targets, after, set_targets(targets, after.variances))
    return own, covariances, shown, wanted


@subroutine()
def _slice_weights(targets: Targets, variances: Array, covariances: Array) -> Array:
    """[slices, forks]"""
    found, usual = np.ones((targets.slices, targets.forks), f4), variances.mean() + 1e-6
    for index in range(targets.slices if targets.covariances > 1 else 0):
        x, y = (
            math.cos(math.pi * index / targets.slices),
            math.sin(math.pi * index / targets.slices),
        )
        for row in range(targets.forks):
            along = x * x * variances[row, 0] + y * y * variances[row, 1]
            along = max(along + 2 * x * y * covariances[row], 0)
            found[index, row] = SLICE_WEIGHT / math.sqrt(along / usual + 0.01)
    return found


@compiled(passable=True)
def mixture_loss(targets: Targets) -> float:
    own, covariances, shown, wanted = _compared(targets)
    of_forks = zero_mixtures(targets.components, targets.forks)
    factors = _slice_weights(targets, own.variances, covariances)
    mean_distance(shown, wanted, factors, of_forks)
    mean_distance(shown, shown, -factors, of_forks)  # half of it, from either side
    logged = moment_loss(targets, own.variances, covariances)
    _set_gradients(targets, own, shown, own.variances, covariances, of_forks)
    return logged


class GmmLearner(JointLearner):
    def __init__(self, head: MixtureHead, device: str, rng: np.random.Generator) -> None:
        sizes = {"components": head.settings.components, "slices": head.settings.slices}
        sizes["covariances"] = head.covariances
        super().__init__(head, rng, mixture_loss, scaled=head.scaled, **sizes)

    def shape_distance(self) -> float:
        targets = self.state.targets
        shown, wanted = _compared(targets)[2:]

        def apart(first: Mixtures, second: Mixtures) -> float:
            unused = Mixtures(*map(np.zeros_like, first))
            return mean_distance(
                first, second, np.zeros((targets.slices, targets.forks), f4), unused
            )

        return apart(shown, wanted) - (apart(shown, shown) + apart(wanted, wanted)) / 2
