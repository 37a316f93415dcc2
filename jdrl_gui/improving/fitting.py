"""Fits a `Correction` to the returns of paired rollouts."""

import math

import numpy as np
import torch
from torch import Tensor

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.improving.corrections import MEMBERS, WIDTH, Correction
from jdrl_gui.improving.features import Features
from jdrl_gui.improving.rows import Rows

_UPDATES, _BATCH, _RATE, _LOOKS = 2000, 128, 4e-3, 20
_MOST_HELD_OUT = 4000
_TOLERANCE = 0.25  # of an action's regret, as only the best few need be known precisely
_MARGIN = 0.1  # of a feature's range, beyond the states that were seen


def fit(rows: Rows, features: Features, rng: np.random.Generator) -> Correction | None:
    """None if no action ever did better than another.

    The loss is the squared error in a row's means, each less the row's average, so whatever the
    actions share drops out. Each member sees its own bootstrap sample of the states, and training
    keeps the weights that did best on the states left out.
    """
    played = np.isfinite(rows.means)
    gaps = np.nan_to_num(rows.means - np.nanmean(rows.means, 1, keepdims=True))
    unit = math.sqrt(np.average(gaps**2, weights=played * rows.counts[:, None]))
    if unit <= 1e-12 * np.nanmax(np.abs(rows.means)):
        return None
    low, high, centre, scale = features.ranges(rows.inputs)
    noise = np.average(rows.variances, weights=rows.counts) / unit**2
    _, state = np.unique(rows.states, return_inverse=True)
    bootstrap = rng.poisson(1.0, (MEMBERS, state.max() + 1))[:, state]

    def tensor(array: Array) -> Tensor:
        return torch.tensor(array, dtype=torch.float32)

    sizes = len(low), WIDTH, WIDTH, gaps.shape[1]
    weights = [
        tensor(rng.uniform(-1, 1, (MEMBERS, height, sizes[layer + 1])) * bound).requires_grad_()
        for layer, bound in enumerate((features.active**-0.5, WIDTH**-0.5, 0.1 * WIDTH**-0.5))
        for height in (sizes[layer], 1)
    ]

    def errors(some: Array) -> tuple[Tensor, Tensor]:
        """[members, batch] each: the weighted squared error, and its weight."""
        hidden = tensor((features.dense(rows.inputs[some]) - centre) / scale)
        for layer in range(3):
            hidden = (hidden.relu() if layer else hidden) @ weights[2 * layer]
            hidden = hidden + weights[2 * layer + 1]
        mask, floor = tensor(played[some]), tensor(noise / rows.counts[some, None] + 1e-4)
        with torch.no_grad():  # from the predictions, for the noisy means would bias it
            best = hidden.masked_fill(mask == 0, -math.inf).amax(-1, keepdim=True)
            weight = mask / (floor + (_TOLERANCE * (best - hidden)) ** 2)
        misses = hidden - tensor(gaps[some] / unit)
        misses = misses - (weight * misses).sum(-1, keepdim=True) / weight.sum(-1, keepdim=True)
        return (weight * misses**2).sum(-1), weight.sum(-1)

    torch.set_num_threads(1)
    optimiser = torch.optim.AdamW(weights, _RATE, weight_decay=0.01, fused=True)
    held_out = rng.permutation(len(gaps))[:_MOST_HELD_OUT]
    unseen, least, kept = tensor(bootstrap[:, held_out] == 0), math.inf, weights
    for update in range(1, _UPDATES + 1):
        some = rng.integers(len(gaps), size=_BATCH)
        optimiser.param_groups[0]["lr"] = _RATE * min(2 * (1 - update / _UPDATES) + 0.01, 1)
        optimiser.zero_grad()
        (errors(some)[0] * tensor(bootstrap[:, some])).mean().backward()
        torch.nn.utils.clip_grad_norm_(weights, 10.0, foreach=True)
        optimiser.step()
        if update % (_UPDATES // _LOOKS) == 0:
            check_cancelled()
            with torch.no_grad():
                error, weight = ((each * unseen).sum().item() for each in errors(held_out))
                if not weight or error / weight < least:
                    least, kept = error / (weight or 1), [each.clone() for each in weights]
    margin = _MARGIN * (high - low) + 1e-6 * np.abs(high)
    found = Correction(low - margin, high + margin, centre, scale, *(x.numpy() for x in kept))
    return Correction.stored(found.arrays, sizes[0], sizes[-1])  # as a checkpoint will have it
