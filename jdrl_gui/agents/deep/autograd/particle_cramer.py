"""The sliced Cramér-2 distance between two sets of K equally weighted points in the plane."""

import torch
from torch import Tensor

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
