"""The sliced Cramér-2 distance between two sets of K equally weighted points in the plane."""

import numpy as np
import torch
from numba import njit
from torch import Tensor

from jdrl_gui.base.arrays import Array

_DIAGONAL = 0.5**0.5


def sliced(points: Tensor) -> Tensor:
    """[batch, 4, K] from [batch, 2, K]: along both axes, and then both diagonals."""
    x, y = points.unbind(1)
    return torch.stack([x, y, _DIAGONAL * (x + y), _DIAGONAL * (x - y)], dim=1)


def up_to_constant(prediction: Tensor, target: Tensor) -> Tensor:
    """[batch, slices], with the gradient of ∫ (F − G)² along each slice.

    That is piecewise linear in the points, with slope 2 (G(x) − (i − ½) / K) / K in the i-th least.
    """
    count = prediction.shape[-1]
    if prediction.is_cpu:
        excess = torch.from_numpy(_count_excess(prediction.detach().numpy(), target.numpy()))
    else:
        excess = searched_excess(prediction.detach(), target)
    return ((excess - 0.5) * prediction).sum(-1) * (2 / count**2)


def distance(first: Tensor, second: Tensor) -> Tensor:
    """[batch, slices]: ∫ (F − G)², summed between neighbouring points."""
    points, order = torch.cat([first, second], dim=-1).sort(-1)
    apart = torch.where(order < first.shape[-1], 1.0, -1.0).cumsum(-1) / first.shape[-1]
    return (apart[..., :-1].square() * points.diff()).sum(-1)


def searched_excess(points: Tensor, target: Tensor) -> Tensor:
    """How many more of the target's points than of its own lie below each point."""
    theirs, own = (torch.searchsorted(each.sort(-1).values, points) for each in (target, points))
    return (theirs - own).to(points.dtype)


@njit(cache=True, nogil=True)
def _count_excess(points: Array, target: Array) -> Array:
    """The same by K² comparisons, which vectorise, and on a CPU beat torch's sort tenfold."""
    excess = np.empty_like(points)
    for row in range(points.shape[0]):
        for axis in range(points.shape[1]):
            own, theirs = points[row, axis], target[row, axis]
            for i in range(len(own)):
                point, count = own[i], np.int32(0)
                for j in range(len(own)):
                    count = np.int32(count + np.int32(theirs[j] < point) - np.int32(own[j] < point))
                excess[row, axis, i] = count
    return excess
