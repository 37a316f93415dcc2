"""The joint particles' gradient. A branch's outputs are its mean, offsets twice, and vector."""

import numpy as np

from jdrl_gui.agents.deep.compiled.elementary import f4
from jdrl_gui.agents.deep.compiled.joint import JointLearner
from jdrl_gui.agents.deep.compiled.moments import moment_loss, set_targets
from jdrl_gui.agents.deep.compiled.ranks import count_excess
from jdrl_gui.agents.deep.compiled.targets import Targets
from jdrl_gui.agents.deep.particles import (
    SPILL_ALLOWED,
    SPILL_WEIGHT,
    KeepsWithinBounds,
    ParticleHead,
)
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.compiling import LOOSE, compiled, subroutine
from jdrl_gui.laws.distribution import Bounds

_DIAGONAL = f4(0.5**0.5)


@subroutine(fastmath=LOOSE)
def _offsets(outputs: Array, particles: int) -> tuple[Array, Array]:
    """Centred, and their variances."""
    offsets, variances = np.empty((len(outputs), 2, particles), f4), np.empty((len(outputs), 2), f4)
    for row in range(len(outputs)):
        for branch in range(2):
            shared, own = outputs[row, branch][1:], outputs[row, branch][1 + particles :]
            mean = variance = f4(0)
            for k in range(particles):
                mean += shared[k] + own[k]
            mean /= f4(particles)
            for k in range(particles):
                offset = offsets[row, branch, k] = shared[k] + own[k] - mean
                variance += offset * offset
            variances[row, branch] = variance / particles
    return offsets, variances


@subroutine(inlined=True, fastmath=LOOSE)
def _slice_pair(
    targets: Targets, own: Array, after: Array, row: int, points: Array, wanted: Array
) -> None:
    """Fill [4, K] with a pair's points, and its target's, along both axes and both diagonals."""
    for branch in range(2):
        mean, target = targets.predicted[row, branch, 0], targets.moments[row, branch]
        discount = targets.discounts[row, branch]
        for k in range(targets.components):
            points[branch, k] = mean + own[row, branch, k]
            wanted[branch, k] = target + discount * after[row, branch, k]
    for k in range(targets.components if targets.independent else 0):
        shuffled = after[row, 1, targets.shuffles[row, k]]
        wanted[1, k] = targets.moments[row, 1] + targets.discounts[row, 1] * shuffled
    for each in (points, wanted):
        for k in range(targets.components):
            each[2, k] = _DIAGONAL * (each[0, k] + each[1, k])
            each[3, k] = _DIAGONAL * (each[0, k] - each[1, k])


@compiled(passable=True, fastmath=LOOSE)
def particle_loss(targets: Targets) -> float:
    count, particles = len(targets.predicted), targets.components
    own, variances = _offsets(targets.predicted, particles)
    after, next_variances = _offsets(targets.after, particles)
    set_targets(targets, next_variances)
    covariances = np.empty(targets.forks, f4)
    for row in range(targets.forks):
        total = f4(0)
        for k in range(particles):
            total += own[row, 0, k] * own[row, 1, k]
        covariances[row] = total / particles
    logged = moment_loss(targets, variances, covariances)

    # Independent pairs share no randomness, so continued ones teach only the marginals.
    joined = targets.forks if targets.independent else count
    points, wanted = np.empty((4, particles), f4), np.empty((4, particles), f4)
    excess, axial = np.zeros((4, particles), f4), f4(0.5 / (particles**2 * count))
    ends = (targets.units[4:] - targets.units[0]) / targets.units[1]
    low, high = f4(ends[0] - SPILL_ALLOWED), f4(ends[1] + SPILL_ALLOWED)
    of_spill = f4(SPILL_WEIGHT / (particles * count))
    for row in range(count):
        _slice_pair(targets, own, after, row, points, wanted)
        for axis in range(4 if row < joined else 2):
            count_excess(points[axis], wanted[axis], excess[axis])
        diagonal = f4(0.5 * _DIAGONAL / (particles**2 * joined) if row < joined else 0.0)
        of_cross = f4(covariances[row] / particles if row < targets.forks else 0.0)
        for branch in range(2):
            gradients, other = targets.gradients[row, branch], own[row, 1 - branch]
            of_shared, of_own = gradients[1:], gradients[1 + particles :]
            of_square, sign = f4(2 * variances[row, branch] / particles), f4(1 - 2 * branch)
            of_mean = f4(0)
            for k in range(particles):
                turned = excess[2, k] - f4(0.5) + sign * (excess[3, k] - f4(0.5))
                of_point = axial * (excess[branch, k] - f4(0.5)) + diagonal * turned
                of_point += of_spill * (points[branch, k] - min(max(points[branch, k], low), high))
                of_mean += of_point
                of_own[k] = of_point + of_square * own[row, branch, k] + of_cross * other[k]
            gradients[0] += of_mean
            for k in range(particles):
                of_shared[k] = of_own[k] = of_own[k] - of_mean / f4(particles)
    return logged


@compiled()
def _sliced_pairs(targets: Targets) -> Array:
    """[2, batch, slices, K]: the points, and then the target's."""
    count, particles = len(targets.predicted), targets.components
    own, after = _offsets(targets.predicted, particles)[0], _offsets(targets.after, particles)[0]
    both = np.empty((2, count, 4, particles), f4)
    for row in range(count):
        _slice_pair(targets, own, after, row, both[0, row], both[1, row])
    return both


class ParticleLearner(KeepsWithinBounds, JointLearner):
    def __init__(self, head: ParticleHead, device: str, rng: np.random.Generator) -> None:
        sizes = {"components": head.settings.particles, "scaled": head.scaled}
        super().__init__(head, rng, particle_loss, shuffles=head.shuffles, **sizes)

    def use_bounds(self, bounds: Bounds) -> None:
        self.state.targets.units[4:] = bounds

    def shape_distance(self) -> float:
        """E|X − Y| − E|X − X′| / 2 − E|Y − Y′| / 2, from the sums of gaps within sorted sets."""
        points, wanted = _sliced_pairs(self.state.targets)

        def gaps(values: Array) -> Array:
            count = values.shape[-1]
            return np.asarray(np.sort(values) @ np.arange(1.0 - count, count, 2))

        apart = gaps(np.concatenate([points, wanted], axis=-1)) - 2 * (gaps(points) + gaps(wanted))
        return float(float(apart.mean()) / points.shape[-1] ** 2)
