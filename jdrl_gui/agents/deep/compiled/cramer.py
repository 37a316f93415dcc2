"""E|X − Y| between Gaussian mixtures in the plane, averaged over slices, and its gradient."""

import math
from typing import NamedTuple

import numpy as np

from jdrl_gui.agents.deep.compiled.elementary import decay, erf, f4
from jdrl_gui.agents.deep.joint import CRAMER_BLUR
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.compiling import LOOSE, compiled


class Mixtures(NamedTuple):
    """The batch is the last axis, along which the work vectorises."""

    weights: Array  # [K, batch]
    centres: Array  # [2, K, batch]
    within: Array  # [3, batch]: xx, yy, xy


@compiled()
def zero_mixtures(components: int, count: int) -> Mixtures:
    weights, within = np.zeros((components, count), f4), np.zeros((3, count), f4)
    return Mixtures(weights, np.zeros((2, components, count), f4), within)


@compiled(fastmath=LOOSE)
def _along(mixtures: Mixtures, x: np.float32, y: np.float32) -> tuple[Array, Array]:
    """The centres and the blurred variance on one slice."""
    _, centres, within = mixtures
    sliced, variance = np.empty(centres.shape[1:], np.float32), np.empty(within.shape[1], f4)
    for k in range(len(sliced)):
        for row in range(len(variance)):
            sliced[k, row] = x * centres[0, k, row] + y * centres[1, k, row]
    for row in range(len(variance)):
        own = x * x * within[0, row] + y * y * within[1, row] + f4(2) * x * y * within[2, row]
        variance[row] = max(own, f4(0)) + f4(CRAMER_BLUR**2)
    return sliced, variance


@compiled(fastmath={"contract"})
def _from_point(
    point: Array, sharpness: Array, centres: Array, weights: Array, sums: Array
) -> None:
    """With z for a distance over the width, the weighted sums of z erf z, erf z and exp(−z²)."""
    far, side, near = sums[0], sums[1], sums[2]
    far[:] = side[:] = near[:] = 0
    for k in range(len(centres)):
        centre, weight = centres[k], weights[k]
        for row in range(len(point)):
            z = (point[row] - centre[row]) * sharpness[row]
            bell = decay(z * z)
            share = weight[row] * erf(z, bell)
            far[row] += share * z
            side[row] += share
            near[row] += weight[row] * bell


@compiled(fastmath=LOOSE)
def mean_distance(
    first: Mixtures, second: Mixtures, slices: int, factor: float, gradients: Mixtures
) -> float:
    """The batch's mean. Its gradient in `first`, times `factor`, is added to `gradients`."""
    count, total = first.weights.shape[1], 0.0
    sharpness, sums = np.empty(count, f4), np.empty((3, count), f4)
    share = f4(factor / (slices * count))
    for index in range(slices):
        x, y = f4(math.cos(math.pi * index / slices)), f4(math.sin(math.pi * index / slices))
        (points, variance), (centres, other) = _along(first, x, y), _along(second, x, y)
        for row in range(count):
            sharpness[row] = f4(1) / np.sqrt(f4(2) * (variance[row] + other[row]))
        for k in range(len(points)):
            _from_point(points[k], sharpness, centres, second.weights, sums)
            for row in range(count):
                near, weight = sums[2, row] * f4(math.pi**-0.5), first.weights[k, row]
                distance = (sums[0, row] + near) / sharpness[row]
                total += weight * distance
                gradients.weights[k, row] += share * distance
                of_point = share * weight * sums[1, row]
                gradients.centres[0, k, row] += x * of_point
                gradients.centres[1, k, row] += y * of_point
                of_variance = share * weight * near * sharpness[row]
                gradients.within[0, row] += x * x * of_variance
                gradients.within[1, row] += y * y * of_variance
                gradients.within[2, row] += f4(2) * x * y * of_variance
    return float(total / (slices * count))
