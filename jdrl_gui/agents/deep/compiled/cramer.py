"""E|X − Y| between Gaussian mixtures in the plane, averaged over slices, and its gradient."""

import math
from typing import NamedTuple

import numpy as np

from jdrl_gui.agents.deep.compiled.elementary import decay, erf, f4
from jdrl_gui.agents.deep.joint import CRAMER_BLUR
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.compiling import LOOSE, compiled, subroutine


class Mixtures(NamedTuple):
    """The batch is the last axis, along which the work vectorises."""

    weights: Array  # [K, batch]
    centres: Array  # [2, K, batch]
    within: Array  # [3, K, batch]: xx, yy, xy


@subroutine()
def zero_mixtures(components: int, count: int) -> Mixtures:
    weights, within = np.zeros((components, count), f4), np.zeros((3, components, count), f4)
    return Mixtures(weights, np.zeros((2, components, count), f4), within)


@subroutine(inlined=True, fastmath=LOOSE)
def _along(mixtures: Mixtures, x: np.float32, y: np.float32) -> tuple[Array, Array]:
    """The centres and the blurred variances on one slice."""
    _, centres, within = mixtures
    sliced, variances = np.empty(centres.shape[1:], f4), np.empty(centres.shape[1:], f4)
    for k in range(len(sliced)):
        for row in range(centres.shape[2]):
            sliced[k, row] = x * centres[0, k, row] + y * centres[1, k, row]
            own = x * x * within[0, k, row] + y * y * within[1, k, row]
            own += f4(2) * x * y * within[2, k, row]
            variances[k, row] = max(own, f4(0)) + f4(CRAMER_BLUR**2)
    return sliced, variances


@subroutine(inlined=True, fastmath={"contract"})
def _from_one(
    point: Array, variance: Array, centres: Array, variances: Array, weights: Array, sums: Array
) -> None:
    """One Gaussian's mean distance from a mixture, and its gradients in the mean and variance."""
    distance, of_point, of_variance = sums[0], sums[1], sums[2]
    distance[:] = of_point[:] = of_variance[:] = 0
    for k in range(len(centres)):
        centre, other, weight = centres[k], variances[k], weights[k]
        for row in range(len(point)):
            width = np.sqrt(f4(2) * (variance[row] + other[row]))
            apart, sharpness = point[row] - centre[row], f4(1) / width
            z = apart * sharpness
            bell = decay(z * z)
            side, near = weight[row] * erf(z, bell), weight[row] * bell * f4(math.pi**-0.5)
            distance[row] += side * apart + near * width
            of_point[row] += side
            of_variance[row] += near * sharpness


@compiled(fastmath=LOOSE)
def mean_distance(first: Mixtures, second: Mixtures, factors: Array, gradients: Mixtures) -> float:
    """The mean over the slices and the batch. Its gradient in `first` is added to `gradients`,
    each part of it times its entry of `factors` [slices, batch]."""
    (slices, count), total = factors.shape, 0.0
    sums = np.empty((3, count), f4)
    for index in range(slices):
        x, y = f4(math.cos(math.pi * index / slices)), f4(math.sin(math.pi * index / slices))
        (points, own), (centres, variances) = _along(first, x, y), _along(second, x, y)
        for k in range(len(points)):
            _from_one(points[k], own[k], centres, variances, second.weights, sums)
            for row in range(count):
                share, weight = factors[index, row] / f4(slices * count), first.weights[k, row]
                total += weight * sums[0, row]
                gradients.weights[k, row] += share * sums[0, row]
                of_point, of_variance = share * weight * sums[1, row], share * weight * sums[2, row]
                gradients.centres[0, k, row] += x * of_point
                gradients.centres[1, k, row] += y * of_point
                gradients.within[0, k, row] += x * x * of_variance
                gradients.within[1, k, row] += y * y * of_variance
                gradients.within[2, k, row] += f4(2) * x * y * of_variance
    return float(total / (slices * count))
